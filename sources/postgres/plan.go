package postgres

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	pg "github.com/stsql/stsql/internal/postgres"
	"github.com/stsql/stsql/internal/postgres/pgcopy"
	"github.com/stsql/stsql/sources"
)

// split is what a sources.Split holds. The text of a query may hold a secret, so it stays in the Spec.
type split struct {
	Prefix   string
	Snapshot string
	// Relation is the quoted name, or "" for the query.
	Relation string `json:",omitempty"`
	Layout   pgcopy.Layout
	Where    string `json:",omitempty"`
	Limit    int64  `json:",omitempty"`
}

func (s *source) Plan(ctx context.Context, request sources.Request) (sources.Scan, error) {
	t, err := s.table(ctx, request.Table)
	if err != nil {
		return sources.Scan{}, err
	}
	var scan sources.Scan
	conditions := []string{t.storage.membership()}
	for i, filter := range request.Filters {
		if condition := t.condition(filter); condition != "" {
			scan.Applied, conditions = append(scan.Applied, i), append(conditions, condition)
		}
	}
	common := split{Prefix: t.prefix, Snapshot: t.snapshot, Relation: t.relation, Layout: t.layout(request.Columns), Where: allOf(conditions...)}
	if len(scan.Applied) == len(request.Filters) {
		common.Limit = request.Limit
	}
	division, err := s.divide(t, common.Limit)
	if err != nil {
		return sources.Scan{}, err
	}
	_, byColumn := splitColumnOption.Lookup(s.spec.Options)
	scan.Ordered = t.relation == "" && !byColumn
	scan.Notes = []string{"binary COPY from one snapshot, in " + division.note}
	scan.Splits = func(yield func(sources.Split, error) bool) {
		parts, err := division.conditions(ctx)
		if err != nil {
			yield(nil, err)
			return
		}
		for _, part := range parts {
			each := common
			each.Where = allOf(common.Where, part)
			if encoded, err := json.Marshal(each); !yield(encoded, err) || err != nil {
				return
			}
		}
	}
	return scan, nil
}

// layout lists the wanted columns, and then the rest of the key, which names a row in errors.
func (t *table) layout(wanted []int) pgcopy.Layout {
	var layout pgcopy.Layout
	var positions []int
	for _, i := range wanted {
		positions, layout.Wanted = append(positions, t.shown[i]), append(layout.Wanted, t.schema.Columns[i].Name)
	}
	if len(wanted) > 0 {
		for _, part := range t.key {
			if !slices.Contains(positions, part) {
				positions = append(positions, part)
			}
			layout.Key = append(layout.Key, slices.Index(positions, part))
		}
	}
	for _, position := range positions {
		layout.Columns = append(layout.Columns, pgcopy.Column{Name: t.columns[position].Name, Type: t.columns[position].Wire})
	}
	return layout
}

func (s *source) copyStatement(part split) string {
	selected := make([]string, len(part.Layout.Columns))
	for i, column := range part.Layout.Columns {
		selected[i] = pg.Quote(column.Name)
		if column.Type.AsText() {
			// concat prints as psql does, where a cast to text may run a function that drops detail.
			selected[i] = fmt.Sprintf("CASE WHEN pg_catalog.num_nulls(%[1]s) = 0 THEN pg_catalog.concat(%[1]s) END", selected[i])
		}
	}
	sql := "SELECT " + strings.Join(selected, ", ") + " FROM " + s.from(part.Relation)
	if part.Where != "" {
		sql += " WHERE " + part.Where
	}
	if part.Limit > 0 {
		sql += fmt.Sprintf(" LIMIT %d", part.Limit)
	}
	return "COPY (" + sql + ") TO STDOUT (FORMAT binary)"
}
