package sandbox

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/corral/corral/internal/confine/changes"
	"github.com/corral/corral/internal/confine/sandbox/launcher"
	"github.com/corral/corral/internal/confine/scope"
	"github.com/corral/corral/internal/text/pathname"
)

// HoldsLayers reports whether a folder can be a command's Scratch. Overlayfs needs the folder to be on a local file
// system with extended attributes, and outside the folders that are overlaid.
func HoldsLayers(dir string, granted *scope.Scope) bool {
	dir = realPath(dir)
	var system unix.Statfs_t
	if unix.Statfs(dir, &system) != nil || slices.ContainsFunc(granted.Readable(), func(top string) bool { return pathname.Within(dir, top) }) {
		return false
	}
	switch uint32(system.Type) {
	case unix.OVERLAYFS_SUPER_MAGIC, unix.NFS_SUPER_MAGIC, unix.FUSE_SUPER_MAGIC, unix.ECRYPTFS_SUPER_MAGIC,
		unix.V9FS_MAGIC, unix.CIFS_SUPER_MAGIC, unix.SMB2_SUPER_MAGIC, unix.CEPH_SUPER_MAGIC:
		return false
	}
	return unix.Setxattr(dir, "user.corral", nil, 0) == nil
}

// addLayers turns the scope's writable folders into overlays whose upper folders lie in the
// command's Scratch, and takes what the scope hides out of them and out of the read-only folders.
func (v *view) addLayers(command Command) (layers []changes.Layer, err error) {
	below := v.planCaches(command)
	if err := v.planLayers(command); err != nil {
		return nil, err
	}
	scratch := realPath(command.Scratch)
	masks, err := v.makeMasks(scratch, keptCapabilities(command.Scope) != 0)
	if err != nil {
		return nil, fmt.Errorf("hiding the denied files: %w", err)
	}
	maps.Copy(masks, below)
	for i, dir := range slices.Sorted(maps.Keys(v.places)) {
		p := v.places[dir]
		upper, work := filepath.Join(scratch, "upper"+strconv.Itoa(i)), filepath.Join(scratch, "work"+strconv.Itoa(i))
		if command.LongRunning && (p.kind == layered || p.kind == masked && slices.Contains(command.Scope.Readable(), dir)) {
			p.upper = upper
		}
		lower := dir
		switch p.kind {
		case masked:
			if p.upper == "" {
				upper, work = "", ""
			} else { // only the mirror writes to it
				err = errors.Join(os.Mkdir(upper, 0o700), os.Mkdir(work, 0o700), resemble(upper, dir))
			}
		case layered:
			layers = append(layers, changes.Layer{Dir: dir, Upper: upper, Start: v.layout, Layout: v.layout})
			err = errors.Join(os.Mkdir(upper, 0o700), os.Mkdir(work, 0o700), resemble(upper, dir))
		case cached:
			if p.source != "" {
				upper = realPath(p.source)
			}
			if !exists(dir) {
				lower = filepath.Join(scratch, "empty"+strconv.Itoa(i))
				err = os.Mkdir(lower, 0o700)
			}
			err = errors.Join(err, os.MkdirAll(upper, 0o700), os.Mkdir(work, 0o700))
		default:
			continue
		}
		if err != nil {
			return nil, fmt.Errorf("making a layer for %s: %w", dir, err)
		}
		p.source = launcher.OverlayOf(upper, work, masks[dir], lower)
		v.places[dir] = p
	}
	return layers, nil
}

// planCaches gives each of the command's caches a place. It returns the folder that lies below each cache, if one does.
func (v *view) planCaches(command Command) map[string]string {
	below := map[string]string{}
	for _, cache := range command.Caches {
		if around := v.at(realPath(cache.Dir)).kind; !exists(cache.Dir) && around != hidden && around != temp {
			continue // no mount point is ever made in one of the host's folders
		}
		if exists(cache.Below) {
			below[v.follow(cache.Dir)] = realPath(cache.Below)
		}
		v.places[v.follow(cache.Dir)] = place{kind: cached, mode: os.ModeDir, source: cache.Upper}
	}
	return below
}

