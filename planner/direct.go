package planner

import (
	"slices"
	"strconv"

	"github.com/stsql/stsql/internal/duck"
	"github.com/stsql/stsql/internal/flow"
	"github.com/stsql/stsql/typemap"
)

// onlyTable returns the table of a query that is one SELECT from one source's table, with no grouping.
func (r *resolved) onlyTable() (tableUse, bool) {
	from := r.tree.Get("from_table")
	if r.tree.Text("type") != "SELECT_NODE" || r.tree.Text("aggregate_handling") != "STANDARD_HANDLING" ||
		!r.tree.HasOnly("select_list", "from_table", "where_clause", "modifiers", "aggregate_handling") || !from.HasOnly(plainTableKeys...) {
		return tableUse{}, false
	}
	for _, rel := range r.relations {
		if rel.table != nil && slices.Contains(rel.uses, from) {
			return tableUse{table: rel.table, node: from, selection: r.tree}, true
		}
	}
	return tableUse{}, false
}

// pick is an output column that is a column of the table. computed marks any other.
type pick struct {
	column int
	name   string
}

const computed = -1

// picks returns a pick for each output column, or nil if it cannot tell how many there are.
func (u tableUse) picks() []pick {
	var picks []pick
	for _, item := range u.selection.List("select_list") {
		if item.Text("class") == "STAR" {
			expanded := u.expand(item)
			if expanded == nil {
				return nil
			}
			picks = append(picks, expanded...)
			continue
		}
		p := pick{u.column(item), item.Text("alias")}
		if p.name == "" && p.column != computed {
			p.name = u.table.Schema.Columns[p.column].Name
		}
		picks = append(picks, p)
	}
	return picks
}

func (u tableUse) expand(star *duck.Node) []pick {
	relation := star.Text("relation_name")
	if star.Text("columns") != "false" || star.Get("expr") != nil || relation != "" && !u.isCalled(relation) ||
		!star.HasOnly("columns", "relation_name", "exclude_list", "rename_list") {
		return nil
	}
	picks := make([]pick, len(u.table.Schema.Columns))
	for i, column := range u.table.Schema.Columns {
		picks[i] = pick{i, column.Name}
	}
	for _, rename := range star.List("rename_list") {
		i := u.columnNamed(fold(rename.Text("key", "column")))
		if i < 0 || !rename.Get("key").HasOnly("column") {
			return nil
		}
		picks[i].name = rename.Text("value")
	}
	for _, name := range star.Texts("exclude_list") {
		i := u.columnNamed(fold(name))
		if i < 0 {
			return nil
		}
		picks[i].column = computed
	}
	picks = slices.DeleteFunc(picks, func(p pick) bool { return p.column == computed })
	if len(picks) == 0 {
		return nil
	}
	return picks
}

// inherit gives picked output columns all that the table knows of them: lengths, precision,
// native types, NOT NULL and the key. So a created table is the same by either route.
func (u tableUse) inherit(schema *typemap.Schema, picks []pick, keepsRows bool) {
	source := u.table.Schema
	renamed := map[string]string{}
	for i, p := range picks {
		if p.column != computed {
			name := schema.Columns[i].Name
			schema.Columns[i] = source.Columns[p.column]
			schema.Columns[i].Name = name
			if _, seen := renamed[source.Columns[p.column].Name]; !seen {
				renamed[source.Columns[p.column].Name] = name
			}
		}
	}
	var key []string
	for _, name := range source.PrimaryKey {
		if output, ok := renamed[name]; ok {
			key = append(key, output)
		}
	}
	if keepsRows && len(key) == len(source.PrimaryKey) {
		schema.PrimaryKey = key
	}
}

// window returns the constant LIMIT and OFFSET of a SELECT that has no other modifier.
func window(selection *duck.Node) (limit, offset int64, ok bool) {
	modifiers := selection.List("modifiers")
	if len(modifiers) == 0 {
		return NoLimit, 0, true
	}
	only := modifiers[0]
	if len(modifiers) > 1 || only.Text("type") != "LIMIT_MODIFIER" || only.Text("limit_type") != "ROW_COUNT" {
		return 0, 0, false
	}
	limit, ok = count(only.Get("limit"))
	if ok && only.Get("offset") != nil {
		offset, ok = count(only.Get("offset"))
	}
	return limit, offset, ok
}

func count(constant *duck.Node) (int64, bool) {
	n, err := strconv.ParseUint(constant.Text("literal", "text"), 10, 62)
	return int64(n), err == nil && constant.Text("literal", "kind") == "INTEGER"
}

// planDirect plans a query that only picks or renames columns, and whose filters the source
// applies in full. It reports whether the query is one.
func (s *Scope) planDirect(stage *Stage, r *resolved) (bool, error) {
	use, ok := r.onlyTable()
	if !ok {
		return false, nil
	}
	picks := use.picks()
	limit, offset, plain := window(r.tree)
	filters, whole := use.filters(r.tree.Get("where_clause"), constants{s.Settings.Zone()})
	pushing := pushdown.Get(s.Settings.config)
	if picks == nil || slices.ContainsFunc(picks, func(p pick) bool { return p.column == computed }) ||
		!plain || offset > 0 || !whole || len(filters) > 0 && !pushing {
		return false, nil
	}
	request := flow.Request{Filters: filters, ReadAll: !pushing}
	if pushing {
		request.Limit = max(limit, 0)
	}
	schema := typemap.Schema{Columns: make([]typemap.Column, len(picks))}
	for i, p := range picks {
		request.Columns = append(request.Columns, p.column)
		schema.Columns[i].Name = p.name
	}
	scan, err := use.table.Plan(stage.ctx, request)
	if err != nil || len(scan.Applied) < len(filters) {
		return false, err
	}
	use.inherit(&schema, picks, true)
	stage.passedOn = use.passedOn(picks)
	stage.Schema, stage.Scans, stage.Limit = schema, []*flow.Scan{scan}, limit
	return true, nil
}
