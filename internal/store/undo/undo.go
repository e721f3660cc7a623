// Package undo is the history of changes to the user's files. Whenever changes are applied to the disk (a landing),
// the package stores the content that they replaced, so that the changes can be shown and reverted. The stored
// content is not masked, so it stays in Corral's home, outside the run's folder. The JSON of the package's types is
// a stored format.
package undo

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/corral/corral/internal/confine/changes"
	"github.com/corral/corral/internal/confine/realpath"
	"github.com/corral/corral/internal/store/statefile"
	"github.com/corral/corral/internal/text/pathname"
)

// recordVersion 2 added times, hard links and the entries of git's index, and hashes sparse files by their data.
// A record of version 1 is read as one in which those are unknown.
const recordVersion = 2

// Store holds the records of one agent's runs. It creates nothing until a change lands.
type Store struct {
	// DropCache, if set, removes what a run added to its commands' caches. An undo calls it.
	DropCache func(run string) error

	home    string
	dir     string
	project string // real
	warn    func(string)
}

// Open returns the store in an agent's folder of a home, for changes made in a project.
func Open(home, agentDir, project string, warn func(string)) Store {
	if actual, err := realpath.Resolve(project); err == nil {
		project = actual
	}
	return Store{home: home, dir: filepath.Join(agentDir, "undo"), project: project, warn: warn}
}

func (s Store) projectKey() string { return fmt.Sprintf("%.12x", sha256.Sum256([]byte(s.project))) }

// latestFile holds a run's id. No run's id starts with a dot.
func (s Store) latestFile() string { return filepath.Join(s.dir, ".latest-"+s.projectKey()) }

// Latest returns the id of the run that last changed a file from this project, or "".
func (s Store) Latest() string {
	id, _ := os.ReadFile(s.latestFile())
	return string(id)
}

// Remove deletes what is kept for a run.
func (s Store) Remove(id string) error { return os.RemoveAll(s.Run(id).dir) }

// Name returns a real path as the user knows it: relative to the project, where it is inside.
func (s Store) Name(path string) string {
	if name, below := pathname.Below(s.project, path); below {
		return name
	}
	return path
}

// Run is one run's part of the store. It is safe for concurrent use, by several processes too.
type Run struct {
	Store
	// Mask hides the secrets in a name. It is needed to land a call's changes.
	Mask func(string) string

	id, dir  string
	next     atomic.Int64 // no record to come has a lower number; 0 until it is known
	unpruned atomic.Int64 // bytes kept since the store was last pruned
	scratch  scratch
	step     step
}

// Run returns the part for a run, by its whole id, which must be a plain name.
func (s Store) Run(id string) *Run {
	return &Run{Store: s, id: id, dir: filepath.Join(s.dir, id)}
}

// kind is what a file in a run's folder is. Its name is a number, a dot and the kind.
type kind string

const (
	change kind = "change.json"
	undone kind = "undo.json"
	redone kind = "redo.json"
	kept   kind = "kept"   // the contents that the record with this number refers to
	prompt kind = "prompt" // empty: the records from this number on belong to a new prompt
)

func (r *Run) file(number int, what kind) string {
	return filepath.Join(r.dir, fmt.Sprintf("%08d.%s", number, what))
}

// record is one landing.
type record struct {
	Version  int               `json:"version"`
	Store    string            `json:"store"` // its folder, from the home
	Run      string            `json:"run"`
	Number   int               `json:"number"`
	Kind     kind              `json:"kind"`
	Time     time.Time         `json:"time"`
	Call     string            `json:"call,omitempty"`
	Reverses []int             `json:"reverses,omitempty"` // an undo's changes, or a redo's undo
	Kept     map[string]span   `json:"kept,omitempty"`     // by hash
	Masked   map[string]string `json:"masked,omitempty"`   // how to show each name that holds a secret
	changes.Landing

	prompt int
	run    *Run // that it is being landed in
}

func readRecord(path string) (*record, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	var read record
	err = json.Unmarshal(data, &read)
	switch {
	case read.Version > recordVersion:
		return nil, newer(path, read.Version, recordVersion)
	case err != nil:
		return nil, statefile.Damaged(path, err)
	case read.Version < 1:
		return nil, statefile.Damaged(path, errors.New("it has no version"))
	}
	return &read, nil
}

func newer(path string, found, known int) error {
	return fmt.Errorf("%s has version %d, and this Corral reads version %d: upgrade Corral", path, found, known)
}

// entry is a record as its name shows it.
type entry struct {
	number, prompt int
	kind           kind
}

// listing is a run's records in order, with the number of the latest prompt and of the next record.
type listing struct {
	entries      []entry
	prompt, next int
}

func (r *Run) list() (listing, error) {
	files, err := os.ReadDir(r.dir)
	if errors.Is(err, fs.ErrNotExist) {
		err = nil
	}
	found := listing{next: 1}
	for _, file := range files {
		digits, what, _ := strings.Cut(file.Name(), ".")
		number, _ := strconv.Atoi(digits)
		switch what := kind(what); what {
		case prompt:
			found.prompt = number
			if last := len(found.entries) - 1; last >= 0 && found.entries[last].number == number {
				found.entries[last].prompt = number // its name sorts before this one
			}
		case change, undone, redone:
			found.entries, found.next = append(found.entries, entry{number, found.prompt, what}), number+1
		}
	}
	return found, err
}

// nextNumber lists the folder only once, so that a long run's landings cost no more than its first.
// The project must be locked.
func (r *Run) nextNumber() (int, error) {
	if r.next.Load() == 0 {
		all, err := r.list()
		if err != nil {
			return 0, err
		}
		r.next.Store(int64(all.next))
	}
	isFiled := func(what kind) bool {
		_, err := os.Lstat(r.file(int(r.next.Load()), what))
		return err == nil
	}
	for slices.ContainsFunc([]kind{change, undone, redone}, isFiled) {
		r.next.Add(1)
	}
	return int(r.next.Load()), nil
}

// load reads the records whose entries are wanted.
func (r *Run) load(all listing, wanted func(entry) bool) (records []*record, err error) {
	for _, e := range all.entries {
		if !wanted(e) {
			continue
		}
		read, err := readRecord(r.file(e.number, e.kind))
		if err != nil {
			return nil, err
		}
		read.prompt = e.prompt
		records = append(records, read)
	}
	return records, nil
}
