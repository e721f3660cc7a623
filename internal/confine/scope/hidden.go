package scope

import (
	"slices"
	"strings"

	"github.com/corral/corral/internal/text/pathname"
)

const defaultNames = ".env, .env.*, .ssh, .aws, .gnupg and .netrc"

// Hidden reports whether a path is denied or private, whichever folders are granted.
func (s *Scope) Hidden(actual string) bool { return s.hiddenPlace(actual) != nil }

// MayLiftBelow reports whether a "!x" entry could bring back something inside a hidden folder.
func (g *Grants) MayLiftBelow(actual string) bool {
	return !g.lifted.isEmpty() && lastDefault(pathname.Fold(actual)) >= 0
}

// hiddenPlace is hiddenName for every spelling of a real path.
func (s *Scope) hiddenPlace(actual string) *Denial {
	for _, name := range s.spellings(actual) {
		if denial := s.hiddenName(pathname.Fold(name)); denial != nil {
			return denial
		}
	}
	return nil
}

// hiddenName says why a folded path is out of sight, in words that follow the path.
func (s *Scope) hiddenName(folded string) *Denial {
	if denial := s.hiddenByOwner(folded); denial != nil {
		return denial
	}
	if s.hiddenByDefault(folded) {
		return &Denial{Reason: "is denied by default, since " + defaultNames + " tend to hold secrets"}
	}
	return nil
}

// hiddenByOwner covers what is denied for what it is, and not for its name alone.
func (s *Scope) hiddenByOwner(folded string) *Denial {
	if private := s.private.Covering(folded); private != "" && !s.inSkillBelow(folded, private) {
		return &Denial{Reason: "holds Corral's own state or credentials, which no agent may use"}
	}
	if entry := s.denied.find(folded, 0); entry != "" {
		return &Denial{Reason: "is denied by deniedPaths", Key: "deniedPaths", Entry: entry}
	}
	if link := s.discovery.deniedLinkTo(folded); link != "" {
		return &Denial{Reason: "is denied by default, since " + s.Display(link) + " is a symlink to it"}
	}
	return nil
}

func (g *Grants) hiddenByDefault(folded string) bool {
	// Whatever lifts the deepest such name is at or below the others, and so lifts them too.
	end := lastDefault(folded)
	return end >= 0 && g.lifted.find(folded, end) == ""
}

func (g *Grants) inSkillBelow(folded, private string) bool {
	for _, skill := range g.skills {
		for _, dir := range []string{skill.folded, pathname.Fold(skill.named)} {
			if len(dir) > len(private) && pathname.Within(folded, dir) {
				return true
			}
		}
	}
	return false
}

// lastDefault returns where the last name that is denied by default ends in a folded path, or -1.
func lastDefault(folded string) int {
	for end := len(folded); end > 0; {
		start := strings.LastIndexAny(folded[:end], "/"+separator) + 1
		if isDeniedByDefault(folded[start:end]) {
			return end
		}
		end = start - 1
	}
	return -1
}

// isDeniedByDefault reports whether a folded name is one of defaultNames, or an editor's copy of one,
// such as .env~, #.env#, ..env.swp or ".env copy".
func isDeniedByDefault(name string) bool {
	if name == "" || name[0] != '.' && name[0] != '#' {
		return false
	}
	if name == ".ssh" || name == ".aws" || name == ".gnupg" {
		return true
	}
	start := len(name) - len(strings.TrimLeft(name, ".#")) - 1
	name = strings.TrimRight(name[start:], "~#")
	ending, found := strings.CutPrefix(name, ".env")
	if !found {
		ending, found = strings.CutPrefix(name, ".netrc")
	}
	return found && !isEnvExample(name) && (ending == "" || marksCopy(ending))
}

// isEnvExample reports whether a folded name is that of a .env with placeholders, which projects commit on purpose.
func isEnvExample(name string) bool {
	return name == ".env.example" || name == ".env.sample" || name == ".env.template"
}

// marksCopy tells the endings of .env.local, .env-old and .env_20260101 from those of .envrc and .env-sample.
func marksCopy(ending string) bool {
	switch ending[0] {
	case '.', '~', ' ', '(':
		return true
	case '-', '_':
		word := strings.TrimLeft(ending, "-_")
		marks := strings.Fields("0 1 2 3 4 5 6 7 8 9 bak backup old orig copy save jb_")
		return slices.ContainsFunc(marks, func(mark string) bool { return strings.HasPrefix(word, mark) })
	}
	return false
}
