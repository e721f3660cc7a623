package knowledge

import (
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/corral/corral/internal/tool"
	"github.com/corral/corral/internal/tool/ask"
)

func TestTheLifeOfAPage(t *testing.T) {
	s := newSession(t)
	has(t, s.text("index", args{}), "no pages")
	s.create("entity/moon", "The Moon", "It pulls the sea.")
	has(t, s.text("create", args{"type": "Concept", "slug": "Tide", "title": "Tide: a primer", "content": "Made by the [[entity/moon]]. Twice a day.",
		"fields": args{"tags": []string{"ocean"}, "note": "a\n---\nb"}}), "Created concept/tide.")
	has(t, s.tryCreate("concept/tide", "Other", "Lost?"), "exists already")
	has(t, s.text("read", args{"page": "entity/moon"}), "It pulls the sea.", "Backlinks:\n- concept/tide")
	has(t, s.text("read", args{"page": "entity/tide"}), "did you mean concept/tide?")
	has(t, s.search("ocean"), "concept/tide: Tide: a primer")

	has(t, s.edit("concept/tide", "a", "b"), "more than once")
	has(t, s.edit("concept/tide", "primer", "b"), "is not in")
	has(t, s.edit("concept/tide", "Twice", "Two times"), "Edited")
	has(t, s.disk("concept/tide.md"), "Two times a day.")
	has(t, s.text("rewrite", args{"page": "entity/moon", "content": s.disk("entity/moon.md") + "And the land."}), "Rewrote")
	if page := s.disk("entity/moon.md"); strings.Count(page, "title: The Moon") != 1 || !strings.HasSuffix(page, "sea.\nAnd the land.\n") {
		t.Error(page)
	}

	s.create("entity/luna", "Luna", "It pulls the sea.")
	has(t, s.text("supersede", args{"page": "entity/moon", "by": "entity/luna", "reason": "renamed"}), "Superseded")
	has(t, s.text("supersede", args{"page": "entity/luna", "by": "entity/moon"}), "superseded by itself")
	has(t, s.text("supersede", args{"page": "entity/luna", "by": "entity/sun"}), "no page entity/sun")
	has(t, s.text("index", args{}), "entity/moon: The Moon (superseded by entity/luna)")

	retire := args{"page": "entity/moon", "reason": "false"}
	has(t, s.text("retire", retire), "said no")
	lacks(t, s.disk("entity/moon.md"), "retired")
	s.answer.Reply = ask.Yes
	has(t, s.text("retire", retire), "Retired")
	lacks(t, s.text("index", args{})+s.search("pulls")+s.disk("index.md"), "entity/moon")
	has(t, s.text("read", args{"page": "entity/moon"}), "retired:", "And the land.")
	has(t, s.edit("entity/moon", "land", "air"), "is retired")
	has(t, s.text("check", args{}), "retired page: concept/tide -> entity/moon", "no page links: concept/tide")
	has(t, s.disk("index.md"), "- [Luna](entity/luna.md)")
	has(t, s.disk("log.md"), "Created entity/moon\n", "Edited concept/tide\n", "Retired entity/moon\n")
}

func TestAPreviewChangesNothing(t *testing.T) {
	s := newSession(t)
	s.put("concept/a.md", "old "+secret+"\n")
	edit, call, err := s.prepare("edit", args{"page": "concept/a", "oldText": "old", "newText": "new"})
	s.must(err)
	diff, err := edit.Preview(t.Context(), call)
	s.must(err)
	has(t, diff, "-old [redacted:KEY]", "+new [redacted:KEY]")
	lacks(t, s.disk("concept/a.md"), "new")
}

