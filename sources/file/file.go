// Package file is the source connector for CSV, JSON and Parquet files. Importing it registers it.
package file

import (
	_ "embed" // for the manual

	"github.com/stsql/stsql/internal/format"
	"github.com/stsql/stsql/options"
	"github.com/stsql/stsql/rules"
	"github.com/stsql/stsql/sources"
)

//go:embed manual.md
var manual string

var compressionOption = options.Enum("compression", format.None, format.Gzip, format.Zstd).
	Describe("How CSV or JSON files are compressed. Without it each file's first bytes or extension decide.")

var textFormats = []format.Name{format.CSV, format.JSON, format.JSONLines}

func init() {
	sources.Register(sources.Connector{
		Name:    "file",
		Summary: "Reads CSV, JSON, JSON Lines and Parquet from a file, a folder, a glob or standard input.",
		Manual:  manual,
		Examples: []string{
			`CREATE SOURCE orders WITH (connector = 'file', path = 'orders.csv')`,
			`CREATE SOURCE events WITH (connector = 'file', path = 'logs/**/*.jsonl.gz')`,
			`CREATE SOURCE lake WITH (connector = 'file', path = 'lake/orders/', format = 'parquet')`,
			`CREATE SOURCE rates (code VARCHAR NOT NULL, rate DECIMAL(12,6)) WITH (connector = 'file', path = '-', delimiter = ';', header = false)`,
		},
		Rule: format.SourceRule().Optional(
			compressionOption, format.OnlyFor(compressionOption, textFormats...),
			format.MaxRecordSize, format.OnlyFor(format.MaxRecordSize, textFormats...),
			rules.GreaterThan(format.MaxRecordSize, 0).And(rules.LessOrEqual(format.MaxRecordSize, format.LargestMaxRecord)),
		).MustBuild(),
		Open: open,
	})
}
