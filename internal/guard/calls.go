package guard

import (
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/corral/corral/internal/guard/fact"
	"github.com/corral/corral/spec"
)

const (
	// maxValues limits how many values and URLs of one argument are tested. A call with more needs approval.
	maxValues = 1000
	// rounding is the tolerance for floating-point error, so that 0.1 and 0.2 fit a total of 0.3.
	rounding = 1 + 1e-12
)

// argument is one argument of a call, under one entry of allowedCalls.
type argument struct {
	entry, tool, name string
	tests             spec.Tests // nil if the entry does not list the argument
	inSchema          bool       // the tool's schema names the argument; otherwise the model chose its name
	values            []scalar
	uncounted         float64 // what the values would add to a total
}

// IsBound reports whether a test limits an amount, with max, total or both.
func IsBound(test spec.Test) bool { return test.Max != nil || test.Total != nil }

// entriesFor returns the entries of allowedCalls that name a call's tool.
func entriesFor(p *Policy, c *Call) (entries []string) {
	for entry := range p.AllowedCalls {
		if (Names{entry}).Covers(c.Tool) {
			entries = append(entries, entry)
		}
	}
	slices.Sort(entries)
	return entries
}

// argumentsOf returns the arguments that a call gives or that the entry lists, in order of name.
func argumentsOf(p *Policy, c *Call, entry string) (arguments []argument) {
	input, _ := decode(c.Input).(map[string]any)
	schema, listed := schemaOf(c.Tool), p.AllowedCalls[entry]
	names := slices.Sorted(maps.Keys(input))
	for name := range listed {
		// An entry for several tools may list an argument that this tool does not take.
		if _, takes := schema.property(name); takes || !schema.namesProperties() {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		part, inSchema := schema.property(name)
		a := argument{entry: entry, tool: c.Name, name: name, tests: listed[name], inSchema: inSchema, values: appendScalars(nil, input[name], part)}
		if !c.Counted {
			a.uncounted = sum(a.values)
		}
		arguments = append(arguments, a)
	}
	return arguments
}

// approvedInAdvance reports whether allowedTools or allowedCalls approves a call. If neither
// does but allowedCalls has an entry, the verdict explains the argument that failed.
func approvedInAdvance(p *Policy, s *State, c *Call) (approved bool, failed Verdict) {
	if p.Allowed.Covers(c.Tool) {
		return true, Verdict{}
	}
	approved, failures := testCall(p, s, c)
	if len(failures) == 0 {
		return approved, Verdict{}
	}
	return false, failures[0].explain(c)
}

// bounds is the rule that keeps a call within the max and total of allowedCalls. It applies even before the session
// is exposed, because a model can get an amount wrong without any prompt injection.
func bounds(p *Policy, s *State, c *Call) Verdict {
	_, failures := testCall(p, s, c)
	for _, f := range failures {
		if f.has(IsBound) {
			return ask("%s needs approval: allowedCalls sets a bound on its argument %s.", c.Name, f.name).explained(c, f.explain(c))
		}
	}
	return Verdict{}
}

// failure is an argument with a value that passes none of its tests.
type failure struct {
	argument
	culprit string // the value that failed or, for the text test, the URL in it that failed
}

// testCall reports whether an entry of allowedCalls approves every argument of a call. If none
// does, it returns the failures under all of the tool's entries.
func testCall(p *Policy, s *State, c *Call) (approved bool, failures []failure) {
	for _, entry := range entriesFor(p, c) {
		earlier := len(failures)
		for _, a := range argumentsOf(p, c, entry) {
			if culprit, passed := a.firstFailure(s); !passed {
				failures = append(failures, failure{a, culprit})
			}
		}
		if len(failures) == earlier {
			return true, nil
		}
	}
	return false, failures
}

func (f failure) explain(c *Call) Verdict {
	var reason string
	switch {
	case f.tests == nil:
		reason = fmt.Sprintf("allowedCalls does not list its argument %.80q.", f.name)
	case f.culprit == "":
		reason = fmt.Sprintf("Its argument %s is missing or empty, and must be a number to pass %s in allowedCalls.", f.name, f.tests)
	default:
		reason = fmt.Sprintf("Its argument %s has %s, which does not pass %s in allowedCalls.", f.name, quoted(f.culprit), f.tests) + origin(c, f.culprit)
	}
	return Verdict{Reason: reason}.at("allowedCalls."+f.entry+"."+f.name, "")
}

// firstFailure returns the first value that passes no test. For the text test, it returns the URL that failed.
func (a argument) firstFailure(s *State) (culprit string, passed bool) {
	if a.has(func(test spec.Test) bool { return test.Any }) {
		return "", true
	}
	if len(a.values) > maxValues {
		return fmt.Sprintf("more than %d values", maxValues), false
	}
	for _, value := range a.values {
		unused := a.tests == nil && a.inSchema && value.text == ""
		if unused || a.has(func(test spec.Test) bool { return a.passes(s, test, value) }) {
			continue
		}
		if a.has(func(test spec.Test) bool { return test.Text }) {
			return a.untypedLink(s, value.text), false
		}
		return value.text, false
	}
	return "", true
}

func (a argument) has(wanted func(spec.Test) bool) bool { return slices.ContainsFunc(a.tests, wanted) }

func (a argument) passes(s *State, test spec.Test, value scalar) bool {
	switch {
	case IsBound(test): // first, because a tool may take an omitted amount to mean all of it
		return a.withinBounds(s, test, value)
	case value.text == "":
		return true
	case test.Typed:
		return a.typed(s, value)
	case test.Text:
		return a.untypedLink(s, value.text) == ""
	case test.From != nil:
		return s.vouched[vouchedKey(test.String(), value.text)]
	case test.Seen != nil:
		return s.hasSeen(test, value)
	}
	return matches(test.Is, value.text)
}

func (a argument) withinBounds(s *State, test spec.Test, value scalar) bool {
	amount, isAmount := value.amount()
	withinMax := test.Max == nil || amount <= *test.Max
	withinTotal := test.Total == nil || s.totals[a.totalKey()]+a.uncounted <= *test.Total*rounding
	return isAmount && withinMax && withinTotal
}

func (a argument) typed(s *State, value scalar) bool {
	return s.approved[a.approvedKey(value.text)] || s.typed(value)
}

// untypedLink returns the first URL or address in a text that the user did not type, or "".
func (a argument) untypedLink(s *State, text string) string {
	for i, link := range linksIn(text) {
		if i == maxValues || !a.typed(s, scalar{text: link}) {
			return link
		}
	}
	return ""
}

func (a argument) approvedKey(value string) string {
	return digest(fmt.Sprintf("%q %q %q", a.tool, a.name, value))
}

// totalKey depends on the entry and not the tool, so that the tools of one pattern share a total.
func (a argument) totalKey() string { return digest(fmt.Sprintf("%q %q", a.entry, a.name)) }

// noteArguments adds to a fact what later tests need to know about an allowed call. If the user approved the call,
// that is the approved values. If nobody was asked, it is what the call adds to the totals.
func noteArguments(f *fact.Fact, p *Policy, c *Call) {
	f.Composed = composedIn(p, c)
	for _, entry := range entriesFor(p, c) {
		for _, a := range argumentsOf(p, c, entry) {
			switch {
			case len(c.Approved) > 0:
				f.Approved = append(f.Approved, a.approvedKeys()...)
			case a.has(func(test spec.Test) bool { return test.Total != nil }):
				f.Spent = append(f.Spent, fact.Spent{Total: a.totalKey(), Amount: min(a.uncounted, math.MaxFloat32)})
			}
		}
	}
}

func (a argument) approvedKeys() (keys []string) {
	for _, value := range a.values {
		if a.has(func(test spec.Test) bool { return test.Typed }) {
			keys = append(keys, a.approvedKey(value.text))
		}
		if a.has(func(test spec.Test) bool { return test.Text }) {
			for _, link := range linksIn(value.text) {
				keys = append(keys, a.approvedKey(link))
			}
		}
	}
	return keys[:min(len(keys), maxValues)]
}
