package sql_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/stsql/stsql/sql"
)

// TestNoSlipShowsASecret drops or adds one mark at each place in a statement.
// Slips inside a key, or in the marks that make a URL one, are left out: after
// those nothing says that a secret follows.
func TestNoSlipShowsASecret(t *testing.T) {
	const password = "hunter@t/7 %hunter"
	for _, script := range []string{
		"CREATE SOURCE s WITH (user = 'ann', password = '" + password + "', table = 't');",
		"CREATE SOURCE s WITH ('password'='" + password + "');",
		"CREATE SOURCE s WITH (\n  headers = {'token': '" + password + "'},\n  password =\n    '" + password + "'\n);",
		"CREATE SOURCE s WITH (url = 'postgres://ann:" + password + "@db/x', table = 't');",
	} {
		for at := range len(script) {
			if within(script, at, "password", "token", "://ann:", "@db") {
				continue
			}
			slips := []string{script[:at] + script[at+1:]}
			for _, mark := range []string{"'", `"`, "’", ",", ";", "(", ")", "="} {
				slips = append(slips, script[:at]+mark+script[at:])
			}
			for _, slip := range slips {
				if _, err := sql.Parse("", slip, nil); err != nil {
					assert.NotContains(t, err.Error(), "hunter", slip)
				}
			}
		}
	}
}

func within(script string, at int, parts ...string) bool {
	for _, part := range parts {
		if start := strings.Index(script, part); start >= 0 && start <= at && at < start+len(part) {
			return true
		}
	}
	return false
}
