package files

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/corral/corral/internal/confine/gitfile"
	"github.com/corral/corral/internal/confine/scope"
)

func (p *project) lists(name string, input args, want ...string) {
	p.Helper()
	got := strings.Fields(filepath.ToSlash(p.ok(name, input)))
	slices.Sort(got)
	slices.Sort(want)
	if !slices.Equal(got, want) {
		p.Errorf("%s %v: got %q, want %q", name, input, got, want)
	}
}

func TestGlob(t *testing.T) {
	p := newProject(t, map[string]string{
		"sources/a.txt": "", "drafts/b.md": "", "drafts/[id]/c.md": "", "drafts/.git/d.md": "",
		"drafts/private/e.md": "", "drafts/.env": "", "f.md": "", "../common/docs/g.txt": "",
	})
	p.lists("Glob", args{"pattern": "**/*"}, "sources/a.txt", "drafts/b.md", "drafts/[id]/c.md")
	p.lists("Glob", args{"pattern": "*.md", "path": "."}, "drafts/b.md", "drafts/[id]/c.md")
	p.lists("Glob", args{"pattern": "./*/*.{md,txt}"}, "drafts/b.md", "sources/a.txt")
	p.lists("Glob", args{"pattern": "[id]/*", "path": "drafts"}, "drafts/[id]/c.md")
	p.lists("Glob", args{"pattern": "sources/"}, "sources/a.txt")
	p.lists("Glob", args{"pattern": "drafts/.git/*"}, "drafts/.git/d.md")
	p.lists("Glob", args{"pattern": p.path("drafts/*.md")}, "drafts/b.md")
	p.lists("Glob", args{"pattern": p.path("*/*.txt")}, "sources/a.txt")
	p.lists("Glob", args{"pattern": "../sources/*", "path": "drafts"}, "sources/a.txt")
	p.gives("Glob", args{"pattern": "drafts/private/*"}, "No files match.")
	p.fails("Glob", args{"pattern": "../common/**"}, "outside")
	p.fails("Glob", args{"pattern": "drafts/*/../../*"}, "fixed start")
	p.fails("Glob", args{"pattern": strings.Repeat("{a,b}", 40)}, "alternatives")
	p.fails("Glob", args{"pattern": "*", "path": "drafts/missing"}, "drafts/missing")

	p.grant(scope.Config{Readable: []string{p.path("../common")}})
	for _, pattern := range []string{"*.txt", "docs/*", "../common/docs/*"} {
		p.lists("Glob", args{"pattern": pattern}, filepath.ToSlash(p.path("../common/docs/g.txt")))
	}
}

func TestGlobKeepsTheNewest(t *testing.T) {
	p := newProject(t, nil)
	for i := range 2*maxListed + 5 {
		p.write(fmt.Sprint("drafts/", i), "")
	}
	must(t, os.Chtimes(p.path("drafts/500"), time.Time{}, time.Now().Add(time.Hour)))
	if text := p.ok("Glob", args{"pattern": "*"}); !strings.HasPrefix(text, "drafts/500\n") || !strings.Contains(text, "And 1005 more") {
		t.Errorf("got %.40q ... %q", text, text[len(text)-100:])
	}
}

func TestGrepOutput(t *testing.T) {
	p := newProject(t, map[string]string{
		"drafts/a.md": "1\nhit\n3\n4\n5\nHIT hit\n", "sources/b.txt": utf8Mark + "hit\r\nend\r\n", "drafts/c.bin": "hit\x00",
		"drafts/d.ini": "\xff\xfeh\x00i\x00t\x00", "drafts/private/e": "hit", "drafts/.git/f": "hit", "g": "hit",
	})
	content := func(input args) args {
		input["output_mode"] = "content"
		return input
	}
	p.gives("Grep", args{"pattern": "^hit$"}, "sources/b.txt\ndrafts/a.md\ndrafts/d.ini\n")
	p.gives("Grep", args{"pattern": "hit", "output_mode": "count", "glob": "*.md, *.txt"}, "sources/b.txt:1\ndrafts/a.md:2\n")
	p.gives("Grep", content(args{"pattern": "hit", "type": "markdown", "context": 1}),
		"drafts/a.md-1-1\ndrafts/a.md:2:hit\ndrafts/a.md-3-3\n--\ndrafts/a.md-5-5\ndrafts/a.md:6:HIT hit\n")
	p.gives("Grep", content(args{"pattern": "h.t", "path": "drafts/a.md", "-o": true, "-i": true, "-n": false, "offset": 1, "head_limit": 1}),
		"drafts/a.md:HIT\n[There is more. Go on with offset 2, or narrow the search.]\n")
	p.gives("Grep", content(args{"pattern": `hit\nend`, "multiline": true}), "sources/b.txt:1:hit\nsources/b.txt:2:end\n")
	p.gives("Grep", args{"pattern": "hit", "offset": 9}, "[The output has only 3 lines.]\n")
	p.says("Grep", args{"pattern": "hit", "path": "drafts/c.bin"}, "it is a binary file")
	p.fails("Grep", args{"pattern": `hit\nend`}, "multiline")
	p.fails("Grep", args{"pattern": "f("}, "backslash")
	if result, _ := p.call("Grep", args{"pattern": "hit", "offset": 1, "head_limit": 1}); !slices.Equal(result.From, []string{p.path("drafts/a.md")}) {
		t.Errorf("From is %v", result.From)
	}
}

