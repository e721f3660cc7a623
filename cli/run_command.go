package cli

import (
	"fmt"
	"strings"
	"unicode"

	"github.com/corral/corral"
	"github.com/corral/corral/internal/setup/project"
	"github.com/corral/corral/internal/text/suggest"
)

// expandCommand splits a prompt such as "/review a.go" into the user's words and the command's text.
// Any other prompt is all words, since one may well begin with a path.
func (a *app) expandCommand(commands []corral.Command, prompt string) (words, text string) {
	name, isCommand := strings.CutPrefix(prompt, "/")
	if end := strings.IndexFunc(name, unicode.IsSpace); end >= 0 {
		name, words = name[:end], strings.TrimSpace(name[end:])
	}
	if !isCommand || strings.Contains(name, "/") {
		return prompt, ""
	}
	var names []string
	for _, command := range commands {
		names = append(names, command.Name)
	}
	if i := project.Match(names, name); i >= 0 {
		return words, commands[i].Expand(words)
	}
	if !pathExists("/" + name) {
		a.warn(fmt.Sprintf("There is no command %.80q, so the prompt is sent as it is; %.300s", "/"+name, suggest.Hint(name, names)))
	}
	return prompt, ""
}
