package setup

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/corral/corral/internal/guard"
	"github.com/corral/corral/internal/text/suggest"
	"github.com/corral/corral/internal/tool"
	"github.com/corral/corral/spec"
)

// allowedCalls checks the tests, and the tools that they name.
func (v *validator) allowedCalls(s *spec.Spec, knownTools []string) {
	for _, entry := range slices.Sorted(maps.Keys(s.AllowedCalls)) {
		if err := checkToolEntry(entry, knownTools); err != nil {
			v.fail("allowedCalls."+entry, "", "%w", err)
		}
	}
	for key, tests := range argumentTests(s) {
		if len(tests) == 0 {
			v.fail(key, "", "give it a test, such as typed or any, or remove it so that a call with this argument needs approval")
		}
		if err := checkBounds(tests); err != nil {
			v.fail(key, "", "%w", err)
		}
		for _, test := range tests {
			if err := checkTest(test); err != nil {
				v.fail(key, "", "%w", err)
			}
			v.each(key, test.From, func(entry string) error { return checkSource(entry, knownTools) })
			v.each(key, test.Seen, func(entry string) error { return checkSeenSource(entry, knownTools) })
		}
	}
}

// argumentTests yields the tests of every argument in allowedCalls, with their key.
func argumentTests(s *spec.Spec) iter.Seq2[string, spec.Tests] {
	return func(yield func(string, spec.Tests) bool) {
		for _, entry := range slices.Sorted(maps.Keys(s.AllowedCalls)) {
			for _, name := range slices.Sorted(maps.Keys(s.AllowedCalls[entry])) {
				if !yield("allowedCalls."+entry+"."+name, s.AllowedCalls[entry][name]) {
					return
				}
			}
		}
	}
}

func checkTest(test spec.Test) error {
	kinds := []bool{test.Any, test.Typed, test.Text, test.Is != "", guard.IsBound(test), len(test.From) > 0, len(test.Seen) > 0}
	given := len(slices.DeleteFunc(kinds, func(set bool) bool { return !set }))
	invalid := func(bound *float64) bool {
		return bound != nil && (*bound < 0 || math.IsNaN(*bound) || math.IsInf(*bound, 0))
	}
	switch {
	case len(test.From) == 0 && (test.From != nil || test.Field != "" || test.Where != nil):
		return errors.New("field and where go with from, which must name a tool")
	case test.Seen != nil && len(test.Seen) == 0:
		return errors.New("seen must name a tool")
	case given != 1:
		return errors.New("a test is one of any, typed, text, is, max, total, from and seen; put alternatives in a list, as in [typed, {max: 50}]")
	case test.Field == "" && len(test.Where) > 0:
		return errors.New("where chooses records, so also set field to the field that holds the value")
	case invalid(test.Max) || invalid(test.Total):
		return errors.New("max and total take a number of 0 or more")
	}
	return nil
}

// checkBounds refuses a total that has another bound as an alternative. Any amount within the
// other bound would pass however much had been spent, which is never what the owner meant.
func checkBounds(tests spec.Tests) error {
	var joined spec.Test
	bounds := 0
	for _, test := range tests {
		if guard.IsBound(test) {
			bounds++
			joined.Max, joined.Total = cmp.Or(joined.Max, test.Max), cmp.Or(joined.Total, test.Total)
		}
	}
	if bounds > 1 && joined.Total != nil {
		return fmt.Errorf("the tests in a list are alternatives, so a call could pass one bound and exceed the other; write them as one test, %s", joined)
	}
	return nil
}

func checkSeenSource(entry string, knownTools []string) error {
	if builtin := tool.Lookup(entry); builtin.Name != "" && guard.ModelWritesResult(builtin.Traits) {
		return fmt.Errorf("the model can make %s return any text, so seen cannot take values from it", entry)
	}
	return checkToolEntry(entry, knownTools)
}

func checkSource(entry string, knownTools []string) error {
	if tool.Lookup(entry).Name != "" {
		return fmt.Errorf("%s gives text, and from takes only the structured result of a server's tool or a Go tool", entry)
	}
	return checkToolEntry(entry, knownTools)
}

// CheckArguments checks the arguments that allowedCalls lists for built-in and Go tools.
// A server's tools are known only once it has started, and get warnings then.
func (s *Setup) CheckArguments(own []*tool.Tool) error {
	if len(s.Spec.AllowedCalls) == 0 {
		return nil
	}
	local := func(entry string) bool { return !strings.Contains(entry, "*") }
	return errors.Join(s.unknownArguments(own, local)...)
}

// unknownArguments finds the arguments, in the wanted entries of allowedCalls, that no tool of the entry has.
func (s *Setup) unknownArguments(all []*tool.Tool, wanted func(entry string) bool) (faults []error) {
	for _, entry := range slices.Sorted(maps.Keys(s.Spec.AllowedCalls)) {
		known := argumentNames(entry, all)
		for _, name := range slices.Sorted(maps.Keys(s.Spec.AllowedCalls[entry])) {
			if wanted(entry) && len(known) > 0 && !slices.Contains(known, name) {
				faults = append(faults, s.Lines.Errorf("allowedCalls."+entry+"."+name, "", "unknown argument %q; %s", name, suggest.Hint(name, known)))
			}
		}
	}
	return faults
}

func argumentNames(entry string, all []*tool.Tool) (names []string) {
	for _, t := range all {
		var schema struct{ Properties map[string]json.RawMessage }
		if (guard.Names{entry}).Covers(t) && json.Unmarshal(t.Schema.JSON(), &schema) == nil {
			names = slices.Compact(slices.Sorted(slices.Values(slices.Concat(names, slices.Sorted(maps.Keys(schema.Properties))))))
		}
	}
	return names
}

// callWarnings points out what allowedCalls says of servers' tools to no effect.
func (s *Setup) callWarnings(all []*tool.Tool) (warnings []string) {
	warn := func(key, entry string) {
		if why := idleEntry(key, entry, all); why != "" {
			warnings = append(warnings, s.Lines.Errorf(key, "", "%s", why).Error())
		}
	}
	for _, entry := range slices.Sorted(maps.Keys(s.Spec.AllowedCalls)) {
		warn("allowedCalls."+entry, entry)
	}
	for key, tests := range argumentTests(s.Spec) {
		for _, test := range tests {
			for _, entry := range slices.Concat(test.From, test.Seen) {
				if !strings.Contains(entry, "*") { // a pattern may be meant for tools that come later
					warn(key, entry)
				}
			}
		}
	}
	for _, fault := range s.unknownArguments(all, func(string) bool { return true }) {
		warnings = append(warnings, fault.Error())
	}
	return warnings
}
