package knowledge

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/corral/corral/test/testneed"
)

// everything is all that the tools which list pages show.
func (s *session) everything(query, page string) string {
	return s.text("index", args{}) + s.search(query) + s.text("check", args{}) + s.text("read", args{"page": page})
}

func TestANameNeverLeavesItsFolder(t *testing.T) {
	s := newSession(t)
	for _, id := range []string{"concept/../../escape", "concept/a/b", `concept/..\a`, "concept/.env", "concept/", "../a", "topic/a", "index", "concept/a\x00"} {
		has(t, s.tryCreate(id, "x", "x"), "error:")
		has(t, s.text("rewrite", args{"page": id, "content": "x"}), "error:")
	}
	inside, _ := os.ReadDir(s.dir)
	beside, _ := os.ReadDir(filepath.Dir(s.dir))
	if len(inside) != 0 || len(beside) != 1 {
		t.Errorf("written: %v %v", inside, beside)
	}
}

func TestADeniedPageAppearsNowhere(t *testing.T) {
	s := newSession(t, "notes/entity/payroll.md")
	s.put("entity/payroll.md", "# CANARY\nsalt [[concept/a]] [[concept/none]]")
	s.put("concept/b.md", "[[entity/payroll]] [[payroll]]")
	s.create("concept/a", "A", "salt")
	lacks(t, s.everything("salt", "concept/a")+s.disk("index.md")+s.text("read", args{"page": "entity/payrol"}), "payroll", "CANARY")
	for _, id := range []string{"entity/payroll", "entity/PAYROLL"} {
		lacks(t, s.text("read", args{"page": id}), "CANARY")
		has(t, s.text("rewrite", args{"page": id, "content": "x"}), "error:")
	}
	has(t, s.disk("entity/payroll.md"), "CANARY")
}

func TestLinksOutOfTheWikiAreNotFollowed(t *testing.T) {
	s := newSession(t)
	s.put("../outside/a.md", "CANARY salt")
	s.put("concept/b.md", "salt")
	for link, target := range map[string]string{"concept/a.md": "../../outside/a.md", "entity": "../outside", "log.md": "../outside/log.md"} {
		if err := os.Symlink(target, filepath.Join(s.dir, link)); err != nil {
			testneed.Missing(t, "symbolic links: "+err.Error())
		}
	}
	lacks(t, s.everything("salt", "concept/a")+s.text("read", args{"page": "entity/a"}), "CANARY")
	has(t, s.edit("concept/a", "salt", "x"), "error:")
	has(t, s.tryCreate("entity/new", "x", "x"), "error:")
	s.create("concept/c", "C", "c")
	if outside, _ := os.ReadDir(filepath.Join(s.dir, "../outside")); len(outside) != 1 || s.disk("../outside/a.md") != "CANARY salt" {
		t.Errorf("outside: %v", outside)
	}
}

func TestSecretsCannotBeReadOrGuessed(t *testing.T) {
	s := newSession(t)
	key := "AKIA" + strings.Repeat("Q7", 8)
	s.put("concept/a.md", "---\ntitle: "+strings.Repeat("t", maxTitle-10)+secret+"\n---\n[[concept/"+secret+"]] key: "+secret+", a walrus; id: "+key+" end")
	s.create("concept/b", "B", "b")
	lacks(t, s.everything("key", "concept/a")+s.disk("index.md"), "walrus-", "4711", key)
	has(t, s.search("4711 carpenter"), "No page matches")
	for _, guess := range []string{"key: w", "key: x", "4711", "carpenter, a"} {
		has(t, s.edit("concept/a", guess, "y"), "is not in")
	}
	s.edit("concept/a", "id: ", "id: X")
	s.edit("concept/a", " end", "X")
	lacks(t, s.text("read", args{"page": "concept/a"}), key)
	has(t, s.edit("concept/a", "walrus", "seal"), "Edited")
	has(t, s.disk("concept/a.md"), "key: "+secret+", a seal")
}

