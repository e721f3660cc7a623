package spec

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
)

// Arguments maps the name of each of a tool's arguments to its tests. A call is approved in advance if every
// argument passes at least one of its tests. In a list or an object, every item must pass, and so must each key of
// an object unless the tool's schema names that key. An omitted, null or empty value passes every test except Max
// and Total.
type Arguments map[string]Tests

// Tests are alternatives: a value must pass one of them. In the agent file, a single test need not be in a list.
type Tests []Test

// Test is one condition under which an argument's value is approved in advance. Set only one field, with two
// exceptions: Field and Where go with From, and Max and Total may be set together, in which case both must hold. In
// the agent file, Any, Typed and Text are written as a bare word: any, typed or text.
type Test struct {
	// Any accepts every value.
	Any bool `json:"any,omitempty" yaml:"any,omitempty"`
	// Typed accepts a whole word or phrase that the user typed, in any letter case, and any value that the user has
	// approved for this argument.
	Typed bool `json:"typed,omitempty" yaml:"typed,omitempty"`
	// Text accepts free text, provided that the user typed every URL and address in it, including those in HTML and
	// Markdown.
	Text bool `json:"text,omitempty" yaml:"text,omitempty"`
	// Is accepts a fixed value, in which * matches letters, digits and . _ + -
	Is string `json:"is,omitempty" yaml:"is,omitempty"`
	// Max accepts a number from 0 up to this limit.
	Max *float64 `json:"max,omitempty" yaml:"max,omitempty"`
	// Total accepts a number as long as the sum over the run's calls that needed no approval stays within this
	// limit.
	Total *float64 `json:"total,omitempty" yaml:"total,omitempty"`
	// Seen accepts a whole word or URL that appeared in the text of a result of one of these tools in this run. An
	// attacker can choose such a value, so do not use Seen for a recipient.
	Seen ToolNames `json:"seen,omitempty" yaml:"seen,omitempty"`
	// From accepts a value that one of these tools returned in a structured result in this run.
	From ToolNames `json:"from,omitempty" yaml:"from,omitempty"`
	// Field names the field that holds the value in each record of the result. Omit it if the result is a plain
	// list of values.
	Field string `json:"field,omitempty" yaml:"field,omitempty"`
	// Where restricts From to the records whose fields have these values. The values are written as for Is.
	Where map[string]string `json:"where,omitempty" yaml:"where,omitempty"`
}

// ToolNames are tool names or patterns. In the agent file, a single name need not be in a list.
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
