package scope

import (
	"io/fs"
	"slices"
	"strings"
	"testing"

	"github.com/corral/corral/internal/confine/realpath"
)

func TestEveryOperationChecksAgain(t *testing.T) {
	s := newSite(t, Config{Writable: []string{"d"}}, "d/a", "o/a")
	_, opened := s.Open(s.resolved("o/a", Read))
	walked := s.Walk(t.Context(), s.resolved("o", Search), func(Entry) error { return nil })
	if opened == nil || walked == nil {
		t.Errorf("got %v and %v", opened, walked)
	}
}

func TestLinkThatAppearsAfterTheCheckIsNotFollowed(t *testing.T) {
	s := newSite(t, Config{Writable: []string{"d"}}, "d/.ssh/a = canary")
	paths := []Path{s.resolved("d/folder/a", Write), s.resolved("d/file", Write)}
	s.make("d/folder -> .ssh", "d/file -> .ssh/a")
	for _, p := range paths {
		if _, err := s.Open(p); err == nil {
			t.Errorf("%s was followed", p.Named)
		}
	}
	if _, err := realpath.OpenFolder(s.at("d/folder")); err == nil {
		t.Error("the folder's link was followed")
	}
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
