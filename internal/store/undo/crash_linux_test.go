package undo

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/corral/corral/internal/confine/changes"
)

const (
	crashSetUp  = "mkdir -p old/deep kind locked; echo 1 | tee a b mode old/x old/deep/y kind/z locked/w turns > /dev/null; ln -s a link; chmod 555 locked old/deep"
	crashScript = "echo 2 | tee a locked/w > c; rm -r b old kind turns; echo 2 > kind; mkdir -p turns new/deep; echo 2 > new/deep/v; chmod 555 new/deep; chmod 600 mode; ln -sf c link"
)

// The names of a journal's entry, which are part of the stored format.
const (
	staging  = "staging.json"
	swapping = "swapping.json"
	landed   = "landed.json"
)

// journalEntry returns the name of the project's journal entry, or "" if no landing is in progress.
func (s *site) journalEntry() string {
	for _, name := range []string{staging, swapping, landed} {
		if _, err := os.Lstat(filepath.Join(s.run.journal().Dir, name)); err == nil {
			return name
		}
	}
	return ""
}

// fuse is a context that does something when it is asked for the nth time whether it has ended, as a landing does at each step.
type fuse struct {
	context.Context
	left *int
	blow func() error
}

func (f fuse) Err() error {
	if *f.left--; *f.left < 0 {
		return f.blow()
	}
	return nil
}

func die() error {
	_ = syscall.Kill(os.Getpid(), syscall.SIGKILL)
	select {}
}

// work lands the layer, or else undoes the run.
func (s *site) work(ctx context.Context, upper string) error {
	if upper == "" {
		plan, err := s.run.Plan(s.Context(), true, false)
		s.must(err)
		return plan.Apply(ctx)
	}
	layers := []changes.Layer{{Dir: s.dir, Upper: upper}}
	list := s.read(changes.Command{Layers: layers, Began: time.Now(), Unseen: func(string) bool { return false }})
	return s.run.Land(ctx, "", list, func() error { return nil })
}

// TestVictim is the process that TestAKillLeavesAllOrNothing starts. It dies at a numbered step, or once a journal exists.
func TestVictim(t *testing.T) {
	order := strings.Split(os.Getenv("CORRAL_TEST_VICTIM"), "\n")
	if len(order) != 3 {
		t.Skip("it is started by another test")
	}
	s, ctx := openSite(t, order[0]), t.Context()
	if step, err := strconv.Atoi(order[2]); err == nil {
		ctx = fuse{ctx, &step, die}
	} else {
		go func() {
			for s.journalEntry() != order[2] {
				time.Sleep(10 * time.Microsecond)
			}
			_ = die()
		}()
	}
	s.must(s.work(ctx, order[1]))
}

// eachDirection runs a test for a landing and for its undo. Reset puts the project back to before.
func eachDirection(t *testing.T, test func(s *site, upper string, before, after tree, reset func())) {
	for _, undoing := range []bool{false, true} {
		t.Run(fmt.Sprint("undo=", undoing), func(t *testing.T) {
			s := layeredSite(t)
			s.shell(s.dir, crashSetUp)
			before, upper := snapshot(t, s.dir), s.command(crashScript).Layers[0].Upper
			s.must(s.work(t.Context(), upper))
			after := snapshot(t, s.dir)
			if undoing {
				test(s, "", after, before, func() { s.undo(false, true) })
				return
			}
			s.undo(true, false)
			test(s, upper, before, after, func() { s.undo(true, false) })
		})
	}
}

func TestAKillLeavesAllOrNothing(t *testing.T) {
	eachDirection(t, func(s *site, upper string, before, after tree, reset func()) {
		var halfMade int
		try := func(point string) (killed bool) {
			s.restoreModes(upper)
			victim := exec.Command(os.Args[0], "-test.run=^TestVictim$")
			victim.Env = append(os.Environ(), "CORRAL_TEST_VICTIM="+s.base+"\n"+upper+"\n"+point)
			output, err := victim.CombinedOutput()
			if killed = victim.ProcessState.ExitCode() < 0; err != nil && !killed {
				s.Fatalf("%v: %s", err, output)
			}
			if s.journalEntry() == swapping {
				halfMade++
			}
			s.must(s.run.Recover(s.Context()))
			if maps.Equal(snapshot(s, s.dir), after) {
				reset()
			}
			s.equals(before, "after a kill at "+point)
			return killed
		}
		for step := 0; try(strconv.Itoa(step)); {
			step++
		}
		for _, journal := range []string{staging, swapping, landed, landed} {
			try(journal)
		}
		if halfMade < 10 {
			s.Errorf("only %d kills came while paths were being swapped", halfMade)
		}
	})
}

