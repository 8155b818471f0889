// Package options declares typed options and reads them from a read-only [Config].
//
// One declaration gives an option's key, type, default and description to validation, help,
// docs and forms. Package rules says how options combine and which values they may take.
package options

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// MaxDepth is how deep lists and maps may nest in one option value.
const MaxDepth = 64

// ErrTooDeep refuses a value that nests deeper than [MaxDepth].
var ErrTooDeep = fmt.Errorf("lists and maps must not nest more than %d deep", MaxDepth)

// Kind is the form in which a [Value] was written.
type Kind uint8

// The kinds of value.
const (
	KindNull Kind = iota
	KindString
	KindNumber
	KindBool
	KindList
	KindMap
)

// Value is an immutable literal. The zero Value is null.
type Value struct {
	kind    Kind
	depth   int
	text    string
	items   []Value
	entries []Entry
}

// Entry is a key with its value, in a map or a [Config].
type Entry struct {
	Key   string
	Value Value
}

// StringValue returns a string.
func StringValue(s string) Value { return Value{kind: KindString, text: s} }

var numberSyntax = regexp.MustCompile(`^[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?$`)

// NumberValue returns a number that keeps its exact text. Text that is no decimal number gives a string.
func NumberValue(text string) Value {
	if !numberSyntax.MatchString(text) {
		return StringValue(text)
	}
	return Value{kind: KindNumber, text: text}
}

// BoolValue returns true or false.
func BoolValue(b bool) Value { return Value{kind: KindBool, text: strconv.FormatBool(b)} }

// ListValue returns a list. Past [MaxDepth] it keeps no items, and every option refuses it.
func ListValue(items ...Value) Value {
	list := Value{kind: KindList, depth: 1}
	for _, item := range items {
		list.depth = max(list.depth, item.depth+1)
	}
	if !list.tooDeep() {
		list.items = append(list.items, items...)
	}
	return list
}

// MapValue returns a map that keeps its order. Past [MaxDepth] it keeps no entries, and every option refuses it.
func MapValue(entries ...Entry) Value {
	mapping := Value{kind: KindMap, depth: 1}
	for _, entry := range entries {
		mapping.depth = max(mapping.depth, entry.Value.depth+1)
	}
	if !mapping.tooDeep() {
		mapping.entries = append(mapping.entries, entries...)
	}
	return mapping
}

func (v Value) tooDeep() bool { return v.depth > MaxDepth }

// Kind returns the form of the value.
func (v Value) Kind() Kind { return v.kind }

// IsNull reports whether the value is null, which is the same as absent.
func (v Value) IsNull() bool { return v.kind == KindNull }

// Text returns the text of a string, number or boolean, and "" for other kinds.
func (v Value) Text() string { return v.text }

// Items returns a copy of a list's items.
func (v Value) Items() []Value { return slices.Clone(v.items) }

// Entries returns a copy of a map's entries.
func (v Value) Entries() []Entry { return slices.Clone(v.entries) }

// SQL returns the literal that gives this value in a WITH clause. It masks nothing.
func (v Value) SQL() string {
	var out strings.Builder
	v.writeSQL(&out)
	return out.String()
}

// sqlEscapes also keeps text that looks like a variable from being filled in when read back.
var sqlEscapes = strings.NewReplacer("'", "''", "${", "$${")

func quoteSQL(text string) string { return "'" + sqlEscapes.Replace(text) + "'" }

func (v Value) writeSQL(out *strings.Builder) {
	if v.tooDeep() {
		out.WriteString("<nested too deep>")
		return
	}
	switch v.kind {
	case KindNull:
		out.WriteString("NULL")
	case KindString:
		out.WriteString(quoteSQL(v.text))
	case KindNumber, KindBool:
		out.WriteString(v.text)
	case KindList:
		out.WriteByte('[')
		for i, item := range v.items {
			if i > 0 {
				out.WriteString(", ")
			}
			item.writeSQL(out)
		}
		out.WriteByte(']')
	case KindMap:
		out.WriteByte('{')
		for i, entry := range v.entries {
			if i > 0 {
				out.WriteString(", ")
			}
			out.WriteString(quoteSQL(entry.Key) + ": ")
			entry.Value.writeSQL(out)
		}
		out.WriteByte('}')
	}
}
