package planner

import (
	"slices"
	"strings"

	"github.com/stsql/stsql/internal/duck"
)

// operators is DuckDB's physical plan, which tells what a query does to its rows.
type operators struct{ top *duck.Node }

// orderKeepers hand rows on in the order that they came. An outer join may add some at the end.
var orderKeepers = []string{"PROJECTION", "FILTER", "UNNEST", "UNION", "CTE", "INOUT_FUNCTION"}

func isLimit(name string) bool { return strings.Contains(name, "LIMIT") }

// readsOrder reports whether an operator's result depends on the order of its input.
func readsOrder(operator *duck.Node) bool {
	name := operator.Text("name")
	return isLimit(name) || strings.HasSuffix(name, "WINDOW") || strings.HasPrefix(name, "POSITIONAL")
}

// walk visits each operator, and says whether the order of its output can be seen.
func (o operators) walk(seenAtTop bool, visit func(operator *duck.Node, seen bool)) {
	var walk func(operator *duck.Node, seen bool)
	walk = func(operator *duck.Node, seen bool) {
		visit(operator, seen)
		seen = readsOrder(operator) || seen && slices.Contains(orderKeepers, operator.Text("name"))
		for _, child := range operator.List("children") {
			walk(child, seen)
		}
	}
	if o.top != nil {
		walk(o.top, seenAtTop)
	}
}

func (o operators) some(test func(operator *duck.Node) bool) bool {
	found := false
	o.walk(false, func(operator *duck.Node, _ bool) { found = found || test(operator) })
	return found
}

// sorts reports whether the query may sort its rows. Without a plan, it may.
func (o operators) sorts() bool {
	return o.top == nil || o.some(func(operator *duck.Node) bool {
		return operator.Text("name") == "ORDER_BY" || operator.Text("name") == "TOP_N"
	})
}

// only reports whether the query does nothing but scan, project, filter and limit, and these others.
func (o operators) only(others ...string) bool {
	return o.top != nil && !o.some(func(operator *duck.Node) bool {
		name := operator.Text("name")
		return !strings.HasPrefix(fold(name), scanFunction) && !isLimit(name) &&
			name != "PROJECTION" && name != "FILTER" && !slices.Contains(others, name)
	})
}

// scansOf returns the columns that the query takes from a table function, and whether their order matters.
func (o operators) scansOf(function string, inOrder bool) (columns []string, ordered bool) {
	o.walk(inOrder, func(operator *duck.Node, seen bool) {
		if fold(operator.Text("name")) != function {
			return
		}
		ordered = ordered || seen
		projections := operator.Get("extra_info", "Projections")
		columns = append(append(columns, projections.Text()), projections.Texts()...)
	})
	return columns, ordered || o.top == nil
}
