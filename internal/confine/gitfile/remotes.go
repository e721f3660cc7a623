package gitfile

import (
	"maps"
	"slices"
)

// remoteKeys say where a remote is, and what a push sends there.
const remoteKeys = `remote.*.url remote.*.pushurl remote.*.push remote.*.mirror`

// remoteChoiceKeys choose the remote of a plain `git push` or `git pull`.
const remoteChoiceKeys = `branch.*.remote branch.*.pushremote remote.pushdefault`

// KeepsRemotes reports whether, after a change to one config file, the user's next push and pull go
// where they went before. All holds the settings of every config of the repository before the change.
//
// Adding a remote keeps them, since git uses the new remote only when told to. Removing one does
// not, because the next command could add it again with another address.
func KeepsRemotes(before, after []byte, all []Setting) bool {
	old, errOld := ParseConfig(before)
	now, errNow := ParseConfig(after)
	if errOld != nil || errNow != nil {
		return false
	}
	remotes, inUse := remotesOf(slices.Concat(all, old))
	isExisting := func(s Setting) bool {
		// With no other choice git pushes to origin, so a new origin beside another remote is a change of address too.
		return s.isIn(remoteKeys) && (remotes[s.Subsection] || (s.Subsection == "origin" && len(remotes) > 0))
	}
	if !slices.Equal(filter(old, isExisting), filter(now, isExisting)) {
		return false
	}
	for _, s := range filter(now, func(s Setting) bool { return s.isIn(remoteChoiceKeys) || s.Key() == "submodule.*.url" }) {
		switch {
		case slices.Contains(old, s):
		case s.Section == "submodule":
			if slices.ContainsFunc(old, func(was Setting) bool { return was.Key() == s.Key() && was.Subsection == s.Subsection }) {
				return false
			}
		case s.Name == "remote" && len(remotes) == 0: // a new clone
		case !inUse[s.Value]:
			return false
		}
	}
	return true
}

// remotesOf returns the names of a repository's remotes, and of the remotes that a branch may follow unasked.
func remotesOf(settings []Setting) (remotes, inUse map[string]bool) {
	remotes, inUse = map[string]bool{}, map[string]bool{".": true, "origin": true}
	for _, s := range settings {
		switch {
		case s.isIn(remoteKeys):
			remotes[s.Subsection] = true
		case s.isIn(remoteChoiceKeys):
			inUse[s.Value] = true
		}
	}
	if len(remotes) == 1 {
		maps.Copy(inUse, remotes)
	}
	return remotes, inUse
}

func filter(settings []Setting, keep func(Setting) bool) []Setting {
	return slices.DeleteFunc(slices.Clone(settings), func(s Setting) bool { return !keep(s) })
}
