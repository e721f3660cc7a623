package linematch

import (
	"bytes"
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"
)

func compile(t testing.TB, expression string) *Pattern {
	t.Helper()
	pattern, err := Compile(expression, Options{})
	if err != nil {
		t.Fatal(err)
	}
	return pattern
}

func TestClassesKnowEveryScript(t *testing.T) {
	for _, test := range []struct {
		expression, line string
		want             bool
	}{
		{`^\w+$`, "año", true}, {`^[\w-.]+$`, "a-ñ.o", true}, {`\W`, "año", false}, {`^[^\w]$`, "ñ", false},
		{`\bécole\b`, "une école", true}, {`\bcole`, "école", false}, {`a\sb`, "a\u00a0b", true}, {`\d`, "۸", true},
		{`\\w`, `\w`, true}, {`\Q\w\E`, `\w`, true}, {`^[]\w]+$`, "]é", true}, {`^[[:digit:]\w]+$`, "1é", true},
		{`\<port\>`, "the port.", true}, {`\<port\>`, "important", false}, {`\<cole`, "école", false}, {`\<.`, "a-", true}, {`a\<`, "a b", false},
		{`\> `, "a b", true}, {`\>b`, "a b", false}, {`\b{start}b\b{end}`, "a b", true}, {`[\<]`, "<", true},
		{`\u00f1\u{f1}\U000000F1`, "ñññ", true}, {`[\u00e0-\u00ff]`, "é", true}, {`\\u00f1`, `\u00f1`, true},
		{"(?x) a \\ b # note\n c", "a bc", true}, {`(?x: a b ) c`, "ab c", true}, {`((?ix) a b) c`, "AB c", true}, {`(?x)a (?-x) b`, "a b", true},
		{`^Muñoz$`, "Mun\u0303oz", true}, {"^Mun\u0303oz$", "Muñoz", true}, {`(?i)^MUÑ+oz`, "mun\u0303ñoz", true}, {`^caf[éè]$`, "cafe\u0300", true},
		{`Muñoz`, "Munoz", false}, {`한글`, "\u1112\u1161\u11ab\u1100\u1173\u11af", true},
		{`(?i)ÉCOLE`, "école", true}, {`(?i)mask`, "ma\u017f\u212a", true},
	} {
		pattern, line := compile(t, test.expression), []byte(test.line)
		if got := pattern.Skip(line) == 0 && pattern.Matcher().Match(line, nil); got != test.want {
			t.Errorf("%s on %q: %v", test.expression, test.line, got)
		}
	}
}

// agree compares Skip and Match with package regexp on each line of text.
func agree(t *testing.T, expression string, text []byte) {
	reference, err := regexp.Compile(expression)
	if translated, _ := translate(expression); err != nil || translated != expression {
		return
	}
	pattern, err := Compile(expression, Options{})
	if err != nil {
		if len(expression) < 100 && !strings.Contains(expression, "{") { // wider classes reach the size limit sooner
			t.Fatalf("%q: %v", expression, err)
		}
		return
	}
	if bytes.ContainsFunc(text, func(r rune) bool { return r > '~' || r == '\v' }) {
		if reference = pattern.Regexp; strings.Contains(strings.ToLower(expression), `\b`) {
			return
		}
	}
	matcher := pattern.Matcher()
	for len(text) > 0 {
		line, rest, _ := bytes.Cut(text, []byte("\n"))
		want := reference.Match(line)
		if got := matcher.Match(line, nil); got != want || want && pattern.Skip(text) != 0 {
			t.Fatalf("%q on %q: Match is %v and Skip %d, but regexp says %v", expression, line, got, pattern.Skip(text), want)
		}
		text = rest
	}
}

