package claudecode

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/gofrs/flock"
)

const (
	homePrefix = "corral-claude-"
	lockName   = "lock"
	stderrName = "stderr" // made only once the lock is held
)

// home is a CLI's private temporary folder. It is locked while in use, so that one
// which a killed Corral left behind can be told from the rest.
type home struct {
	dir  string
	lock *flock.Flock
}

func newHome() (home, error) {
	temp, err := filepath.Abs(os.TempDir()) // the CLI would look for a relative one in the project
	if err != nil {
		return home{}, err
	}
	dir, err := os.MkdirTemp(temp, homePrefix)
	if err != nil {
		return home{}, err
	}
	h := home{dir, flock.New(filepath.Join(dir, lockName))}
	if err := h.lock.Lock(); err != nil {
		return home{}, errors.Join(err, h.remove())
	}
	return h, nil
}

func (h home) path(name string) string { return filepath.Join(h.dir, name) }

func (h home) remove() error { return errors.Join(h.lock.Close(), os.RemoveAll(h.dir)) }

// sweepHomes removes those that nobody holds, as far as it can.
func sweepHomes() {
	entries, _ := os.ReadDir(os.TempDir())
	for _, entry := range entries {
		if !entry.IsDir() || !strings.HasPrefix(entry.Name(), homePrefix) {
			continue
		}
		h := home{dir: filepath.Join(os.TempDir(), entry.Name())}
		// Anyone may have made the folder, so its lock is not created, nor waited for if it is a pipe.
		h.lock = flock.New(h.path(lockName), flock.SetFlag(os.O_RDONLY|syscall.O_NONBLOCK))
		if _, err := os.Lstat(h.path(stderrName)); err != nil {
			continue
		}
		if dead, _ := h.lock.TryLock(); dead {
			_ = h.remove()
		}
	}
}
