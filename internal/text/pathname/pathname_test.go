//go:build unix

package pathname

import (
	"slices"
	"strings"
	"testing"
)

func TestWithinComparesWholeNames(t *testing.T) {
	for _, c := range []struct {
		path, dir string
		want      bool
	}{
		{"/a", "/a", true}, {"/a/b", "/a", true}, {"/a", "/", true}, {"/", "/", true},
		{"/ab", "/a", false}, {"/a", "/a/b", false}, {"/A/b", "/a", false}, {"/a", "", false}, {"", "", false},
	} {
		if got := Within(c.path, c.dir); got != c.want {
			t.Errorf("Within(%q, %q) = %v", c.path, c.dir, got)
		}
	}
}

func TestBelow(t *testing.T) {
	for path, want := range map[string]string{"/p": ".", "/p/a/b": "a/b", "/p/..a": "..a", "/p2": "", "/": "", "p/a": ""} {
		if name, below := Below("/p", path); below != (want != "") || below && name != want {
			t.Errorf("%s: got %q, %v", path, name, below)
		}
	}
}

func TestAbsolute(t *testing.T) {
	for name, want := range map[string]string{
		"~": "/home/u", "~/a": "/home/u/a", "~other/a": "/p/~other/a", "a/~": "/p/a/~", "": "/p", "../a/": "/a", "/x//y/..": "/x",
	} {
		if got := Absolute(name, "/p", "/home/u"); got != want {
			t.Errorf("%q: got %q, want %q", name, got, want)
		}
	}
}

func TestJoiningKeepsDotDot(t *testing.T) {
	got := []string{From("/p", "link/../a"), From("/p", "/x/../a"), Child("/", "a"), Child("/p", "a")}
	if want := []string{"/p/link/../a", "/x/../a", "/a", "/p/a"}; !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

func TestUpwardsAndParents(t *testing.T) {
	for path, want := range map[string]string{"/a/b": "/a/b /a /", "/": "/", "": ""} {
		all := strings.Fields(want)
		if got := slices.Collect(Upwards(path)); !slices.Equal(got, all) {
			t.Errorf("Upwards(%q) = %q", path, got)
		}
		if got := slices.Collect(Parents(path)); !slices.Equal(got, all[min(1, len(all)):]) {
			t.Errorf("Parents(%q) = %q", path, got)
		}
	}
}

func TestFoldJoinsTheSpellingsOfOneName(t *testing.T) {
	for _, same := range [][2]string{{".ENV", ".env"}, {"CAF\u00c9", "cafe\u0301"}, {".\u017fsh", ".ssh"}, {".g\u200cit", ".git"}} {
		if Fold(same[0]) != Fold(same[1]) {
			t.Errorf("%q and %q differ", same[0], same[1])
		}
	}
	if Fold("caf\u00e9") == Fold("cafe") {
		t.Error("an accent was dropped")
	}
}

func TestCoveringReturnsTheDeepestMember(t *testing.T) {
	set := Set{}
	set.Add("/A", "/a/b")
	for path, want := range map[string]string{"/a": "/a", "/a/b/c": "/a/b", "/a/bc": "/a", "/ab": "", "/": ""} {
		if got := set.Covering(path); got != want {
			t.Errorf("%s: got %q, want %q", path, got, want)
		}
	}
}
