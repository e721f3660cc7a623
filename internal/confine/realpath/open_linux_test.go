package realpath

import (
	"errors"
	"os"
	"testing"

	"golang.org/x/sys/unix"
)

func TestOpenStepwiseFollowsNoLink(t *testing.T) {
	root := Follow(t.TempDir())
	err := errors.Join(os.Mkdir(root+"/d", 0o755), os.WriteFile(root+"/d/a", nil, 0o644), os.Symlink("a", root+"/d/link"), os.Symlink("d", root+"/door"))
	if err != nil {
		t.Fatal(err)
	}
	for path, want := range map[string]bool{"/": true, root + "/d": true, root + "/d/a": true, root + "/d/link": false, root + "/door/a": false} {
		fd, err := openStepwise(path, unix.O_RDONLY)
		if err == nil {
			unix.Close(fd)
		}
		if (err == nil) != want {
			t.Errorf("%s: %v", path, err)
		}
	}
}
