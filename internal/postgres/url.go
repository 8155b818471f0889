package postgres

import (
	"errors"
	"net/url"
	"regexp"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
)

// These errors quote nothing: any part of a URL that does not parse may be part of its password.
var (
	errScheme = errors.New("it starts with something else")
	errURL    = errors.New("the URL does not parse; percent-encode characters such as @ / % & and spaces " +
		"in its user and password, or use the `user` and `password` options")
)

var (
	urlScheme = regexp.MustCompile(`^postgres(ql)?://`)
	// urlShape allows one @, before any / or ?. With another, a password's tail would pass for a host.
	urlShape = regexp.MustCompile(`^\w+://(?:[^@/?]*@)?` + // user and password
		`(?:(?:\[[^\]@]*\]|[^@/?:,\[]*)(?::\d*)?,?)*` + // hosts and ports
		`(?:/[^@?]*)?(?:\?(?:[^@&=]+=[^@&=]*&?)*)?$`) // database and parameters
)

// checkURL looks only at the text, so that validation reads no file.
func checkURL(text string) error {
	if !urlScheme.MatchString(text) {
		return errScheme
	}
	if _, err := url.PathUnescape(text); err != nil || !urlShape.MatchString(text) {
		return errURL
	}
	return nil
}

// parseURL sets the user before parsing, since the password file is searched by user.
func parseURL(text, user string) (*pgx.ConnConfig, error) {
	if user != "" {
		separator := "&"
		if !strings.Contains(text, "?") {
			separator = "?"
		}
		text = strings.TrimSuffix(text, "&") + separator + "user=" + strings.ReplaceAll(url.QueryEscape(user), "+", "%20")
		text = strings.Replace(text, "?&", "?", 1)
	}
	config, err := pgx.ParseConfig(text)
	if err == nil {
		return config, nil
	}
	failure, ok := errors.AsType[*pgconn.ParseConfigError](err)
	if !ok {
		return nil, errURL
	}
	failure.ConnString = "url"
	// Past the syntax, the fault lies in one named setting, such as a missing certificate file.
	if message := failure.Error(); !strings.Contains(message, "failed to parse as") {
		return nil, errors.New(message)
	}
	return nil, errURL
}
