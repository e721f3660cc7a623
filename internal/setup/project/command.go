package project

import (
	"errors"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"

	"github.com/corral/corral/internal/content/frontmatter"
)

const (
	maxDescription = 1024 // characters; the rest is cut
	maxDepth       = 4    // folders below commands
)

// Command is a prompt that the person sends by name.
type Command struct {
	Name        string // without the slash
	Description string // one line
	text        string
}

var placeholder = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\$(ARGUMENTS|[1-9])\b`) })

// Expand returns the prompt, with args for $ARGUMENTS and its words for $1 to $9.
// If the prompt has no place for them, they follow it.
func (c Command) Expand(args string) string {
	args = strings.TrimSpace(args)
	words, placed := strings.Fields(args), false
	text := placeholder().ReplaceAllStringFunc(c.text, func(mark string) string {
		if mark == "$ARGUMENTS" {
			placed = true
			return args
		}
		if index := int(mark[1] - '1'); index < len(words) {
			placed = placed || index == len(words)-1
			return words[index]
		}
		return mark
	})
	if !placed && args != "" {
		text += "\n\nARGUMENTS: " + args
	}
	return text
}

func (p *Project) addCommands(from *folder, place string) {
	var walk func(names []string, prefix string, depth int)
	walk = func(names []string, prefix string, depth int) {
		for _, name := range names {
			base := filepath.Base(name)
			var err error
			switch isDir := from.isDir(name); {
			case isDir && depth == maxDepth:
				err = errors.New("it is nested too deep")
			case isDir:
				walk(from.list(name), prefix+base+":", depth+1)
			case isMarkdown(base) && from.isNew(name):
				err = p.addCommand(from, name, prefix+strings.TrimSuffix(base, filepath.Ext(base)))
			}
			if err != nil {
				from.leaveOut(name, err)
			}
		}
	}
	if isMarkdown(place) {
		walk([]string{place}, "", 0)
	} else {
		walk(from.list(place), "", 0)
	}
}

func (p *Project) addCommand(from *folder, file, name string) error {
	text, err := from.read(file, "a command", func(inside string) bool {
		return isMarkdown(inside) && isUnder(inside, "commands")
	})
	if err != nil {
		return err
	}
	command, _, err := newCommand(from, name, text)
	if err != nil {
		return err
	}
	if p.hasCommand(command.Name) {
		return errors.New("another command has the same name")
	}
	if command.Description == "" {
		first, _, _ := strings.Cut(command.text, "\n")
		command.Description = oneLine(strings.TrimLeft(first, "# "))
	}
	p.Commands = append(p.Commands, command)
	return nil
}

func (p *Project) hasCommand(name string) bool {
	return slices.ContainsFunc(p.Commands, func(c Command) bool { return strings.EqualFold(c.Name, name) })
}

func newCommand(from *folder, name, text string) (command Command, header string, err error) {
	if strings.ContainsFunc(name, func(r rune) bool { return r == ' ' || !unicode.IsPrint(r) }) {
		return command, "", errors.New("its name holds a space or a control character; rename it")
	}
	header, body, _ := frontmatter.Split(text)
	description, err := frontmatter.Field(header, "description")
	if err != nil {
		return command, "", err
	}
	if body = strings.TrimSpace(body); body == "" {
		return command, "", errors.New("it holds no instructions")
	}
	if from.prefix != "" {
		body = strings.ReplaceAll(body, "${CLAUDE_PLUGIN_ROOT}", from.root)
	}
	return Command{Name: from.prefix + name, Description: oneLine(description), text: body}, header, nil
}

func isMarkdown(name string) bool { return strings.EqualFold(filepath.Ext(name), ".md") }

func oneLine(text string) string {
	runes := []rune(strings.Join(strings.Fields(text), " "))
	return string(runes[:min(len(runes), maxDescription)])
}
