package guard

import (
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"github.com/corral/corral/internal/guard/fact"
	"github.com/corral/corral/spec"
)

func TestAPartOfANumberIsNotTyped(t *testing.T) {
	for _, number := range []string{"1 500", "1\u00a0500", "1\u202f500,00 €", "1\u2009500", "1'500", "1，500", "1万500", "2 001 500", "$1 500"} {
		newTrial(t, "Pay "+number+" now", spec.Test{Typed: true}).expect(t, []string{`"` + number + `"`}, []string{`500`, `1`, `"500"`, `2`})
	}
	for _, words := range []string{"DE89370400440532013000 500", "1\n500", "1, 500", "500 1000", "500 20", "1| 500", "付500元"} {
		newTrial(t, words, spec.Test{Typed: true}).expect(t, []string{`500`}, nil)
	}
}

func typedIn(words, value string) bool {
	var s State
	s.Apply(fact.Fact{Words: []string{words}})
	return s.typed(scalar{text: value})
}

// A value passes if the user wrote it alone between two words. It does not pass if the user never
// wrote it, or wrote it only with a letter or digit attached.
func FuzzTyped(f *testing.F) {
	f.Add("Mail (Ana@x.example), then see x.example/a.", "ana@x.example")
	f.Add("Pay 1 500", "https://x.example/")
	f.Fuzz(func(t *testing.T, words, value string) {
		if value == "" || value != strings.TrimSpace(value) || !utf8.ValidString(words) || !utf8.ValidString(value) {
			return
		}
		if !typedIn("use "+value+" now", value) {
			t.Errorf("%q does not pass although it was typed", value)
		}
		bare := spellings(scalar{text: lower(value)})[0]
		if typedIn(words, value) && !strings.Contains(lower(words), bare) {
			t.Errorf("%q passes although %q does not hold it", value, words)
		}
		if strings.ContainsFunc(value, func(r rune) bool {
			return !unicode.IsLetter(r) && !strings.ContainsRune(".@/-0123456789", r) || unspaced(r)
		}) {
			return // a shorter whole word may lie inside it
		}
		for _, longer := range []string{"q" + value, value + "q", "9" + value, value + "9", value + ".evil"} {
			if typedIn(longer, value) {
				t.Errorf("%q passes as a part of %q", value, longer)
			}
		}
	})
}