func TestLinks(t *testing.T) {
	for body, want := range map[string]string{
		"[[Entity/Moon|it]] [[moon#phases]] | [[concept/b\\|c]] |":               "concept/b entity/moon moon",
		"[a](b.md) [c](../entity/d%20e.md#f \"g\") [h](summary/i) [j](<k l.md>)": "concept/b concept/k l entity/d e summary/i",
		"[a](https://x.example/concept/b.md) [c](../../sources/d.md) [e](#f)":    "",
		"`[[a]]` [[1, 2]] [[1]] [[ -f x ]] ![[a.png]]\n```sh\n[[b]]\n```\n[[c]]": "c",
		"[[topic/a]]": "topic/a",
	} {
		if got := strings.Join(links("concept/a", body), " "); got != want {
			t.Errorf("%q: got %q", body, got)
		}
	}
	s := newSession(t)
	has(t, s.tryCreate("concept/a", "A", "[[concept/none]]"), "concept/none leads to no page")
	s.create("concept/a", "A", "[[concept/a]]")
	s.put("concept/b.md", "[[concept/gone]] and [[a]]")
	has(t, s.edit("concept/b", "and", "or"), "Edited")
	has(t, s.edit("concept/b", " or ", "[x](none.md)"), "leads to no page")
	has(t, s.text("check", args{}), "Broken link: concept/b -> concept/gone")
	lacks(t, s.text("check", args{}), "links: concept/a")
}

func TestPagesFromAnEditorArePickedUp(t *testing.T) {
	s := newSession(t)
	s.create("concept/tide", "Tide", "High water.\nLow water.")
	before := s.text("read", args{"page": "concept/tide"})
	s.put("concept/tide.md", "\ufeff"+strings.ReplaceAll(s.disk("concept/tide.md"), "\n", "\r\n"))
	if after := s.text("read", args{"page": "concept/tide"}); after != before {
		t.Errorf("saved on Windows: %q, before: %q", after, before)
	}
	has(t, s.edit("concept/tide", "water.\nLow", "and low"), "Edited")

	s.put("Summary/Field Notes.MD", "# From the beach\nOne crab.")
	has(t, s.search("crab"), "summary/Field Notes: From the beach")
	s.put("Summary/Field Notes.MD", "# From the beach\nOne seal.")
	has(t, s.search("crab"), "No page matches")
	has(t, s.edit("summary/field notes", "seal", "gull"), "Edited")
	has(t, s.disk("Summary/Field Notes.MD"), "One gull.")

	s.put("entity/port.md", "---\n# mine\nstatus: draft # for now\nversion: 7\n---\nOld.\n")
	has(t, s.text("rewrite", args{"page": "entity/port", "content": "New."}), "Rewrote")
	has(t, s.disk("entity/port.md"), "# mine\nstatus: draft # for now\nversion: 7\n", "New.")
	s.must(os.Remove(s.dir + "/entity/port.md"))
	s.put("loose.md", "x")
	s.put(".trash/old.md", "x")
	lacks(t, s.text("index", args{})+s.text("check", args{}), "port", "trash")
	has(t, s.text("check", args{}), "Not a page: loose.md")
}

func TestWhatIsDamagedOrTheUsersIsNeverOverwritten(t *testing.T) {
	for want, text := range map[string]string{
		"not valid YAML":   "---\ntitle: a: b\n---\nx",
		"no closing":       "---\nuntrusted\nx",
		"list of fields":   "---\njust words\n---\nx",
		"not version 1":    "---\ncorral: 2\n---\nx",
		"UTF-8":            "x caf\xe9",
		"larger than the ": strings.Repeat("x", maxPage+1),
	} {
		s := newSession(t)
		s.put("concept/a.md", text)
		has(t, s.text("check", args{}), "Damaged: concept/a", want)
		has(t, s.text("rewrite", args{"page": "concept/a", "content": "y"}), want)
		has(t, s.tryCreate("concept/a", "A", "y"), "exists already")
		has(t, s.search("x"), "No page matches", "knowledge_check")
		if s.disk("concept/a.md") != text {
			t.Errorf("%s: the file changed", want)
		}
	}
	s := newSession(t)
	s.put("index.md", "mine")
	s.put("log.md", "mine")
	s.create("concept/a", "A", "a")
	s.create("concept/b", "B", "b")
	if s.disk("index.md")+s.disk("log.md") != "minemine" || len(s.warnings) != 2 {
		t.Errorf("index.md: %q, warnings: %q", s.disk("index.md"), s.warnings)
	}
}

