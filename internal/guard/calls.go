package guard

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"unicode"

	"github.com/corral/corral/internal/guard/fact"
	"github.com/corral/corral/spec"
)

const (
	// maxValues bounds the values and links of one argument that are tested. With more, the call asks.
	maxValues = 1000
	// rounding lets 0.1 and 0.2 make a total of 0.3.
	rounding = 1 + 1e-12
)

// argument is one argument of a call, under one entry of allowedCalls.
type argument struct {
	entry, tool, name string
	tests             spec.Tests // nil if the entry does not list it
	values            []scalar
}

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

// argumentsOf returns the arguments that a call gives, in order of name.
func argumentsOf(p *Policy, c *Call, entry string) (arguments []argument) {
	input, _ := decode(c.Input).(map[string]any)
	for _, name := range slices.Sorted(maps.Keys(input)) {
		arguments = append(arguments, argument{entry, c.Name, name, p.AllowedCalls[entry][name], appendScalars(nil, input[name])})
	}
	return arguments
}

// approvedInAdvance reports whether allowedTools or allowedCalls approves a call. If neither
// does but allowedCalls has an entry, the verdict explains the argument that failed.
func approvedInAdvance(p *Policy, s *State, c *Call) (approved bool, failed Verdict) {
	if p.Allowed.Covers(c.Tool) {
		return true, Verdict{}
	}
	for _, entry := range entriesFor(p, c) {
		verdict := testArguments(s, c, argumentsOf(p, c, entry))
		if verdict.Reason == "" {
			return true, Verdict{}
		}
		if failed.Reason == "" {
			failed = verdict
		}
	}
	return false, failed
}

// testArguments returns no reason if every argument passes.
func testArguments(s *State, c *Call, arguments []argument) Verdict {
	for _, a := range arguments {
		value, passed := a.firstFailure(s)
		key := "allowedCalls." + a.entry + "." + a.name
		switch {
		case passed:
		case a.tests == nil:
			return Verdict{Reason: fmt.Sprintf("allowedCalls does not list its argument %.80q.", a.name)}.at(key, "")
		default:
			reason := fmt.Sprintf("Its argument %s has %s, which does not pass %s in allowedCalls.", a.name, quoted(value), a.tests)
			return Verdict{Reason: reason + origin(c, value)}.at(key, "")
		}
	}
	return Verdict{}
}

// firstFailure returns the first value that passes no test or, of a text, the link that made it fail.
func (a argument) firstFailure(s *State) (culprit string, passed bool) {
	if a.has(func(test spec.Test) bool { return test.Any }) {
		return "", true
	}
	if len(a.values) > maxValues {
		return fmt.Sprintf("more than %d values", maxValues), false
	}
	for _, value := range a.values {
		isLabel := value.key && a.tests != nil && isIdentifier(value.text)
		if isLabel || a.has(func(test spec.Test) bool { return a.passes(s, test, value) }) {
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
	amount, isAmount := value.amount()
	switch {
	case test.Typed:
		return a.typed(s, value)
	case test.Text:
		return a.untypedLink(s, value.text) == ""
	case test.Max != nil:
		return isAmount && amount <= *test.Max
	case test.Total != nil:
		return isAmount && s.totals[a.totalKey()]+sum(a.values) <= *test.Total*rounding
	case test.From != nil:
		return s.vouched[vouchedKey(test.String(), value.text)]
	}
	return matches(test.Is, value.text)
}

func (a argument) typed(s *State, value scalar) bool {
	return s.approved[a.approvedKey(value.text)] || s.typed(value)
}

// untypedLink returns the first link or address in a text that is not typed, or "".
func (a argument) untypedLink(s *State, text string) string {
	var seen set[string]
	for link := range linksIn(text) {
		if !seen[link] && (len(seen) == maxValues || !a.typed(s, scalar{text: link})) {
			return link
		}
		seen.add(link)
	}
	return ""
}

func (a argument) approvedKey(value string) string {
	return digest(fmt.Sprintf("%q %q %q", a.tool, a.name, value))
}

// totalKey is the entry's, so that the tools of one pattern share a total.
func (a argument) totalKey() string { return digest(fmt.Sprintf("%q %q", a.entry, a.name)) }

// isIdentifier reports whether an object's key is only a label, such as "email", and no value in itself.
func isIdentifier(key string) bool {
	return len(key) <= 64 && !strings.ContainsFunc(key, func(r rune) bool { return r != '_' && r != '-' && !unicode.IsLetter(r) && !unicode.IsDigit(r) })
}

// noteArguments adds to a fact what an allowed call leaves for later tests: the values that
// the person approved or, if nobody was asked, what it adds to the totals.
func noteArguments(f *fact.Fact, p *Policy, c *Call) {
	for _, entry := range entriesFor(p, c) {
		for _, a := range argumentsOf(p, c, entry) {
			switch {
			case len(c.Approved) > 0:
				f.Approved = append(f.Approved, a.approvedKeys()...)
			case a.has(func(test spec.Test) bool { return test.Total != nil }):
				f.Spent = append(f.Spent, fact.Spent{Total: a.totalKey(), Amount: min(sum(a.values), math.MaxFloat32)})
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
			for link := range linksIn(value.text) {
				keys = append(keys, a.approvedKey(link))
			}
		}
	}
	return keys[:min(len(keys), maxValues)]
}