func TestAFailureAtAnyStepLeavesNothing(t *testing.T) {
	eachDirection(t, func(s *site, upper string, before, after tree, _ func()) {
		for step := 0; ; step++ {
			s.restoreModes(upper)
			err := s.work(fuse{s.Context(), new(step), func() error { return syscall.ENOSPC }}, upper)
			if err == nil {
				s.equals(after, "with no failure")
				return
			}
			if !errors.Is(err, syscall.ENOSPC) || s.journalEntry() != "" || s.warnings != nil {
				s.Fatal(err, s.warnings)
			}
			s.equals(before, fmt.Sprint("after a failure at step ", step))
		}
	})
}

// restoreModes undoes what reading the layer did to it.
func (s *site) restoreModes(upper string) {
	if upper != "" {
		s.must(errors.Join(os.Chmod(filepath.Join(upper, "locked"), 0o555), os.Chmod(filepath.Join(upper, "new/deep"), 0o555)))
	}
}

// interrupted leaves a landing as a crash would, just before or just after it counts as landed.
func (s *site) interrupted(journal, name, text string) {
	list, err := changes.Put(s.Context(), s.at(name), []byte(text))
	s.must(err)
	s.crash(journal, list)
}

// crash leaves a list swapped into place, with the old files still set aside.
func (s *site) crash(journal string, list []changes.Change) {
	rec := &record{Kind: change, Landing: changes.NewLanding(list), run: s.run}
	entry, err := rec.Keep(s.Context())
	dir := s.run.journal().Dir
	s.must(errors.Join(err, os.MkdirAll(dir, 0o700), os.WriteFile(filepath.Join(dir, journal), entry, 0o600)))
	s.must(errors.Join(rec.Stage(s.Context()), rec.Swap(s.Context())))
}

func TestRecoveryFinishesWhatHasLanded(t *testing.T) {
	s := newSite(t)
	s.save("a", "old")
	before := snapshot(t, s.dir)
	s.interrupted(landed, "a", "new")
	s.must(s.run.Recover(t.Context()))
	s.holds("a", "new")
	s.undo(false, false)
	s.equals(before, "after an undo")
}

func TestRecoveryLosesNeitherASaveSinceNorTheOldFile(t *testing.T) {
	s := newSite(t)
	s.save("a", "old")
	s.interrupted(swapping, "a", "new")
	s.save("a", "person")
	s.must(s.run.Recover(t.Context()))
	s.holds("a", "person")
	beside, _ := filepath.Glob(s.at("before-*-a"))
	if len(beside) != 1 || !strings.Contains(s.warnings[0], filepath.Base(beside[0])) {
		t.Fatal(beside, s.warnings)
	}
	s.holds(filepath.Base(beside[0]), "old")
}

// The old files wait under temporary names, which git takes for untracked files.
func TestRecoveryRestoresWhatGitCleanDeleted(t *testing.T) {
	s := layeredSite(t)
	s.shell(s.dir, crashSetUp)
	before := snapshot(t, s.dir)
	s.crash(swapping, s.read(s.command(crashScript)))
	s.shell(s.dir, "rm -rf .corral-* */.corral-*")
	s.must(s.run.Recover(t.Context()))
	s.equals(before, "after recovery")
	if len(s.warnings) != 1 || !strings.Contains(s.warnings[0], "and has been taken back") {
		t.Error(s.warnings)
	}
	for _, redo := range []bool{false, true} {
		if _, err := s.run.Plan(t.Context(), false, redo); !errors.Is(err, ErrNothing) {
			t.Errorf("redo %v: got %v", redo, err)
		}
	}
}

func TestRecoverySaysWhatItCannotRestoreAndRemovesNoLastCopy(t *testing.T) {
	s := layeredSite(t)
	s.save("a", "old")
	s.save("from", "precious")
	s.crash(swapping, s.read(s.command("echo new > a; mv from to")))
	s.shell(s.dir, "rm .corral-*")
	s.must(os.Remove(s.run.file(1, kept)))
	s.must(s.run.Recover(t.Context()))
	s.holds("from", "precious")
	if len(s.warnings) != 1 || !strings.HasSuffix(s.warnings[0], "not kept: a.") {
		t.Error(s.warnings)
	}
}
