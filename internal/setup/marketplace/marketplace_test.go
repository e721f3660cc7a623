package marketplace

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/corral/corral/internal/setup/extension"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func sample(t testing.TB) (Store, *Marketplace) {
	store := Store{extension.Store{Home: t.TempDir(), Agent: "tutor"}}
	must(t, os.CopyFS(store.folder(), os.DirFS("testdata")))
	market, err := store.Find("team")
	must(t, err)
	return store, market
}

func TestTheStoredSampleOpens(t *testing.T) {
	_, market := sample(t)
	origin, err := market.Locate("crm")
	if err != nil || origin.Source.Path != "plugins/crm" || origin.Commit != market.Origin.Commit || origin.Commit == "" {
		t.Errorf("got %+v, %v", origin, err)
	}
}

func locate(market *Marketplace, source string) (extension.Origin, error) {
	market.Plugins = []json.RawMessage{json.RawMessage(`{"name": "a", "source": ` + source + `}`)}
	return market.Locate("a")
}

func TestWhereAnEntryMayLead(t *testing.T) {
	_, market := sample(t)
	const refused = ""
	for source, want := range map[string]string{
		`"./a"`:                                "https://git.example/plugins.git#main, folder a false",
		`{"source": "github", "repo": "me/a"}`: "https://github.com/me/a.git true",
		`{"source": "url", "url": "https://git.example/b"}`:          "https://git.example/b false",
		`{"source": "url", "url": "https://10.0.0.5/team/b"}`:        "https://10.0.0.5/team/b false",
		`{"source": "url", "url": "https://10.0.0.5/teams/b"}`:       "https://10.0.0.5/teams/b true",
		`{"source": "url", "url": "https://10.0.0.5/team/%2e%2e/b"}`: "https://10.0.0.5/team/%2e%2e/b true",

		`"../../a"`: refused, `"./../a"`: refused, `"/a"`: refused, `7`: refused,
		`{"source": "npm", "package": "a"}`:                        refused,
		`{"source": "url", "url": "/home/me/private"}`:             refused,
		`{"source": "url", "url": "file:///home/me/private"}`:      refused,
		`{"source": "url", "url": "http://other.example/a"}`:       refused,
		`{"source": "url", "url": "ext::sh -c id"}`:                refused,
		`{"source": "url", "url": "--upload-pack=id"}`:             refused,
		`{"source": "url", "url": "ssh://-oProxyCommand=id/a"}`:    refused,
		`{"source": "github", "repo": "me/a", "ref": "--force"}`:   refused,
		`{"source": "github", "repo": "me/a", "sha": "--force"}`:   refused,
		`{"source": "git-subdir", "url": "me/a", "path": "../up"}`: refused,
	} {
		origin, err := locate(market, source)
		got := fmt.Sprint(origin.Source, " ", origin.Listing.PublicOnly)
		if (err != nil) != (want == refused) || err == nil && got != want {
			t.Errorf("%s: got %s, %v", source, got, err)
		}
	}
}

func TestAMarketplaceCannotReplaceAnotherOrLeaveTheStore(t *testing.T) {
	store, market := sample(t)
	source := extension.Source{Folder: t.TempDir()}
	file := filepath.Join(source.Folder, extension.MarketplaceFile)
	must(t, os.MkdirAll(filepath.Dir(file), 0o700))
	for text, want := range map[string]string{
		`{"name": "TEAM"}`: "already a marketplace", `{"name": "../.trust"}`: "cannot be a name", "{\n,}": "line 2",
	} {
		must(t, os.WriteFile(file, []byte(text), 0o600))
		if _, err := store.Add(t.Context(), source, nil, func(string) {}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v", text, err)
		}
	}
	if kept, err := store.Find("team"); err != nil || kept.Origin.Source != market.Origin.Source || len(store.Names()) != 1 {
		t.Errorf("got %v, %v", kept, err)
	}
}

func FuzzLocate(f *testing.F) {
	f.Add(`{"source": "git-subdir", "url": "git@a.example:b", "path": "c", "ref": "d"}`)
	f.Add(`"./a/../b"`)
	_, market := sample(f)
	f.Fuzz(func(t *testing.T, source string) {
		origin, err := locate(market, source)
		got := origin.Source
		isOption := strings.HasPrefix(got.Git, "-") || strings.HasPrefix(got.Ref, "-") || strings.HasPrefix(origin.Commit, "-")
		if err == nil && (isOption || got.Folder != "" || !filepath.IsLocal("./"+got.Path)) {
			t.Errorf("got %+v", origin)
		}
	})
}
