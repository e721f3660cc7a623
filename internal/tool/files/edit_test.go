package files

import (
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/corral/corral/internal/confine/redact"
)

func editOf(old, fresh string) args {
	return args{"file_path": "drafts/f", "old_string": old, "new_string": fresh}
}

func TestEditChangesNothingElse(t *testing.T) {
	for _, test := range []struct{ before, old, fresh, after string }{
		{"a b c", "b", "", "a  c"},
		{utf8Mark + "a\r\nb\r\n", "a\nb", "a\nc\nd", utf8Mark + "a\r\nc\r\nd\r\n"},
		{"a\r\nb", "b", "b\nc", "a\r\nb\r\nc"},
		{"a\r\nb\r\nc\r\n", "\nb", "", "a\r\nc\r\n"},
		{"a\r\nb\r\n", "a\r\nb", "x\r\ny", "x\r\ny\r\n"},
		{"a\nb\n", "a\r\nb", "x\r\ny", "x\ny\n"},
		{"a\r\nb\nc\r\nd\n", "a\nb\nc\n", "a\nB\nB\nc\n", "a\r\nB\nB\nc\r\nd\n"},
		{"caf\xe9 old\n", "old", "new", "caf\xe9 new\n"},
		{"\xff\xfea\x00\r\x00\n\x00", "a", "é\nb", "\xff\xfe\xe9\x00\r\x00\n\x00b\x00\r\x00\n\x00"},
		{"\xfe\xff\x00a", "a", "b", "\xfe\xff\x00b"},
		{"", "", "new", "new"},
		{"token=" + secret + "\nport=1\n", "port=1", "port=2", "token=" + secret + "\nport=2\n"},
		{secret + " VALUE", "VALUE", "x", secret + " x"},
	} {
		p := newProject(t, map[string]string{"drafts/f": test.before})
		p.gives("Edit", editOf(test.old, test.fresh), "Edited drafts/f (1 replacement).")
		if got := p.read("drafts/f"); got != test.after {
			t.Errorf("%q to %q in %q: got %q, want %q", test.old, test.fresh, test.before, got, test.after)
		}
	}
}

func TestFailedEditLeavesTheFile(t *testing.T) {
	token := "ghp_" + strings.Repeat("a1B2", 9)
	for _, test := range []struct{ before, old, fresh, problem string }{
		{"a a a", "a", "b", "occurs 3 times"},
		{"aaa", "aa", "b", "occurs 2 times"},
		{"a", "b", "c", "is not in it"},
		{"a", "", "c", "use Write"},
		{"a", "a", "a", "the same"},
		{"caf\xe9", "caf\ufffd", "c", "not UTF-8"},
		{"caf\xe9 old", "old", "é", "not UTF-8"},
		{"caf\xe9", "café", "c", "not UTF-8"},
		{"old", "old", "caf\ufffd", "U+FFFD"},
		{"x\n“We’ll sail”\n", `"We'll sail"`, "c", `line 2 only in the kind of quotes (curly or straight). With escapes, that text is "\u201cWe\u2019ll`},
		{"{\r\n\tif a {\r\n\t\tb\r\n", "    if a {\n        b", "c", `line 2 only in white space (tabs or spaces, and how many). With escapes, that text is "\tif a {\n\t\tb"`},
		{"5\u00a0kg", "5 kg", "c", "only in the kind of space"},
		{"cafe\u0301 – b", "café - b", "c", "only in how accents are encoded (composed or decomposed) and the kind of dash."},
		{"a\n", "1\ta", "c", "leave out the number"},
		{"‘k’=" + secret, "'k'=", "c", "=[redacted:TOKEN]"},
		{"‘k’=" + secret, "'k'=" + secret[:3], "c", "copy the text exactly"}, // as for a wrong guess
		{"\xff\xfea\x00\x00\xd8", "a", "b", "not valid UTF-16"},
		{"k=" + secret, "k=[redacted:TOKEN]", "", "holds a mask"},
		{"k=" + secret, "k=" + secret[:1], "k=x", "is not in it"}, // as for a wrong guess
		{"k=" + secret, "VALUE", "V-LUE", "is not in it"},
		{"k=" + token, "k=", "k", "join new text to a secret"},
	} {
		p := newProject(t, map[string]string{"drafts/f": test.before})
		p.fails("Edit", editOf(test.old, test.fresh), test.problem)
		if got := p.read("drafts/f"); got != test.before {
			t.Errorf("%q became %q", test.before, got)
		}
	}
}

