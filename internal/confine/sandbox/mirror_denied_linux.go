package sandbox

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/corral/corral/internal/confine/layout"
	"github.com/corral/corral/internal/confine/scope"
	"github.com/corral/corral/internal/text/pathname"
)

// gitRetryDelay is the pause before a repository is searched again. A search can fail only because the repository is being written.
const gitRetryDelay = time.Second

// isDenied reports whether the program must not see a real path.
func (m *mirror) isDenied(path string) bool {
	for above := range pathname.Upwards(path) {
		if m.withheld[above] {
			return true
		}
	}
	return m.granted.Hidden(path) || m.view != nil && m.view.layout.Unseen(path)
}

// hideDenied hides the changed paths that are denied, and takes them out of changed.
func (m *mirror) hideDenied(changed map[string]bool) (err error) {
	for _, path := range slices.Sorted(maps.Keys(changed)) {
		if m.isDenied(path) {
			err = errors.Join(err, m.replay(path, changed[path]))
			delete(changed, path)
		}
	}
	return err
}

// mayDenyOtherPaths reports whether a change can deny a path that did not itself change. A symlink with a denied
// name denies its target, and a denied file in git's index or history denies the repository. A new folder may hold either.
func (m *mirror) mayDenyOtherPaths(changed map[string]bool) bool {
	for path, isNew := range changed {
		switch filepath.Base(path) {
		case "index", "HEAD", "packed-refs", "tables.list":
			return true
		}
		if strings.Contains(path, "/refs/") && !strings.HasSuffix(path, ".lock") {
			return true
		}
		if info := realInfo(path); isNew && info != nil && info.Mode()&(fs.ModeSymlink|fs.ModeDir) != 0 {
			return true
		}
	}
	return false
}

// hideNewlyDenied hides what the program can see and one that started now could not. It stays hidden until the program ends.
func (m *mirror) hideNewlyDenied() error {
	current, err := m.survey()
	if err == nil && slices.ContainsFunc(current.Unaccepted, func(path string) bool { return layout.IsUnsearched(path) && !m.isDenied(path) }) {
		time.Sleep(gitRetryDelay)
		current, err = m.survey()
	}
	if err != nil {
		return fmt.Errorf("looking for newly denied files: %w", err)
	}
	for _, path := range slices.Sorted(maps.Keys(current.Places)) {
		kind := m.view.at(path).kind
		if current.Places[path].Right != scope.NoRight || !current.Unseen(path) || kind == hidden || kind == absent || m.withheld[path] {
			continue
		}
		m.withheld[path] = true
		if _, isPlace := m.view.places[path]; isPlace {
			return fmt.Errorf("%s is now denied, and cannot be hidden from a running job", m.granted.Display(path))
		}
		if err := m.replay(path, true); err != nil {
			return err
		}
	}
	return nil
}
