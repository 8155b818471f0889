package file

import (
	"slices"

	"github.com/stsql/stsql/typemap"
)

// lacksType reports whether a column, or a part of one, has the type NULL.
func lacksType(columns []typemap.Column) bool {
	return slices.ContainsFunc(columns, func(c typemap.Column) bool {
		return c.Type.Kind == typemap.Null || lacksType(c.Type.Children)
	})
}

// typedLike returns held, with each part of type NULL replaced by that part of other.
func typedLike(held, other typemap.Type) typemap.Type {
	if held.Kind == typemap.Null {
		return other
	}
	if held.Kind == other.Kind {
		held.Children = typedColumns(held.Children, other.Children)
	}
	return held
}

func typedColumns(held, others []typemap.Column) []typemap.Column {
	typed := slices.Clone(held)
	for i, column := range held {
		if at := (typemap.Schema{Columns: others}).Index(column.Name); at >= 0 {
			typed[i].Type = typedLike(column.Type, others[at].Type)
		}
	}
	return typed
}
