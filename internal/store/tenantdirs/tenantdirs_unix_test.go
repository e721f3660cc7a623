//go:build unix

package tenantdirs

import (
	"errors"
	"os"
	"path/filepath"
	"testing"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// In testdata, version 1 gave /srv/north to the tenant north. Never write it anew.
func TestAStoredClaimStillHolds(t *testing.T) {
	south := Owner{Home: t.TempDir(), Tenant: "south", Agent: "desk"}
	must(t, os.CopyFS(south.Home, os.DirFS("testdata")))
	for path, want := range map[string]error{"/srv/north": ErrShared, "/srv/north/wiki": ErrShared, "/srv": ErrShared, "/srv/northeast": nil} {
		if err := south.Claim(path); !errors.Is(err, want) {
			t.Errorf("%s: got %v, want %v", path, err, want)
		}
	}
}

func TestErasingFollowsNoSymlink(t *testing.T) {
	root, err := filepath.EvalSymlinks(t.TempDir())
	must(t, err)
	north := Owner{Home: t.TempDir(), Tenant: "north", Agent: "desk"}
	must(t, north.Claim(filepath.Join(root, "north/wiki")))
	must(t, os.MkdirAll(filepath.Join(root, "south/wiki"), 0o700))
	must(t, os.Symlink("south", filepath.Join(root, "north")))
	if north.Erase(func(string) error { return nil }) == nil {
		t.Error("it did not say that a folder was left")
	}
	_, err = os.Stat(filepath.Join(root, "south/wiki"))
	must(t, err)
}
