package gitquery

import (
	"maps"
	"os"
	"path/filepath"
	"testing"
	"time"
)

func TestVersion1OfHiddenObjectsOpensAndDoesNotExpire(t *testing.T) {
	const object = "ef00fb11aa22bb33cc44dd55ee66ff7788990011"
	cache := Cache(t.TempDir())
	file := filepath.Join(string(cache), "hidden", "8ea834b4d520f5e0a31034533f947955.json")
	if err := os.Mkdir(filepath.Dir(file), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(file, []byte(`{"version":1,"objects":{"`+object+`":"/p/.env","..":"/p/damaged"}}`), 0o600); err != nil {
		t.Fatal(err)
	}
	for _, path := range []string{file, filepath.Dir(file)} {
		if err := os.Chtimes(path, time.Time{}, time.Now().Add(-2*cacheLife)); err != nil {
			t.Fatal(err)
		}
	}
	cache.Save("/other/.git", History{}, "")
	if got := cache.LoadHidden("/p/.git"); !maps.Equal(got, Hidden{object: "/p/.env"}) {
		t.Errorf("got %v", got)
	}
}