func TestGrepAcrossChunks(t *testing.T) {
	var text, want strings.Builder
	for i := 1; text.Len() < 3*chunkBytes; i++ {
		word := "plain"
		if i%1000 == 0 {
			word = "needle"
			fmt.Fprintf(&want, "--\ndrafts/f-%d-plain %[1]d\ndrafts/f:%d:needle %[2]d\n", i-1, i)
		}
		fmt.Fprintf(&text, "%s %d\n", word, i)
	}
	p := newProject(t, map[string]string{"drafts/f": text.String(), "sources/wide": strings.Repeat("x", 2*chunkBytes) + "pin" + strings.Repeat("y", 5000)})
	p.gives("Grep", args{"pattern": "needle", "output_mode": "content", "-B": 1}, want.String()[len("--\n"):])
	p.says("Grep", args{"pattern": "pin", "output_mode": "content"}, "xxpinyy")
	p.says("Grep", args{"pattern": "plain", "output_mode": "content", "head_limit": 0}, "There is more")
}

func TestSearchesTellNothingOfASecret(t *testing.T) {
	p := newProject(t, map[string]string{
		"drafts/small": "k=" + secret + "\n", "drafts/large": strings.Repeat("\n", chunkBytes-5) + "k=" + secret + "\n", "sources/" + secret: "",
	})
	for _, multiline := range []bool{false, true} {
		for _, guess := range []string{"k=s3c", "k=bad"} {
			p.gives("Grep", args{"pattern": guess, "multiline": multiline}, "No matches.\n")
			p.lists("Grep", args{"pattern": guess + "|redacted", "multiline": multiline}, "drafts/large", "drafts/small")
			p.lists("Grep", args{"pattern": guess + `|=\[`, "multiline": multiline}, "drafts/large", "drafts/small")
		}
	}
	for _, guess := range []string{"[s3c]", "[bad]"} { // no literal: files are skipped by a stretch
		p.gives("Grep", args{"pattern": "[k=]{2}" + guess + "{3}"}, "No matches.\n")
		p.lists("Grep", args{"pattern": "[k=]{2}" + guess + "{3}|[A-Z]{5}"}, "drafts/large", "drafts/small")
	}
	p.gives("Grep", args{"pattern": "=.{4}", "path": "drafts/small", "output_mode": "content", "-o": true}, "drafts/small:1:=[red\n")
	p.gives("Glob", args{"pattern": "s3c*"}, "No files match.")
}

func TestGrepHonoursGitignore(t *testing.T) {
	files := map[string]string{
		".gitignore":            "*.log\nsources/*\n",
		"drafts/.gitignore":     utf8Mark + "# note\r\nbuild/\r\n/top\r\n!keep.log\r\ndocs/**\r\n!docs/in\r\n{a}\r\n[!x]y \r\n",
		"drafts/sub/.gitignore": "!sub.log\n",
	}
	kept := []string{"sources/s", "drafts/keep.log", "drafts/sub/top", "drafts/sub/build", "drafts/sub/sub.log", "drafts/docs/in", "drafts/a", "drafts/xy"}
	for _, name := range append(kept, "drafts/a.log", "drafts/sub.log", "drafts/build/b", "drafts/top", "drafts/docs/out", "drafts/{a}", "drafts/zy") {
		files[name] = "hit " + name
	}
	p := newProject(t, files)
	p.lists("Grep", args{"pattern": "hit"}, kept...)
	p.lists("Grep", args{"pattern": "hit", "path": "drafts/build"}, "drafts/build/b")
	p.lists("Grep", args{"pattern": "hit", "path": "drafts/a.log"}, "drafts/a.log")
	p.says("Grep", args{"pattern": "drafts/zy"}, "left out by .gitignore")
}

func FuzzGlobs(f *testing.F) {
	f.Add("../a/**/{b,[c]}*\n!/d/", "a/b")
	f.Fuzz(func(t *testing.T, pattern, name string) {
		gitfile.ParseIgnore("", pattern).Match(string(filepath.Separator)+name, false)
		_, wanted, err := globInput{Pattern: pattern}.split()
		if dir, _, nested := strings.Cut(name, "/"); err == nil && nested && dir != "" && wanted.match(name) && !wanted.mayReach(dir) {
			t.Errorf("%q matches %q, but its folder would be skipped", pattern, name)
		}
	})
}

func TestGrepsGlobStartsAtThePathTheProjectOrTheRoot(t *testing.T) {
	p := newProject(t, map[string]string{"drafts/old/a.md": "x", "drafts/b.md": "x"})
	whole := filepath.ToSlash(p.dir) + "/drafts/"
	for _, glob := range []string{"old/*.md", "drafts/old/*.md", "/drafts/old/*.md", "!drafts/b.md", whole + "old/*.md", "!" + whole + "b.md"} {
		p.lists("Grep", args{"pattern": "x", "path": "drafts", "glob": glob}, "drafts/old/a.md")
	}
	p.lists("Grep", args{"pattern": "x", "glob": "!**/" + filepath.Base(p.dir) + "/**"}, "drafts/b.md", "drafts/old/a.md")
}