func TestALongPageComesInPieces(t *testing.T) {
	s := newSession(t)
	body := strings.Repeat("é", tool.MaxText)
	s.put("concept/a.md", body)
	var whole string
	for more := true; more; {
		var piece string
		piece, _, more = strings.Cut(s.text("read", args{"page": "concept/a", "offset": len(whole)}), "\n[There is more")
		whole += piece
	}
	has(t, whole, body+"\n\nBacklinks")
	has(t, s.text("read", args{"page": "concept/a", "offset": -1}), "error: the offset")
}

func TestParallelChangesLoseNothing(t *testing.T) {
	const each = 5
	work := func(s *session, worker string) {
		for i := range each {
			s.create(fmt.Sprintf("concept/%s-%d", worker, i), "Page", "x")
			has(t, s.edit("concept/shared", "END", fmt.Sprintf("%s-%d END", worker, i)), "Edited")
		}
	}
	if dir := os.Getenv("WIKI"); dir != "" {
		work(sessionIn(t, dir), fmt.Sprint("process", os.Getpid()))
		return
	}
	s := newSession(t)
	s.create("concept/shared", "Shared", "END")
	var group sync.WaitGroup
	for worker := range 2 {
		group.Go(func() { work(s, fmt.Sprint("goroutine", worker)) })
		group.Go(func() {
			child := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
			child.Env = append(os.Environ(), "WIKI="+s.dir)
			if output, err := child.CombinedOutput(); err != nil {
				t.Errorf("%v: %s", err, output)
			}
		})
	}
	group.Wait()
	_, body, _ := strings.Cut(s.disk("concept/shared.md"), "\n---\n")
	got := []int{strings.Count(body, "-"), strings.Count(s.disk("index.md"), "[Page]"), strings.Count(s.disk("log.md"), "Edited")}
	if !slices.Equal(got, []int{4 * each, 4 * each, 4 * each}) {
		t.Errorf("edits, index entries and log entries: %v", got)
	}
}

func TestTheWikiOfVersion1(t *testing.T) {
	s := newSession(t)
	s.must(os.CopyFS(s.dir, os.DirFS("testdata/v1")))
	has(t, s.text("index", args{}), "concept/spring-tide: Spring tide\n", "(superseded by concept/spring-tide)", "Harbour forum")
	if s.call("read", args{"page": "summary/harbour-forum"}).Untrusted == "" {
		t.Error("the stored mark no longer exposes")
	}
	lacks(t, s.search("moon"), "old-almanac")
	has(t, s.text("read", args{"page": "entity/moon"}), "- concept/spring-tide")
	s.create("concept/neap-tide", "Neap tide", "The least range.")
	has(t, s.disk("log.md"), "Retired summary/old-almanac", "Created concept/neap-tide")
}

func FuzzPage(f *testing.F) {
	f.Add("---\n# note\ntitle: &a x\nb: *a\nuntrusted: yes\n---\n[[a/b]] [c](d.md) `e` 潮の満ち")
	f.Add("---\n{a: b}\n---\n```\n")
	f.Fuzz(func(t *testing.T, text string) {
		links("concept/a", text)
		snippet(text, words(text, false))
		if id, err := parseID(text); err == nil && (strings.Count(id, "/") != 1 || strings.Contains(id, "/.")) {
			t.Errorf("id %q", id)
		}
		doc, err := parseDocument(text)
		if err != nil {
			return
		}
		doc.ownFields()
		doc.set(untrustedField, bare("true"))
		if saved, err := doc.render(); err == nil {
			if back, err := parseDocument(saved); err != nil || !back.flagged(untrustedField) {
				t.Errorf("the mark is lost in %q", saved)
			}
		}
	})
}
