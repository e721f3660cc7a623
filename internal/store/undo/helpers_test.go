package undo

import (
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/corral/corral/internal/confine/changes"
	"github.com/corral/corral/internal/confine/redact"
	"github.com/corral/corral/internal/confine/scope"
)

// site is a project and a home, and one run in them.
type site struct {
	testing.TB
	base, dir string
	run       *Run
	warnings  []string
}

func newSite(t testing.TB) *site {
	base, err := filepath.EvalSymlinks(t.TempDir())
	s := openSite(t, base)
	s.must(err)
	s.must(os.Mkdir(s.dir, 0o755))
	t.Cleanup(func() { unlock(base) })
	return s
}

func openSite(t testing.TB, base string) *site {
	s := &site{TB: t, base: base, dir: filepath.Join(base, "project")}
	s.run = Open(base, filepath.Join(base, "agent"), s.dir, func(text string) { s.warnings = append(s.warnings, text) }).Run("run")
	s.run.Mask = strings.NewReplacer("s3cr3t-VALUE", "[redacted:KEY]").Replace
	return s
}

// unlock lets a test's folder be removed.
func unlock(dir string) {
	_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			_ = os.Chmod(path, 0o700)
		}
		return nil
	})
}

func (s *site) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s *site) at(name string) string { return filepath.Join(s.dir, name) }

// save writes a file as the user would.
func (s *site) save(name, text string) {
	s.must(os.MkdirAll(filepath.Dir(s.at(name)), 0o755))
	s.must(os.WriteFile(s.at(name), []byte(text), 0o644))
}

func (s *site) holds(name, want string) {
	s.Helper()
	if got, _ := os.ReadFile(s.at(name)); string(got) != want {
		s.Errorf("%s holds %q, want %q", name, got, want)
	}
}

func (s *site) land(list []changes.Change) error {
	mask, _ := redact.New([]redact.Secret{{Name: "KEY", Value: "s3cr3t-VALUE"}})
	folders, err := scope.New(scope.Config{Project: s.dir})
	s.must(err)
	changes.ReadTexts(changes.Unignored(list), folders, mask)
	return s.run.Land(s.Context(), "call", list, func() error { return nil })
}

// write writes a file as a tool would.
func (s *site) write(name, text string) {
	s.Helper()
	list, err := changes.Put(s.Context(), s.at(name), []byte(text))
	s.must(err)
	s.must(s.land(list))
}

func (s *site) prompt() []string {
	reversed, err := s.run.BeginPrompt()
	s.must(err)
	return reversed
}

func (s *site) undo(all, redo bool) *Plan {
	s.Helper()
	plan, err := s.run.Plan(s.Context(), all, redo)
	s.must(err)
	s.must(plan.Apply(s.Context()))
	return plan
}

// tree describes each path below a folder by its mode and its content or target.
type tree map[string]string

func snapshot(t testing.TB, dir string) tree {
	found := tree{}
	err := filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || path == dir {
			return err
		}
		info, err := entry.Info()
		if err != nil {
			return err
		}
		content, _ := os.Readlink(path)
		if info.Mode().IsRegular() {
			data, _ := os.ReadFile(path)
			content = string(data)
		}
		found[path[len(dir)+1:]] = fmt.Sprintf("%v %q", info.Mode(), content)
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	return found
}

func (s *site) equals(want tree, when string) {
	s.Helper()
	got := snapshot(s, s.dir)
	if maps.Equal(got, want) {
		return
	}
	both := maps.Clone(got)
	maps.Copy(both, want)
	for name := range both {
		if got[name] != want[name] {
			s.Errorf("%s: %q is %.80s, want %.80s", when, name, got[name], want[name])
		}
	}
	s.FailNow()
}