// planLayers gives the scope's places the kinds that they have with layers.
func (v *view) planLayers(command Command) error {
	mounts := sync.OnceValue(mountPoints)
	mountBelow := func(dir string) string {
		for _, point := range mounts() {
			if point != dir && pathname.Within(point, dir) {
				return point
			}
		}
		return ""
	}
	for _, path := range slices.Sorted(maps.Keys(v.layout.Places)) {
		p, top := v.places[path], v.top(filepath.Dir(path))
		above := v.places[top].kind
		_, topIsGranted := v.layout.Places[top]
		switch {
		case p.kind != kindOf(v.layout.Places[path].Right): // the command was given it whole
		case p.kind == hidden && !v.layout.Unseen(path):
			// A live socket or a closed folder is covered instead. Were it absent, removing its folder would remove it.
		case p.kind == hidden && (above == layered || above == masked):
			v.setKind(path, absent)
		case p.kind == hidden && above == readOnly && topIsGranted && mountBelow(top) == "":
			v.setKind(top, masked)
			v.setKind(path, absent)
		case p.kind == hidden:
		case above == layered:
			// A read-only mount would let a checkout half succeed. The guard refuses the whole instead.
			delete(v.places, path)
		case p.kind == readOnly && command.LongRunning && p.mode.IsDir() && slices.Contains(command.Scope.Readable(), path) && mountBelow(path) == "":
			v.setKind(path, masked) // so that a denied file that appears later can be hidden
		case p.kind == writable && !p.mode.IsDir():
			v.setKind(path, readOnly) // only a folder can have a layer
		case p.kind == writable:
			if point := mountBelow(path); point != "" {
				return fmt.Errorf("%s cannot have a copy-on-write layer, since %s inside it is a mount. "+
					"In extraWritableDirs, list that mount and the folders beside it in place of the folder around them", path, point)
			}
			v.setKind(path, layered)
		}
	}
	return nil
}

// mirrored returns, in order, the folders whose overlays a mirror keeps up to date.
func (v *view) mirrored() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(v.places)), func(dir string) bool { return v.places[dir].upper == "" })
}

func (v *view) setKind(path string, to kind) {
	p := v.places[path]
	p.kind = to
	v.places[path] = p
}

// mountPoints lists this process's mounts. In a user namespace, an overlay cannot be put on a folder with one inside.
func mountPoints() (points []string) {
	const pointField = 4
	unescape := strings.NewReplacer(`\040`, " ", `\011`, "\t", `\012`, "\n", `\134`, `\`)
	table, _ := os.ReadFile("/proc/self/mountinfo") // without it, the kernel refuses in its own words
	for line := range strings.Lines(string(table)) {
		if fields := strings.SplitN(line, " ", pointField+2); len(fields) > pointField {
			points = append(points, unescape.Replace(fields[pointField]))
		}
	}
	return points
}

// resemble gives a folder the mode, owner, attributes and time of a real one, since an overlay shows those of its topmost layer.
func resemble(dir, actual string) error {
	var status unix.Stat_t
	if err := unix.Lstat(actual, &status); err != nil {
		return nil //nolint:nilerr // it is gone, and nothing of it will show
	}
	if os.Geteuid() == 0 {
		_ = os.Lchown(dir, int(status.Uid), int(status.Gid)) // in a container, not every user can be named
	}
	if err := changes.CopyAttrs(actual, dir); err != nil {
		return err
	}
	return errors.Join(unix.Chmod(dir, status.Mode&0o7777), unix.UtimesNano(dir, []unix.Timespec{status.Atim, status.Mtim}))
}

// explainOverlay names the causes for which the kernel refuses an overlay, since its own answer is only a number.
func explainOverlay(err error, scratch string) error {
	if !strings.HasPrefix(err.Error(), launcher.MountingOverlay) {
		return err
	}
	return fmt.Errorf("a copy-on-write layer could not be mounted, so the command was not run (%w). Its changes would be kept in %s, "+
		"which must be on a local file system such as ext4, XFS or Btrfs, and outside the granted folders: set CORRAL_HOME or TMPDIR to such a place "+
		"(in a container, a volume). The kernel must have the overlay module, and the folder itself cannot be on FAT or ignore letter case. "+
		"Or set `sandbox: reduced`, which protects less and has no undo", err, scratch)
}
