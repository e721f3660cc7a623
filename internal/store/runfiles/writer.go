package runfiles

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync/atomic"

	"github.com/gofrs/flock"

	"github.com/corral/corral/runstore"
)

const (
	// headSize never varies. So the head is replaced by one small write, which a kill cannot
	// split and which needs no room on a full disk.
	headSize = 256
	// maxKeptOpen is how many writers there may be before each closes its files between
	// appends. So a few sessions are fast, and ten thousand hold one descriptor each.
	maxKeptOpen = 64
)

var openWriters atomic.Int64

type writer struct {
	store Store
	run   runstore.Run
	lock  *flock.Flock // nil once closed

	transcript, conversation logFile
	head                     runFile
	synced                   bool // at least once
	unfinished               bool // unfinishedFile exists
}

func (s Store) newWriter(run runstore.Run) (*writer, error) {
	dir := s.RunDir(run)
	lock, err := lockRun(dir)
	if err != nil {
		return nil, err
	}
	if err := s.noteTenant(run.Owner); err != nil {
		return nil, errors.Join(err, lock.Close())
	}
	openWriters.Add(1)
	w := &writer{store: s, run: run, lock: lock, unfinished: s.isUnfinished(run)}
	w.transcript.path = filepath.Join(dir, TranscriptFile)
	w.conversation.path = filepath.Join(dir, ConversationFile)
	w.head.path = filepath.Join(dir, HeadFile)
	return w, nil
}

// Create also takes the place of a run that was killed before its first line.
func (s Store) Create(ctx context.Context, run runstore.Run, first runstore.Change) (runstore.Writer, error) {
	if err := makeRunsFolder(s.Folder(run.Owner)); err != nil {
		return nil, err
	}
	dir := s.RunDir(run)
	err := os.Mkdir(dir, 0o700)
	if errors.Is(err, fs.ErrExist) {
		if info, err := os.Lstat(dir); err != nil || !info.IsDir() || !IsEmpty(dir) {
			return nil, runstore.ErrExists
		}
	} else if err != nil {
		return nil, err
	}
	w, err := s.newWriter(run)
	if err != nil {
		return nil, err
	}
	// Another process may have got the lock first, and made the run meanwhile.
	if _, err := os.Lstat(w.transcript.path); err == nil && !IsEmpty(dir) {
		return nil, errors.Join(runstore.ErrExists, w.Close(ctx))
	}
	const anew = os.O_CREATE | os.O_TRUNC
	err = errors.Join(hideFromGit(dir), w.head.open(anew), w.conversation.open(anew), w.transcript.open(anew))
	if err == nil {
		err = w.Append(ctx, first)
	}
	if err != nil {
		return nil, errors.Join(err, w.Close(ctx), os.RemoveAll(dir))
	}
	return w, nil
}

// Open takes nothing over: the lock of a dead writer is free, and a live one cannot be stopped.
func (s Store) Open(ctx context.Context, run runstore.Run, _ bool) (runstore.Writer, error) {
	if _, err := s.find(run); err != nil {
		return nil, err
	}
	w, err := s.newWriter(run)
	if err != nil {
		return nil, err
	}
	if err := errors.Join(w.transcript.findEnd(), w.conversation.findEnd()); err != nil {
		return nil, errors.Join(err, w.Close(ctx))
	}
	return w, nil
}

func (w *writer) Append(_ context.Context, change runstore.Change) error {
	if w.lock == nil {
		return os.ErrClosed
	}
	if openWriters.Load() > maxKeptOpen {
		defer func() { _ = w.closeFiles() }() // what was to be durable has been synced
	}
	transcriptEnd, conversationEnd := w.transcript.end, w.conversation.end
	if err := w.write(change); err != nil {
		return errors.Join(err, w.transcript.takeBack(transcriptEnd), w.conversation.takeBack(conversationEnd))
	}
	// These come last, so that a crash loses no answer or prompt that the logs lack.
	if change.Settled != "" {
		w.store.removeQuestion(w.run, change.Settled)
	}
	if change.Head != nil && !change.Unfinished && w.unfinished {
		w.unfinished = os.Remove(filepath.Join(w.store.RunDir(w.run), unfinishedFile)) != nil
	}
	if change.Taken != "" {
		w.store.removePrompt(w.run, change.Taken)
	}
	return nil
}

func (l *logFile) takeBack(earlier logEnd) error {
	if l.end == earlier {
		return nil
	}
	return l.cutTo(earlier)
}

// write leaves the head for last, so a crash can leave it behind but never ahead.
func (w *writer) write(change runstore.Change) (err error) {
	if change.Head != nil && change.Unfinished && !w.unfinished {
		err = CreateOnce(filepath.Join(w.store.RunDir(w.run), unfinishedFile), nil)
		w.unfinished = err == nil
	}
	if err == nil && change.Conversation != nil {
		err = w.conversation.append(change.Conversation)
	}
	if err == nil && change.Transcript != nil {
		err = w.transcript.append(change.Transcript)
	}
	if err == nil && change.Durable {
		err = errors.Join(w.conversation.sync(), w.transcript.sync())
	}
	if err == nil && change.Ask != nil {
		err = w.store.putQuestion(w.run, *change.Ask)
	}
	if err == nil && change.Head != nil {
		err = w.head.writeAt(fmt.Appendf(nil, "%-*s\n", headSize-1, change.Head), 0)
	}
	if err == nil && change.Durable && !w.synced {
		// Any head will do after a power cut, so once is enough for it and for the files' names.
		w.synced = w.head.sync() == nil
		syncFolder(filepath.Dir(w.head.path))
	}
	return err
}

func (w *writer) closeFiles() error {
	return errors.Join(w.transcript.close(), w.conversation.close(), w.head.close())
}

func (w *writer) Close(context.Context) error {
	lock := w.lock
	if lock == nil {
		return nil
	}
	w.lock = nil
	openWriters.Add(-1)
	return errors.Join(w.closeFiles(), lock.Close())
}
