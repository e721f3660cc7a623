package scope

import (
	"context"
	"errors"
	"hash/crc32"
	"path/filepath"
	"sync"
	"time"

	"github.com/corral/corral/internal/confine/realpath"
	"github.com/corral/corral/internal/text/pathname"
)

const (
	maxLockWait = 2 * time.Minute
	lockRetry   = 5 * time.Millisecond
)

// changing orders the changes of all sessions in this process. Folders share its locks by hash.
var changing [64]sync.Mutex

// Lock keeps other holders of the lock from changing a file between a read and a write of it:
// in this process, and on Unix in other processes too. It locks the file's folder, since the
// file itself gets replaced, or else the whole wiki or sources. It leaves nothing on the disk.
func (s *Scope) Lock(ctx context.Context, p Path) (unlock func(), err error) {
	if err := s.Check(p); err != nil {
		return nil, err
	}
	folder := filepath.Dir(p.Real)
	switch p.Access {
	case WriteKnowledge:
		folder = s.knowledge.real
	case KeepSources:
		folder = s.sources.real
	}
	local := &changing[crc32.ChecksumIEEE([]byte(pathname.Fold(folder)))%uint32(len(changing))]
	ctx, cancel := context.WithTimeoutCause(ctx, maxLockWait, errors.New("another process keeps its folder locked"))
	defer cancel()
	for {
		if local.TryLock() {
			if release, ok := realpath.TryLockFolder(folder); ok {
				return func() { release(); local.Unlock() }, nil
			}
			local.Unlock()
		}
		select {
		case <-ctx.Done():
			return nil, s.failure("lock", p, context.Cause(ctx))
		case <-time.After(lockRetry):
		}
	}
}
