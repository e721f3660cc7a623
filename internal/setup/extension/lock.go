package extension

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/corral/corral/internal/confine/netrule"
	"github.com/corral/corral/internal/confine/realpath"
	"github.com/corral/corral/internal/store/statefile"
)

const (
	lockName      = "extensions.lock.json"
	formatVersion = 1
	maxExtensions = 200
	maxGrants     = 200
)

var (
	namePattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[A-Za-z0-9][\w.-]{0,63}$`) })
	hexPattern  = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^([0-9a-f]{40}|[0-9a-f]{64})$`) })
)

// Entry is what a lock says of one extension.
type Entry struct {
	Version string `json:"version,omitempty"`
	Origin
	// Packages gives the version that each npx argument stood for at the time Fetched.
	Packages map[string]string `json:"packages,omitempty"`
	Fetched  time.Time         `json:"fetched,omitzero"`
	SHA256   string            `json:"sha256"`
	Grants   Grants            `json:"grants"`
	Extra    Reach             `json:"extraGrants,omitzero"` // the user's additions, which outlast an update
	// Renamed gives servers other names, by the plugin's names for them. It outlasts an update too.
	Renamed  map[string]string `json:"renamedServers,omitempty"`
	Disabled bool              `json:"disabled,omitempty"`
}

// Origin is all that it takes to fetch a plugin.
type Origin struct {
	Source  Source  `json:"source"`
	Commit  string  `json:"commit,omitempty"` // "" until it is fetched, unless a marketplace pins it
	Listing Listing `json:"listing,omitzero"`
}

// Listing is what a marketplace said of a plugin.
type Listing struct {
	Marketplace string `json:"marketplace"`
	// Manifest has keys of plugin.json, which add to those of the plugin's own.
	Manifest json.RawMessage `json:"manifest"`
	// PublicOnly is set where the marketplace chose the host, and not the user.
	PublicOnly bool `json:"publicOnly,omitempty"`
}

// Check returns an error unless the origin is safe to hand to git.
func (o Origin) Check() error {
	if o.Commit != "" && !hexPattern().MatchString(o.Commit) {
		return errors.New("its commit is not a hash")
	}
	return o.Source.check()
}

// Grants are what a plugin asks for. A launch goes by the lock's copy, which is what the user saw.
type Grants struct {
	Servers       []string `json:"servers,omitempty"`
	URLs          []string `json:"urls,omitempty"`
	Variables     []string `json:"variables,omitempty"`
	ReadOnlyTools []string `json:"readOnlyTools,omitempty"`
	Reach
}

// Reach is what the sandbox lets an extension's servers get at.
type Reach struct {
	Hosts     []string `json:"hosts,omitempty"`
	ReadDirs  []string `json:"readDirs,omitempty"`
	WriteDirs []string `json:"writeDirs,omitempty"`
}

// IsZero reports whether nothing is granted.
func (r Reach) IsZero() bool { return len(r.Hosts)+len(r.ReadDirs)+len(r.WriteDirs) == 0 }

func (r Reach) with(more Reach) Reach {
	return Reach{union(r.Hosts, more.Hosts), union(r.ReadDirs, more.ReadDirs), union(r.WriteDirs, more.WriteDirs)}
}

func (r Reach) mapDirs(change func(dir string) string) Reach {
	r.ReadDirs, r.WriteDirs = slices.Clone(r.ReadDirs), slices.Clone(r.WriteDirs)
	for _, dirs := range [][]string{r.ReadDirs, r.WriteDirs} {
		for i, dir := range dirs {
			dirs[i] = change(dir)
		}
	}
	return r
}

func union(lists ...[]string) []string {
	all := slices.Concat(lists...)
	slices.Sort(all)
	return slices.Compact(all)
}

func (r Reach) check() error {
	if len(r.Hosts)+len(r.ReadDirs)+len(r.WriteDirs) > maxGrants {
		return fmt.Errorf("more than the limit of %d hosts and folders", maxGrants)
	}
	for _, dir := range slices.Concat(r.ReadDirs, r.WriteDirs) {
		if dir == "" || strings.Contains(dir, "${") {
			return fmt.Errorf("the folder %q must be a plain path: absolute, from ~, or from the project", dir)
		}
	}
	_, err := netrule.Parse(r.Hosts)
	return err
}

func (e Entry) reach() Reach { return e.Grants.with(e.Extra) }

// facts is all that trust in an entry covers.
func (e Entry) facts() string {
	e.Disabled = false
	data, _ := json.Marshal(e) // strings, and a time that was itself read from JSON
	return string(data)
}

func (e Entry) check() error {
	if len(e.SHA256) != 64 || !hexPattern().MatchString(e.SHA256) {
		return errors.New("its sha256 is not a hash")
	}
	if e.Source.Git != "" && e.Commit == "" {
		return errors.New("it has no commit")
	}
	for spec, version := range e.Packages {
		if _, err := packageName(spec); err != nil {
			return err
		}
		if !exactVersion().MatchString(version) {
			return fmt.Errorf("%q is not a version of %s", version, spec)
		}
	}
	return errors.Join(e.Check(), e.Grants.check(), e.Extra.check(), e.checkRenamed())
}

// CheckName returns an error unless the name is fit for a plugin or a marketplace, and so for a file.
func CheckName(name string) error {
	if !namePattern().MatchString(name) {
		return fmt.Errorf("%.80q cannot be a name: use up to 64 letters, digits, dots, - and _, starting with a letter or a digit", name)
	}
	return nil
}

type lockFile struct {
	Version    int              `json:"version"`
	Extensions map[string]Entry `json:"extensions"`
}

// LockPath returns the file that lists the extensions of a scope.
func (s Store) LockPath(of Scope) string {
	if of == ForProject {
		return filepath.Join(s.Project.Real, ".corral", lockName)
	}
	return filepath.Join(s.AgentDir(), lockName)
}

func (s Store) readLock(of Scope) (map[string]Entry, error) {
	path := s.LockPath(of)
	var file lockFile
	if err := statefile.Read(path, formatVersion, &file); err != nil {
		return nil, err
	}
	if len(file.Extensions) > maxExtensions {
		return nil, fmt.Errorf("%s lists more than the limit of %d extensions", path, maxExtensions)
	}
	for name, entry := range file.Extensions {
		if err := errors.Join(CheckName(name), entry.check()); err != nil {
			return nil, statefile.Damaged(path, fmt.Errorf("the extension %q: %w", name, err))
		}
	}
	return file.Extensions, nil
}

func (s Store) writeLock(of Scope, entries map[string]Entry) error {
	path, file := s.LockPath(of), &lockFile{Version: formatVersion, Extensions: entries}
	if len(entries) > maxExtensions {
		return fmt.Errorf("%s would list more than the limit of %d extensions", path, maxExtensions)
	}
	if of == ForAgent {
		return statefile.Write(path, file)
	}
	if target, err := realpath.Resolve(path); err != nil || target != path {
		return fmt.Errorf("%s is reached through a symlink, so it is not written: replace the symlink with a real folder or file", path)
	}
	// Like the rest of the project, its lock is for others to read.
	if err := os.Mkdir(filepath.Dir(path), 0o755); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	if err := statefile.Write(path, file); err != nil {
		return err
	}
	return os.Chmod(path, 0o644)
}
