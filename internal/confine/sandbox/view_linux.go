package sandbox

import (
	"context"
	"errors"
	"io/fs"
	"iter"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/corral/corral/internal/confine/layout"
	"github.com/corral/corral/internal/confine/scope"
	"github.com/corral/corral/internal/store/home"
	"github.com/corral/corral/internal/text/pathname"
)

// kind is what a program finds at a path.
type kind int

const (
	hidden   kind = iota // covered by an empty folder or an unreadable file; the root is such a folder
	blank                // a program's settings, covered by an empty file
	readOnly             // the host's
	writable             // the host's
	device               // the host's
	temp                 // the host's folder at source
	fresh                // a new file system, described by source
	written              // a file whose text is source
	layered              // an overlay whose changes are judged
	cached               // an overlay whose changes stay private
	masked               // a read-only overlay, for the sake of what is absent in it
	absent               // taken out of the overlay around it
)

type place struct {
	kind   kind
	mode   fs.FileMode
	source string
	upper  string // of an overlay that a mirror keeps up to date
}

// view is the file system as a confined program sees it. Both levels are made from it.
type view struct {
	places  map[string]place  // by real path; each holds for all that is below it, up to the next
	links   map[string]string // the symlinks that lead to the places, with their targets
	folders []string          // that must exist, if only empty
	layout  *layout.Layout
}

func newView(ctx context.Context, program string, command Command) (*view, error) {
	v := &view{places: maps.Clone(systemView().places), links: maps.Clone(systemView().links), layout: &layout.Layout{}}
	if command.Scope != nil {
		if command.Survey == nil {
			command.Survey = NewSurvey(command.Scope, command.Level, command.Toolchains)
		}
		var err error
		if v.layout, err = command.Survey.Layout(ctx, command.Toolchains); err != nil {
			return nil, err
		}
		if !command.hasLayers() {
			v.layout.ProtectControls()
		}
	}
	v.adaptSystem(program, command)
	for path, found := range v.layout.Places {
		v.places[path] = place{kind: kindOf(found.Right), mode: found.Mode}
	}
	for _, named := range v.layout.Granted {
		v.follow(named)
	}
	if command.Dir != "" {
		dir, err := filepath.Abs(command.Dir)
		if err != nil {
			return nil, err
		}
		v.folders = append(v.folders, v.follow(dir))
	}
	var errs []error
	for _, path := range command.ReadOnly {
		errs = append(errs, v.show(path, readOnly))
	}
	for _, path := range command.Writable {
		errs = append(errs, v.show(path, writable))
	}
	return v, errors.Join(errs...)
}

func kindOf(right scope.Right) kind {
	return [...]kind{scope.NoRight: hidden, scope.ReadOnly: readOnly, scope.ReadWrite: writable}[right]
}

// adaptSystem adds the interpreters to the system's folders, and hides whatever private lies inside either.
func (v *view) adaptSystem(program string, command Command) {
	closed := slices.Clone(v.layout.Closed)
	for _, path := range command.Closed {
		closed = append(closed, realPath(path))
	}
	if state, err := home.Find(""); err == nil {
		closed = append(closed, realPath(state))
	}
	homes := userHomes()
	for _, path := range slices.Concat(systemSecrets(), homes) {
		v.closeSettings(path)
	}
	v.showInterpreters(program, command, closed, homes)
	for _, path := range closed {
		v.close(path)
	}
}

func (v *view) show(path string, as kind) error {
	info, err := os.Stat(path)
	if err != nil {
		return err
	}
	if resolved := v.follow(path); v.at(resolved).kind != as {
		v.places[resolved] = place{kind: as, mode: info.Mode()}
	}
	return nil
}

// close hides a real path that has become visible. Some accounts have /bin or /usr/sbin for a home.
func (v *view) close(resolved string) {
	needed := slices.ContainsFunc([]string{"/bin", "/sbin", "/usr/bin", "/usr/sbin", "/usr/lib"}, func(dir string) bool { return pathname.Within(dir, resolved) })
	if needed || v.at(resolved).kind == hidden {
		return
	}
	if info, err := os.Lstat(resolved); err == nil {
		maps.DeleteFunc(v.places, func(path string, _ place) bool { return pathname.Within(path, resolved) })
		v.places[resolved] = place{kind: hidden, mode: info.Mode()}
	}
}

// follow returns the real path, and keeps the symlinks on the way so that the name works inside too.
func (v *view) follow(path string) string {
	resolved, links := trace(path)
	maps.Copy(v.links, links)
	return resolved
}

// at returns the place that holds for a real path.
func (v *view) at(resolved string) place { return v.places[v.top(resolved)] }

// top returns the path of the place that holds for a real path.
func (v *view) top(resolved string) string {
	for path := range upwards(resolved) {
		if _, ok := v.places[path]; ok {
			return path
		}
	}
	return "/"
}

// env gives the program places for its own files.
func (v *view) env(env []string, temp string) []string {
	added := []string{"TMPDIR=" + temp}
	if dir := getenv(env, "HOME"); !filepath.IsAbs(dir) || v.at(realPath(dir)).kind != writable {
		added = append(added, "HOME="+temp)
	}
	return slices.Concat(env, added)
}

// hiddenPlaces returns what the scope hides, in order.
func (v *view) hiddenPlaces() (paths []string) {
	for path, found := range v.layout.Places {
		if found.Right == scope.NoRight {
			paths = append(paths, path)
		}
	}
	slices.Sort(paths)
	return paths
}

// trace returns where an absolute path leads, and each symlink on the way with its target.
func trace(path string) (resolved string, links map[string]string) {
	const maxLinks = 40
	resolved, links = "/", map[string]string{}
	for rest, followed := path, 0; rest != ""; {
		var name string
		name, rest, _ = strings.Cut(strings.TrimLeft(rest, "/"), "/")
		next := filepath.Join(resolved, name)
		target, err := os.Readlink(next)
		if err != nil || followed == maxLinks {
			resolved = next
			continue
		}
		followed++
		links[next], rest = target, target+"/"+rest
		if filepath.IsAbs(target) {
			resolved = "/"
		}
	}
	return resolved, links
}

func realPath(path string) string {
	resolved, _ := trace(path)
	return resolved
}

// upwards yields a clean absolute path and each folder above it, short of the root.
func upwards(path string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for len(path) > 1 && yield(path) {
			path = path[:max(strings.LastIndexByte(path, '/'), 0)]
		}
	}
}
