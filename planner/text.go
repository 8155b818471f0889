package planner

import (
	"fmt"
	"slices"

	"github.com/stsql/stsql/internal/flow"
	"github.com/stsql/stsql/typemap"
)

// keepText stops a guessed type from respelling what the sink stores as text: read as a DECIMAL,
// the version 1.5 would arrive as 1.50. It reports whether a source will now read a column differently.
func (s *Scope) keepText(stage *Stage, mappings []flow.Mapping) bool {
	retyped := false
	for _, mapping := range mappings {
		text, ok := textFormOf(mapping)
		if !ok {
			continue
		}
		if column, passed := stage.passedOn[mapping.From]; passed {
			retyped = stage.Scans[0].Table.Retype(column, text) || retyped
		} else {
			s.noticeRespelling(stage, mapping.Forms[0])
		}
	}
	return retyped
}

// textFormOf returns the text type that a column of some other type is converted to first.
func textFormOf(mapping flow.Mapping) (typemap.Type, bool) {
	from := mapping.Forms[0].Type
	for _, form := range mapping.Forms[1:] {
		if form.Type.Kind != from.Kind || form.Type.Numeric != from.Numeric {
			text := typemap.Type{Kind: form.Type.Kind, Numeric: form.Type.Numeric}
			return text, text.Kind == typemap.String || text.Kind == typemap.JSON
		}
	}
	return typemap.Type{}, false
}

func (s *Scope) noticeRespelling(stage *Stage, output typemap.Column) {
	// These have one spelling each.
	if kind := output.Type.Kind; s.notify == nil || kind == typemap.String || kind == typemap.Int64 || kind == typemap.Date {
		return
	}
	for _, scan := range stage.Scans {
		if i := scan.Table.Schema.Index(output.Name); scan.Table.Found.Inferred && i >= 0 && scan.Table.Schema.Columns[i].Type.Equal(output.Type) {
			s.notify(fmt.Sprintf("column %q of %s is read as %s and stored as text, so its spelling may change; declare its type in CREATE SOURCE",
				output.Name, scan.Table.Label, output.Type))
		}
	}
}

// passedOn maps each output column that is picked once, and not used in any other way, to its column.
func (u tableUse) passedOn(picks []pick) map[int]int {
	used, known := u.namesUsed()
	times := map[int]int{}
	for _, p := range picks {
		times[p.column]++
	}
	passed := map[int]int{}
	for i, p := range picks {
		if known && p.column != computed && times[p.column] == 1 && !used[fold(p.name)] && !used[fold(u.table.Schema.Columns[p.column].Name)] {
			passed[i] = p.column
		}
	}
	return passed
}

// namesUsed returns the names in a SELECT's expressions, unless it can use columns without naming them.
func (u tableUse) namesUsed() (used map[string]bool, known bool) {
	used = map[string]bool{}
	items := u.selection.List("select_list")
	for node := range u.selection.All() {
		class, kind := node.Text("class"), node.Text("type")
		switch {
		case slices.Contains(items, node) && (class == "STAR" || u.column(node) != computed):
		case class == "STAR" || class == "POSITIONAL_REFERENCE" || kind == "DISTINCT_MODIFIER" || class == "SUBQUERY":
			return nil, false
		case kind == "ORDER_MODIFIER":
			for _, order := range node.List("orders") {
				if order.Text("expression", "class") == "CONSTANT" {
					return nil, false
				}
			}
		case class == "COLUMN_REF":
			names := node.Texts("column_names")
			if len(names) == 1 && u.isCalled(names[0]) {
				return nil, false
			}
			for _, name := range names {
				used[fold(name)] = true
			}
		case class == "FUNCTION":
			// A name before a function may be its first argument, as in price.round(1).
			for _, name := range node.Texts("qualified_name", "path") {
				used[fold(name)] = true
			}
		}
	}
	return used, true
}
