package rules

import (
	"fmt"
	"slices"
	"strings"

	"github.com/stsql/stsql/internal/suggest"
	"github.com/stsql/stsql/options"
)

// owner returns the option that key sets, or nil.
func (r *Rule) owner(key string) options.Declaration {
	for _, d := range r.declared {
		if slices.Contains(acceptedKeys(d), key) {
			return d
		}
	}
	return nil
}

func (r *Rule) knownKeys() []string { return slices.Concat(mapped(r.declared, acceptedKeys)...) }

// isPath reports whether an entry is a map that only groups dotted keys, as ssl = {'mode': ...} does for ssl.mode.
func (r *Rule) isPath(key string, value options.Value) bool {
	return r.holdsOptions(key, value) && r.owner(key) == nil
}

func (r *Rule) holdsOptions(key string, value options.Value) bool {
	return value.Kind() == options.KindMap &&
		slices.ContainsFunc(r.knownKeys(), func(known string) bool { return strings.HasPrefix(known, key+".") })
}

// flatten replaces the maps that group dotted keys by those keys.
func (r *Rule) flatten(prefix string, entries []options.Entry) []options.Entry {
	var flat []options.Entry
	for _, entry := range entries {
		entry.Key = prefix + entry.Key
		if inner := entry.Value.Entries(); len(inner) > 0 && r.isPath(entry.Key, entry.Value) {
			flat = append(flat, r.flatten(entry.Key+".", inner)...)
		} else {
			flat = append(flat, entry)
		}
	}
	return flat
}

// maxKeyErrors bounds the report on a script that holds thousands of stray keys.
const maxKeyErrors = 100

// checkKeys reports a secret given both ways, unknown keys and keys written twice.
func (v *validation) checkKeys() {
	for _, d := range v.rule.declared {
		if file, ok := findFile(d, v.cfg); ok && !v.settings[d.Key()].inFile {
			both := []string{v.writtenKey(d), file.Key}
			v.report(TypeExclusive, multipleSet(both), both...)
		}
	}
	known, seen, limit := v.rule.knownKeys(), map[string]int{}, len(v.violations)+maxKeyErrors
	for _, entry := range v.rule.flatten("", v.cfg.Entries()) {
		seen[entry.Key]++
		switch isKnown := slices.Contains(known, entry.Key); {
		case len(v.violations) == limit:
			return
		case isKnown && seen[entry.Key] == 2:
			v.report(TypeDuplicate, "option is set more than once", entry.Key)
		case !isKnown && seen[entry.Key] == 1:
			v.report(TypeUnknown, v.rule.unknownKey(entry.Key), entry.Key)
		}
	}
}

func (r *Rule) unknownKey(key string) string {
	if nearest, ok := suggest.Nearest(key, r.knownKeys()); ok {
		if owner := r.owner(nearest); nearest != owner.FileKey() {
			nearest = owner.Key() // Never point to a fallback key.
		}
		return fmt.Sprintf("unknown option; did you mean '%s'?", nearest)
	}
	if len(r.declared) == 0 {
		return "unknown option; none are declared"
	}
	return "unknown option; the options are " + quoteAll(slices.Sorted(slices.Values(keysOf(r.declared))))
}
