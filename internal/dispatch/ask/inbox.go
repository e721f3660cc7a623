package ask

import (
	"crypto/rand"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/gofrs/flock"
)

const (
	formatVersion = 1
	idBytes       = 5
	questionFile  = "question.json"
	answerFile    = "answer.json"
	lockFile      = "lock"
	// abandonedAfter leaves a question that is being posted time to take its lock.
	abandonedAfter = time.Minute
)

// Inbox is a folder where questions wait for an answer from another process. Each has
// a folder with a lock that its asker holds. Whoever creates the answer's file has answered.
type Inbox string

// InboxOf returns the inbox in an agent's folder, which no tool can reach.
func InboxOf(agentDir string) Inbox { return Inbox(filepath.Join(agentDir, "questions")) }

// Waiting is a question in an inbox.
type Waiting struct {
	Version int       `json:"version"`
	Asked   time.Time `json:"asked"`
	Question
}

// NewID returns an id for a question.
func NewID() string {
	id := make([]byte, idBytes)
	rand.Read(id)
	return hex.EncodeToString(id)
}

// List returns the questions that wait, oldest first.
func (in Inbox) List() ([]Waiting, error) {
	entries, err := os.ReadDir(string(in))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	var all []Waiting
	for _, entry := range entries {
		dir := filepath.Join(string(in), entry.Name())
		if !held(dir) {
			if info, err := entry.Info(); err == nil && time.Since(info.ModTime()) > abandonedAfter {
				_ = os.RemoveAll(dir) // it is asked again, under a new id, when its run resumes
			}
			continue
		}
		waiting, err := readQuestion(dir)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
		if err == nil && !exists(filepath.Join(dir, answerFile)) {
			all = append(all, waiting)
		}
	}
	slices.SortFunc(all, func(a, b Waiting) int { return a.Asked.Compare(b.Asked) })
	return all, nil
}

// ErrNotWaiting means that an answer comes too late.
var ErrNotWaiting = errors.New("no such question is waiting: it was answered, it timed out, or its run has ended")

// Answer answers a question that List returned.
func (in Inbox) Answer(id string, answer Answer) error {
	err := createOnce(filepath.Join(string(in), id, answerFile), answer)
	if errors.Is(err, fs.ErrExist) || errors.Is(err, fs.ErrNotExist) {
		return ErrNotWaiting
	}
	return err
}

func readQuestion(dir string) (Waiting, error) {
	var waiting Waiting
	path := filepath.Join(dir, questionFile)
	data, err := os.ReadFile(path)
	if err != nil {
		return waiting, err
	}
	if err := json.Unmarshal(data, &waiting); err != nil || waiting.Version != formatVersion {
		return waiting, fmt.Errorf("%s is damaged, or from a newer Corral", path)
	}
	return waiting, nil
}

// held reports whether the process that asked is still waiting.
func held(dir string) bool {
	lock := flock.New(filepath.Join(dir, lockFile), flock.SetFlag(os.O_RDONLY))
	defer lock.Close()
	free, err := lock.TryRLock()
	return err == nil && !free
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// createOnce makes a whole file appear, or fails because one is there.
func createOnce[T Waiting | Answer](path string, value T) error {
	draft, err := os.CreateTemp(filepath.Dir(path), "draft")
	if err != nil {
		return err
	}
	defer os.Remove(draft.Name())
	if err := errors.Join(json.NewEncoder(draft).Encode(value), draft.Close()); err != nil {
		return err
	}
	return os.Link(draft.Name(), path)
}
