// Package postgres is the source connector for PostgreSQL. Import it to register it.
package postgres

import (
	_ "embed" // for the manual

	pg "github.com/stsql/stsql/internal/postgres"
	"github.com/stsql/stsql/options"
	"github.com/stsql/stsql/rules"
	"github.com/stsql/stsql/sources"
)

// maxSplits bounds the time and memory of planning.
const maxSplits = 10_000

var (
	queryOption = options.String("query").Example("SELECT id, total FROM orders WHERE paid").
			Describe("One read-only statement in PostgreSQL's own SQL, whose rows are the table.")
	splitColumnOption = options.String("split_column").Example("id").
				Describe("An integer, decimal, date, timestamp, UUID or text column whose ranges are read in parallel.")
	splitsOption = options.Int("splits").Example(16).
			Describe("How many parts to read a table in. By default its size and the parallelism decide.")
)

//go:embed manual.md
var manual string

func init() {
	sources.Register(sources.Connector{
		Name:    pg.Connector,
		Schemes: []string{"postgres", "postgresql"},
		Summary: "Reads PostgreSQL tables and queries in parallel, from one snapshot.",
		Manual:  manual,
		Examples: []string{
			"CREATE SOURCE orders WITH (connector = 'postgres', url = 'postgres://app@localhost/shop', table = 'public.orders')",
			"CREATE SOURCE paid WITH (connector = 'postgres', url = 'postgres://app@localhost/shop', " +
				"query = 'SELECT id, total FROM orders WHERE paid', split_column = 'id')",
			"CREATE SOURCE shop WITH (connector = 'postgres', url = 'postgres://app@localhost/shop')",
		},
		Rule: pg.NewRule().
			AtMostOne(pg.TableOption, queryOption).
			Optional(splitColumnOption, splitsOption).
			Optional(
				rules.Extension(queryOption, "must be one statement", func(_ options.Config, query string) error {
					_, err := soleStatement(query)
					return err
				}),
				rules.NotBlank(splitColumnOption),
				rules.GreaterOrEqual(splitsOption, 1).And(rules.LessOrEqual(splitsOption, maxSplits)),
			).MustBuild(),
		Open: open,
	})
}
