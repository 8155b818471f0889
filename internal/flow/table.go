package flow

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/stsql/stsql/sources"
	"github.com/stsql/stsql/typemap"
)

// Table is a table of an open source, as a query sees it.
type Table struct {
	// Label names the table in messages.
	Label string
	Name  typemap.TableName
	// Schema has the declared columns, or else the source's own.
	Schema typemap.Schema
	// Found is the source's own description.
	Found sources.Table

	source sources.Source
	spec   sources.Spec
	// stored gives each column's position in Found.Schema.
	stored []int
}

// Describe looks a table up in its source.
func Describe(ctx context.Context, source sources.Source, spec sources.Spec, label string, name typemap.TableName) (*Table, error) {
	found, err := source.Describe(ctx, name)
	if err != nil {
		return nil, About(label, err)
	}
	t := &Table{Label: label, Name: name, Schema: found.Schema, Found: found, source: source, spec: spec}
	if len(spec.Declared.Columns) > 0 {
		t.Schema = spec.Declared
	}
	if len(t.Schema.Columns) == 0 {
		return nil, fmt.Errorf("%s has no columns; declare them in CREATE SOURCE", label)
	}
	for i, column := range t.Schema.Columns {
		if len(spec.Declared.Columns) > 0 {
			if i = found.Schema.Index(column.Name); i < 0 {
				return nil, fmt.Errorf("%s has no column %q; it has %s", label, column.Name, strings.Join(found.Schema.Names(), ", "))
			}
		}
		t.stored = append(t.stored, i)
	}
	return t, nil
}

// Parallelism returns how many of the table's splits are read at once.
func (t *Table) Parallelism() int { return t.spec.Parallelism }

// Settle has the source read all rows of a table whose schema it guessed from a sample.
func (t *Table) Settle(ctx context.Context) error {
	guesser, ok := t.source.(sources.Guesser)
	if !ok || !t.Found.Sampled {
		return nil
	}
	return About(t.Label, guesser.Settle(ctx, t.Name))
}

// Retype has a source that guessed a column's type read it as another from now on, and reports
// whether it will. The table must then be described again.
func (t *Table) Retype(column int, as typemap.Type) bool {
	guesser, ok := t.source.(sources.Guesser)
	if ok = ok && t.Found.Inferred; ok {
		guesser.Retype(t.Name, t.Schema.Columns[column].Name, as)
	}
	return ok
}

// IsStoredAsSeen reports whether the source holds a column in the type that queries see.
// Only then can the source judge a filter on it.
func (t *Table) IsStoredAsSeen(column int) bool {
	return t.Found.Schema.Columns[t.stored[column]].Type.Equal(t.Schema.Columns[column].Type)
}

// Request asks for some of a Table. Its positions are in Table.Schema.
type Request struct {
	// Columns may name a column twice.
	Columns []int
	// ReadAll makes the source read the other columns too.
	ReadAll bool
	Filters []sources.Filter
	Limit   int64
}

// Scan is a planned read of a Table. Its Parts can be taken once.
type Scan struct {
	Table   *Table
	Request Request
	// Applied, Ordered and Notes are as in sources.Scan.
	Applied []int
	Ordered bool
	Notes   []string

	planned sources.Scan
	mapper  *Mapper
}

// Plan asks the source how it would read a request. ctx must stay live while the scan is read.
func (t *Table) Plan(ctx context.Context, request Request) (*Scan, error) {
	asked := sources.Request{Table: t.Name, Filters: slices.Clone(request.Filters), Limit: request.Limit}
	for i := range asked.Filters {
		asked.Filters[i].Column = t.stored[asked.Filters[i].Column]
	}
	places := map[int]int{}
	ask := func(stored int) int {
		if _, ok := places[stored]; !ok {
			places[stored] = len(asked.Columns)
			asked.Columns = append(asked.Columns, stored)
		}
		return places[stored]
	}
	if request.ReadAll {
		for _, stored := range t.stored {
			ask(stored)
		}
	}
	mappings := make([]Mapping, len(request.Columns))
	for i, column := range request.Columns {
		stored := t.stored[column]
		mappings[i] = Mapping{From: ask(stored), Forms: []typemap.Column{t.Found.Schema.Columns[stored], t.Schema.Columns[column]}}
	}
	mapper, err := NewMapper(mappings, t.spec.Zone, t.spec.Allocator)
	if err != nil {
		return nil, About(t.Label, err)
	}
	planned, err := t.source.Plan(ctx, asked)
	if err != nil {
		return nil, About(t.Label, err)
	}
	return &Scan{t, request, planned.Applied, planned.Ordered, planned.Notes, planned, mapper}, nil
}
