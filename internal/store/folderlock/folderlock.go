// Package folderlock lets one writer at a time, of any process, change a folder of the person's.
package folderlock

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"time"

	"github.com/gofrs/flock"
)

const (
	maxWait = 2 * time.Minute
	retry   = 5 * time.Millisecond
)

// Lock locks the folder itself, so that it gains no file. Windows can lock only files, and gets a .lock in it.
func Lock(ctx context.Context, dir string) (unlock func(), err error) {
	lock := flock.New(dir, flock.SetFlag(os.O_RDONLY))
	if runtime.GOOS == "windows" {
		lock = flock.New(filepath.Join(dir, ".lock"))
	}
	ctx, cancel := context.WithTimeout(ctx, maxWait)
	defer cancel()
	if _, err := lock.TryLockContext(ctx, retry); err != nil {
		return nil, fmt.Errorf("the folder cannot be locked for writing: %w", err)
	}
	return func() { lock.Close() }, nil
}
