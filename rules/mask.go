package rules

import (
	"errors"
	"slices"
	"strings"

	"github.com/stsql/stsql/internal/secret"
	"github.com/stsql/stsql/internal/suggest"
	"github.com/stsql/stsql/options"
)

// Mask returns a config that is safe to show, whether or not it is valid. It hides options marked
// secret, passwords in URLs, secret-looking entries of maps, and unknown keys that look like secrets.
func (r *Rule) Mask(cfg options.Config) options.Config {
	m := masker{rule: r}
	return options.NewConfig(m.options("", cfg.Entries())...)
}

// Secrets returns the texts that [Rule.Mask] hides and the defaults of secret options, for removal from other text.
func (r *Rule) Secrets(cfg options.Config) []string {
	m := masker{rule: r}
	m.options("", cfg.Entries())
	for _, d := range r.declared {
		if preset, ok := d.DefaultValue(); ok && d.IsSecret() {
			m.hide(preset)
		}
	}
	slices.Sort(m.found)
	return slices.DeleteFunc(slices.Compact(m.found), func(text string) bool { return text == "" })
}

// masker hides secrets and remembers what it hid.
type masker struct {
	rule  *Rule
	found []string
}

func (m *masker) options(prefix string, entries []options.Entry) []options.Entry {
	return mapped(entries, func(entry options.Entry) options.Entry {
		switch key := prefix + entry.Key; {
		case m.rule.isSecret(key) && !m.rule.isPath(key, entry.Value):
			entry.Value = m.hide(entry.Value)
		case m.rule.holdsOptions(key, entry.Value):
			entry.Value = options.MapValue(m.options(key+".", entry.Value.Entries())...)
		default:
			entry.Value = m.value(entry.Value, 0)
		}
		return entry
	})
}

// isSecret trusts the declaration of a known key. An unknown one may be a mistyped secret.
func (r *Rule) isSecret(key string) bool {
	if d := r.owner(key); d != nil {
		return d.IsSecret() && key != d.FileKey()
	}
	if secret.IsSecretKey(key) {
		return true
	}
	nearest, ok := suggest.Nearest(key, r.knownKeys())
	return ok && r.owner(nearest).IsSecret()
}

func (m *masker) value(v options.Value, depth int) options.Value {
	switch {
	case depth > options.MaxDepth:
		return options.StringValue(secret.Mask)
	case v.Kind() == options.KindString:
		return m.text(v.Text(), depth)
	case v.Kind() == options.KindList:
		return options.ListValue(mapped(v.Items(), func(item options.Value) options.Value { return m.value(item, depth+1) })...)
	case v.Kind() == options.KindMap:
		return options.MapValue(mapped(v.Entries(), func(entry options.Entry) options.Entry {
			if secret.IsSecretKey(entry.Key) {
				return options.Entry{Key: entry.Key, Value: m.hide(entry.Value)}
			}
			return options.Entry{Key: entry.Key, Value: m.value(entry.Value, depth+1)}
		})...)
	}
	return v
}

// text masks a string, looking inside it if it holds a map or list as JSON.
func (m *masker) text(text string, depth int) options.Value {
	if trimmed := strings.TrimSpace(text); strings.HasPrefix(trimmed, "{") || strings.HasPrefix(trimmed, "[") {
		var parsed options.Value
		err := parsed.UnmarshalJSON([]byte(text))
		if err == nil {
			return m.json(text, parsed, depth)
		}
		if errors.Is(err, options.ErrTooDeep) || mentionsSecret(text) {
			m.found = append(m.found, text)
			return options.StringValue(secret.Mask)
		}
	}
	m.found = append(m.found, secret.Passwords(text)...)
	return options.StringValue(secret.MaskURLs(text))
}

func (m *masker) json(text string, parsed options.Value, depth int) options.Value {
	before := len(m.found)
	masked, err := m.value(parsed, depth+1).MarshalJSON()
	switch {
	case err != nil:
		return options.StringValue(secret.Mask)
	case len(m.found) == before:
		return options.StringValue(text)
	}
	return options.StringValue(string(masked))
}

// mentionsSecret reports whether broken JSON has what looks like a secret key.
func mentionsSecret(text string) bool {
	return slices.ContainsFunc(strings.FieldsFunc(text, func(r rune) bool { return strings.ContainsRune(`{}[]"':,=`, r) }), secret.IsSecretKey)
}

// hide masks a whole value and remembers every text in it.
func (m *masker) hide(v options.Value) options.Value {
	if v.IsNull() {
		return v
	}
	m.remember(v, 0)
	return options.StringValue(secret.Mask)
}

func (m *masker) remember(v options.Value, depth int) {
	if depth > options.MaxDepth {
		return
	}
	for _, item := range v.Items() {
		m.remember(item, depth+1)
	}
	for _, entry := range v.Entries() {
		m.remember(entry.Value, depth+1)
	}
	text := v.Text()
	m.found = append(append(m.found, text), secret.Passwords(text)...)
	// A server that refuses "Bearer abc" echoes only "abc".
	if scheme, token, _ := strings.Cut(text, " "); slices.Contains([]string{"bearer", "basic", "token", "apikey"}, strings.ToLower(scheme)) {
		m.found = append(m.found, token)
	}
	var parsed options.Value
	if v.Kind() == options.KindString && parsed.UnmarshalJSON([]byte(text)) == nil && parsed.Text() == "" {
		m.remember(parsed, depth+1)
	}
}
