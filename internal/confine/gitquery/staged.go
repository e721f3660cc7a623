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

// stagedIn returns what an index holds on one state of the disk.
func stagedIn(disk realpath.Disk, gitDir string) ([]gitfile.Staged, error) {
	data, err := disk.Read(pathname.Child(gitDir, "index"), maxOutputBytes)
	if err != nil || len(data) == 0 {
		return nil, err
	}
	staged, ok := gitfile.StagedFiles(data, func(name string) []byte {
		shared, _ := disk.Read(pathname.Child(gitDir, name), maxOutputBytes)
		return shared
	})
	if !ok {
		return nil, errIndex
	}
	return staged, nil
}

// compareIndexes returns the wanted files that the changes stage, since the user's next commit
// would hold them. It also returns all that was staged before the changes, which is the user's or approved.
func (q query) compareIndexes(wanted func(File) bool) (added []File, before map[gitfile.Staged]bool, err error) {
	before = map[gitfile.Staged]bool{}
	gitDirs := append(q.future.List(pathname.Child(q.tree.Common, "worktrees")), q.tree.Common)
	if q.tree.IsRepository() { // or else nobody has judged the index that is there
		for _, gitDir := range gitDirs {
			staged, _ := stagedIn(realpath.Disk{}, gitDir) // without it, less counts as the user's
			for _, entry := range staged {
				before[entry] = true
			}
		}
	}
	for _, gitDir := range gitDirs {
		staged, err := stagedIn(q.future, gitDir)
		if err != nil {
			return nil, nil, err
		}
		for _, entry := range staged {
			if file := (File{Name: entry.Name, Version: Version{entry.Mode, entry.Object}}); !before[entry] && wanted(file) {
				added = append(added, file)
			}
		}
	}
	slices.SortFunc(added, func(a, b File) int { return cmp.Compare(a.Name, b.Name) })
	return added, before, nil
}
