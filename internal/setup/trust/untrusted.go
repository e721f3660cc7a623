package trust

import (
	"slices"
	"strings"
)

// Narrowed is the approval that an agent file needs if it writes one of the lists under untrusted.
func Narrowed(key string) Permission {
	return NewPermission("narrowed "+key, "trust whatever "+key+" leaves out")
}

// narrowedBy returns the approval that goes with a limit, if that is an entry of such a list.
func narrowedBy(limit string) (Permission, bool) {
	key, _, _ := strings.Cut(limit, ": ")
	return Narrowed(key), strings.HasPrefix(key, "untrusted.")
}

// withNarrowed completes a record that holds the entries of a list, but not the approval:
// to accept the one was to accept the other.
func (r Record) withNarrowed() Record {
	for _, limit := range r.Limits {
		if approval, listed := narrowedBy(limit); listed && !slices.Contains(r.Permissions, approval) {
			r.Permissions = append(r.Permissions, approval)
		}
	}
	return r
}
