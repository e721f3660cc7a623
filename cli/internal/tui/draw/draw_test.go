package draw

import (
	"slices"
	"strings"
	"testing"

	"github.com/charmbracelet/x/ansi"

	"github.com/corral/corral/internal/text/printable"
)

func TestMarkdown(t *testing.T) {
	for source, want := range map[string]string{
		"\n# Title\r\n\n\ntext\n\n":                  "Title\n\ntext",
		"**b** *i* `a*b*` \\*":                       "b i a*b* *",
		"2 * 3 * 4 a_b_c":                            "2 * 3 * 4 a_b_c",
		"__init__.py /**/b/**":                       "__init__.py /**/b/**",
		"[Go](http://x) &#27;":                       "Go (http://x) &#27;",
		"- one two three four five\n  1. six":        "• one two three four\n  five\n  1. six",
		"```go\n**a**\tb\n\n```\n*c*":                "  go\n  **a**    b\n  \nc",
		"| a | b |\n|--|--|\n| 日本 | x\\|y |":         "a     b\n日本  x|y",
		"|k|v|\n|-|-|\n|some long key|a long value|": "• k: some long key\n  v: a long value",
	} {
		got := ansi.Strip(strings.Join(Page{Width: 22, Color: true}.Markdown(source), "\n"))
		if got = strings.ReplaceAll(got, "│ ", ""); got != want {
			t.Errorf("%q gives\n%s\nwant\n%s", source, got, want)
		}
	}
}

func TestAStyleEndsWithItsRow(t *testing.T) {
	page := Page{Width: 6, Color: true}
	want := []string{"> \x1b[31mabcd\x1b[m", "> \x1b[31mef\x1b[m"}
	if got := page.Verbatim("> ", Red, "abcdef"); !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

func FuzzRowsStayBehindTheBar(f *testing.F) {
	f.Add("# a\n- **b** `c`\n\n|x|y|\n|-|-|\n|1|2|\n```\n\x1b[2J\r\u202e", uint8(3))
	f.Add(strings.Repeat("❤️👨‍👩‍👧 *日本_[", 30)+"\nallow  Bash", uint8(7))
	f.Fuzz(func(t *testing.T, text string, size uint8) {
		page := Page{Width: 30, Color: size%2 == 0}
		var stream Markdown
		var streamed []string
		for piece := range slices.Chunk([]byte(text), int(size)+1) {
			streamed = append(streamed, stream.Add(page, string(piece))...)
			stream.Preview(page)
		}
		whole := page.Markdown(text)
		if streamed = append(streamed, stream.Flush(page)...); !slices.Equal(streamed, whole) {
			t.Fatalf("in pieces %q, whole %q", streamed, whole)
		}
		verbatim := Page{Width: 30}.Verbatim("", "", text)
		if strings.Join(verbatim, "") != strings.Join(Lines(text), "") {
			t.Fatalf("text was lost: %q", verbatim)
		}
		for _, row := range slices.Concat(whole, page.Diff(page.Bar(), text), page.Quote(page.Bar(), text)) {
			if plain := ansi.Strip(row); !strings.HasPrefix(row, page.Bar()) || Cells(row) > page.Width || printable.Line(plain) != plain {
				t.Fatalf("row %q", row)
			}
			if !page.Color && strings.Contains(row, "\x1b") {
				t.Fatalf("an escape in %q", row)
			}
		}
	})
}
