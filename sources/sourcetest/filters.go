package sourcetest

import (
	"slices"
	"strconv"

	"github.com/stretchr/testify/require"

	"github.com/stsql/stsql/internal/fixture"
	"github.com/stsql/stsql/internal/fixture/kit"
	"github.com/stsql/stsql/sources"
)

func filter(column int, operator sources.Operator, values ...string) sources.Filter {
	return sources.Filter{Column: column, Operator: operator, Values: values}
}

// asDescribed returns the table in the source's own types, which are those of a filter's values.
func (o opened) asDescribed() opened {
	batch, err := o.Batch(o.Input)
	require.NoError(o, err)
	defer batch.Release()
	o.Rows, err = o.TextAs(batch, o.Schema, o.described)
	require.NoError(o, err)
	o.Schema = o.described
	return o
}

// filtered scans the ids with these filters and checks that each row is one of the table, comes
// once and passes those that were applied. It returns the ids that pass all, as read and as stored.
func (o opened) filtered(limit int64, filters ...sources.Filter) (scan sources.Scan, got, want fixture.Table) {
	scan, rows := o.scan(sources.Request{Columns: []int{0}, Filters: filters, Limit: limit})
	var applied []sources.Filter
	for _, position := range scan.Applied {
		require.True(o, position >= 0 && position < len(filters), "Applied holds %d, which is no filter", position)
		applied = append(applied, filters[position])
	}
	want.Schema = o.Schema.Project([]int{0})
	seen := make([]bool, len(o.Rows))
	for _, row := range rows {
		id, err := strconv.Atoi(row[0])
		if err != nil || id < 0 || id >= len(seen) || seen[id] {
			o.Fatalf("with filters %.200q, id %s is repeated or unknown", describe(filters), row[0])
		}
		if seen[id] = true; !passes(o.Schema, o.Rows[id], applied) {
			o.Fatalf("row %.200q fails the applied filters %.200q", o.Rows[id], describe(applied))
		}
		if passes(o.Schema, o.Rows[id], filters) {
			got.Rows = append(got.Rows, row)
		}
	}
	for id, row := range o.Rows {
		if !passes(o.Schema, row, filters) {
			continue
		}
		if want.Rows = append(want.Rows, row[:1]); limit == 0 && !seen[id] {
			o.Fatalf("row %.200q passes the filters %.200q and was left out", row, describe(filters))
		}
	}
	return scan, got, want
}

func describe(filters []sources.Filter) [][]string {
	var words [][]string
	for _, f := range filters {
		words = append(words, append([]string{"column " + strconv.Itoa(f.Column), string(f.Operator)}, f.Values...))
	}
	return words
}

func (o opened) expectFiltered(filters ...sources.Filter) {
	scan, got, want := o.filtered(0, filters...)
	o.compare(scan, want, got.Rows)
}

func (h Harness) bulkFilters(e *kit.Env) {
	o := h.storeBulk(e).open(usualParallelism).asDescribed()
	o.expectFiltered(filter(0, sources.GreaterOrEqual, "2100"), filter(0, sources.Less, "20000"))
	o.expectFiltered(filter(0, sources.In, "0", "2099", "29999", "-1"))
	o.expectFiltered(filter(0, sources.Greater, "29999"))
	o.expectFiltered(filter(4, sources.Greater, "p"), filter(1, sources.LessOrEqual, "0"), filter(2, sources.IsNotNull))
	o.expectFiltered(filter(3, sources.Less, "2021-01-01"), filter(2, sources.NotEqual, "1.50"))
	o.expectFiltered(filter(4, sources.Equal, `x'); --"\`))
}

var orderings = []sources.Operator{sources.Less, sources.Greater, sources.NotEqual, sources.LessOrEqual, sources.GreaterOrEqual}

func (h Harness) edgeFilters(e *kit.Env, edges kit.Edges) {
	o := h.store(e, fixture.Repeat(len(edges.Values), edges.Column)).open(1).asDescribed()
	o.expectFiltered(filter(1, sources.IsNull))
	o.expectFiltered(filter(1, sources.IsNotNull))
	var values []string
	for _, row := range o.Rows {
		values = append(values, row[1])
	}
	t := o.Schema.Columns[1].Type
	if t.Equal(edges.Type) {
		// A query may well compare with a value that the system cannot store.
		values = append(values, edges.ValuesRefused...)
	}
	if values = slices.DeleteFunc(values, func(v string) bool { return v == fixture.Null }); !isComparable(t) || len(values) == 0 {
		return
	}
	o.expectFiltered(filter(1, sources.In, values[0], values[len(values)/2], values[len(values)-1]))
	for i, value := range values {
		o.expectFiltered(filter(1, sources.Equal, value))
		o.expectFiltered(filter(1, orderings[2*i%len(orderings)], value))
		o.expectFiltered(filter(1, orderings[(2*i+1)%len(orderings)], value))
	}
}

func (h Harness) limit(e *kit.Env) {
	o := h.storeBulk(e).open(usualParallelism).asDescribed()
	for _, filters := range [][]sources.Filter{nil, {filter(1, sources.Equal, "7")}, {filter(4, sources.Greater, "p")}} {
		for _, limit := range []int{1, 100, 2 * bulkRows} {
			scan, got, want := o.filtered(int64(limit), filters...)
			needed := min(limit, len(want.Rows))
			require.GreaterOrEqual(e, len(got.Rows), needed, "rows that pass %q with limit %d", describe(filters), limit)
			if scan.Ordered {
				o.SameOrder(want.Slice(0, needed), got.Rows[:needed])
			}
		}
	}
}
