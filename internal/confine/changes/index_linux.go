package changes

import (
	"bytes"
	"context"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"github.com/corral/corral/internal/confine/gitcontrol"
	"github.com/corral/corral/internal/confine/gitfile"
	"github.com/corral/corral/internal/confine/scope"
)

// refreshIndexes updates the stat data in each of git's indexes that a command wrote. That data describes
// the files in the command's layer, and a file gets another inode and change time when it lands. Until
// the index is refreshed, `git merge --abort` and the like would take each of those files for modified.
//
// A failure is ignored, since the next `git status` makes the same refresh.
func (l *Landing) refreshIndexes(d *disk) {
	written := map[string]*Change{}
	var indexes []*Change
	for i := range l.Changes {
		c := &l.Changes[i]
		if c.After.Staged != "" {
			indexes = append(indexes, c)
		} else if c.inLayer != nil && gitFolder(c.Path) == "" {
			written[c.Path] = c
		}
	}
	for _, index := range indexes {
		temp := filepath.Join(filepath.Dir(index.Path), scope.TempName(l.ID+"-index"))
		if index.inLayer != nil && len(written) > 0 {
			_ = d.refreshIndex(index, temp, written)
		}
		_ = d.removeAll(temp) // after a crash too
	}
}

func (d *disk) refreshIndex(landed *Change, temp string, written map[string]*Change) error {
	ctx := context.Background()
	c, err := d.look(ctx, landed.Path)
	if err != nil || !c.Before.sameContent(landed.After) {
		return err
	}
	gitDir := filepath.Dir(c.Path)
	tree := gitcontrol.WorkTree{Top: workTreeOf(gitDir), GitDir: gitDir, Common: commonDirOf(gitDir, readGitFile)}
	if named := tree.Setting("core.worktree"); named != "" && tree.Common == gitDir { // as in a submodule
		tree.Top = pointedTo(gitDir, []byte(named))
	}
	index := tree.ReadIndex(c.Path)
	if !d.refreshEntries(index, tree.Top, written) {
		return nil
	}
	index.Seal()
	// The index keeps its time, by which git knows which files may have changed too soon for their stat data to tell.
	c.After = c.Before
	c.Content = func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(index.Data)), nil }
	if c.After.Hash, err = Hash(ctx, bytes.NewReader(index.Data)); err != nil {
		return err
	}
	if err := d.in(temp, func(folder *os.Root, name string) error { return c.build(ctx, folder, name, syncAndClose) }); err != nil {
		return err
	}
	if err := newChecker(d, []Change{c}).check([]Change{c}); err != nil {
		return err
	}
	return d.rename(temp, c.Path)
}

// refreshEntries updates each entry that matched its file in the layer, if that file has landed and is unchanged since.
func (d *disk) refreshEntries(index gitfile.Index, top string, written map[string]*Change) (refreshed bool) {
	for entry := range index.Entries() {
		c := written[filepath.Join(top, entry.Name)]
		if c == nil || !index.Describes(entry, gitStat(c.inLayer)) {
			continue
		}
		if now, _ := d.stat(c.Path); now != nil && now.Size() == c.inLayer.Size() && now.ModTime().Equal(c.inLayer.ModTime()) {
			index.SetStat(entry, gitStat(now))
			refreshed = true
		}
	}
	return refreshed
}

func gitStat(info fs.FileInfo) gitfile.Stat {
	stat := info.Sys().(*syscall.Stat_t)
	return gitfile.Stat{
		Changed:  [2]uint32{uint32(stat.Ctim.Sec), uint32(stat.Ctim.Nsec)},
		Modified: [2]uint32{uint32(stat.Mtim.Sec), uint32(stat.Mtim.Nsec)},
		Device:   uint32(stat.Dev), Inode: uint32(stat.Ino), User: stat.Uid, Group: stat.Gid, Size: uint32(stat.Size),
	}
}
