package scope

import (
	"io"
	"strings"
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

// observer is content that calls a function when it is read.
type observer func()

func (o observer) Read([]byte) (int, error) {
	o()
	return 0, io.EOF
}

func TestFileHasNoNameWhileItIsWritten(t *testing.T) {
	s := newSite(t, Config{Writable: []string{"."}})
	fd, err := unix.Open(s.dir, unix.O_TMPFILE|unix.O_WRONLY, 0o600)
	if err != nil {
		t.Skip("this file system has no unnamed files:", err)
	}
	unix.Close(fd)
	content := io.MultiReader(strings.NewReader("text"), observer(func() { s.hasEntries(".", 0) }))
	noError(t, s.WriteFile(s.resolved("a", Write), content))
	s.holds("a", "text")
	s.hasEntries(".", 1)
}
