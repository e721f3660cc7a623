//go:build unix

package scope

import (
	"context"
	"errors"
	"os"
	"syscall"
	"testing"
	"time"

	"github.com/corral/corral/internal/confine/realpath"
)

func TestPipeIsNeverOpened(t *testing.T) {
	s := newSite(t, Config{Writable: []string{"."}})
	noError(t, syscall.Mkfifo(s.at("pipe"), 0o644))
	if _, err := s.Open(s.resolved("pipe", Read)); !errors.Is(err, realpath.ErrSpecial) {
		t.Errorf("got %v", err)
	}
	if _, err := realpath.OpenFolder(s.at("pipe")); err == nil {
		t.Error("a pipe served as a folder")
	}
}

func TestLockWaitsForAnotherProcess(t *testing.T) {
	s := newSite(t, Config{Writable: []string{"."}})
	other, err := os.Open(s.dir) // a descriptor of its own locks as another process would
	noError(t, err)
	noError(t, syscall.Flock(int(other.Fd()), syscall.LOCK_EX))
	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
	defer cancel()
	if _, err := s.Lock(ctx, s.resolved("a", Write)); !errors.Is(err, context.DeadlineExceeded) {
		t.Fatalf("got %v", err)
	}
	other.Close()
	unlock, err := s.Lock(t.Context(), s.resolved("a", Write))
	noError(t, err)
	unlock()
}
