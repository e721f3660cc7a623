package gitquery

import (
	"cmp"
	"errors"
	"slices"

	"github.com/corral/corral/internal/confine/gitfile"
	"github.com/corral/corral/internal/confine/realpath"
	"github.com/corral/corral/internal/text/pathname"
)

var errIndex = errors.New("its index cannot be read")

// stagingIn returns what an index holds on one state of the disk.
func stagingIn(disk realpath.Disk, gitDir string) (gitfile.Staging, error) {
	data, err := disk.Read(pathname.Child(gitDir, "index"), maxOutputBytes)
	if err != nil || len(data) == 0 {
		return gitfile.Staging{}, err
	}
	staging, ok := gitfile.ReadStaging(data, func(name string) []byte {
		shared, _ := disk.Read(pathname.Child(gitDir, name), maxOutputBytes)
		return shared
	})
	if !ok {
		return staging, errIndex
	}
	return staging, nil
}

// compareIndexes returns the wanted files that the changes stage, since the user's next commit would hold them.
// It also returns a test of whether a file was staged before the changes, in which case it is the user's or approved.
func (q query) compareIndexes(wanted func(File) bool) (added []File, wasStaged func(File) bool, err error) {
	gitDirs := append(q.future.List(pathname.Child(q.tree.Common, "worktrees")), q.tree.Common)
	before := make([]gitfile.Staging, len(gitDirs))
	if q.tree.IsRepository() { // or else nobody has judged the index that is there
		for i, gitDir := range gitDirs {
			before[i], _ = stagingIn(realpath.Disk{}, gitDir) // without it, less counts as the user's
		}
	}
	wasStaged = func(file File) bool {
		return slices.ContainsFunc(before, func(staging gitfile.Staging) bool { return staging.Has(file.key()) })
	}
	for i, gitDir := range gitDirs {
		after, err := stagingIn(q.future, gitDir)
		if err != nil {
			return nil, nil, err
		}
		for _, entry := range after.ChangedSince(before[i]) {
			if file := (File{Name: entry.Name, Version: Version{entry.Mode, entry.Object}}); !wasStaged(file) && wanted(file) {
				added = append(added, file)
			}
		}
	}
	slices.SortFunc(added, func(a, b File) int { return cmp.Compare(a.Name, b.Name) })
	return added, wasStaged, nil
}