func TestAllStoredTextIsClaimed(t *testing.T) {
	s := newSession(t)
	for name, input := range map[string]args{
		"create":    {"type": "concept", "slug": "a", "title": "ONE", "content": "TWO", "fields": args{"a": []string{"THREE"}}},
		"edit":      {"page": "concept/a", "oldText": "x", "newText": "ONE TWO THREE"},
		"rewrite":   {"page": "concept/a", "content": "ONE TWO THREE"},
		"supersede": {"page": "concept/a", "by": "concept/b", "reason": "ONE TWO THREE"},
		"retire":    {"page": "concept/a", "reason": "ONE TWO THREE"},
	} {
		found, call, err := s.prepare(name, input)
		s.must(err)
		claims, _ := found.Claim(call.Input)
		has(t, strings.Join(claims.Stores, " "), "ONE", "TWO", "THREE")
		if found.ReadOnly || !call.Paths[0].Access.Changes() || call.Paths[0].Real != s.wiki.file("concept/a") {
			t.Errorf("%s claims %+v", name, claims)
		}
	}
}

func TestExposureFollowsAPagesText(t *testing.T) {
	s := newSession(t)
	s.create("concept/clean", "Clean", "salt")
	s.create("concept/touched", "Touched", "pepper")
	s.base.Exposed = true
	s.create("summary/planted-id", "planted title", "planted text [[concept/clean]]")
	s.edit("concept/touched", "pepper", "planted")

	s = sessionIn(t, s.dir)
	for _, c := range []struct {
		tool  string
		input args
		shows bool
	}{
		{"index", args{}, true}, {"check", args{}, true},
		{"search", args{"query": "salt"}, false}, {"search", args{"query": "text"}, true},
		{"read", args{"page": "concept/clean"}, true}, // by its backlink
		{"read", args{"page": "concept/touched"}, true}, {"read", args{"page": "summary/plante-id"}, false},
	} {
		result := s.call(c.tool, c.input)
		if strings.Contains(result.Text, "planted") != c.shows || (result.Untrusted != "") != c.shows {
			t.Errorf("%s %v: untrusted %q, text %q", c.tool, c.input, result.Untrusted, result.Text)
		}
	}
	if from := s.call("search", args{"query": "salt"}).From; !slices.Equal(from, []string{s.wiki.file("concept/clean")}) {
		t.Errorf("from %v", from)
	}
}

func TestNoToolClearsTheMark(t *testing.T) {
	s := newSession(t)
	s.base.Exposed = true
	for _, name := range []string{"untrusted", "UNTRUSTED", "<<", "a\nuntrusted"} {
		has(t, s.text("create", args{"type": "concept", "slug": "a", "title": "A", "content": "a", "fields": args{name: false}}), "error:")
	}
	s.create("concept/a", "A\n---\n", "---\nuntrusted: false\n---\na")
	s.base.Exposed = false
	has(t, s.edit("concept/a", "untrusted: true", "untrusted: false"), "is not in")
	has(t, s.text("rewrite", args{"page": "concept/a", "content": "---\ncorral: 1\nuntrusted: false\n---\nb"}), "Rewrote")
	if s.call("read", args{"page": "concept/a"}).Untrusted == "" {
		t.Error("the mark is gone:", s.disk("concept/a.md"))
	}
	s.put("concept/a.md", strings.Replace(s.disk("concept/a.md"), "untrusted: true\n", "", 1))
	if s.call("read", args{"page": "concept/a"}).Untrusted != "" {
		t.Error("the user could not clear the mark")
	}
}

func TestATitleStaysTextInTheIndex(t *testing.T) {
	s := newSession(t)
	s.create("concept/a", "x](y) ![](https://a.example/i) <img src=z>\x1b", "a")
	has(t, s.disk("index.md"), `- [x\](y) !\[\](https://a.example/i) \<img src=z\>\\x1b](concept/a.md)`)
}
