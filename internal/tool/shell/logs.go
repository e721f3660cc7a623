package shell

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"sync"
)

// maxLogBytes bounds the saved output of one session. Past it, the oldest logs are removed.
const maxLogBytes = 1 << 30

// logs are the files that hold the whole of long outputs. Commands can read them, and only Corral writes them.
type logs struct {
	mutex sync.Mutex
	paths []string // the oldest first
	count int
}

// create makes the next log in dir.
func (l *logs) create(dir string) (*os.File, error) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	var total int64
	for i, path := range slices.Backward(l.paths) {
		if info, err := os.Stat(path); err == nil {
			total += info.Size()
		}
		if total > maxLogBytes {
			_ = os.Remove(path) // the session's end tries again
			l.paths = slices.Delete(l.paths, i, i+1)
		}
	}
	l.count++
	path := filepath.Join(dir, strconv.Itoa(l.count)+".log")
	l.paths = append(l.paths, path)
	return os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
}
