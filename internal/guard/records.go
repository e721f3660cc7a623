package guard

import (
	"encoding/json"
	"maps"
	"slices"

	"github.com/corral/corral/internal/tool"
	"github.com/corral/corral/spec"
)

const (
	// maxStructured is the size of the largest result from which a test takes values.
	maxStructured = 1 << 20
	// maxVouched limits how many values the "from" tests remember in one run.
	maxVouched = 100_000
)

// vouchedBy returns the digests of the new values in a tool's result that satisfy a "from" test. The result is said
// to vouch for those values.
func vouchedBy(p *Policy, s *State, t *tool.Tool, structured json.RawMessage) []string {
	tests := p.testsWhere(func(test spec.Test) bool { return Names(test.From).Covers(t) })
	if len(tests) == 0 || len(structured) > maxStructured {
		return nil
	}
	result := decode(p.Secrets.JSON(structured))
	var found set[string]
	for _, test := range tests {
		source := test.String()
		for _, value := range valuesFor(test, result) {
			if key := vouchedKey(source, value); !s.vouched[key] {
				found.add(key)
			}
		}
	}
	if len(s.vouched)+len(found) > maxVouched {
		return nil
	}
	return slices.Sorted(maps.Keys(found))
}

// vouchedKey includes the whole test, so that a value no longer passes once the owner changes the test.
func vouchedKey(test, value string) string { return digest(test + "\x00" + value) }

// testsWhere returns the wanted tests of every argument in allowedCalls.
func (p *Policy) testsWhere(wanted func(spec.Test) bool) (found []spec.Test) {
	for _, arguments := range p.AllowedCalls {
		for _, tests := range arguments {
			for _, test := range tests {
				if wanted(test) {
					found = append(found, test)
				}
			}
		}
	}
	return found
}

// valuesFor returns what a result holds under a test's field, in the records that meet its conditions.
func valuesFor(test spec.Test, result any) (values []string) {
	items := itemsOf(result)
	if test.Field == "" {
		return valuesOf(items)
	}
	for _, item := range append(items, result) {
		if record, ok := item.(map[string]any); ok && meets(record, test.Where) {
			values = append(values, valuesOf(record[test.Field])...)
		}
	}
	return values
}

// itemsOf returns the items of a list, which may be under a lone wrapping key.
func itemsOf(result any) []any {
	if wrapper, ok := result.(map[string]any); ok && len(wrapper) == 1 {
		for _, inner := range wrapper {
			result = inner
		}
	}
	items, _ := result.([]any)
	return slices.Clip(items)
}

func meets(record map[string]any, where map[string]string) bool {
	for field, pattern := range where {
		if !slices.ContainsFunc(valuesOf(record[field]), func(value string) bool { return matches(pattern, value) }) {
			return false
		}
	}
	return true
}

// valuesOf returns a field's own value, a list's items or a map's keys. It goes no deeper.
func valuesOf(field any) (values []string) {
	items := []any{field}
	switch field := field.(type) {
	case map[string]any:
		return slices.Collect(maps.Keys(field))
	case []any:
		items = field
	}
	for _, item := range items {
		if one, ok := asScalar(item); ok {
			values = append(values, one.text)
		}
	}
	return values
}
