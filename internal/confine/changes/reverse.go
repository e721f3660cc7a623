package changes

import (
	"context"
	"strings"
	"time"
)

// Reversal describes changes that have landed, so that they can be undone.
type Reversal struct {
	// Changes is a list from [Net].
	Changes []Change
	// Kept returns the old content with a hash, or nil if no intact copy is kept.
	Kept func(ctx context.Context, hash string) Content
	// Project is the real folder in which something may have been built from the changed files, since the time Landed.
	Project string
	Landed  time.Time
}

// Plan returns the changes that would undo the landed ones. It skips a path that has changed since or cannot be
// restored, and any path that must change together with such a path. The skipped paths are returned as left.
func (v Reversal) Plan(ctx context.Context) (list []Change, left []string, err error) {
	r := &reverser{Reversal: v, planned: map[string]*step{}}
	defer r.disk.close()
	for i, landed := range v.Changes {
		if i > 0 && v.Changes[i-1].Path == landed.Path {
			if s := r.planned[landed.Path]; s != nil {
				s.left = true // someone else changed it between two landings
			}
		} else if err := r.consider(ctx, landed); err != nil {
			return nil, nil, err
		}
	}
	r.findContent(ctx)
	r.keepGitStorage()
	for count := -1; count != r.countLeft(); { // each rule may leave a path that another rule depends on
		count = r.countLeft()
		r.keepRepositoriesWhole()
		r.keepCheckoutsWhole()
		r.keepNewWorkTreesWhole()
		r.keepDatabasesWhole()
		r.keepRenamesWhole()
		r.keepFoldersInUse()
	}
	r.chooseTimes(ctx)
	for _, s := range r.steps {
		switch {
		case !s.left:
			list = append(list, s.Change)
		case !s.Idle():
			left = append(left, s.Path)
		}
	}
	list = append(list, r.otherLinks(ctx, list)...)
	Sort(list)
	joinLinks(list)
	return list, left, ctx.Err()
}

type reverser struct {
	Reversal
	disk    disk
	holders holders
	steps   []*step
	planned map[string]*step // the steps, by path
}

// step takes back the change to one path.
type step struct {
	Change
	landed Change
	left   bool // it will not be made
	lost   bool // its content is nowhere to be had
}

func (r *reverser) countLeft() (count int) {
	for _, s := range r.steps {
		if s.left {
			count++
		}
	}
	return count
}

func (r *reverser) consider(ctx context.Context, landed Change) error {
	c, err := r.disk.look(ctx, landed.Path)
	if err != nil || landed.Before.Kind == Special {
		return err
	}
	upgradeHash(ctx, &landed.Before, c)
	upgradeHash(ctx, &landed.After, c)
	asLanded := continues(landed.After, c.Before)
	c.After, c.Ignored = landed.Before, landed.Ignored
	c.Replaced = landed.Replaced && asLanded && (c.Before.Inode == "") != (c.After.Inode == "")
	if c.Before.sameContent(landed.After) {
		c.Before.Shown = landed.After.Shown
	}
	if c.Before.Kind == c.After.Kind && landed.Before.sameOwnerAndAttrs(landed.After) {
		c.After.Owner, c.After.Attrs = c.Before.Owner, c.Before.Attrs // any that were set since stay
	}
	if landed.Idle() {
		if !asLanded {
			return nil
		}
		c.After.Mode = c.Before.Mode
	}
	if c.inPlace() && !c.Before.Modified.Equal(landed.After.Modified) {
		c.After.Modified = time.Time{} // someone else has touched it since
	}
	// A folder stays in the list, to let the landing in. So does a file that others may have to be linked to.
	if c.refreshesIndex() || (c.Idle() && !c.retimes() && c.Before.Kind != Folder && !c.hasHardLinks()) {
		return nil
	}
	// A log that is still in use is left, so that it does not make the whole reversal fail.
	s := &step{Change: c, landed: landed, left: !asLanded || (landed.Appended && r.holders.find(c.Path) != "")}
	r.steps, r.planned[c.Path] = append(r.steps, s), s
	return nil
}

// upgradeHash gives a state from a record of version 1, which hashed zeros like any other bytes, the hash of the same content today.
func upgradeHash(ctx context.Context, recorded *State, now Change) {
	differsInForm := strings.HasSuffix(now.Before.Hash, sparseSuffix) && !strings.HasSuffix(recorded.Hash, sparseSuffix)
	if differsInForm && recorded.Size == now.Before.Size && Copy(ctx, nil, now.Old, recorded.Size, recorded.Hash) == nil {
		recorded.Hash = now.Before.Hash
	}
}

// findContent finds each file's old content. A file that was renamed needs no kept copy.
func (r *reverser) findContent(ctx context.Context) {
	onDisk := map[string]Content{}
	for _, s := range r.steps {
		if s.Before.Hash != "" {
			onDisk[s.Before.Hash] = s.Old
		}
	}
	for _, s := range r.steps {
		if s.After.Kind != File || s.inPlace() {
			continue
		}
		if s.Content = onDisk[s.After.Hash]; s.Content == nil {
			s.Content = r.Kept(ctx, s.After.Hash)
		}
		s.lost = s.Content == nil
		s.left = s.left || s.lost
	}
}
