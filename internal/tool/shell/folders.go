package shell

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/gofrs/flock"

	"github.com/corral/corral/internal/confine/agentcache"
	"github.com/corral/corral/internal/confine/sandbox"
	"github.com/corral/corral/internal/confine/usersettings"
)

const (
	layersPrefix = "corral-layers-"

	maxCacheBytes = 10 << 30
	// The folders are measured after a command that took this much of the disk.
	notableBytes = 16 << 20
)

// folders keeps a cache for the project, and for the session a home, a temporary folder and the commands' layers.
type folders struct {
	config     Config
	base       string
	cacheBytes int64
	user       func() *usersettings.Settings

	mutex   sync.Mutex
	session string       // "" until the first command
	lock    *flock.Flock // tells a live session's folder from one that a crash left
	layers  string       // where the layers are made
	// downloads has the changes to the user's caches. It must be on the layers' file system.
	downloads string
	removals  sync.WaitGroup // of layers that have landed, which the next command need not wait for
}

// ownFolders are the places of one command.
type ownFolders struct {
	home, temp, cache string
	logs              string // of long output
	shared            []usersettings.Shared
	scratch           string // "" below the full sandbox
	downloads         string // "" for a job, and while another command is using it
	sharedDownloads   string // the same folder, for those who may only read it

	downloadsLock *flock.Flock
	free          int64 // on the disk of Corral's home, before the command
}

// acquire makes what is missing, so the user may delete the cache at any time.
// A job does not get the downloads, since it would keep them from every later command.
func (f *folders) acquire(run string, job bool) (*ownFolders, error) {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	first := f.session == ""
	if first {
		if err := f.beginSession(); err != nil {
			return nil, err
		}
	}
	own := &ownFolders{
		home: filepath.Join(f.session, "home"), temp: filepath.Join(f.session, "tmp"), cache: filepath.Join(f.base, agentcache.Private),
		logs: filepath.Join(f.session, "output"), sharedDownloads: f.downloads, free: sandbox.FreeSpace(f.base),
	}
	own.shared = stillShared(f.user())
	if first {
		f.showOwn(own)
	}
	err := errors.Join(agentcache.NoteCommand(f.base, run),
		os.MkdirAll(own.temp, 0o700), os.MkdirAll(own.logs, 0o700), os.MkdirAll(own.cache, 0o700), f.makeHome(own.home))
	if err != nil || f.config.Level != sandbox.Full {
		return own, err
	}
	if own.scratch, err = os.MkdirTemp(f.layers, ""); err != nil {
		return nil, err
	}
	own.downloadsLock = flock.New(f.downloads + ".lock")
	if job {
		return own, nil
	}
	if mine, _ := own.downloadsLock.TryLock(); mine {
		own.downloads = f.downloads
	}
	return own, nil
}

// release sweeps a command's layers, and keeps what commands leave from filling the disk. It says what else it removed.
func (f *folders) release(own *ownFolders) (note string) {
	removed := make(chan struct{})
	f.removals.Go(func() {
		defer close(removed)
		_ = sandbox.RemoveAll(own.scratch) // the session's end tries again
	})
	if own.scratch != "" {
		defer own.downloadsLock.Close()
	}
	if own.tookLittleOf(f.base) {
		return ""
	}
	if <-removed; own.tookLittleOf(f.base) {
		return ""
	}
	free := sandbox.FreeSpace(f.base)
	cached, private := sandbox.DiskUsed(time.Time{}, own.cache, own.downloads), sandbox.DiskUsed(time.Time{}, own.home, own.temp)
	if cached <= f.cacheBytes && cached+private <= free {
		return ""
	}
	doomed, note := []string{own.cache, own.downloads}, "The cache was emptied, since it took too much of the disk."
	if private > free {
		doomed, note = append(doomed, own.home, own.temp), "The cache, $HOME and $TMPDIR were emptied, since they took too much of the disk."
	}
	for _, dir := range doomed {
		_ = sandbox.RemoveAll(dir) // the next large command tries again
	}
	return note
}