func TestAgreesWithRegexp(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	join := func(count int, parts ...string) (text string) {
		for range 1 + random.IntN(count) {
			text += parts[random.IntN(len(parts))]
		}
		return text
	}
	for range 3000 {
		expression := join(6, "a", "b", "ab", "K", "s", "é", ".", "*", "+", "?", "|", "^", "$", `\b`, `\B`, `\w`, "[^a]", "(a|bs)", "(?i)", "{2}", "{0,2}", "[ab]", "[ké]{3}", " ")
		agree(t, expression, []byte(join(30, "a", "b", "A", "k", "s", " ", "\n")))
		agree(t, expression, []byte(join(30, "a", "b", "\u212a", "\u017f", "É", "é", "\xff", "\n")))
	}
}

func FuzzAgreesWithRegexp(f *testing.F) {
	f.Add(`(?i)func \w+\(|^x$`, []byte("FUNC a(\nx\n"))
	f.Add(`[\w-a]\Q[\E[^]\s]\b`, []byte("-[a b"))
	f.Fuzz(agree)
}

func TestSkipFindsALiteralAcrossWindows(t *testing.T) {
	pattern := compile(t, `(?i)needle|pin`)
	for size := window - 8; size < window+2; size++ {
		if got := pattern.Skip([]byte(strings.Repeat("\n", size) + "NEEDLE\npin")); got != size {
			t.Errorf("after %d lines: %d", size, got)
		}
	}
}

func TestSkipGoesByAByteRunWhereThereIsNoLiteral(t *testing.T) {
	const passed = "Abc 12-34 ABCDE\n"
	for expression, line := range map[string]string{
		`^[A-Z]{6,}\s`: "ABCDEF x", `\d{3}-\d{4}`: "call 555-0100", `[^\x00-\x7f]`: "año", `.{16}`: "sixteen letters!", `(\d{3}|[xy]{4})+`: "a yxxy",
	} {
		if got := compile(t, expression).Skip([]byte(passed + passed + line)); got != 2*len(passed) {
			t.Errorf("%s: skipped %d bytes", expression, got)
		}
	}
}

func TestMayUse(t *testing.T) {
	for expression, want := range map[string]bool{
		"redacted": true, "(?i)token": true, `x=\[red`: true, `N\],`: true, `=\[redacted:TOKEN\],`: true, "other|TOKEN": true,
		`\w+`: true, "token": false, "other": false, `\[\]byte`: false,
		`[A-Z]{5}`: true, `[A-Z]{6}`: false, `[\d\]]{6}`: true, `[\d\[]{6}`: true, `\d{3}-\d{4}`: false, `\s{3}`: true, `.{80}`: true,
	} {
		if got := compile(t, expression).MayUse("[redacted:TOKEN]"); got != want {
			t.Errorf("%s: %v", expression, got)
		}
	}
}

func TestKeepsClearOf(t *testing.T) {
	for expression, want := range map[string]bool{
		`^\w+\s+\w+\s+\d+$`: true, `func \w+\(`: true, `^\w+$`: true, `^$`: true,
		`\w+`: false, `d:T`: false, `a.b`: false, `a[^x]b`: false, `a\]`: false, `\[a`: false, `\bkey`: false, `key\>`: false, `x*`: false,
	} {
		if got := compile(t, expression).Matcher().KeepsClearOf("[redacted:TOKEN]"); got != want {
			t.Errorf("%s: %v", expression, got)
		}
	}
}

func TestExplodingPatternStaysBoundedAndStops(t *testing.T) {
	random, line := rand.New(rand.NewPCG(3, 4)), make([]byte, 30_000)
	for i := range line {
		line[i] = "ab"[random.IntN(2)]
	}
	line = append(line, "abbbbbbbbbbbbbbbbbbbbc"...)
	pattern := compile(t, `a[ab]{20}c`)
	matcher := pattern.Matcher()
	if !matcher.Match(line, nil) || len(matcher.states) > maxCacheBytes/1000 {
		t.Errorf("no match, or %d states kept", len(matcher.states))
	}
	done := make(chan struct{})
	close(done)
	if pattern.Matcher().Match(line, done) {
		t.Error("went on after done was closed")
	}
}
