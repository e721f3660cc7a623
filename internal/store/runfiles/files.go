package runfiles

import (
	"bytes"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"

	"github.com/corral/corral/runstore"
)

const (
	byteOrderMark = "\ufeff"
	maxSmall      = 4 << 10
	// lockWait outlasts a listing, which holds a lock for a moment, and the child of a killed
	// run, which holds it until it execs.
	lockWait = 250 * time.Millisecond
)

// statRegular refuses symlinks, pipes and devices.
func statRegular(path string) (fs.FileInfo, error) {
	info, err := os.Lstat(path)
	if err == nil && !info.Mode().IsRegular() {
		return nil, &runstore.Damage{File: path, Problem: "is not a regular file"}
	}
	return info, err
}

func openRegular(path string) (*os.File, error) {
	if _, err := statRegular(path); err != nil {
		return nil, err
	}
	return os.Open(path)
}

// ReadSmall returns the start of a regular file that should be short, without a byte order mark.
func ReadSmall(path string) ([]byte, error) {
	file, err := openRegular(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, maxSmall))
	return bytes.TrimPrefix(data, []byte(byteOrderMark)), err
}

// namesIn lists a folder in order. One that does not exist is empty.
func namesIn(dir string) (names []string, err error) {
	entries, err := os.ReadDir(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return names, err
}

// hideFromGit gives a folder a .gitignore that covers all of it, unless it has one.
func hideFromGit(dir string) error {
	file, err := os.OpenFile(filepath.Join(dir, ignoreFile), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if errors.Is(err, fs.ErrExist) {
		return nil
	}
	if err != nil {
		return err
	}
	_, err = file.WriteString("*\n")
	return errors.Join(err, file.Close())
}

// makeRunsFolder hides the folder from git only if it is new or empty, so that the user's own files never are.
func makeRunsFolder(folder string) error {
	dir, err := os.Open(folder)
	if err == nil {
		names, _ := dir.Readdirnames(1)
		_ = dir.Close()
		if len(names) > 0 {
			return nil
		}
	} else if err := os.MkdirAll(folder, 0o700); err != nil {
		return err
	}
	return hideFromGit(folder)
}

// syncFolder makes a folder's new names durable, on the systems that can.
func syncFolder(path string) {
	if dir, err := os.Open(path); err == nil {
		_ = dir.Sync()
		_ = dir.Close()
	}
}

func lockRun(dir string) (*flock.Flock, error) {
	path := filepath.Join(dir, lockFile)
	if _, err := statRegular(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	lock := flock.New(path)
	if locked, err := lock.TryLock(); locked || err != nil {
		return lock, err
	}
	ctx, cancel := context.WithTimeout(context.Background(), lockWait)
	defer cancel()
	_, err := lock.TryLockContext(ctx, 10*time.Millisecond)
	if errors.Is(err, context.DeadlineExceeded) {
		return nil, runstore.ErrBusy
	}
	return lock, err
}

// isLocked looks at a run's lock, and creates nothing.
func isLocked(dir string) bool {
	path := filepath.Join(dir, lockFile)
	if _, err := statRegular(path); err != nil {
		return false
	}
	lock := flock.New(path, flock.SetFlag(os.O_RDONLY))
	defer lock.Close()
	free, err := lock.TryRLock()
	return err == nil && !free
}
