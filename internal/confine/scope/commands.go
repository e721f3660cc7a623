package scope

import (
	"os"
	"path/filepath"
	"sync/atomic"

	"github.com/corral/corral/internal/confine/realpath"
	"github.com/corral/corral/internal/text/pathname"
)

// CommandFolder is a private folder of a session's commands, such as their /tmp. It lies in Corral's home.
type CommandFolder struct {
	Dir string // its real path
	// As is the path at which commands see the folder, if that is not Dir.
	As string
	// Overlaid says that commands also see the real files at As, which then come first.
	Overlaid bool
}

// CommandPlaces are places outside the granted folders that commands can read, and that the file tools
// may therefore read too when a call names them. A search of the project does not cover them.
type CommandPlaces struct {
	folders     atomic.Pointer[[]CommandFolder]
	inToolchain atomic.Pointer[func(actual string) bool]
}

// CommandPlaces returns the places that the file tools may read because commands can.
func (s *Scope) CommandPlaces() *CommandPlaces { return &s.commands }

// ShowFolders lets the file tools read the private folders of the session's commands.
func (c *CommandPlaces) ShowFolders(folders []CommandFolder) { c.folders.Store(&folders) }

// ShowToolchains lets the file tools read each real path for which inToolchain is true, unless the path is denied.
func (c *CommandPlaces) ShowToolchains(inToolchain func(actual string) bool) {
	c.inToolchain.Store(&inToolchain)
}

func (c *CommandPlaces) shown() []CommandFolder {
	if folders := c.folders.Load(); folders != nil {
		return *folders
	}
	return nil
}

// storedAt returns where an absolute name is stored, if it is one that only commands see. Any other name stays as it is.
func (c *CommandPlaces) storedAt(g *Grants, name string) string {
	clean := filepath.Clean(name)
	for _, f := range c.shown() {
		if f.As == "" || !pathname.Within(clean, f.As) || pathname.Within(clean, f.Dir) {
			continue
		}
		actual := realpath.Follow(clean)
		if g.granted(clean) || g.granted(actual) || pathname.Within(actual, g.project.real) || f.Overlaid && existsIn(f.As, clean[len(f.As):]) {
			continue
		}
		if rest := clean[len(f.As):]; existsIn(f.Dir, rest) {
			return f.Dir + rest
		}
	}
	return name
}

// existsIn reports whether dir+rest exists without leaving dir. A command can plant a symlink
// to any place, and the answer must not tell what is there.
func existsIn(dir, rest string) bool {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return false
	}
	defer root.Close()
	_, err = root.Stat("." + rest)
	return err == nil
}

// nameOf returns the name by which commands know a path in one of their private folders, or "" for any other path.
func (c *CommandPlaces) nameOf(actual string) string {
	for _, f := range c.shown() {
		switch {
		case !pathname.Within(actual, f.Dir):
		case f.As == "":
			return actual
		default:
			return f.As + actual[len(f.Dir):]
		}
	}
	return ""
}

// readsAsCommand reports whether a path only reads one of the CommandPlaces.
func (s *Scope) readsAsCommand(p Path) bool {
	if p.Access != Read && p.Access != Search || p.lexical != "" || s.deniedToCommands(p.Named) || s.deniedToCommands(p.Real) {
		return false
	}
	if s.commands.nameOf(p.Real) != "" {
		return true
	}
	inToolchain := s.commands.inToolchain.Load()
	return inToolchain != nil && s.zone(p.Real, pathname.Fold(p.Real)) == outside && (*inToolchain)(p.Real)
}

// deniedToCommands is Hidden, except that a command's private folder does not count as Corral's own state.
func (s *Scope) deniedToCommands(path string) bool {
	name := s.commands.nameOf(path)
	if name == "" {
		return s.Hidden(path)
	}
	folded := pathname.Fold(name)
	return s.hiddenByDefault(folded) || s.denied.find(folded, 0) != ""
}
