package gitquery

import (
	"maps"
	"os"
	"slices"
	"strings"
	"testing"
)

// The tests that run the real git are in package sandbox, which confines it.

func FuzzNamesAreTheSameHoweverTheOutputIsCut(f *testing.F) {
	f.Add("a\x00dir/.env\x00\x00a\x00caf\xe9\x00unfinished", 5)
	f.Fuzz(func(t *testing.T, output string, cut int) {
		cut = min(max(cut, 0), len(output))
		set := nameSet{names: map[string]bool{}}
		for _, part := range []string{output[:cut], output[cut:]} {
			if _, err := set.Write([]byte(part)); err != nil {
				t.Fatal(err)
			}
		}
		want := strings.FieldsFunc(output[:strings.LastIndexByte(output, 0)+1], func(r rune) bool { return r == 0 })
		slices.Sort(want)
		if got := slices.Sorted(maps.Keys(set.names)); !slices.Equal(got, slices.Compact(want)) {
			t.Errorf("got %q, want %q", got, want)
		}
	})
}

func TestVersions(t *testing.T) {
	const hello = "ce013625030ba8dba906f756967f9e9ca394464a" // git's name for "hello\n"
	v := &Versions{byPath: map[string][]Version{}, inHead: map[string]bool{}}
	v.add("empty head\n:000000 100644 0 "+hello+" A\x00kept\x00:000000 100644 0 "+hello+" A\x00dropped\x00"+
		"head same\nhead other\n:100644 000000 "+hello+" 0 D\x00dropped\x00:000000 100755 0 "+hello+" A\x00added\nlater\x00",
		"empty head", func(string) bool { return true })
	for claim, holds := range map[string]bool{
		"it has the content":           v.Has("kept", "100644", []byte("hello\n")),
		"it has the content with CRLF": v.Has("kept", "100644", []byte("hello\r\n")),
		"it has a branch's file":       v.Has("added\nlater", "100755", []byte("hello\n")),
		"it has no other content":      !v.Has("kept", "100644", []byte("bye\n")),
		"it has no other mode":         !v.Has("kept", "100755", []byte("hello\n")),
		"every commit has kept":        !v.Lacks("kept"),
		"some commit lacks the others": v.Lacks("dropped") && v.Lacks("added\nlater") && v.Lacks("untracked"),
	} {
		if !holds {
			t.Errorf("not true: %s", claim)
		}
	}
}

func TestADamagedCacheOnlyCostsANewSearch(t *testing.T) {
	cache, saved := Cache(t.TempDir()), History{Tips: []string{"a"}, Paths: []string{".env", "caf\xe9"}}
	cache.Save("/p/.git", saved, "refs")
	if got, refs := cache.Load("/p/.git"); refs != "refs" || !slices.Equal(got.Paths, saved.Paths) || !slices.Equal(got.Tips, saved.Tips) {
		t.Errorf("got %q and %q", got, refs)
	}
	if err := os.WriteFile(cache.file("/p/.git"), []byte(`{"version":1,"refs":"refs","tips":["a"],"paths":"!`), 0o600); err != nil {
		t.Fatal(err)
	}
	if got, refs := cache.Load("/p/.git"); refs != "" || got.Tips != nil {
		t.Errorf("a damaged file gave %q and %q", got, refs)
	}
}
