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

// commandPlaces are places outside the granted folders that commands can read, and that the file tools
// may therefore read too when a call names them. A search of the project does not cover them.
type commandPlaces struct {
	folders     atomic.Pointer[[]CommandFolder]
	inToolchain atomic.Pointer[func(actual string) bool]
}

// ShowCommandFolders lets the file tools read the private folders of the session's commands.
func (s *Scope) ShowCommandFolders(folders []CommandFolder) { s.commands.folders.Store(&folders) }

// ShowToolchains lets the file tools read each real path for which inToolchain is true, unless the path is denied.
func (s *Scope) ShowToolchains(inToolchain func(actual string) bool) {
	s.commands.inToolchain.Store(&inToolchain)
}

func (s *Scope) commandFolders() []CommandFolder {
	if folders := s.commands.folders.Load(); folders != nil {
		return *folders
	}
	return nil
}

// fromCommandName returns where an absolute name is stored, if it is one that only commands see. Any other name stays as it is.
func (s *Scope) fromCommandName(name string) string {
	clean := filepath.Clean(name)
	for _, f := range s.commandFolders() {
		if f.As == "" || !pathname.Within(clean, f.As) || pathname.Within(clean, f.Dir) {
			continue
		}
		actual := realpath.Follow(clean)
		if s.granted(clean) || s.granted(actual) || pathname.Within(actual, s.project.real) || f.Overlaid && existsIn(f.As, clean[len(f.As):]) {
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

// commandName returns the name by which commands know a path in one of their private folders, or "" for any other path.
func (s *Scope) commandName(actual string) string {
	for _, f := range s.commandFolders() {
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

// readsAsCommand reports whether a path only reads one of the commandPlaces.
func (s *Scope) readsAsCommand(p Path) bool {
	if p.Access != Read && p.Access != Search || p.lexical != "" || s.deniedToCommands(p.Named) || s.deniedToCommands(p.Real) {
		return false
	}
	if s.commandName(p.Real) != "" {
		return true
	}
	inToolchain := s.commands.inToolchain.Load()
	return inToolchain != nil && s.zone(p.Real, pathname.Fold(p.Real)) == outside && (*inToolchain)(p.Real)
}

// deniedToCommands is Hidden, except that a command's private folder does not count as Corral's own state.
func (s *Scope) deniedToCommands(path string) bool {
	name := s.commandName(path)
	if name == "" {
		return s.Hidden(path)
	}
	folded := pathname.Fold(name)
	return s.hiddenByDefault(folded) || s.denied.find(folded, 0) != ""
}
