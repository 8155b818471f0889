package planner

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/stsql/stsql/internal/duck"
	"github.com/stsql/stsql/sql"
	"github.com/stsql/stsql/typemap"
)

// The audit refuses two things that DuckDB does in silence: dropping decimal places to give two
// values one type, and comparing numbers that travel as text by their characters.
//
// It binds a copy of the query to stand-in tables, in which such numbers have a type of their own,
// and reads the types of the bound expressions.

func audit(stage *Stage, r *resolved) error {
	bound, marked, err := bindStandIns(stage, r)
	if err != nil {
		return r.refuseUnaudited(err)
	}
	arguments := map[*duck.Node]bool{}
	for node := range bound.All() {
		if err := cmp.Or(checkScale(node), checkComparison(node), checkCoercion(node, arguments[node])); err != nil {
			return err
		}
		if class := node.Text("expression_class"); (class == "BOUND_FUNCTION" || class == "BOUND_AGGREGATE") && !isNested(typeOf(node)) {
			for _, argument := range node.List("children") {
				arguments[argument] = true
			}
		}
	}
	if r.numberColumns() != nil {
		r.standInResult, err = stage.db.Prepare(marked)
	}
	return err
}

func bindStandIns(stage *Stage, r *resolved) (bound *duck.Node, marked string, err error) {
	for _, rel := range r.relations {
		var text string
		if view := rel.entry.View; view == nil {
			text = standIn(rel.table.Schema)
		} else if text, err = stage.db.MarkCasts(view.Query.Text); err != nil {
			return nil, "", err
		}
		if err := stage.db.Define(stage.ctx, rel.definition(), text); err != nil {
			return nil, "", err
		}
	}
	if marked, err = stage.db.MarkCasts(r.query.Text); err != nil {
		return nil, "", err
	}
	bound, err = stage.db.Expressions(marked)
	return bound, marked, err
}

func standIn(schema typemap.Schema) string {
	columns := make([]string, len(schema.Columns))
	for i, column := range schema.Columns {
		columns[i] = fmt.Sprintf("NULL::%s AS %s", duck.StandInType(column.Type), sql.QuoteName(column.Name))
	}
	return "SELECT " + strings.Join(columns, ", ")
}

func holdsNumberText(t typemap.Type) bool {
	return t.Numeric || slices.ContainsFunc(t.Children, func(child typemap.Column) bool { return holdsNumberText(child.Type) })
}

func (r *resolved) numberColumns() []string {
	var names []string
	for _, rel := range r.relations {
		if rel.table != nil {
			for _, column := range rel.table.Schema.Columns {
				if holdsNumberText(column.Type) {
					names = append(names, column.Name)
				}
			}
		}
	}
	return names
}

const numberTextFix = "declare the column as DECIMAL(p,s) in CREATE SOURCE, which checks every value, or CAST it in the query"

// refuseUnaudited lets a query that cannot be audited run only if it has no numbers carried as text.
func (r *resolved) refuseUnaudited(cause error) error {
	if names := r.numberColumns(); names != nil {
		return fmt.Errorf("column %q holds numbers of any size as text, and this query might compare them as text; "+
			"declare it as DECIMAL(p,s) or VARCHAR in CREATE SOURCE (%s)", names[0], firstLine(cause.Error()))
	}
	return nil
}

// typeOf returns the type of a bound expression.
func typeOf(expression *duck.Node) *duck.Node {
	if t := expression.Get("return_type"); t != nil {
		return t
	}
	return expression.Get("value", "type")
}

func isNested(t *duck.Node) bool {
	return t.Get("type_info", "child_type") != nil || t.Get("type_info", "child_types") != nil
}

// addedCast returns the operand of a cast that DuckDB added, or nil.
func addedCast(expression *duck.Node) *duck.Node {
	if children := expression.List("children"); len(children) == 1 &&
		expression.Text("type") == "OPERATOR_CAST" && expression.Text("function_data", "try_cast") != "true" {
		return children[0]
	}
	return nil
}

func nameOf(expression *duck.Node) string {
	for node := range expression.All() {
		if alias := node.Text("alias"); alias != "" {
			return strconv.Quote(alias)
		}
	}
	return "an expression"
}
