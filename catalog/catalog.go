// Package catalog holds the declared sources, sinks and views, and validates each as it is declared.
package catalog

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/stsql/stsql/internal/suggest"
	"github.com/stsql/stsql/sql"
)

// Catalog is a set of entries. Sources, sinks and views share one set of names, which ignore case.
// The zero Catalog is empty. It is not safe for concurrent use.
type Catalog struct {
	entries map[string]*Entry
}

// Conflict says what Add does when the name is taken.
type Conflict int

// The choices of CREATE, CREATE OR REPLACE and CREATE ... IF NOT EXISTS.
const (
	Fail Conflict = iota
	Replace
	Keep
)

// Add stores an entry.
func (c *Catalog) Add(entry *Entry, conflict Conflict) error {
	if existing, taken := c.Lookup(entry.Name); taken {
		switch {
		case existing.Role != entry.Role:
			return fmt.Errorf("%s is already the name of a %s; choose another name, or DROP %s first",
				existing.Name, existing.Role, strings.ToUpper(string(existing.Role)))
		case conflict == Keep:
			return nil
		case conflict == Fail:
			return fmt.Errorf("%s already exists; use CREATE OR REPLACE or IF NOT EXISTS", existing)
		}
	}
	if c.entries == nil {
		c.entries = map[string]*Entry{}
	}
	c.entries[strings.ToLower(entry.Name)] = entry
	return nil
}

// Drop forgets a name. It never touches data.
func (c *Catalog) Drop(drop *sql.Drop) error {
	if _, found := c.Lookup(drop.Name); !found && drop.IfExists {
		return nil
	}
	if _, err := c.Find(drop.Name, drop.Role); err != nil {
		return err
	}
	delete(c.entries, strings.ToLower(drop.Name))
	return nil
}

// Lookup returns the entry with this name.
func (c *Catalog) Lookup(name string) (*Entry, bool) {
	entry, found := c.entries[strings.ToLower(name)]
	return entry, found
}

// Find returns the entry with this name and one of these roles, or says why there is none.
func (c *Catalog) Find(name string, roles ...sql.Role) (*Entry, error) {
	entry, found := c.Lookup(name)
	if found && slices.Contains(roles, entry.Role) {
		return entry, nil
	}
	if found {
		return nil, fmt.Errorf("%s is a %s, not a %s", entry.Name, entry.Role, roles[0])
	}
	var names []string
	for _, candidate := range c.List(roles...) {
		names = append(names, candidate.Name)
	}
	if near, ok := suggest.Nearest(name, names); ok {
		return nil, fmt.Errorf("no %s is named %s; did you mean %s?", roles[0], name, near)
	}
	return nil, fmt.Errorf("no %s is named %s; declare it with CREATE %s", roles[0], name, strings.ToUpper(string(roles[0])))
}

// List returns the entries with these roles, in order of name.
func (c *Catalog) List(roles ...sql.Role) []*Entry {
	var entries []*Entry
	for _, key := range slices.Sorted(maps.Keys(c.entries)) {
		if entry := c.entries[key]; slices.Contains(roles, entry.Role) {
			entries = append(entries, entry)
		}
	}
	return entries
}

// Clone returns a catalog that starts with the same entries.
func (c *Catalog) Clone() *Catalog { return &Catalog{entries: maps.Clone(c.entries)} }
