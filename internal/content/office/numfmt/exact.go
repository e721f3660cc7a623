package numfmt

import (
	"math"
	"slices"
	"strconv"
	"strings"
)

// Describe is Show, followed by the value itself where the format rounds it, hides it or leaves it ambiguous.
func (f *Format) Describe(number float64, in1904 bool) string {
	shown := f.Show(number, in1904)
	if f == nil || math.IsInf(number, 0) || math.IsNaN(number) {
		return shown
	}
	chosen, _ := choose(f.sections(), number)
	units := func(letter byte) bool {
		return slices.ContainsFunc(chosen.tokens, func(t token) bool { return t.unit() == letter })
	}
	switch {
	case hasEra(chosen.tokens):
		return shown
	case !isDate(chosen.tokens):
		return WithNumber(shown, number)
	case units('y') || units('d') || has(chosen.tokens, "mmm", "mmmm"):
		spelledOut := has(chosen.tokens, "mmm", "mmmm") && has(chosen.tokens, "yyyy") && has(chosen.tokens, "d", "dd")
		if spelledOut && (units('h') || number == math.Floor(number)) {
			return shown
		}
		return WithValue(shown, isoDate(number, in1904))
	}
	// A time of day leaves out the days, and minutes leave out the hours, unless they are in brackets.
	elapsed := slices.ContainsFunc(chosen.tokens, func(t token) bool { return t.unit() != 0 && t.text[0] == '[' })
	switch size := math.Abs(number); {
	case elapsed || size < 1.0/24 || size < 1 && units('h'):
		return shown
	case size < 366:
		return WithValue(shown, showDate(parse("[h]:mm:ss")[0].tokens, number, in1904))
	}
	return WithValue(shown, isoDate(number, in1904))
}

// WithNumber adds a number to the way that it is shown, unless that already gives all of it.
func WithNumber(shown string, number float64) string {
	figures := strings.Map(func(r rune) rune {
		if r == '.' || r >= '0' && r <= '9' {
			return r
		}
		return -1
	}, shown)
	read, err := strconv.ParseFloat(figures, 64)
	if strings.Contains(shown, "%") {
		read /= 100
	}
	if number < 0 && strings.ContainsAny(shown, "-−(") {
		read = -read
	}
	if err == nil && general(read) == general(number) {
		return shown
	}
	return WithValue(shown, general(number))
}

// WithValue adds a value to the way that it is shown, if the two differ.
func WithValue(shown, value string) string {
	if shown == value {
		return shown
	}
	return strings.TrimSpace(shown + " [=" + value + "]")
}

// hasEra reports whether a code counts years in a Japanese era (g and e) or the Buddhist one (b).
func hasEra(tokens []token) bool {
	isEra := func(t token) bool { return !t.literal && strings.Trim(t.text, "geb") == "" }
	return slices.ContainsFunc(tokens, isEra) && (isDate(tokens) || places(tokens) == 0 && !has(tokens, "general", "@"))
}

// isoDate writes a date year first, with as much of its time as is not zero.
func isoDate(days float64, in1904 bool) string {
	text := showDate(parse("yyyy-mm-dd hh:mm:ss")[0].tokens, days, in1904)
	return strings.TrimSuffix(strings.TrimSuffix(text, ":00"), " 00:00")
}
