//go:build unix

package scope

import (
	"context"
	"errors"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"
)

func TestWriteKeepsTheMode(t *testing.T) {
	s := newSite(t, Config{Writable: []string{"."}}, "script", "locked = old")
	noError(t, os.Chmod(s.at("script"), 0o751))
	noError(t, os.Chmod(s.at("locked"), 0o444))
	noError(t, s.WriteFile(s.resolved("script", Write), strings.NewReader("x")))
	if info, err := os.Stat(s.at("script")); err != nil || info.Mode() != 0o751 {
		t.Errorf("got %v, %v", info, err)
	}
	if err := s.WriteFile(s.resolved("locked", Write), strings.NewReader("x")); !errors.Is(err, errReadOnly) {
		t.Errorf("got %v", err)
	}
	s.holds("locked", "old")
}

func TestPipeIsNeverOpened(t *testing.T) {
	s := newSite(t, Config{Writable: []string{"."}})
	noError(t, syscall.Mkfifo(s.at("pipe"), 0o644))
	_, opened := s.Open(s.resolved("pipe", Read))
	if written := s.WriteFile(s.resolved("pipe", Write), strings.NewReader("")); !errors.Is(opened, errSpecial) || !errors.Is(written, errSpecial) {
		t.Errorf("got %v and %v", opened, written)
	}
	if s.WriteFile(s.resolved("pipe/a", Write), strings.NewReader("")) == nil {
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
