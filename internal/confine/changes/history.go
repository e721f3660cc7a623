package changes

import "slices"

// Net combines consecutive changes into their net effect. A path keeps more than one change only if another program
// changed the path between them.
func Net(history []Change) []Change {
	shown := map[string]string{} // the text of a diff, by the content's hash; a change that only touched a file has none
	for _, c := range history {
		for _, s := range []State{c.Before, c.After} {
			if s.Shown != "" {
				shown[s.Hash] = s.Shown
			}
		}
	}
	history = slices.DeleteFunc(slices.Clone(history), func(c Change) bool { return c.refreshesIndex() })
	Sort(history)
	var net []Change
	for _, c := range history {
		c.Before.Shown, c.After.Shown = shown[c.Before.Hash], shown[c.After.Hash]
		switch last := len(net) - 1; {
		case last < 0 || net[last].Path != c.Path:
			net = append(net, c)
		case continues(net[last].After, c.Before):
			net[last].After, net[last].Ignored = c.After, c.Ignored
			net[last].Appended = net[last].Appended || c.Appended
			net[last].Replaced = (net[last].Replaced || c.Replaced) && c.After.Kind == File
		case c.Idle(): // it only touched what someone else had changed
		case net[last].Idle():
			net[last] = c
		default:
			net = append(net, c)
		}
	}
	return slices.DeleteFunc(net, func(c Change) bool {
		return c.refreshesIndex() || (c.Before.Kind != Folder && c.Idle() && !c.retimes() && !c.hasHardLinks())
	})
}

// continues reports whether a path is still in a state. A folder's mode, and the stat data in git's index, do not count.
func continues(then, now State) bool {
	return then.Same(now) || then.sameStaged(now) || (then.Kind == Folder && now.Kind == Folder)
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
