// Package registry keeps connectors by name.
package registry

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
)

// Registry is a set of named values that is safe for concurrent use. Names ignore case.
type Registry[T any] struct {
	mu      sync.RWMutex
	entries map[string]T
}

// Add registers value, or fails if the name is taken.
func (r *Registry[T]) Add(name string, value T) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	name = strings.ToLower(name)
	if _, taken := r.entries[name]; taken {
		return fmt.Errorf("connector %q is registered twice", name)
	}
	if r.entries == nil {
		r.entries = map[string]T{}
	}
	r.entries[name] = value
	return nil
}

// Get returns the value with this name.
func (r *Registry[T]) Get(name string) (T, bool) {
	r.mu.RLock()
	defer r.mu.RUnlock()
	value, ok := r.entries[strings.ToLower(name)]
	return value, ok
}

// All returns the values in order of name.
func (r *Registry[T]) All() []T {
	r.mu.RLock()
	defer r.mu.RUnlock()
	values := make([]T, 0, len(r.entries))
	for _, name := range slices.Sorted(maps.Keys(r.entries)) {
		values = append(values, r.entries[name])
	}
	return values
}
