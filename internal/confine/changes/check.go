package changes

import (
	"context"
	"fmt"
	"io/fs"
	"path/filepath"
	"time"
)

// A file is often in use for a moment only, as when an editor saves it or runs `git status`.
const (
	inUseWait  = 500 * time.Millisecond
	inUseRetry = 10 * time.Millisecond
)

// databaseLogs end the names of the files beside a SQLite database that hold its latest transactions. A program that is
// killed leaves them behind. If the database is then replaced, SQLite applies the log to the wrong content, and corrupts it.
var databaseLogs = []string{"-wal", "-journal"}

// InUse is the cause when a file cannot be replaced or removed, because a process has it open for
// writing or has locked it. That process would go on writing to a file that no longer has a name.
type InUse struct {
	By string // the process, in words
}

func (u *InUse) Error() string {
	return u.By + " has it open for writing or locked, and would lose its later writes; try again when that has ended, or work on a copy of the file"
}

// Check returns a *Conflict if a path is no longer as its change found it, and an error
// that wraps *InUse if a file that would be replaced or removed is in use.
func (l *Landing) Check() error {
	var d disk
	defer d.close()
	checker := newChecker(&d, l.Changes)
	checker.skipsRefresh = true // Swap leaves out a refresh that would conflict
	return checker.check(l.Changes)
}

type checker struct {
	*disk
	holders      holders
	gitPaths     map[string]bool // that the landing changes
	waited       time.Duration
	skipsRefresh bool
}

func newChecker(d *disk, list []Change) *checker {
	k := &checker{disk: d, gitPaths: map[string]bool{}}
	for i := range list {
		if gitFolder(list[i].Path) != "" {
			k.gitPaths[list[i].Path] = true
		}
	}
	return k
}

func (k *checker) check(list []Change) error {
	var changed []string
	for i := range list {
		c := &list[i]
		if k.skipsRefresh && c.refreshesIndex() {
			continue
		}
		if err := k.waitUntilFree(c); err != nil {
			return err
		}
		now, err := k.stat(c.Path)
		if err != nil {
			return err
		}
		staysFolder := c.Before.Kind == Folder && c.inPlace() && now != nil && now.IsDir()
		if !staysFolder && (!c.Appended || !c.canAppend(now)) && !Untouched(c.found, now) && !k.adoptRefreshedIndex(c) {
			changed = append(changed, c.Path)
		}
	}
	if changed != nil {
		return &Conflict{changed}
	}
	return nil
}

// adoptRefreshedIndex reports whether the path is git's index and has the same entries as before.
// If so, the change now starts from that index.
func (k *checker) adoptRefreshedIndex(c *Change) bool {
	if c.Before.Staged == "" || c.refreshesIndex() {
		return false
	}
	now, err := k.look(context.Background(), c.Path)
	if err != nil || !now.Before.sameStaged(c.Before) || now.Before.sameContent(c.After) {
		return false
	}
	c.Before, c.found = now.Before, now.found
	return true
}

func (k *checker) waitUntilFree(c *Change) error {
	for {
		holder := k.holder(c)
		if holder == "" {
			return nil
		}
		if k.waited >= inUseWait || c.refreshesIndex() {
			return &fs.PathError{Op: "write", Path: c.Path, Err: &InUse{By: holder}}
		}
		time.Sleep(inUseRetry)
		k.waited += inUseRetry
	}
}

// holder returns the process that is using the file which a change replaces or removes, or "".
func (k *checker) holder(c *Change) string {
	// git locks a file by creating another beside it, which it later renames over the first.
	if lock := c.Path + ".lock"; k.gitPaths[c.Path] && !k.gitPaths[lock] && !c.inPlace() && k.exists(lock) {
		return fmt.Sprintf("git (see %s)", filepath.Base(lock))
	}
	if !c.Discards() || c.Appended {
		return ""
	}
	return k.holders.find(c.Path)
}
