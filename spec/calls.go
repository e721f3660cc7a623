package spec

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
)

// Arguments holds, for each argument of a tool by name, the tests of which its value must pass one.
// Each item of a list or an object must pass, and so must an object's key unless the tool's schema
// names it. An omitted, null or empty value passes every test except Max and Total.
type Arguments map[string]Tests

// Tests are alternatives. In the agent file, one test alone needs no list.
type Tests []Test

// Test is one way for a value to be approved in advance. Set one field, except that Field and
// Where go with From, and that Max and Total can be set together, in which case both must hold.
// In the agent file, the first three are written as a bare word: any, typed or text.
type Test struct {
	// Any passes anything.
	Any bool `json:"any,omitempty" yaml:"any,omitempty"`
	// Typed passes a whole word or phrase that the user typed, in any letter case, and what the user approved for this argument.
	Typed bool `json:"typed,omitempty" yaml:"typed,omitempty"`
	// Text passes text in which every URL and address is typed, including those in HTML and Markdown.
	Text bool `json:"text,omitempty" yaml:"text,omitempty"`
	// Is passes a fixed value, in which * matches letters, digits and . _ + -
	Is string `json:"is,omitempty" yaml:"is,omitempty"`
	// Max passes a number from 0 to this one.
	Max *float64 `json:"max,omitempty" yaml:"max,omitempty"`
	// Total passes a number while the sum over the run's unasked calls stays within this one.
	Total *float64 `json:"total,omitempty" yaml:"total,omitempty"`
	// Seen passes a whole word or URL from the text of a result of one of these tools in this run.
	// An attacker can choose such a value, so do not use Seen for a recipient.
	Seen ToolNames `json:"seen,omitempty" yaml:"seen,omitempty"`
	// From passes a value that one of these tools returned in this run, in a structured result.
	From ToolNames `json:"from,omitempty" yaml:"from,omitempty"`
	// Field is the record's field that holds the value. Omitted: the result is a plain list of values.
	Field string `json:"field,omitempty" yaml:"field,omitempty"`
	// Where counts only the records whose fields have these values, which are written as for Is.
	Where map[string]string `json:"where,omitempty" yaml:"where,omitempty"`
}

// ToolNames are names or patterns. In the agent file, one alone needs no list.
type ToolNames []string

// String returns the test as the agent file writes it.
func (t Test) String() string {
	switch {
	case t.Any:
		return "any"
	case t.Typed:
		return "typed"
	case t.Text:
		return "text"
	case t.Max != nil && t.Total != nil:
		return "{max: " + decimal(*t.Max) + ", total: " + decimal(*t.Total) + "}"
	case t.Max != nil:
		return "{max: " + decimal(*t.Max) + "}"
	case t.Total != nil:
		return "{total: " + decimal(*t.Total) + "}"
	case t.Seen != nil:
		return "{seen: [" + strings.Join(t.Seen, ", ") + "]}"
	case t.From == nil:
		return fmt.Sprintf("{is: %q}", t.Is)
	}
	text := "{from: [" + strings.Join(t.From, ", ") + "]"
	if t.Field != "" {
		text += ", field: " + t.Field
	}
	var conditions []string
	for _, field := range slices.Sorted(maps.Keys(t.Where)) {
		conditions = append(conditions, fmt.Sprintf("%s: %q", field, t.Where[field]))
	}
	if conditions != nil {
		text += ", where: {" + strings.Join(conditions, ", ") + "}"
	}
	return text + "}"
}

func decimal(number float64) string { return strconv.FormatFloat(number, 'f', -1, 64) }

// String returns the tests as the agent file writes them.
func (t Tests) String() string {
	if len(t) == 1 {
		return t[0].String()
	}
	words := make([]string, len(t))
	for i, test := range t {
		words[i] = test.String()
	}
	return "[" + strings.Join(words, ", ") + "]"
}

// String returns the arguments as the agent file writes them.
func (a Arguments) String() string {
	var pairs []string
	for _, name := range slices.Sorted(maps.Keys(a)) {
		pairs = append(pairs, name+": "+a[name].String())
	}
	return "{" + strings.Join(pairs, ", ") + "}"
}
