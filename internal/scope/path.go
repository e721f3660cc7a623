// Package scope knows which files an agent may touch, and opens only those.
package scope

// Access is what a call wants to do with a path.
type Access int

// The kinds of access.
const (
	Read           Access = iota // read one file
	Search                       // search or list below a path; the project's root means every readable folder
	Write                        // create or replace one file
	ReadKnowledge                // read or list in the wiki, for its own tools
	WriteKnowledge               // change the wiki, for its own tools
	KeepSources                  // add to, or move within, the originals, for their own tools
)

// Changes reports whether the access can change a file.
func (a Access) Changes() bool { return a == Write || a == WriteKnowledge || a == KeepSources }

// Path is a name from a call together with the place that it leads to.
type Path struct {
	Named  string // absolute and clean, links not followed
	Real   string // every link followed; it need not exist
	Access Access
}
