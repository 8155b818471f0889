//go:build unix

package file_test

import (
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestNamedPipe(t *testing.T) {
	path := filepath.Join(t.TempDir(), "pipe.csv")
	require.NoError(t, syscall.Mkfifo(path, 0o600))
	written := make(chan error)
	go func() { written <- os.WriteFile(path, []byte("id\n1\n2.5\n"), 0) }()
	r, err := readAll(setup{path: path, sampleBytes: 4}.open(t))
	require.NoError(t, err)
	require.NoError(t, <-written)
	assert.Equal(t, []string{"1.0", "2.5"}, r.lines())
}
