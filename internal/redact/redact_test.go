package redact

import (
	"encoding/base64"
	"encoding/hex"
	"io"
	"net/url"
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
	flat := strings.NewReplacer("\n", "").Replace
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
