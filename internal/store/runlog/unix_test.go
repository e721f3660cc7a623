//go:build unix

package runlog

import (
	"errors"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/corral/corral/internal/engine/convo"
)

func TestEverythingIsPrivate(t *testing.T) {
	defer syscall.Umask(syscall.Umask(0))
	s := Store{Home: filepath.Join(t.TempDir(), "home"), Agent: "tutor"}
	resume(t, s, recorded(t, s).ID)
	must(t, filepath.Walk(s.Home, func(path string, info fs.FileInfo, err error) error {
		if err == nil && info.Mode().Perm()&0o077 != 0 {
			t.Errorf("%s has mode %v", path, info.Mode())
		}
		return err
	}))
}

// onFullDisk runs do while no file can grow past 1 KiB, so that a write stops halfway.
func onFullDisk(t *testing.T, do func()) {
	var usual syscall.Rlimit
	must(t, syscall.Getrlimit(syscall.RLIMIT_FSIZE, &usual))
	must(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: 1 << 10, Max: usual.Max}))
	do()
	must(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &usual))
}

func TestAFullDiskCorruptsNothing(t *testing.T) {
	// The limit would also stop the log that go test keeps, so this runs in a process of its own.
	const child = "CORRAL_TEST_FULL_DISK"
	if os.Getenv(child) == "" {
		t.Setenv(child, "1")
		if out, err := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$").CombinedOutput(); err != nil {
			t.Fatalf("%v\n%s", err, out)
		}
		return
	}
	s := newStore(t)
	run := start(t, s)
	before, long := snapshot(t, s.Home), strings.Repeat("x", 2<<10)
	var recordErr, appendErr, createErr error
	onFullDisk(t, func() {
		recordErr = run.Record(Entry{Kind: Said, Text: long})
		appendErr = run.Append(Line{Message: convo.Say(convo.User, long)})
		_, createErr = s.Create(Header{Project: long})
	})
	for _, err := range []error{recordErr, appendErr, createErr} {
		if !errors.Is(err, syscall.EFBIG) {
			t.Errorf("error = %v", err)
		}
	}
	if !maps.Equal(snapshot(t, s.Home), before) {
		t.Error("a failed write left something behind")
	}
	must(t, run.Record(Entry{Kind: Said}))
	if got := s.Verify(run.ID); got.Damage != nil || got.Lines != 2 {
		t.Errorf("once there is room: %+v", got)
	}
}

func TestLinksInARunsFolderAreNotFollowed(t *testing.T) {
	for _, file := range []string{transcriptFile, conversationFile, headFile, lockFile} {
		s := newStore(t)
		run := recorded(t, s)
		target := filepath.Join(t.TempDir(), file)
		must(t, os.Rename(filepath.Join(run.Dir, file), target))
		must(t, os.Symlink(target, filepath.Join(run.Dir, file)))
		_, _, err := s.Resume(run.ID, Header{Project: project})
		wantError(t, err, file+" is not a regular file")
	}
}

func TestPruneFollowsNoLink(t *testing.T) {
	s := newStore(t)
	run := recorded(t, s)
	target := filepath.Join(t.TempDir(), run.ID)
	must(t, os.Rename(run.Dir, target))
	must(t, os.Symlink(target, run.Dir))
	before := snapshot(t, target)
	got, err := s.Prune(Pruning{Before: time.Now().AddDate(1, 0, 0)})
	if err != nil || len(got.Removed) > 0 || !maps.Equal(snapshot(t, target), before) {
		t.Errorf("got %+v, %v", got, err)
	}
}
