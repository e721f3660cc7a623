package project

import (
	"cmp"
	"errors"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"github.com/corral/corral/internal/content/frontmatter"
)

const maxDescription = 1024 // characters; the rest is cut

// Command is a prompt that the user sends by name.
type Command struct {
	Name        string // without the slash
	Description string // one line
	text        string
	arguments   []string // names for its words, in order
}

// Match returns the index of the name that the user typed, or -1. An extension's
// command needs no prefix if no other command has the rest of its name.
func Match(names []string, typed string) int {
	if i := slices.IndexFunc(names, func(name string) bool { return strings.EqualFold(name, typed) }); i >= 0 {
		return i
	}
	hasRest := func(name string) bool {
		_, rest, prefixed := strings.Cut(name, ":")
		return prefixed && strings.EqualFold(rest, typed)
	}
	first := slices.IndexFunc(names, hasRest)
	if first >= 0 && slices.ContainsFunc(names[first+1:], hasRest) {
		return -1
	}
	return first
}

func (p *Project) addCommands(from *folder, path string) {
	from.eachMarkdown(path, func(file, name string) error { return p.addCommand(from, file, name) })
}

func (p *Project) addCommand(from *folder, file, name string) error {
	text, err := from.read(file, "a command", func(inside string) bool {
		return isMarkdown(inside) && from.mayLinkTo(inside, "commands")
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
	header, body, err := splitHeader(text)
	if err != nil {
		return command, "", err
	}
	description, err := frontmatter.Field(header, "description")
	if err != nil {
		return command, "", err
	}
	if body == "" {
		return command, "", errors.New("it holds no instructions")
	}
	arguments, _ := frontmatter.List(header, "arguments") // other tools keep other things under this key
	return Command{Name: from.prefix + name, Description: oneLine(cmp.Or(description, firstLine(body))), text: from.fillIn(body), arguments: arguments}, header, nil
}

// splitHeader refuses front matter that never ends, since what it forbids would go unread.
func splitHeader(text string) (header, body string, err error) {
	header, body, found := frontmatter.Split(text)
	body = strings.TrimSpace(body)
	if !found && strings.HasPrefix(body, "---") {
		return "", "", errors.New(`its description and other front matter must stand between two "---" lines`)
	}
	return header, body, nil
}

func firstLine(body string) string {
	first, _, _ := strings.Cut(body, "\n")
	return strings.TrimLeft(first, "# ")
}

func isMarkdown(name string) bool { return strings.EqualFold(filepath.Ext(name), ".md") }

func oneLine(text string) string {
	runes := []rune(strings.Join(strings.Fields(text), " "))
	return string(runes[:min(len(runes), maxDescription)])
}
