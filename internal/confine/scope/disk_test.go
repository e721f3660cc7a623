package scope

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
)

func (s *site) holds(name, want string) {
	s.Helper()
	if got, err := os.ReadFile(s.at(name)); err != nil || string(got) != want {
		s.Errorf("%s holds %q, %v; want %q", name, got, err, want)
	}
}

func (s *site) hasEntries(name string, want int) {
	s.Helper()
	if entries, err := os.ReadDir(s.at(name)); err != nil || len(entries) != want {
		s.Errorf("%s has %v, %v", name, entries, err)
	}
}

func TestWritesAreWholeOrNothing(t *testing.T) {
	s := newSite(t, Config{Writable: []string{"d"}}, "d/a = old", "d/link -> a")
	broken := io.MultiReader(strings.NewReader("half"), iotest.ErrReader(errors.New("disk full")))
	if err := s.WriteFile(s.resolved("d/a", Write), broken); err == nil {
		t.Error("no error")
	}
	if err := s.CreateFile(s.resolved("d/a", Write), strings.NewReader("new")); !errors.Is(err, fs.ErrExist) {
		t.Errorf("CreateFile gave %v", err)
	}
	s.holds("d/a", "old")
	s.hasEntries("d", 2)
	noError(t, s.WriteFile(s.resolved("d/link", Write), strings.NewReader("new")))
	s.holds("d/a", "new")

	noError(t, s.CreateFile(s.resolved("d/x/y/b", Write), strings.NewReader("b")))
	if err := s.Move(s.resolved("d/a", Write), s.resolved("d/x/y/b", Write)); !errors.Is(err, fs.ErrExist) {
		t.Errorf("Move gave %v", err)
	}
	noError(t, s.Move(s.resolved("d/x/y/b", Write), s.resolved("d/z/b", Write)))
	s.holds("d/a", "new")
	s.holds("d/z/b", "b")
	s.hasEntries("d/x/y", 0)
}

func TestEveryOperationChecksAgain(t *testing.T) {
	s := newSite(t, Config{Writable: []string{"d"}, Sources: "src"}, "d/a", "src/a = original", "o/a")
	_, opened := s.Open(s.resolved("o/a", Read))
	for i, err := range []error{
		opened,
		s.WriteFile(s.resolved("src/a", Write), strings.NewReader("")),
		s.WriteFile(s.resolved("src/a", Read), strings.NewReader("")),
		s.CreateFile(s.resolved("src/b", Write), strings.NewReader("")),
		s.Move(s.resolved("src/a", Write), s.resolved("d/b", Write)),
		s.Move(s.resolved("d/a", Write), s.resolved("src/b", Write)),
		s.Walk(t.Context(), s.resolved("o", Search), func(Entry) error { return nil }),
	} {
		if err == nil {
			t.Errorf("operation %d went through", i)
		}
	}
	s.holds("src/a", "original")
	s.hasEntries("src", 1)
	s.hasEntries("d", 1)
}

func TestLinkThatAppearsAfterTheCheckIsNotFollowed(t *testing.T) {
	s := newSite(t, Config{Writable: []string{"d"}}, "d/.ssh/a = canary")
	paths := []Path{s.resolved("d/folder/a", Write), s.resolved("d/file", Write), s.resolved("d/folder/new/a", Write)}
	s.make("d/folder -> .ssh", "d/file -> .ssh/a")
	for _, p := range paths {
		_, opened := s.Open(p)
		if opened == nil || s.WriteFile(p, strings.NewReader("x")) == nil || s.Move(p, s.resolved("d/moved", Write)) == nil {
			t.Errorf("%s was followed", p.Named)
		}
	}
	s.holds("d/.ssh/a", "canary")
	s.hasEntries("d/.ssh", 1)
}

func TestWalk(t *testing.T) {
	s := newSite(t, Config{
		Writable: []string{"d", "d/sub", "missing"}, Knowledge: "d/wiki", Private: []string{"d/home"}, Skills: []string{"d/home/skill"},
	}, "d/a", "d/sub/b", "d/skipped/c", "d/.env", "d/.corral-A.tmp", "d/wiki/page", "d/home/run", "d/home/skill/s", "other",
		"d/good -> sub/b", "d/bad -> ../other", "d/up -> .", "d/dangling -> none", "d/wiki/out -> ../a")
	for root, want := range map[Path]string{
		s.resolved("", Search):              "d d/a d/good d/skipped d/sub d/sub/b d/home/skill d/home/skill/s",
		s.resolved("d/up/sub", Search):      "d/up/sub d/up/sub/b",
		s.resolved("d/wiki", ReadKnowledge): "d/wiki d/wiki/page",
	} {
		var got []string
		noError(t, s.Walk(t.Context(), root, func(entry Entry) error {
			if got = append(got, s.Display(entry.Named)); entry.Name() == "skipped" {
				return fs.SkipDir
			}
			return s.Check(entry.Path)
		}))
		if !slices.Equal(got, strings.Fields(want)) {
			t.Errorf("got %v, want %s", got, want)
		}
	}
}
