package planner

import (
	"fmt"
	"slices"
	"strings"

	"github.com/stsql/stsql/internal/duck"
	"github.com/stsql/stsql/typemap"
)

// comparedKeys are the parts of a bound operator or expression whose values DuckDB compares.
var comparedKeys = []string{"orders", "arg_orders", "order_bys", "partitions", "groups", "distinct_targets", "conditions"}

// comparingFunctions compare their arguments, or the elements of them.
var comparingFunctions = []string{
	"min", "max", "least", "greatest",
	"median", "mode", "quantile", "quantile_disc", "histogram", "approx_count_distinct", "approx_top_k", "entropy",
	"list_sort", "array_sort", "list_reverse_sort", "array_reverse_sort", "list_grade_up", "list_distinct", "list_unique",
	"list_contains", "array_contains", "list_has", "array_has", "list_position", "list_has_any", "list_has_all",
	"list_aggregate", "list_aggr", "array_aggregate", "list_intersect", "nullif",
}

// choosingFunctions return their first argument, and compare the others.
var choosingFunctions = []string{"arg_min", "arg_max", "argmin", "argmax", "min_by", "max_by", "arg_min_null", "arg_max_null"}

func calls(expression *duck.Node, functions []string) bool {
	names := append(expression.Texts("qname", "path"), expression.Text("name"))
	return slices.ContainsFunc(names, func(name string) bool { return slices.Contains(functions, name) })
}

// operandsCompared returns the expressions whose values a node compares.
func operandsCompared(node *duck.Node) []*duck.Node {
	var operands []*duck.Node
	if slices.Contains(comparedKeys, node.Key) {
		for _, item := range node.List() {
			operands = append(operands, item, item.Get("expression"), item.Get("left"), item.Get("right"))
		}
	}
	children := node.List("children")
	if strings.HasPrefix(node.Text("type"), "COMPARE_") || node.Text("aggregate_type") == "DISTINCT" || node.Text("distinct") == "true" ||
		calls(node, comparingFunctions) {
		operands = append(operands, children...)
	} else if calls(node, choosingFunctions) && len(children) > 1 {
		operands = append(operands, children[1:]...)
	}
	if kind := node.Text("type"); kind == "LOGICAL_EXCEPT" || kind == "LOGICAL_INTERSECT" {
		for _, side := range children {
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
