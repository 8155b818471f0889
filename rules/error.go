package rules

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"
)

// ViolationType labels an entry of a [ValidationError].
type ViolationType string

// The first five are SeaTunnel's. TypeValue also covers a wrong type and a bad choice.
const (
	TypeRequired    ViolationType = "required"
	TypeBundled     ViolationType = "bundled"
	TypeExclusive   ViolationType = "exclusive"
	TypeConditional ViolationType = "conditional"
	TypeValue       ViolationType = "value"
	TypeUnknown     ViolationType = "unknown"
	TypeDuplicate   ViolationType = "duplicate"
)

// Violation is one way in which a config breaks a rule. It never holds a secret.
type Violation struct {
	// Keys are the options concerned, each spelt as the user wrote it if it is set.
	Keys       []string
	Type       ViolationType
	Constraint string
	// Location, such as "job.sql:4", is printed after the keys. See [ValidationError.Locate].
	Location string
}

// ValidationError lists everything that is wrong with a config, structural errors first.
type ValidationError struct {
	Violations []Violation
}

// Locate returns a copy in which each violation has the location that where gives it.
func (e *ValidationError) Locate(where func(Violation) string) *ValidationError {
	return &ValidationError{mapped(e.Violations, func(v Violation) Violation {
		v.Location = where(v)
		return v
	})}
}

// Error returns SeaTunnel's API-02 message: a heading, then three lines for each violation.
func (e *ValidationError) Error() string {
	var out strings.Builder
	noun := "errors"
	if len(e.Violations) == 1 {
		noun = "error"
	}
	out.WriteString("ErrorCode:[API-02], ErrorDescription:[Option item validate failed] -\n")
	fmt.Fprintf(&out, "Option validation failed (%d %s):", len(e.Violations), noun)
	for i, v := range e.Violations {
		fmt.Fprintf(&out, "\n  [%d] %s\n      type: %s\n      constraint: %s", i+1, oneLine(v.subject()), v.Type, oneLine(v.Constraint))
	}
	return out.String()
}

func (v Violation) subject() string {
	subject := "option: " + quoteAll(v.Keys)
	switch v.Type {
	case TypeBundled, TypeExclusive:
		subject = "options: " + quoteAll(v.Keys)
	case TypeValue:
		subject = "option: " + strings.Join(v.Keys, ", ")
	}
	if v.Location != "" {
		subject += " (" + v.Location + ")"
	}
	return subject
}

// oneLine escapes line ends and other control characters, which keys and values may hold.
func oneLine(text string) string {
	var out strings.Builder
	for _, r := range text {
		if unicode.IsControl(r) {
			out.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		} else {
			out.WriteRune(r)
		}
	}
	return out.String()
}
