//go:build unix

package atomicfile

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"
)

func newFolder(t *testing.T) string {
	folder, err := filepath.EvalSymlinks(t.TempDir())
	require.NoError(t, err)
	t.Chdir(folder)
	return folder
}

func touch(t *testing.T, path string) {
	require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o777))
	require.NoError(t, os.WriteFile(path, nil, 0o666))
}

func TestResolve(t *testing.T) {
	folder := newFolder(t)
	touch(t, "a/b/file")
	for link, to := range map[string]string{"deep": "a/b", "chain": "deep/file", "dangling": "a/new/file", "loop": "loop"} {
		require.NoError(t, os.Symlink(to, link))
	}
	for _, c := range []struct {
		path, want string
		kind       Kind
	}{
		{"chain", "a/b/file", File}, {"deep//", "a/b", Folder}, {"deep/../x", "a/x", Missing},
		{"dangling", "a/new/file", Missing}, {".", "", Folder},
	} {
		path, kind, err := Resolve(c.path)
		require.NoError(t, err)
		assert.Equal(t, filepath.Join(folder, c.want), path)
		assert.Equal(t, c.kind, kind, c.path)
	}
	for path, message := range map[string]string{"loop": "loop of links", "chain/x": "not a folder"} {
		_, _, err := Resolve(path)
		assert.ErrorContains(t, err, message)
	}
	for _, path := range []string{"/dev/null", "/dev/stdout"} {
		_, kind, err := Resolve(path)
		require.NoError(t, err)
		assert.Equal(t, Stream, kind, path)
	}
	assert.ErrorContains(t, CheckReplaceable("/dev"), "mount point")
}

func TestTheLockAdmitsOneAtATime(t *testing.T) {
	site := Beside(filepath.Join(newFolder(t), "target"))
	var loads errgroup.Group
	for range 20 {
		loads.Go(func() error {
			return site.Locked(t.Context(), func() error {
				if err := os.Mkdir("inside", 0o777); err != nil {
					return err
				}
				return os.Remove("inside")
			})
		})
	}
	require.NoError(t, loads.Wait())

	ctx, cancel := context.WithCancel(t.Context())
	err := site.Locked(t.Context(), func() error {
		go cancel()
		return site.Locked(ctx, func() error { return nil })
	})
	assert.ErrorIs(t, err, context.Canceled)
	left, err := os.ReadDir(".")
	require.NoError(t, err)
	assert.Empty(t, left)
}

func TestAddNeverReplaces(t *testing.T) {
	stage, err := Beside(filepath.Join(newFolder(t), "target")).Begin(t.Context(), "id")
	require.NoError(t, err)
	touch(t, stage.Path("new"))
	touch(t, "target")
	assert.ErrorIs(t, stage.Add(stage.Path("new"), stage.Target), fs.ErrExist)
	assert.ErrorIs(t, linkOrRename(stage.Path("new"), stage.Target), fs.ErrExist)
	require.NoError(t, linkOrRename(stage.Path("new"), "other"))
	require.NoError(t, stage.Close())
	assert.FileExists(t, "other")
}

func TestASwapInTwoStepsIsUndoneIfCutOff(t *testing.T) {
	site := Beside(filepath.Join(newFolder(t), "target"))
	touch(t, "target/old")
	dead, err := site.Begin(t.Context(), "dead")
	require.NoError(t, err)
	require.NoError(t, os.Rename(site.Target, dead.Path(setAside)))
	require.NoError(t, dead.owner.Close())

	stage, err := site.Begin(t.Context(), "next")
	require.NoError(t, err)
	assert.FileExists(t, "target/old")
	assert.NoDirExists(t, dead.dir)

	require.Error(t, stage.swapInTwoSteps(stage.Path("folder")))
	assert.FileExists(t, "target/old")

	touch(t, stage.Path("folder/new"))
	require.NoError(t, stage.swapInTwoSteps(stage.Path("folder")))
	require.NoError(t, stage.Close())
	assert.FileExists(t, "target/new")
	assert.NoFileExists(t, "target/old")
	assert.NoDirExists(t, stage.dir)
}

func TestAnIDCannotLeaveTheSite(t *testing.T) {
	_, err := Beside(filepath.Join(newFolder(t), "target")).Begin(t.Context(), "a/b")
	assert.ErrorContains(t, err, "cannot be part of a file's name")
}
