package changes

import (
	"context"
	"path/filepath"
	"slices"
	"strings"
)

// Net sums up changes that landed one after another. A path keeps more than one change only
// if someone else changed it between them.
func Net(history []Change) []Change {
	history = slices.Clone(history)
	Sort(history)
	var net []Change
	for _, c := range history {
		last := len(net) - 1
		if last >= 0 && net[last].Path == c.Path && continues(net[last].After, c) {
			net[last].After, net[last].Ignored = c.After, c.Ignored
		} else {
			net = append(net, c)
		}
	}
	return slices.DeleteFunc(net, func(c Change) bool { return c.Before.Kind != Folder && c.Idle() })
}

// continues reports whether a change starts from a state. A folder's mode and a refreshed index do not count.
func continues(from State, c Change) bool {
	sameKind := from.Kind == c.Before.Kind
	return from.Same(c.Before) || (sameKind && (from.Kind == Folder || isGitIndex(c.Path)))
}

// Reverse proposes the changes that take back a list from Net. Kept returns the content with a
// hash, or nil. It leaves, and returns as left, each path that has changed since or cannot be restored.
func Reverse(ctx context.Context, net []Change, kept func(hash string) Content) (list []Change, left []string, err error) {
	r := &reversal{leave: map[string]bool{}, planned: map[string]*Change{}}
	defer r.disk.close()
	for i, landed := range net {
		if i > 0 && net[i-1].Path == landed.Path {
			r.leave[landed.Path] = true
			continue
		}
		if err := r.consider(ctx, landed, kept); err != nil {
			return nil, nil, err
		}
	}
	r.keepRepositoriesSound()
	r.keepFoldersInUse()
	for _, c := range r.list {
		if r.lacksFolder(c) {
			r.leave[c.Path] = true
		}
		if r.leave[c.Path] {
			left = append(left, c.Path)
		} else if r.planned[c.Path] != nil {
			list = append(list, *c)
		}
	}
	return list, left, nil
}

type reversal struct {
	disk    disk
	list    []*Change
	planned map[string]*Change // those of the list that have not been given up in silence
	leave   map[string]bool
}

func (r *reversal) consider(ctx context.Context, landed Change, kept func(hash string) Content) error {
	c, err := r.disk.look(ctx, landed.Path)
	if err != nil || landed.Before.Kind == Special {
		return err
	}
	c.After, c.Ignored, c.Content = landed.Before, landed.Ignored, kept(landed.Before.Hash)
	if c.Before.sameContent(landed.After) {
		c.Before.Shown = landed.After.Shown
	}
	if c.Before.Kind == c.After.Kind && sameAttrs(landed.Before.Attrs, landed.After.Attrs) {
		c.After.Attrs = c.Before.Attrs // any that were set since stay
	}
	if c.Before.Kind == Folder && landed.Idle() {
		c.After = c.Before // only to let the landing in
	} else if c.Idle() {
		return nil
	}
	lost := c.After.Kind == File && !c.inPlace() && c.Content == nil
	r.list, r.planned[c.Path] = append(r.list, &c), &c
	r.leave[c.Path] = lost || !continues(landed.After, c)
	return nil
}

// keepRepositoriesSound takes back all of a .git folder or none of it, and removes no object
// from one that stays: a commit or a stash made since may need it.
func (r *reversal) keepRepositoriesSound() {
	moved := map[string]bool{}
	for _, c := range r.list {
		repository := gitFolder(c.Path)
		if repository == "" {
			continue
		}
		whole := r.planned[repository]
		removed := whole != nil && whole.After.Kind == Absent
		isObject := strings.Contains(c.Path[len(repository):]+separator, separator+"objects"+separator)
		switch {
		case !removed && isObject && c.After.Kind == Absent:
			delete(r.planned, c.Path)
			delete(r.leave, c.Path)
		case r.leave[c.Path] || (removed && r.holdsOthers(c)):
			moved[repository] = true
		}
	}
	for _, c := range r.list {
		if repository := gitFolder(c.Path); moved[repository] && r.planned[c.Path] != nil {
			r.leave[c.Path] = true
		}
	}
}

// keepFoldersInUse gives up the removal of a folder that holds anything which stays.
func (r *reversal) keepFoldersInUse() {
	for _, c := range slices.Backward(r.list) {
		if !r.holdsOthers(c) {
			continue
		}
		if c.After.Kind == Absent {
			c.After = c.Before
		} else {
			r.leave[c.Path] = true
		}
	}
}

// holdsOthers reports whether a change would remove a folder in which something is to stay.
func (r *reversal) holdsOthers(c *Change) bool {
	if r.planned[c.Path] == nil || c.Before.Kind != Folder || c.After.Kind == Folder {
		return false
	}
	names, err := r.disk.names(c.Path)
	return err != nil || slices.ContainsFunc(names, func(name string) bool { return r.kindAfter(filepath.Join(c.Path, name)) != Absent })
}

func (r *reversal) lacksFolder(c *Change) bool {
	if c.After.Kind == Absent {
		return false
	}
	folder := filepath.Dir(c.Path)
	if r.planned[folder] != nil {
		return r.kindAfter(folder) != Folder
	}
	_, err := r.disk.open(folder)
	return err != nil
}

// kindAfter returns what will stand at a path that is in the plan. Any other path counts as a file that stays.
func (r *reversal) kindAfter(path string) Kind {
	switch c := r.planned[path]; {
	case c == nil:
		return File
	case r.leave[path]:
		return c.Before.Kind
	default:
		return c.After.Kind
	}
}

// Collapse replaces the paths inside a .git folder by that folder.
func Collapse(paths []string) (collapsed []string) {
	for _, path := range paths {
		if repository := gitFolder(path); repository != "" {
			path = repository
		}
		collapsed = append(collapsed, path)
	}
	return slices.Compact(collapsed)
}
