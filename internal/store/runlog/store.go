package runlog

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"math/rand/v2"
	"path/filepath"
	"strings"
	"time"

	"github.com/corral/corral/internal/store/runfiles"
	"github.com/corral/corral/runstore"
)

const maxID = 128

// Store is where the runs of one agent, for one tenant, are kept.
type Store struct {
	Home, Agent string
	Dir         string // the runs folder, or "" for the one in the agent's folder
	Tenant      string
	Backend     runstore.Store // the host's, in place of the files
	Key         []byte         // the host's, in place of the one in Home
	// VerificationKeys verify what they signed, and sign nothing more.
	VerificationKeys [][]byte
	AnyProject       bool // Resume accepts a run that began in another project
	TakeOver         bool // Resume displaces a session that has the run open

	ctx context.Context
}

// WithContext returns a store whose requests end with the context.
func (s Store) WithContext(ctx context.Context) Store {
	s.ctx = ctx
	return s
}

func (s Store) context() context.Context {
	if s.ctx == nil {
		return context.Background()
	}
	return s.ctx
}

type managedKey struct{}

// Managed marks the runs that are opened with the returned context as a runner's. See Header.Managed.
func Managed(ctx context.Context) context.Context { return context.WithValue(ctx, managedKey{}, true) }

func (s Store) isManaged() bool { return s.context().Value(managedKey{}) != nil }

func (s Store) files() runfiles.Store { return runfiles.Store{Home: s.Home, Dir: s.Dir} }

func (s Store) backend() runstore.Store {
	if s.Backend == nil {
		return s.files()
	}
	return s.Backend
}

func (s Store) owner() runstore.Owner { return runstore.Owner{Tenant: s.Tenant, Agent: s.Agent} }

func (s Store) run(id string) runstore.Run { return runstore.Run{Owner: s.owner(), ID: id} }

func (s Store) lines(id string, log runstore.Log) iter.Seq2[[]byte, error] {
	return s.backend().Lines(s.context(), s.run(id), log, 0)
}

// Folder returns the folder that holds the runs, or "" if the host's store does.
func (s Store) Folder() string {
	if s.Backend != nil {
		return ""
	}
	return s.files().Folder(s.owner())
}

// Place says where the runs are, for a message.
func (s Store) Place() string {
	if s.Backend != nil {
		return "the store"
	}
	return s.Folder()
}

func (s Store) dirOf(id string) string {
	if s.Backend != nil {
		return ""
	}
	return filepath.Join(s.Folder(), id)
}

// nameOf names a part of a run for a message: on files, by its path.
func (s Store) nameOf(id, part string) string { return filepath.Join(s.Folder(), id, part) }

// newChain starts from the names of the tenant, the run and the part, so that no line is valid in another.
func (s Store) newChain(id, part string, keys keyring) chain {
	seed := id + "/" + part
	if s.Tenant != "" {
		seed = fmt.Sprintf("%q/%s", s.Tenant, seed)
	}
	return chain{name: s.nameOf(id, part), keys: keys, mac: seed}
}

// Create starts a run with an id of Corral's choosing.
func (s Store) Create(header Header) (*Run, error) {
	for {
		run, err := s.CreateAs(newID(time.Now()), header)
		if !errors.Is(err, runstore.ErrExists) && !errors.Is(err, runstore.ErrBusy) {
			return run, err
		}
	}
}

// CreateAs starts a run with the given id.
func (s Store) CreateAs(id string, header Header) (*Run, error) {
	run, err := s.create(id, header)
	if err != nil {
		return nil, fmt.Errorf("cannot start a run in %s: %w", s.Place(), err)
	}
	return run, nil
}

func (s Store) create(id string, header Header) (*Run, error) {
	if err := CheckID(id); err != nil {
		return nil, err
	}
	keys, err := s.loadOrCreateKeys()
	if err != nil {
		return nil, err
	}
	run := s.newRun(id, keys)
	run.digestKey, header.Managed = keys[0], s.isManaged()
	first, err := run.logs.add(Step{Line: &Line{}, Entry: &Entry{Kind: Started, Agent: s.Agent, Header: header, Unmanaged: !header.Managed}})
	if err != nil {
		return nil, err
	}
	run.writer, err = s.backend().Create(s.context(), s.run(id), first)
	return run, err
}

// newID returns the time in UTC, and then eight hex digits: five of microseconds, three at random.
func newID(now time.Time) string {
	return fmt.Sprintf("%s%05x%03x", now.UTC().Format("20060102-150405-"), now.Nanosecond()/1000, rand.N(1<<12))
}

// CheckID returns an error unless the text is fit to name a run or a question, and so a folder.
func CheckID(id string) error {
	const fit = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_"
	if id == "" || len(id) > maxID || strings.Trim(id, fit) != "" {
		return fmt.Errorf("%.140q is not an id; use up to %d letters (a to z), digits, - and _", id, maxID)
	}
	return nil
}

// ErrNoRun says that no run, or more than one, answers to a name.
var ErrNoRun = runstore.ErrNoRun

// noRun is an ErrNoRun in words of its own.
type noRun string

func (n noRun) Error() string { return string(n) + "; `corral runs list` shows the runs" }
func (n noRun) Unwrap() error { return ErrNoRun }

func (s Store) missing(id string) error {
	return noRun(fmt.Sprintf("no run %.140q in %s", id, s.Place()))
}

// Check fails with ErrNoRun unless the agent has a run of exactly this id.
func (s Store) Check(id string) error {
	if CheckID(id) != nil {
		return s.missing(id)
	}
	_, err := s.backend().Stat(s.context(), s.run(id))
	if errors.Is(err, ErrNoRun) || (err == nil && s.preview(runstore.Listed{ID: id}).ofAnotherAgent(s)) {
		return s.missing(id)
	}
	if errors.Is(err, runstore.ErrDamaged) {
		return nil // it is there, and reading it will tell
	}
	return err
}

// Find returns the id of the run that a user means: the one with that id, or the only one whose id starts so.
func (s Store) Find(prefix string) (string, error) {
	typed := strings.TrimSpace(prefix)
	var found []string
	for run, err := range s.backend().List(s.context(), s.owner(), runstore.Query{}) {
		if err != nil {
			return "", err
		}
		if run.Queued {
			continue
		}
		if run.ID == typed {
			return typed, nil
		}
		if typed != "" && strings.HasPrefix(strings.ToLower(run.ID), strings.ToLower(typed)) {
			found = append(found, run.ID)
		}
	}
	switch len(found) {
	case 0:
		return "", s.missing(prefix)
	case 1:
		return found[0], nil
	}
	return "", noRun(fmt.Sprintf("%d runs start with %q, such as %s and %s", len(found), prefix, found[0], found[1]))
}
