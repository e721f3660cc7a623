package runfiles

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/corral/corral/runstore"
)

// A question is a folder with these files. Whoever creates the answer's file has answered.
const (
	questionFile = "question.json"
	answerFile   = "answer.json"
)

// questionsDir is in the home, so that a question is found wherever its run is kept.
func (s Store) questionsDir(run runstore.Run) string {
	return filepath.Join(s.agentDir(run.Owner), "inbox", run.ID)
}

func (s Store) promptsDir(run runstore.Run) string {
	return filepath.Join(s.Folder(run.Owner), ".prompts", run.ID)
}

func (s Store) putQuestion(run runstore.Run, question runstore.Item) error {
	dir := filepath.Join(s.questionsDir(run), question.ID)
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	if err := CreateOnce(filepath.Join(dir, questionFile), question.Data); !errors.Is(err, fs.ErrExist) {
		return err
	}
	return nil
}

// removeQuestion renames the folder first: while it is being emptied, a late answer could take the free name.
func (s Store) removeQuestion(run runstore.Run, id string) {
	dir := filepath.Join(s.questionsDir(run), id)
	if gone := dir + ".done"; os.Rename(dir, gone) == nil {
		dir = gone
	}
	_ = os.RemoveAll(dir) // what is left goes with the run
	_ = os.Remove(s.questionsDir(run))
}

// Questions orders them by when their files were written.
func (s Store) Questions(_ context.Context, run runstore.Run) (items []runstore.Item, err error) {
	ids, err := namesIn(s.questionsDir(run))
	if err != nil {
		return nil, err
	}
	for _, id := range ids {
		dir := filepath.Join(s.questionsDir(run), id)
		if _, err := os.Lstat(filepath.Join(dir, answerFile)); err == nil || strings.Contains(id, ".") {
			continue
		}
		info, statErr := os.Stat(filepath.Join(dir, questionFile))
		data, readErr := os.ReadFile(filepath.Join(dir, questionFile))
		if err := errors.Join(statErr, readErr); errors.Is(err, fs.ErrNotExist) {
			continue // it is being asked, or was settled just now
		} else if err != nil {
			return nil, err
		}
		items = append(items, runstore.Item{Run: run.ID, ID: id, Data: data, Stored: info.ModTime()})
	}
	slices.SortStableFunc(items, func(a, b runstore.Item) int { return a.Stored.Compare(b.Stored) })
	return items, nil
}

// Answer lets the first answer win.
func (s Store) Answer(_ context.Context, run runstore.Run, question string, answer []byte) error {
	err := CreateOnce(filepath.Join(s.questionsDir(run), question, answerFile), answer)
	if errors.Is(err, fs.ErrExist) || errors.Is(err, fs.ErrNotExist) {
		return runstore.ErrNotWaiting
	}
	return err
}

// AnswerTo returns nil while the question waits.
func (s Store) AnswerTo(_ context.Context, run runstore.Run, question string) ([]byte, error) {
	data, err := os.ReadFile(filepath.Join(s.questionsDir(run), question, answerFile))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return data, err
}

// Post names the prompt's file TIME.ID, so that the names sort in order.
func (s Store) Post(_ context.Context, run runstore.Run, id string, prompt []byte) error {
	if err := errors.Join(makeRunsFolder(s.Folder(run.Owner)), s.noteTenant(run.Owner)); err != nil {
		return err
	}
	dir := s.promptsDir(run)
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	if err := hideFromGit(filepath.Dir(dir)); err != nil {
		return err
	}
	return CreateOnce(filepath.Join(dir, fmt.Sprintf("%020d.%s", time.Now().UnixNano(), id)), prompt)
}

// Prompts gives the first of those that share an id.
func (s Store) Prompts(_ context.Context, run runstore.Run) (items []runstore.Item, err error) {
	names, err := namesIn(s.promptsDir(run))
	seen := map[string]bool{}
	for _, name := range names {
		_, id, whole := strings.Cut(name, ".")
		if !whole || seen[id] {
			continue
		}
		seen[id] = true
		path := filepath.Join(s.promptsDir(run), name)
		var data []byte
		_, err := statRegular(path)
		if err == nil {
			data, err = os.ReadFile(path)
		}
		if errors.Is(err, fs.ErrNotExist) {
			continue // the run took it just now
		}
		if err != nil {
			return nil, err
		}
		items = append(items, runstore.Item{Run: run.ID, ID: id, Data: data})
	}
	return items, err
}

func (s Store) removePrompt(run runstore.Run, id string) {
	names, _ := namesIn(s.promptsDir(run))
	for _, name := range names {
		if strings.HasSuffix(name, "."+id) {
			_ = os.Remove(filepath.Join(s.promptsDir(run), name)) // the log knows that it was taken
		}
	}
}

// CreateOnce makes a whole file appear and last, or fails because one is there.
func CreateOnce(path string, data []byte) error {
	draft, err := os.CreateTemp(filepath.Dir(path), "draft")
	if err != nil {
		return err
	}
	defer os.Remove(draft.Name())
	_, err = draft.Write(data)
	if err := errors.Join(err, draft.Sync(), draft.Close()); err != nil {
		return err
	}
	if err := os.Link(draft.Name(), path); err != nil {
		return err
	}
	syncFolder(filepath.Dir(path))
	return nil
}
