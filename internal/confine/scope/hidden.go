package scope

import (
	"strings"

	"github.com/corral/corral/internal/text/pathname"
)

const defaultNames = ".env, .env.*, .ssh, .aws, .gnupg and .netrc"

// Hidden reports whether a path is denied or private, whichever folders are granted.
func (s *Scope) Hidden(actual string) bool { return s.hiddenPlace(actual) != nil }

// hiddenPlace is hiddenName for every spelling of a real path.
func (s *Scope) hiddenPlace(actual string) *Denial {
	for _, name := range s.spellings(actual) {
		if denial := s.hiddenName(fold(name)); denial != nil {
			return denial
		}
	}
	return nil
}

// hiddenName says why a folded path is out of sight, in words that follow the path.
func (s *Scope) hiddenName(folded string) *Denial {
	if private := s.private.covering(folded); private != "" && !s.inSkillBelow(folded, private) {
		return &Denial{Reason: "holds Corral's own state or credentials, which no agent may use"}
	}
	if entry := s.denied.find(folded, 0); entry != "" {
		return &Denial{Reason: "is denied by deniedPaths", Key: "deniedPaths", Entry: entry}
	}
	// Whatever lifts the deepest such name is at or below the others, and so lifts them too.
	if end := lastDefault(folded); end >= 0 && s.lifted.find(folded, end) == "" {
		return &Denial{Reason: "is denied by default, since " + defaultNames + " tend to hold secrets"}
	}
	return nil
}

func (s *Scope) inSkillBelow(folded, private string) bool {
	for _, skill := range s.skills {
		for _, dir := range []string{skill.folded, fold(skill.named)} {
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
		switch name := folded[start:end]; name {
		case ".env", ".ssh", ".aws", ".gnupg", ".netrc":
			return end
		default:
			if strings.HasPrefix(name, ".env.") && name != ".env.example" {
				return end
			}
		}
		end = start - 1
	}
	return -1
}
