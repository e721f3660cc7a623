package shell

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/gofrs/flock"

	"github.com/corral/corral/internal/confine/sandbox"
)

const sessionPrefix = "session-"

// gitIdentity lets a command commit. A repository's own settings come before it.
const gitIdentity = "[user]\n\tname = Corral agent\n\temail = agent@corral.invalid\n"

// ownFolders are the places that only the shell uses.
type ownFolders struct{ home, temp, cache string }

// folders keeps a cache for the project, and a home and a temporary folder for the session.
type folders struct {
	base       string
	toolchains []string

	mutex   sync.Mutex
	session string       // "" until the first command
	lock    *flock.Flock // tells a live session's folder from one that a crash left
}

func baseFolder(stateDir, project string) string {
	digest := sha256.Sum256([]byte(project))
	return filepath.Join(stateDir, "shell", hex.EncodeToString(digest[:8]))
}

// create makes what is missing, so the person may delete the cache at any time.
func (f *folders) create() (ownFolders, error) {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	if f.session == "" {
		if err := f.beginSession(); err != nil {
			return ownFolders{}, err
		}
	}
	own := ownFolders{home: filepath.Join(f.session, "home"), temp: filepath.Join(f.session, "tmp"), cache: filepath.Join(f.base, "cache")}
	return own, errors.Join(os.MkdirAll(own.home, 0o700), os.MkdirAll(own.temp, 0o700), os.MkdirAll(own.cache, 0o700))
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
	f.removeAbandoned()
	session, err := os.MkdirTemp(f.base, sessionPrefix)
	if err != nil {
		return err
	}
	lock, home := flock.New(filepath.Join(session, "lock")), filepath.Join(session, "home")
	if err := errors.Join(lock.Lock(), os.Mkdir(home, 0o700), os.WriteFile(filepath.Join(home, ".gitconfig"), []byte(gitIdentity), 0o600)); err != nil {
		return errors.Join(err, lock.Close())
	}
	f.linkToolchains(home)
	f.session, f.lock = session, lock
	return nil
}

// linkToolchains keeps names such as ~/.rustup working in the private home. A link that cannot be made is only missed.
func (f *folders) linkToolchains(home string) {
	userHome, _ := os.UserHomeDir()
	root, err := os.OpenRoot(home) // so that nothing is made through an earlier link
	if err != nil {
		return
	}
	defer root.Close()
	for _, dir := range slices.Sorted(slices.Values(f.toolchains)) {
		if name, err := filepath.Rel(userHome, dir); err == nil && root.MkdirAll(filepath.Dir(name), 0o700) == nil {
			_ = root.Symlink(dir, name)
		}
	}
}

// removeAbandoned does what it can: the next session tries again.
func (f *folders) removeAbandoned() {
	entries, _ := os.ReadDir(f.base)
	for _, entry := range entries {
		if !strings.HasPrefix(entry.Name(), sessionPrefix) {
			continue
		}
		dir := filepath.Join(f.base, entry.Name())
		lock := flock.New(filepath.Join(dir, "lock"))
		if free, _ := lock.TryLock(); free && lock.Close() == nil {
			_ = sandbox.RemoveAll(dir)
		}
	}
}

func (f *folders) remove() error {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	if f.session == "" {
		return nil
	}
	session := f.session
	f.session = ""
	return errors.Join(f.lock.Close(), sandbox.RemoveAll(session))
}

// env returns a command's variables. Those that the agent file lists come last, and so win.
func (s *Shell) env(own ownFolders) []string {
	var path []string
	for _, dir := range s.config.ToolchainDirs {
		path = append(path, filepath.Join(dir, "bin"), dir)
	}
	path = append(path, filepath.SplitList(os.Getenv("PATH"))...)
	return slices.Concat(sandbox.SystemEnv(), []string{
		"PATH=" + strings.Join(path, string(filepath.ListSeparator)),
		"HOME=" + own.home,
		"TMPDIR=" + own.temp,
		"XDG_CACHE_HOME=" + own.cache,
		"GOCACHE=" + filepath.Join(own.cache, "go-build"),
		"GOMODCACHE=" + filepath.Join(own.cache, "go-mod"),
		"GOFLAGS=-modcacherw", // or rm -r could not remove the cache
		"npm_config_cache=" + filepath.Join(own.cache, "npm"),
		"npm_config_update_notifier=false",
		"TAR_OPTIONS=--no-same-owner", // root cannot give files away in the sandbox
		"TERM=dumb",
		"GIT_TERMINAL_PROMPT=0",
		"GIT_EDITOR=true",
	}, s.config.Env)
}
