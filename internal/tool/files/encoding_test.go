package files

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/corral/corral/internal/confine/scope"
	"github.com/corral/corral/test/testneed"
)

func TestTextThatIsNotUTF8IsNamed(t *testing.T) {
	p := newProject(t, map[string]string{
		"drafts/latin": "Mu\xf1oz\n", "drafts/marked": utf8Mark + "Mu\xf1oz", "drafts/large": strings.Repeat("x\n", chunkBytes) + "Mu\xf1oz\n",
		"sources/bare": "M\x00u\x00\xf1\x00o\x00z\x00", "sources/utf32": "\xff\xfe\x00\x00M\x00\x00\x00",
		"sources/wide": strings.Repeat("é", shownLineBytes) + "\n", "sources/plain": "Muñoz\n",
	})
	for _, name := range []string{"drafts/latin", "drafts/marked"} {
		p.says("Read", args{"file_path": name}, "1\tMu\ufffdoz\n[This file is not UTF-8")
	}
	if text := p.ok("Read", args{"file_path": "sources/wide"}); strings.Contains(text, "UTF-8") {
		t.Error("a line that is cut within a letter counts as not UTF-8")
	}
	p.gives("Read", args{"file_path": "drafts/latin", "encoding": "Latin1"}, "1\tMuñoz\n")
	p.says("Read", args{"file_path": "drafts/latin", "encoding": "euc-kr"}, "not valid euc-kr")
	p.fails("Read", args{"file_path": "drafts/latin", "encoding": "ansi"}, "is not known")
	for _, name := range []string{"sources/bare", "sources/utf32"} {
		p.fails("Read", args{"file_path": name}, "not UTF-8")
		p.says("Grep", args{"pattern": "Mu"}, name+": it is not UTF-8")
	}
	for _, name := range []string{"drafts/latin", "drafts/large"} {
		p.says("Grep", args{"pattern": "Muñoz", "path": name}, "No matches in what could be searched.\n[Not fully searched: "+name+": it is not UTF-8")
		p.says("Grep", args{"pattern": "oz", "path": name}, name+"\n[Not fully searched: "+name+": it is not UTF-8")
		p.gives("Grep", args{"pattern": "absent", "path": name}, "No matches.\n")
	}
	p.lists("Grep", args{"pattern": "Muñoz", "encoding": "windows-1252", "glob": "latin large plain"}, "drafts/latin", "drafts/large", "sources/plain")
}

func TestNoEncodingRespellsASecret(t *testing.T) {
	// In Shift JIS, the first byte joins the secret's first letter.
	p := newProject(t, map[string]string{"drafts/f": "k=\x83" + secret + "\n", "drafts/ascii": secret})
	p.fails("Read", args{"file_path": "drafts/ascii", "encoding": "utf-16le"}, "byte order mark")
	if text := p.ok("Read", args{"file_path": "drafts/f", "encoding": "shift_jis"}); strings.Contains(text, secret[4:]) {
		t.Errorf("got %q", text)
	}
	p.gives("Grep", args{"pattern": secret[4:9], "encoding": "shift_jis"}, "No matches.\n")
	p.fails("Edit", args{"file_path": "drafts/f", "old_string": secret[4:9], "new_string": "x", "encoding": "shift_jis"}, "cannot be masked")
}

func TestEditInAnEncoding(t *testing.T) {
	p := newProject(t, map[string]string{"drafts/f": "Gr\xf6\xdfe=?\r\n", "drafts/utf8": "Größe=?"})
	edit := func(name, fresh string) args {
		return args{"file_path": name, "old_string": "=?", "new_string": fresh, "encoding": "windows-1252"}
	}
	p.fails("Edit", edit("drafts/f", "=→"), `windows-1252 has no '→'`)
	p.fails("Edit", edit("drafts/utf8", "=ö"), "it is UTF-8")
	p.ok("Edit", edit("drafts/f", "=ö\n€"))
	if got := p.read("drafts/f"); got != "Gr\xf6\xdfe=\xf6\r\n\x80\r\n" {
		t.Errorf("got %q", got)
	}
}

