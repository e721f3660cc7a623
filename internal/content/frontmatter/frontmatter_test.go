package frontmatter

import (
	"slices"
	"strings"
	"testing"
)

func TestSplit(t *testing.T) {
	for _, c := range []struct {
		text, header, body string
		found              bool
	}{
		{"---\na: 1\n---\nbody\n---\nmore", "a: 1\n", "body\n---\nmore", true},
		{"\ufeff--- \r\na: 1\r\n---\r\nbody", "a: 1\r\n", "body", true},
		{"\n---\n---", "", "", true},
		{"---\na: 1\n", "", "---\na: 1\n", false},
		{"title\n---\na\n---\n", "", "title\n---\na\n---\n", false},
		{"", "", "", false},
	} {
		if header, body, found := Split(c.text); header != c.header || body != c.body || found != c.found {
			t.Errorf("Split(%q) = %q, %q, %v", c.text, header, body, found)
		}
	}
}

func TestField(t *testing.T) {
	for header, want := range map[string]string{
		"description: Use when: tides, C# or #3\n":       "Use when: tides, C# or #3",
		"hint: [a] [b]\r\nDescription: plain\r\n":        "plain",
		"description: \"say \\\"hi\\\"\" # why\nb: 1\n":  `say "hi"`,
		"description: >-\r\n  one\r\n  two\r\nname: x\n": "one two",
		"description: |\n  one\n\n  two: 2\nname: x\n":   "one\n\ntwo: 2",
		"description:\n  one\n  two\n":                   "one two",
		"description: [beta] tides\n":                    "[beta] tides",
		"description: \"Tides\" and more\n":              `"Tides" and more`,
		"  name: x\n  description: indented\n":           "indented",
		"metadata:\n  description: nested\n":             "",
	} {
		if got, err := Field(header, "description"); got != want || err != nil {
			t.Errorf("Field(%q) = %q, %v; want %q", header, got, err, want)
		}
	}
	for _, unclosed := range []string{`"open`, "[open", "{open"} {
		if _, err := Field("description: "+unclosed+"\n", "description"); err == nil {
			t.Errorf("%s was accepted", unclosed)
		}
	}
}

func TestList(t *testing.T) {
	for entry, want := range map[string]string{
		"tools: Read, Bash(git add:*)": "Read|Bash(git add:*)", `tools: ["Read", Grep] # why`: "Read|Grep", "Tools : Read Grep": "Read|Grep",
		"tools:\n- Read # why\n# and\n\n- 'Grep'": "Read|Grep", "tools:\r\n  - Read\r\n  - Grep": "Read|Grep", "tools: >-\n  Read,\n  Grep": "Read|Grep",
		"tools: []": "", "tools:": "nil", "other:\n  tools: Read": "nil", "tools: Read\ntools: Grep": "error",
	} {
		for _, rest := range []string{"\nmodel: x\n", "\ndescription: not: YAML\n"} {
			names, err := List(entry+rest, "tools")
			got := strings.Join(names, "|")
			if err != nil {
				got = "error"
			} else if names == nil {
				got = "nil"
			}
			if got != want {
				t.Errorf("List(%q) gave %s, want %s", entry+rest, got, want)
			}
		}
	}
}

func FuzzSplit(f *testing.F) {
	f.Add("---\ndescription: >\n  a: b\n---\nbody")
	f.Fuzz(func(t *testing.T, text string) {
		header, body, found := Split(text)
		if !strings.HasSuffix(text, body) || !strings.Contains(text, header) || !found && body != text {
			t.Fatalf("Split(%q) = %q, %q, %v", text, header, body, found)
		}
		if names, _ := List(header, "description"); slices.Contains(names, "") {
			t.Fatalf("List(%q) = %q", header, names)
		}
		if value, _ := Field(header, "description"); value != strings.TrimSpace(value) {
			t.Fatalf("Field(%q) = %q", header, value)
		}
	})
}