func TestReplaceAllIsBounded(t *testing.T) {
	p := newProject(t, map[string]string{"drafts/f": strings.Repeat("a", 100_000)})
	input := editOf("a", strings.Repeat("b", 1<<20))
	input["replace_all"] = true
	p.fails("Edit", input, "larger than 32 MiB")
	input["new_string"] = "b"
	p.gives("Edit", input, "Edited drafts/f (100000 replacements).")
}

func TestConcurrentEditsLoseNothing(t *testing.T) {
	p := newProject(t, map[string]string{"drafts/f": "end"})
	var edits sync.WaitGroup
	for i := range 20 {
		edits.Go(func() {
			if _, err := p.call("Edit", editOf("end", fmt.Sprintf("<%d>end", i))); err != nil {
				t.Error(err)
			}
		})
	}
	edits.Wait()
	if got := p.read("drafts/f"); strings.Count(got, "<") != 20 {
		t.Errorf("got %s", got)
	}
}

func TestPreviewIsMaskedAndChangesNothing(t *testing.T) {
	const before = "k=" + secret + "\nold\n"
	for name, input := range map[string]args{"Edit": editOf("old", "new"), "Write": {"file_path": "drafts/f", "content": "new\n"}} {
		p := newProject(t, map[string]string{"drafts/f": before})
		called, call, err := p.prepare(name, input)
		must(t, err)
		preview, err := called.Preview(t.Context(), call)
		must(t, err)
		if !strings.Contains(preview, "k=[redacted:TOKEN]\n-old\n+new\n") || p.read("drafts/f") != before {
			t.Errorf("%s: preview %q, file %q", name, preview, p.read("drafts/f"))
		}
		if _, err := called.Run(t.Context(), call); err != nil || call.Files.Changed().Diff != preview {
			t.Errorf("%s: diff %q, %v", name, call.Files.Changed().Diff, err)
		}
		if claims, _ := called.Claim(call.Input); len(claims.Stores) != 1 || !strings.HasPrefix(claims.Stores[0], "new") {
			t.Errorf("%s stores %q", name, claims.Stores)
		}
	}
}

func TestWrite(t *testing.T) {
	p := newProject(t, nil)
	p.gives("Write", args{"file_path": "drafts/año 1/..a", "content": "one"}, "Created drafts/año 1/..a (3 bytes).")
	p.gives("Write", args{"file_path": "drafts/año 1/..a", "content": "2"}, "Replaced drafts/año 1/..a (1 byte).")
	p.fails("Write", args{"file_path": "drafts/año 1", "content": ""}, "folder")
	p.fails("Write", args{"file_path": "drafts/new/", "content": ""}, "ends with a slash")
	if got := p.read("drafts/año 1/..a"); got != "2" {
		t.Errorf("got %q", got)
	}
}

// FuzzReplace holds an edit of a CRLF file to the same edit of its LF twin.
func FuzzReplace(f *testing.F) {
	mask, err := redact.New(nil)
	must(f, err)
	f.Add("a\nb\nab\n", "b\n", "\nc")
	f.Fuzz(func(t *testing.T, text, old, fresh string) {
		text = "\n" + text
		if old == "" || strings.Contains(text+old+fresh, "\r") || len(mask.Spans([]byte(text))) > 0 {
			return
		}
		for _, end := range []string{"\n", "\r\n"} {
			got, count, err := replace([]byte(strings.ReplaceAll(text, "\n", end)), editInput{OldString: old, NewString: fresh, ReplaceAll: true}, mask)
			want := strings.ReplaceAll(strings.ReplaceAll(text, old, fresh), "\n", end)
			if count != strings.Count(text, old) || err == nil && string(got) != want {
				t.Fatalf("got %q, %d, %v; want %q", got, count, err, want)
			}
		}
	})
}