func TestWriteKeepsWhatReadDoesNotShow(t *testing.T) {
	for _, c := range []struct{ before, encoding, after, problem string }{
		{before: "a\r\nb\r\n", after: "é\r\n"},
		{before: "a\nb\nc\r\n", after: "é\n"},
		{before: utf8Mark + "a", after: utf8Mark + "é\n"},
		{before: "\xff\xfe\r\x00\n\x00", after: "\xff\xfe\xe9\x00\r\x00\n\x00"},
		{before: "\xfe\xff\x00a", after: "\xfe\xff\x00\xe9\x00\n"},
		{before: "\xfe\xff\x00a", encoding: "utf-8", after: "é\n"},
		{before: "caf\xe9", after: "caf\xe9", problem: "not UTF-8"},
		{before: "caf\xe9", encoding: "windows-1252", after: "\xe9\n"},
		{before: "caf\xe9", encoding: "utf-8", after: "é\n"},
		{before: "a", encoding: "koi8-r", after: "a", problem: "has no 'é'"},
	} {
		p := newProject(t, map[string]string{"drafts/f": c.before})
		p.ok("Read", args{"file_path": "drafts/f"})
		if input := (args{"file_path": "drafts/f", "content": "é\n", "encoding": c.encoding}); c.problem != "" {
			p.fails("Write", input, c.problem)
		} else {
			p.ok("Write", input)
		}
		if got := p.read("drafts/f"); got != c.after {
			t.Errorf("%q in %q became %q", c.before, c.encoding, got)
		}
	}
	newProject(t, nil).fails("Write", args{"file_path": "drafts/copy", "content": "caf\ufffd"}, "U+FFFD")
}

func TestNamesThatLookAlike(t *testing.T) {
	const decomposed = "drafts/cafe\u0301/cre\u0300me.md"
	p := newProject(t, map[string]string{decomposed: "a", "drafts/Ana’s 9\u202fAM.txt": "", "drafts/private/it’s": "", "it’s": ""})
	p.gives("Read", args{"file_path": "drafts/café/crème.md"}, "1\ta\n")
	p.ok("Write", args{"file_path": "drafts/café/crème.md", "content": "b"})
	p.ok("Write", args{"file_path": "drafts/café/new.md", "content": "c"})
	p.lists("Glob", args{"pattern": "drafts/café/*"}, decomposed, "drafts/cafe\u0301/new.md")
	if got := p.read(decomposed); got != "b" {
		t.Errorf("got %q", got)
	}
	const hint = "differs only in the kind of quotes (curly or straight) and the kind of space"
	p.fails("Read", args{"file_path": "drafts/Ana's 9 AM.txt"}, hint)
	p.says("Write", args{"file_path": "drafts/Ana's 9 AM.txt", "content": ""}, hint)
	for _, unseen := range []string{"drafts/private/it's", "it's"} {
		path, err := p.scope.Resolve(unseen, scope.Read)
		if _, hint := p.scope.Lookalike(path); err != nil || hint != "" {
			t.Errorf("%s: %q, %v", unseen, hint, err)
		}
	}
}

func TestSplittingAHardLinkIsReported(t *testing.T) {
	p := newProject(t, map[string]string{"drafts/f": "a"})
	if err := os.Link(p.path("drafts/f"), p.path("drafts/g")); err != nil {
		testneed.Missing(t, "hard links cannot be made: "+err.Error())
	}
	p.says("Edit", editOf("a", "b"), "stays under 1 other name")
	p.gives("Edit", editOf("b", "c"), "Edited drafts/f (1 replacement).")
}

func TestLinesMayEndInCRAlone(t *testing.T) {
	p := newProject(t, map[string]string{"drafts/a": "ebb\rflood\r", "drafts/long": strings.Repeat("ebb\r", chunkBytes/2) + "flood\r"})
	p.gives("Grep", args{"pattern": "^flood$", "output_mode": "content"}, fmt.Sprintf("drafts/a:2:flood\ndrafts/long:%d:flood\n", chunkBytes/2+1))
	p.ok("Edit", args{"file_path": "drafts/a", "old_string": "ebb\nflood", "new_string": "ebb\nslack\nflood"})
	edited := p.read("drafts/a")
	p.ok("Write", args{"file_path": "drafts/a", "content": "low\nhigh\n"})
	if written := p.read("drafts/a"); edited != "ebb\rslack\rflood\r" || written != "low\rhigh\r" {
		t.Errorf("edited: %q; written: %q", edited, written)
	}
}
