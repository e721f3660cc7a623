package runlog

import (
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/corral/corral/internal/store/home"
)

// Store is where an agent's runs are kept.
type Store struct {
	Home, Agent string
	Dir         string // the runs folder, or "" for the one in the agent's folder
}

// Folder returns the folder that holds the runs.
func (s Store) Folder() string {
	if s.Dir != "" {
		return s.Dir
	}
	return filepath.Join(home.Agent(s.Home, s.Agent), "runs")
}

// Create starts a run.
func (s Store) Create(header Header) (*Run, error) {
	run, err := s.create(header)
	if err != nil {
		return nil, fmt.Errorf("cannot start a run in %s: %w", s.Folder(), err)
	}
	return run, nil
}

func (s Store) create(header Header) (*Run, error) {
	k, err := loadOrCreateKey(s.Home)
	if err != nil {
		return nil, err
	}
	dir, err := s.makeRunFolder()
	if err != nil {
		return nil, err
	}
	run, err := openRun(dir, k)
	if err != nil {
		return nil, errors.Join(err, os.RemoveAll(dir))
	}
	if err := run.start(Entry{Kind: Started, Agent: s.Agent, Header: header}); err != nil {
		return nil, errors.Join(err, run.Close(), os.RemoveAll(dir))
	}
	return run, nil
}

// start writes the transcript's first line last: once that is there, the run is whole.
func (r *Run) start(first Entry) error {
	// The runs folder may be the person's own, with no .gitignore of ours.
	if err := create(filepath.Join(r.Dir, ignoreFile), "*\n"); err != nil {
		return err
	}
	for _, name := range []string{headFile, conversationFile, transcriptFile} {
		if err := create(filepath.Join(r.Dir, name), ""); err != nil {
			return err
		}
	}
	if err := errors.Join(r.transcript.writeHead(), r.Append(Line{})); err != nil {
		return err
	}
	return r.Record(first)
}

func (s Store) makeRunFolder() (string, error) {
	folder := s.Folder()
	if err := os.MkdirAll(folder, 0o700); err != nil {
		return "", err
	}
	if isEmpty(folder) {
		if err := create(filepath.Join(folder, ignoreFile), "*\n"); err != nil && !errors.Is(err, fs.ErrExist) {
			return "", err
		}
	}
	for {
		dir := filepath.Join(folder, newID(time.Now()))
		if err := os.Mkdir(dir, 0o700); !errors.Is(err, fs.ErrExist) {
			return dir, err
		}
	}
}

func isEmpty(folder string) bool {
	dir, err := os.Open(folder)
	if err != nil {
		return false
	}
	defer dir.Close()
	names, _ := dir.Readdirnames(1)
	return len(names) == 0
}

// An id is the time in UTC, and then eight hex digits: five of microseconds, three at random.
const idLayout = "20060102-150405-"

func newID(now time.Time) string {
	return fmt.Sprintf("%s%05x%03x", now.UTC().Format(idLayout), now.Nanosecond()/1000, rand.N(1<<12))
}

// startOf returns the second in which a run started, and whether name is an id at all.
func startOf(name string) (time.Time, bool) {
	if len(name) != len(idLayout)+8 || strings.Trim(name[len(idLayout):], "0123456789abcdef") != "" {
		return time.Time{}, false
	}
	start, err := time.Parse(idLayout, name[:len(idLayout)])
	return start, err == nil
}

// ids returns the names of the run folders, oldest first.
func (s Store) ids() ([]string, error) {
	entries, err := os.ReadDir(s.Folder())
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	var ids []string
	for _, entry := range entries {
		if _, ok := startOf(entry.Name()); ok && entry.IsDir() {
			ids = append(ids, entry.Name())
		}
	}
	return ids, nil
}

// ErrNoRun says that no run, or more than one, answers to a name.
var ErrNoRun = errors.New("`corral runs list` shows the runs")

// Find returns the id of the one run whose id starts with prefix.
func (s Store) Find(prefix string) (string, error) {
	ids, err := s.ids()
	if err != nil {
		return "", err
	}
	typed := strings.ToLower(strings.TrimSpace(prefix))
	var found []string
	for _, id := range ids {
		if typed != "" && strings.HasPrefix(id, typed) {
			found = append(found, id)
		}
	}
	switch len(found) {
	case 0:
		return "", fmt.Errorf("no run %q in %s; %w", prefix, s.Folder(), ErrNoRun)
	case 1:
		return found[0], nil
	}
	return "", fmt.Errorf("%d runs start with %q, such as %s and %s; %w", len(found), prefix, found[0], found[1], ErrNoRun)
}