// tookLittleOf reports whether the disk of a folder has nearly as much free space as before the command.
func (own *ownFolders) tookLittleOf(dir string) bool {
	free := sandbox.FreeSpace(dir)
	return own.free-free <= min(notableBytes, free/16)
}

func (f *folders) beginSession() error {
	if err := os.MkdirAll(f.base, 0o700); err != nil {
		return err
	}
	// Without this, another process could take the new folder for abandoned before it is locked.
	turn := flock.New(filepath.Join(f.base, "lock"))
	if err := turn.Lock(); err != nil {
		return err
	}
	defer turn.Close()
	session, err := os.MkdirTemp(f.base, agentcache.SessionPrefix)
	if err != nil {
		return err
	}
	lock := flock.New(filepath.Join(session, "lock"))
	if err := lock.Lock(); err != nil {
		return err
	}
	if f.config.Level == sandbox.Full {
		if err := f.placeLayers(session); err != nil {
			return errors.Join(err, lock.Close())
		}
	}
	f.session, f.lock = session, lock
	return nil
}

// placeLayers keeps the layers in Corral's home or, if the kernel would refuse that, among the system's
// temporary files. If neither will do, the first command says why.
func (f *folders) placeLayers(session string) error {
	f.layers, f.downloads = filepath.Join(session, agentcache.Layers), filepath.Join(f.base, agentcache.Downloads)
	if sandbox.HoldsLayers(session, f.config.Scope) {
		return os.Mkdir(f.layers, 0o700)
	}
	elsewhere, err := os.MkdirTemp("", layersPrefix)
	if err != nil {
		return os.Mkdir(f.layers, 0o700)
	}
	f.downloads = filepath.Join(elsewhere, agentcache.Downloads)
	return os.Symlink(elsewhere, f.layers)
}

// makeHome gives a new private home the user's settings, and symlinks to their toolchains and caches.
func (f *folders) makeHome(home string) error {
	if err := os.Mkdir(home, 0o700); errors.Is(err, os.ErrExist) {
		return nil
	}
	root, err := os.OpenRoot(home) // so that nothing is made through an earlier symlink
	if err != nil {
		return err
	}
	defer root.Close()
	for name, content := range f.user().Files {
		if err := errors.Join(root.MkdirAll(filepath.Dir(name), 0o700), root.WriteFile(name, []byte(content), 0o600)); err != nil {
			return err
		}
	}
	link := func(name, dir string) { // one that cannot be made is only missed
		if name != "" && root.MkdirAll(filepath.Dir(name), 0o700) == nil {
			_ = root.Symlink(dir, name)
		}
	}
	for _, shared := range f.user().Shared {
		link(shared.Link, shared.Path)
	}
	userHome, _ := os.UserHomeDir()
	for _, dir := range slices.Sorted(slices.Values(f.config.ToolchainDirs)) {
		name, _ := filepath.Rel(userHome, dir)
		link(name, dir)
	}
	return nil
}

// sweep does what it can: the next session tries again.
func (f *folders) sweep() {
	turn := flock.New(filepath.Join(f.base, "lock"))
	if turn.Lock() != nil { // as when no command has ever run
		return
	}
	defer turn.Close()
	agentcache.Prune(f.base)
	entries, _ := os.ReadDir(f.base)
	for _, entry := range entries {
		if !strings.HasPrefix(entry.Name(), agentcache.SessionPrefix) {
			continue
		}
		dir := filepath.Join(f.base, entry.Name())
		lock := flock.New(filepath.Join(dir, "lock"))
		if free, _ := lock.TryLock(); free && lock.Close() == nil {
			_ = removeSession(dir)
		}
	}
}

func (f *folders) remove() error {
	f.removals.Wait()
	f.mutex.Lock()
	defer f.mutex.Unlock()
	if f.session == "" {
		return nil
	}
	session := f.session
	f.session = ""
	return errors.Join(f.lock.Close(), removeSession(session))
}

func removeSession(dir string) (err error) {
	if elsewhere, _ := os.Readlink(filepath.Join(dir, agentcache.Layers)); strings.HasPrefix(filepath.Base(elsewhere), layersPrefix) {
		err = sandbox.RemoveAll(elsewhere)
	}
	return errors.Join(err, sandbox.RemoveAll(dir))
}
