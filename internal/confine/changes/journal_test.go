package changes

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"testing"
)

// plainRecord is a Record with no history.
type plainRecord struct {
	Record
	landing Landing
}

func (r *plainRecord) Plan() *Landing                       { return &r.landing }
func (r *plainRecord) Keep(context.Context) ([]byte, error) { return nil, nil }
func (r *plainRecord) File(entry string) error              { return os.Remove(entry) }
func (r *plainRecord) Drop()                                {}
func (r *plainRecord) Names(paths []string) []string        { return paths }

// project is a real folder with a journal.
type project struct {
	*testing.T
	dir     string
	journal Journal
}

func newProject(t *testing.T) *project {
	dir, err := filepath.EvalSymlinks(t.TempDir())
	p := &project{T: t, dir: dir, journal: Journal{Dir: t.TempDir(), Warn: func(text string) { t.Error(text) }}}
	p.must(err)
	return p
}

func (p *project) must(err error) {
	p.Helper()
	if err != nil {
		p.Fatal(err)
	}
}

func (p *project) at(name string) string { return filepath.Join(p.dir, name) }

func (p *project) save(name, text string) {
	p.must(errors.Join(os.MkdirAll(filepath.Dir(p.at(name)), 0o755), os.WriteFile(p.at(name), []byte(text), 0o644)))
}

func (p *project) holds(name, want string) {
	p.Helper()
	if got, _ := os.ReadFile(p.at(name)); string(got) != want {
		p.Errorf("%s holds %q, want %q", name, got, want)
	}
}

// put proposes that each file hold "new".
func (p *project) put(names ...string) (list []Change) {
	for _, name := range names {
		put, err := Put(p.Context(), p.at(name), []byte("new"))
		p.must(err)
		list = append(list, put...)
	}
	return list
}

func (p *project) land(list []Change, allow func() error) error {
	return p.journal.Land(p.Context(), &plainRecord{landing: NewLanding(list)}, allow)
}

func allowAll() error { return nil }

func TestASaveDuringALandingTakesTheWholeListBack(t *testing.T) {
	p := newProject(t)
	p.save("a", "old")
	p.save("z", "old")
	err := p.land(p.put("a", "made/b", "z"), func() error {
		p.save("z", "the user's")
		return nil
	})
	if conflict, ok := errors.AsType[*Conflict](err); !ok || conflict.Paths[0] != p.at("z") {
		t.Errorf("got %v", err)
	}
	p.holds("a", "old")
	p.holds("z", "the user's")
	if entries, _ := os.ReadDir(p.dir); len(entries) != 2 || p.journal.phase() != "" {
		t.Errorf("the folder holds %v, and the journal %q", entries, p.journal.phase())
	}
}

func TestARefusedListDoesNotLand(t *testing.T) {
	p := newProject(t)
	if err := p.land(p.put("a"), func() error { return fs.ErrPermission }); !errors.Is(err, fs.ErrPermission) {
		t.Errorf("got %v", err)
	}
	p.holds("a", "")
}

func TestNoOtherLandingComesBetweenTheVerdictAndTheSwap(t *testing.T) {
	p := newProject(t)
	p.must(p.land(p.put("a"), func() error {
		ctx, cancel := context.WithTimeout(t.Context(), 10*lockRetry)
		defer cancel()
		if err := p.journal.Land(ctx, &plainRecord{landing: NewLanding(p.put("b"))}, allowAll); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("got %v", err)
		}
		return nil
	}))
	p.holds("a", "new")
	p.holds("b", "")
}

func TestGitsLockOnAFileIsRespected(t *testing.T) {
	p := newProject(t)
	p.save(".git/HEAD.lock", "")
	p.save("yarn.lock", "")
	if _, inUse := errors.AsType[*InUse](p.land(p.put(".git/HEAD"), allowAll)); !inUse {
		t.Error("a file that git has locked was written")
	}
	p.must(p.land(p.put("yarn"), allowAll))
}
