package changes

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func TestFoldersStandForVeryManyPaths(t *testing.T) {
	list := []*Change{{Path: filepath.FromSlash("/p/a")}}
	for i := range 2 * maxListedPaths {
		list = append(list, &Change{Path: filepath.FromSlash(fmt.Sprintf("/p/lib/%d/f%d", i%2, i))})
	}
	want := strings.Fields(filepath.FromSlash("/p/a /p/lib/0 /p/lib/1"))
	if got := Paths(list); !slices.Equal(got, want) {
		t.Errorf("got %.200q", got)
	}
}

func TestDiffsThatDifferPastTheCutAreNotTheSame(t *testing.T) {
	diff := func(end string) string {
		after := State{Kind: File, Hash: end, Shown: end, Text: strings.Repeat("a line\n", 100) + end}
		return Diff([]*Change{{Path: "a", After: after}}, filepath.Base, 100)
	}
	if first := diff("1"); !strings.Contains(first, "[Not shown: ") || SameEffect(first, diff("2")) || !SameEffect(first, diff("1")) {
		t.Errorf("got %s", first)
	}
}
