package suggest_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/stsql/stsql/internal/suggest"
)

func TestNearest(t *testing.T) {
	candidates := []string{"url", "user", "password", "table", "tables", "batch_size", "postgres", "größe"}
	for word, want := range map[string]string{
		"pasword":                   "password",
		"ulr":                       "url",
		"URL":                       "url",
		"tabel":                     "table",
		"tabless":                   "tables",
		"batchSize":                 "batch_size",
		"postgresql":                "postgres",
		"username":                  "user",
		"batch":                     "batch_size",
		"gröse":                     "größe",
		"colour":                    "",
		"u":                         "",
		"":                          "",
		strings.Repeat("table", 99): "",
	} {
		got, ok := suggest.Nearest(word, candidates)
		assert.Equal(t, want, got, word)
		assert.Equal(t, want != "", ok, word)
	}
}
