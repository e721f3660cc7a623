package redact

import (
	"encoding/base64"
	"encoding/hex"
	"io"
	"math/rand/v2"
	"net/url"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
)

const (
	value = `p@ss "9f/8e+7d\6c<é>😀~`
	mask  = "[redacted:KEY]"
)

func redactor(t testing.TB, values ...string) *Redactor {
	t.Helper()
	var secrets []Secret
	for i, value := range values {
		secrets = append(secrets, Secret{"KEY" + strings.Repeat("2", i), value})
	}
	r, err := New(secrets)
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func streamed(r *Redactor, text string, size func() int) string {
	var out strings.Builder
	stream := r.Stream()
	for text != "" {
		n := min(size(), len(text))
		out.WriteString(stream.Add(text[:n]))
		text = text[n:]
	}
	return out.String() + stream.Flush()
}

// check masks text whole, again, and a byte at a time.
func check(t *testing.T, r *Redactor, text, want string) {
	t.Helper()
	for how, got := range map[string]string{
		"whole":    r.String(text),
		"again":    r.String(want),
		"streamed": streamed(r, text, func() int { return 1 }),
	} {
		if got != want {
			t.Errorf("%s: %q\n got %q\nwant %q", how, text, got, want)
		}
	}
	read, err := io.ReadAll(r.Reader(iotest.OneByteReader(strings.NewReader(text))))
	lines := func(text string) int { return strings.Count(text, "\n") }
	flat := func(text string) string {
		for _, mask := range r.Masks() { // a Reader repeats the mask on each line of a secret
			for again := mask + "\n" + mask; strings.Contains(text, again); {
				text = strings.ReplaceAll(text, again, mask)
			}
		}
		return text
	}
	if err != nil || flat(string(read)) != flat(want) || lines(string(read)) != lines(text) {
		t.Errorf("read: %q\n got %q, %v\nwant %q with %d line feeds", text, read, err, want, lines(text))
	}
}

func TestSpellings(t *testing.T) {
	r := redactor(t, value)
	for name, spelt := range map[string]string{
		"raw":              value,
		"Node JSON":        `p@ss \"9f/8e+7d\\6c<é>😀~`,
		"Go JSON":          `p@ss \"9f/8e+7d\\6c\u003cé\u003e😀~`,
		"Python JSON":      `p@ss \"9f/8e+7d\\6c<\u00e9>\ud83d\ude00~`,
		"PHP JSON":         `p@ss \"9f\/8e+7d\\6c<\u00e9>\ud83d\ude00~`,
		".NET JSON":        `p@ss \u00229f/8e\u002B7d\\6c\u003C\u00E9\u003E\uD83D\uDE00~`,
		"JSON twice":       insideJSON(`p@ss \"9f\/8e+7d\\6c<\u00e9>\ud83d\ude00~`),
		"JSON three times": insideJSON(insideJSON(insideJSON(value))),
		"Python bytes":     `p@ss "9f/8e+7d\\6c<\xc3\xa9>\xf0\x9f\x98\x80~`,
		"shell":            `p@ss\ \"9f/8e+7d\\6c\<é\>😀\~`,
		"query":            url.QueryEscape(value),
		"path":             url.PathEscape(value),
		"lower-case URL":   strings.ToLower(url.QueryEscape(value)),
		"Java URL":         strings.ReplaceAll(url.QueryEscape(value), "~", "%7E"),
		"URL twice":        url.QueryEscape(url.QueryEscape(value)),
		"JSON in a URL":    url.QueryEscape(insideJSON(value)),
		"XML":              `p@ss &quot;9f/8e+7d\6c&lt;é&gt;😀~`,
		"HTML":             `p@ss &#34;9f&#x2F;8e&#43;7d\6c&lt;&eacute;&gt;&#x1F600;~`,
		"JSON in HTML":     `p@ss \&quot;9f/8e+7d\\6c&lt;é&gt;😀~`,
		"hex":              hex.EncodeToString([]byte(value)),
		"upper-case hex":   strings.ToUpper(hex.EncodeToString([]byte(value))),
		"spaced hex":       wrap(hex.EncodeToString([]byte(value)), 2, " "),
		"base64":           base64.RawStdEncoding.EncodeToString([]byte(value)),
		"base64url":        base64.RawURLEncoding.EncodeToString([]byte(value)),
		"base64 in a URL":  url.QueryEscape(base64.RawStdEncoding.EncodeToString([]byte(value))),
		"base64 of JSON":   base64.RawStdEncoding.EncodeToString([]byte(insideJSON(value))),
		"wrapped base64":   wrap(base64.RawStdEncoding.EncodeToString([]byte(value)), 5, "\r\n  "),
		"wrapped, in JSON": wrap(base64.RawStdEncoding.EncodeToString([]byte(value)), 5, `\n`),
	} {
		t.Run(name, func(t *testing.T) {
			check(t, r, spelt, mask)
			check(t, r, "100% "+spelt+", C:\\ "+spelt+".", "100% "+mask+", C:\\ "+mask+".")
			if name, ok := r.Holds("a " + spelt); !ok || name != "KEY" {
				t.Errorf("Holds = %q, %v", name, ok)
			}
		})
	}
}

func wrap(text string, width int, separator string) string {
	var lines []string
	for ; len(text) > width; text = text[width:] {
		lines = append(lines, text[:width])
	}
	return strings.Join(append(lines, text), separator)
}

func TestBase64LeavesNoDigitThatDependsOnTheSecret(t *testing.T) {
	for size := MinLength; size < MinLength+3; size++ {
		secret := "??>~~~??>~~~"[:size]
		inverse := strings.Map(func(c rune) rune { return c ^ 0x7f }, secret)
		for _, before := range []string{"", "u", "u:", "us:"} {
			for _, encoding := range []*base64.Encoding{base64.StdEncoding, base64.RawURLEncoding} {
				spell := func(value string) string { return encoding.EncodeToString([]byte(before + value + "@host")) }
				got, other := redactor(t, secret).String(spell(secret)), redactor(t, inverse).String(spell(inverse))
				if got != other || !strings.Contains(got, mask) {
					t.Errorf("%q after %q gives %q, and another value %q", secret, before, got, other)
				}
				check(t, redactor(t, secret), spell(secret), got)
			}
		}
	}
}

func TestValues(t *testing.T) {
	for _, c := range []struct {
		name       string
		values     []string
		text, want string
	}{
		{"overlapping", []string{"abcd-1234", "1234-wxyz"}, "<abcd-1234-wxyz>", "<" + mask + ">"},
		{"one inside another", []string{"xx-abcd-1234-yy", "abcd-1234"}, "xx-abcd-1234-yy xx-abcd-1234", mask + " xx-[redacted:KEY2]"},
		{"overlapping itself", []string{"abababab"}, "abababababab!", mask + "!"},
		{"side by side", []string{"abcd-1234"}, "abcd-1234abcd-1234", mask + mask},
		{"after a false start", []string{"abcd-1234"}, "abcd-abcd-123abcd-1234", "abcd-abcd-123" + mask},
		{"white space around the value", []string{" abcd-1234\r\n"}, "k=abcd-1234;", "k=" + mask + ";"},
		{"lines saved with CRLF", []string{"line-one\nline-two"}, "line-one\r\nline-two\r\n", mask + "\r\n"},
		{"lines indented", []string{"line-one\r\nline-two"}, "k: |\n  line-one\n  line-two\nz", "k: |\n  " + mask + "\nz"},
		{"lines encoded with CRLF", []string{"line-1\nline-2"}, hex.EncodeToString([]byte("line-1\r\nline-2")), mask},
		{"UTF-16", []string{"abcd-1234"}, "k\x00" + wrap("abcd-1234", 1, "\x00") + "\x00", "k\x00" + mask + "\x00"},
		{"UTF-16 beyond ASCII", []string{"пароль-12"}, "\x3f\x04\x30\x04\x40\x04\x3e\x04\x3b\x04\x4c\x04-\x001\x002", mask},
		{"holding escapes", []string{`a%41\n"b\u0041`}, `a%41\n"b\u0041 a%41\\n\"b\\u0041`, mask + " " + mask},
		{"part of a mask", []string{"redacted"}, "redacted [redacted:OTHER]", mask + " [" + mask + ":OTHER]"},
		{"completed by a mask", []string{"KEY]tail"}, "KEY]tailtail", mask + "tail"},
		{"a word", []string{"changeme"}, "k=changeme; exchange messages", "k=" + mask + "; exchange messages"},
		{"a number", []string{"12345678"}, "1\n2\n3\n4\n5\n6\n7\n8 %312345678", "1\n2\n3\n4\n5\n6\n7\n8 " + mask},
		{"a word in UTF-16", []string{"changeme"}, "\x00" + wrap("changeme", 1, "\x00") + "\x00", "\x00" + mask + "\x00"},
		{"a word in wrapped hex", []string{"changeme"}, wrap(hex.EncodeToString([]byte("changeme")), 2, " "), mask},
		{"a wrapped token", []string{filler(maxWord + 1)}, wrap(filler(maxWord+1), 9, "\n"), mask},
		{"too short", []string{"hunter2", "a b c d e"}, "hunter2 a b c d e", "hunter2 a b c d e"},
		{"shaped like a token", []string{"ghp_" + filler(36)}, "ghp_" + filler(36), mask},
		{"touching a token", []string{"abcd1234"}, "abcd1234ghp_" + filler(36), mask + "[redacted:GITHUB_TOKEN]"},
	} {
		t.Run(c.name, func(t *testing.T) { check(t, redactor(t, c.values...), c.text, c.want) })
	}
}

func TestALongValue(t *testing.T) {
	long := filler(4096)
	text := "<" + wrap(base64.RawStdEncoding.EncodeToString([]byte(long)), 76, "\n") + ">"
	if got := streamed(redactor(t, long), text, func() int { return 500 }); got != "<"+mask+">" {
		t.Errorf("got %.100q", got)
	}
}

// filler returns letters and digits that look random.
func filler(size int) string {
	random := rand.New(rand.NewPCG(1, 2))
	return pick(random, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789", size)
}

func TestNewRefusesByNameAndQuotesNoValue(t *testing.T) {
	for _, value := range []string{filler(MaxLength + 1), "user:" + mask} {
		_, err := New([]Secret{{"KEY", value}})
		if err == nil || !strings.Contains(err.Error(), "secret KEY") || strings.Contains(err.Error(), value) {
			t.Errorf("error = %v", err)
		}
	}
}

func TestHoldsAndMasksIn(t *testing.T) {
	r := redactor(t, "redacted")
	for _, text := range []string{mask, "ghp_" + filler(36), "redacte"} {
		if name, ok := r.Holds(text); ok {
			t.Errorf("%q holds %s", text, name)
		}
	}
	got := r.MasksIn("[redacted:OTHER] [redacted:[redacted:JWT]" + mask + mask + "[redacted:KEY")
	if want := []string{"[redacted:JWT]", mask}; !slices.Equal(got, want) {
		t.Errorf("MasksIn = %q, want %q", got, want)
	}
}

func TestJSON(t *testing.T) {
	r := redactor(t, value, "12345678", `{"id": "a", "pin": 1}`)
	for document, want := range map[string]string{
		`{ "a" : [1.50, true, "\u003c\/"] }`:           `{ "a" : [1.50, true, "\u003c\/"] }`,
		`{"a": "<\n` + insideJSON(value) + `", "b":1}`: `{"a": "<\n` + mask + `", "b":1}`,
		`{"` + insideJSON(value) + `":null}`:           `{"` + mask + `":null}`,
		`{"pin":-912345678e1}`:                         `{"pin":"-9[redacted:KEY2]e1"}`,
		`["\u0067hp_` + filler(36) + `"]`:              `["[redacted:GITHUB_TOKEN]"]`,
		`{"login":{"id":"a","pin":1}}`:                 `{"redacted":"[redacted:KEY22]"}`,
		`{"cut": "12345678`:                            `{"cut": "[redacted:KEY2]`,
		``:                                             ``,
	} {
		if got := r.JSON([]byte(document)); string(got) != want {
			t.Errorf("%s\n got %s\nwant %s", document, got, want)
		}
	}
}

func TestAValueAcrossTwoBlocks(t *testing.T) {
	r := redactor(t, value)
	for _, spelt := range []string{allUnicodeEscapes(value), wrap(value, 12, strings.Repeat(" ", blockSize))} {
		for before := blockSize - 160; before <= blockSize; before += 31 {
			dots := strings.Repeat(".", before)
			if got := r.String(dots + spelt + "."); got != dots+mask+"." {
				t.Fatalf("after %d bytes: %.200q", before, strings.TrimLeft(got, "."))
			}
		}
	}
}

func TestASecretAddedLaterIsMaskedBesideTheOthers(t *testing.T) {
	r := redactor(t, value)
	if err := r.Add(Secret{"LATER", "heron-0815-egret"}); err != nil {
		t.Fatal(err)
	}
	if err := r.Add(Secret{"HUGE", strings.Repeat("x", MaxLength+1)}); err == nil {
		t.Error("a value that cannot be masked was taken")
	}
	if got := r.String(value + " heron-0815-egret"); got != mask+" [redacted:LATER]" {
		t.Errorf("got %q", got)
	}
}
