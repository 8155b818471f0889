// Package postgres holds what the PostgreSQL source and sink share: options, connections, names,
// the catalog and COPY streams.
package postgres

import (
	"time"

	"github.com/stsql/stsql/options"
	"github.com/stsql/stsql/rules"
)

// Connector is the name of both the source and the sink.
const Connector = "postgres"

// longestLockTimeout is within the server's limit of 2^31 milliseconds.
const longestLockTimeout = 24 * 24 * time.Hour

var (
	urlOption = options.String("url").Example("postgres://app@db.example.com:5432/shop").
			Describe("The server and database. What it leaves out comes from the PG* variables and the password file.")
	userOption     = options.String("user").Describe("The role to connect as, in place of the one in the URL.")
	passwordOption = options.String("password").Secret().
			Describe("The password, in place of the one in the URL. It needs no percent-encoding.")
	lockTimeoutOption = options.Duration("lock_timeout").Default(time.Minute).
				Describe("How long to wait for a lock that another session holds.")
	connectTimeoutOption = options.Duration("connect_timeout").Default(15 * time.Second).
				Describe("How long to wait for a connection, and for the outcome of a commit whose reply was lost.")

	// TableOption names the one table of a source or sink.
	TableOption = options.String("table").Example("public.orders").
			Describe(`The table, as table or schema.table. A part in double quotes is exact. Leave it out to name tables in the statement.`)
)

// NewRule starts a rule with the options of both connectors.
func NewRule() *rules.Builder {
	return rules.New().
		Required(urlOption, rules.Extension(urlOption, "must be a postgres:// or postgresql:// URL",
			func(_ options.Config, url string) error { return checkURL(url) })).
		Optional(userOption, passwordOption, TableOption, lockTimeoutOption, connectTimeoutOption).
		Optional(
			rules.NotBlank(userOption),
			rules.Extension(TableOption, "must be a name such as orders or public.orders", func(_ options.Config, text string) error {
				_, err := ParseName(text)
				return err
			}),
			rules.GreaterOrEqual(lockTimeoutOption, time.Millisecond).And(rules.LessOrEqual(lockTimeoutOption, longestLockTimeout)),
			rules.GreaterOrEqual(connectTimeoutOption, time.Millisecond),
		)
}
