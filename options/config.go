package options

import (
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
)

// Config is the read-only set of options that a user wrote, in order. The zero Config is empty.
// Printing or logging one shows its keys and never its values.
type Config struct {
	// Where fmt cannot call Format, as in an unexported field, it follows one pointer but never two.
	hidden **[]Entry
}

// NewConfig returns a config of the entries. It keeps duplicate keys for validation to report.
func NewConfig(entries ...Entry) Config {
	if len(entries) == 0 {
		return Config{}
	}
	return Config{hidden: new(new(slices.Clone(entries)))}
}

func (c Config) entries() []Entry {
	if c.hidden == nil {
		return nil
	}
	return **c.hidden
}

// Entries returns a copy of the entries as written.
func (c Config) Entries() []Entry { return slices.Clone(c.entries()) }

// With returns a config in which entry replaces what its key had, or comes last.
func (c Config) With(entry Entry) Config {
	rest := c.Without(entry.Key).Entries()
	at := slices.IndexFunc(c.entries(), func(e Entry) bool { return e.Key == entry.Key })
	if at < 0 || at > len(rest) {
		at = len(rest)
	}
	return NewConfig(slices.Insert(rest, at, entry)...)
}

// Without returns a config that has nothing under key, whether flat or as a path through maps.
func (c Config) Without(key string) Config { return NewConfig(without(c.entries(), key)...) }

func without(entries []Entry, key string) []Entry {
	var kept []Entry
	for _, entry := range entries {
		if entry.Key == key {
			continue
		}
		if rest, ok := strings.CutPrefix(key, entry.Key+"."); ok && len(entry.Value.entries) > 0 {
			inner := without(entry.Value.entries, rest)
			if len(inner) == 0 {
				continue
			}
			entry.Value = MapValue(inner...)
		}
		kept = append(kept, entry)
	}
	return kept
}

// Lookup returns the literal under key. Keys are case-sensitive, and null is the same as absent.
// "a.b" is tried as one flat key, then as a path through maps.
func (c Config) Lookup(key string) (Value, bool) { return lookup(c.entries(), key) }

func lookup(entries []Entry, key string) (Value, bool) {
	for _, entry := range entries {
		if entry.Key == key && !entry.Value.IsNull() {
			return entry.Value, true
		}
	}
	for _, entry := range entries {
		if entry.Value.kind != KindMap {
			continue
		}
		if rest, ok := strings.CutPrefix(key, entry.Key+"."); ok {
			if value, found := lookup(entry.Value.entries, rest); found {
				return value, true
			}
		}
	}
	return Value{}, false
}

// String lists the keys.
func (c Config) String() string {
	keys := make([]string, len(c.entries()))
	for i, entry := range c.entries() {
		keys[i] = entry.Key
	}
	return "Config(" + strings.Join(keys, ", ") + ")"
}

// Format lists the keys, whatever the verb.
func (c Config) Format(state fmt.State, _ rune) { _, _ = state.Write([]byte(c.String())) }

// LogValue lists the keys.
func (c Config) LogValue() slog.Value { return slog.StringValue(c.String()) }

// MarshalJSON always fails, so that a JSON log cannot leak a config and a message cannot lose one in silence.
// To send a config to another process, marshal MapValue(c.Entries()...).
func (Config) MarshalJSON() ([]byte, error) {
	return nil, errors.New("a Config may hold secrets: marshal options.MapValue(cfg.Entries()...) to send it")
}
