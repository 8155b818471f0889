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
		if class := node.Text("expression_class"); class == "BOUND_FUNCTION" || class == "BOUND_AGGREGATE" {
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

func decimalsIn(t *duck.Node) []typemap.Type {
	var found []typemap.Type
	for node := range t.All() {
		if node.Text("id") == "DECIMAL" {
			// DuckDB leaves a zero out, which is what a failed conversion gives.
			width, _ := strconv.Atoi(node.Text("type_info", "width"))
			scale, _ := strconv.Atoi(node.Text("type_info", "scale"))
			found = append(found, typemap.DecimalOf(width, scale))
		}
	}
	return found
}

func checkScale(expression *duck.Node) error {
	operand := addedCast(expression)
	if operand == nil {
		return nil
	}
	from, to := decimalsIn(typeOf(operand)), decimalsIn(typeOf(expression))
	for i := range from {
		if len(from) == len(to) && to[i].Scale < from[i].Scale {
			return fmt.Errorf("DuckDB would round %s from %s to %s to give it the type of the values beside it; "+
				"CAST those to a type with %d decimal places, or round it yourself", nameOf(operand), from[i], to[i], from[i].Scale)
		}
	}
	return nil
}

// comparedKeys are the parts of a bound operator or expression whose values DuckDB compares.
var comparedKeys = []string{"orders", "arg_orders", "order_bys", "partitions", "groups", "distinct_targets", "conditions"}

// comparingFunctions compare their arguments, or the elements of them.
var comparingFunctions = []string{
	"min", "max", "least", "greatest", "arg_min", "arg_max", "argmin", "argmax", "min_by", "max_by", "arg_min_null", "arg_max_null",
	"median", "mode", "quantile", "quantile_disc", "histogram", "approx_count_distinct", "approx_top_k", "entropy",
	"list_sort", "array_sort", "list_reverse_sort", "array_reverse_sort", "list_grade_up", "list_distinct", "list_unique",
	"list_contains", "array_contains", "list_has", "array_has", "list_position", "list_has_any", "list_has_all",
	"list_aggregate", "list_aggr", "array_aggregate", "list_intersect", "nullif",
}

// operandsCompared returns the expressions whose values a node compares.
func operandsCompared(node *duck.Node) []*duck.Node {
	var operands []*duck.Node
	if slices.Contains(comparedKeys, node.Key) {
		for _, item := range node.List() {
			operands = append(operands, item, item.Get("expression"), item.Get("left"), item.Get("right"))
		}
	}
	path := node.Texts("qname", "path")
	if strings.HasPrefix(node.Text("type"), "COMPARE_") || node.Text("aggregate_type") == "DISTINCT" || node.Text("distinct") == "true" ||
		len(path) > 0 && slices.Contains(comparingFunctions, path[len(path)-1]) || slices.Contains(comparingFunctions, node.Text("name")) {
		operands = append(operands, node.List("children")...)
	}
	if kind := node.Text("type"); kind == "LOGICAL_EXCEPT" || kind == "LOGICAL_INTERSECT" {
		for _, side := range node.List("children") {
			operands = append(operands, side.List("expressions")...)
		}
	}
	return operands
}

func isNumberText(expression *duck.Node) bool {
	for node := range typeOf(expression).All() {
		if node.Text("id") == "ENUM" && slices.Equal(node.Texts("type_info", "values"), []string{duck.NumberLabel}) {
			return true
		}
	}
	return false
}

func checkComparison(node *duck.Node) error {
	for _, operand := range operandsCompared(node) {
		if isNumberText(operand) || isNumberText(addedCast(operand)) {
			return fmt.Errorf("%s holds numbers of any size as text, so comparing, sorting or grouping it would go by characters; %s",
				nameOf(operand), numberTextFix)
		}
	}
	return nil
}

// checkCoercion refuses to let DuckDB change the type of a number carried as text, except for a
// function of text. As a number it would be rounded, and as plain text later compared unseen.
func checkCoercion(node *duck.Node, isArgument bool) error {
	operand, to := addedCast(node), typeOf(node).Text("id")
	if !isNumberText(operand) || isNumberText(node) || isArgument && to == "VARCHAR" {
		return nil
	}
	return fmt.Errorf("%s holds numbers of any size as text, and is mixed here with %s; %s", nameOf(operand), to, numberTextFix)
}

// markNumbers returns t with the marks that its stand-in kept through the query.
func markNumbers(t, standIn typemap.Type) typemap.Type {
	if t.Kind == typemap.String && standIn.Numeric {
		return typemap.NumberText()
	}
	if len(t.Children) == len(standIn.Children) {
		for i := range t.Children {
			t.Children[i].Type = markNumbers(t.Children[i].Type, standIn.Children[i].Type)
		}
	}
	return t
}
