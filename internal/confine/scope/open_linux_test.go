package scope

import (
	"testing"

	"golang.org/x/sys/unix"
)

func TestOpenStepwiseFollowsNoLink(t *testing.T) {
	s := newSite(t, Config{}, "d/a", "d/link -> a", "door -> d")
	for path, want := range map[string]bool{"/": true, s.at("d"): true, s.at("d/a"): true, s.at("d/link"): false, s.at("door/a"): false} {
		fd, err := openStepwise(path, unix.O_RDONLY)
		if err == nil {
			unix.Close(fd)
		}
		if (err == nil) != want {
			t.Errorf("%s: %v", path, err)
		}
	}
}
