package file

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/stsql/stsql/internal/atomicfile"
	"github.com/stsql/stsql/internal/format"
	"github.com/stsql/stsql/internal/format/parquet"
	"github.com/stsql/stsql/sinks"
	"github.com/stsql/stsql/typemap"
)

func (s *sink) Plan(_ context.Context, request sinks.Request) (sinks.Plan, error) {
	plan, err := s.plan(request)
	return plan, s.blame(err)
}

func (s *sink) plan(request sinks.Request) (sinks.Plan, error) {
	if len(request.Targets) != 1 {
		return sinks.Plan{}, fmt.Errorf("a file sink takes one table, not %d", len(request.Targets))
	}
	target := request.Targets[0]
	found, err := s.survey(target.Table, request.Mode)
	if err != nil {
		return sinks.Plan{}, err
	}
	if target.Schema, err = s.schemaFor(target.Schema, found); err != nil {
		return sinks.Plan{}, err
	}
	plan := sinks.Plan{
		Mode: request.Mode, Targets: []sinks.Target{target}, Ordered: true,
		Steps: []string{s.step(found, request.Mode)}, Guarantee: guarantee(found.Kind, request.Mode),
	}
	plan.Detail, err = json.Marshal(found.detail)
	return plan, err
}

// schemaFor returns the columns of the new file.
func (s *sink) schemaFor(asked typemap.Schema, found findings) (table typemap.Schema, err error) {
	declared := typemap.Schema{Columns: s.spec.Declared.Columns}
	if len(declared.Columns) == 0 {
		table = asked
	} else {
		table = declared
	}
	// Nothing holds a key true among the files of a folder.
	if found.Kind == atomicfile.Folder {
		table.PrimaryKey = nil
	}
	if found.existing.named() {
		if table, err = found.existing.fit(asked, declared); err != nil {
			return table, err
		}
	} else if found.existing != nil && found.existing.nameless && len(found.existing.columns) != len(table.Columns) {
		return table, fmt.Errorf("the rows that it holds have %d columns, and the new ones have %d", len(found.existing.columns), len(table.Columns))
	}
	if _, err := placesIn(table, asked); err != nil {
		return table, err
	}
	if len(table.Columns) == 0 {
		return table, errors.New("a file needs at least one column")
	}
	if s.format == format.Parquet {
		return table, parquet.Check(table)
	}
	return table, nil
}

// placesIn returns the position in table of each of the given columns.
func placesIn(table, given typemap.Schema) ([]int, error) {
	names := table.Names()
	places := format.MatchNames(given.Names(), names, names)
	if stray := slices.Index(places, -1); stray >= 0 {
		return nil, fmt.Errorf("it has no column %q: its columns are %s, and those given are %s",
			given.Columns[stray].Name, format.List(names), format.List(given.Names()))
	}
	return places, nil
}

// fit returns the file's columns. Those that it gives no type take the declared one, or else the query's.
func (e *existing) fit(asked, declared typemap.Schema) (typemap.Schema, error) {
	table := typemap.Schema{Columns: slices.Clone(e.columns)}
	for _, given := range []typemap.Schema{asked, declared} {
		places, err := placesIn(table, given)
		if err != nil {
			return table, err
		}
		for i, place := range places {
			if table.Columns[place].Type = given.Columns[i].Type; e.typed {
				table.Columns[place].Type = typedLike(e.columns[place].Type, given.Columns[i].Type)
			}
		}
	}
	places, err := placesIn(table, declared)
	for i, place := range places {
		table.Columns[place].NotNull = table.Columns[place].NotNull || declared.Columns[i].NotNull
	}
	return table, err
}

func (s *sink) step(found findings, mode sinks.Mode) string {
	what := string(s.format)
	if s.compression != format.None {
		what += " (" + string(s.compression) + ")"
	}
	switch folder := found.Kind == atomicfile.Folder; {
	case s.path == format.Stream:
		return fmt.Sprintf("write %s to standard output", what)
	case found.Kind == atomicfile.Stream:
		return fmt.Sprintf("write %s to the stream %s", what, s.path)
	case folder && found.missing:
		return fmt.Sprintf("create the folder %s with one file of %s", s.path, what)
	case folder && mode == sinks.Append:
		return fmt.Sprintf("add one file of %s to the folder %s", what, s.path)
	case folder:
		return fmt.Sprintf("replace the folder %s by one with one file of %s", s.path, what)
	case found.missing:
		return fmt.Sprintf("create %s as %s", s.path, what)
	case mode == sinks.Append:
		return fmt.Sprintf("replace %s by a copy that ends with the new rows, as %s", s.path, what)
	default:
		return fmt.Sprintf("replace %s, as %s", s.path, what)
	}
}

func guarantee(kind atomicfile.Kind, mode sinks.Mode) string {
	switch {
	case kind == atomicfile.Stream:
		return "Nothing is written until all rows are staged; a crash while they are copied out leaves the stream cut short."
	case kind == atomicfile.File:
		return "The file changes in one rename, so readers see all the new rows or none, and a crash leaves it as it was."
	case mode == sinks.Append:
		return "One new file appears in one rename, so readers see all the new rows or none, and a crash leaves the folder as it was."
	default:
		return "The folder is swapped in one step, so a crash leaves it as it was; on a file system that cannot swap " +
			"(NFS, Windows) it is missing between two renames, and after a crash there the next load restores it."
	}
}
