package project

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/corral/corral/internal/content/frontmatter"
	"github.com/corral/corral/internal/tool"
	"github.com/corral/corral/spec"
)

const maxSubagents = 200 // of one project or plugin

var subagentName = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[A-Za-z0-9][\w.-]{0,63}$`) })

// Subagent is a file of an agents folder, or an entry of the agent file. Only the owner sets its Tools.
type Subagent struct {
	spec.Subagent
	Name string
	// Requested and Declined are its file's lists. They choose among the main agent's tools.
	Requested, Declined []string
	Refused             []string // what its file lists and cannot have, as written
}

// ToolsInWords says which tools it has, for the user and the model.
func (s Subagent) ToolsInWords() string {
	names := slices.Concat(s.Requested, s.Tools)
	if slices.Contains(s.Requested, "*") {
		names[0] = "the main agent's tools"
	}
	text := cmp.Or(strings.Join(names, ", "), "no tools")
	if len(names) > 0 && len(s.Declined) > 0 {
		text += "; not " + strings.Join(s.Declined, ", ")
	}
	return text
}

func (p *Project) addSubagents(from *folder, path string) {
	from.eachMarkdown(path, func(file, _ string) error {
		if strings.EqualFold(filepath.Base(file), "readme.md") {
			return nil
		}
		if from.subagents++; from.subagents > maxSubagents {
			return fmt.Errorf("there are more than %d subagents", maxSubagents)
		}
		subagent, err := readSubagent(from, file)
		if err != nil {
			return err
		}
		if slices.ContainsFunc(p.Subagents, func(other Subagent) bool { return strings.EqualFold(other.Name, subagent.Name) }) {
			return errors.New("another subagent has the same name")
		}
		p.Subagents = append(p.Subagents, subagent)
		return nil
	})
}

func readSubagent(from *folder, file string) (subagent Subagent, err error) {
	text, err := from.read(file, "a subagent", func(inside string) bool { return isMarkdown(inside) && from.mayLinkTo(inside, "agents") })
	if err != nil {
		return subagent, err
	}
	header, body, err := splitHeader(text)
	field := func(key string) string {
		value, fieldErr := frontmatter.Field(header, key)
		err = errors.Join(err, fieldErr)
		return value
	}
	list := func(key string) []string {
		names, listErr := frontmatter.List(header, key)
		err = errors.Join(err, listErr)
		for i, name := range names {
			names[i] = from.fillIn(name)
		}
		return names
	}
	name := cmp.Or(field("name"), strings.TrimSuffix(filepath.Base(file), filepath.Ext(file)))
	name = strings.Join(strings.Fields(name), "-")
	if !subagentName().MatchString(name) {
		return subagent, fmt.Errorf("%.80q cannot be a name: use up to 64 letters, digits, dots, - and _", name)
	}
	subagent.Name, subagent.Prompt = from.prefix+name, from.fillIn(body)
	subagent.Description = oneLine(cmp.Or(field("description"), firstLine(body)))
	if turns, err := strconv.Atoi(field("maxTurns")); err == nil {
		subagent.MaxTurns = max(turns, 0)
	}
	subagent.setTools(list("tools"), slices.Concat(list("disallowedTools"), list("disallowed-tools")))
	return subagent, err
}

// setTools cannot honour a rule such as Write(docs/**), so it grants nothing by one and forbids the whole tool.
func (s *Subagent) setTools(listed, disallowed []string) {
	for _, written := range disallowed {
		name, _, _ := strings.Cut(written, "(")
		s.Declined = append(s.Declined, name)
	}
	if listed == nil || slices.Contains(listed, "*") {
		s.Requested = []string{"*"}
		return
	}
	for _, written := range listed {
		switch name := grantable(written); {
		case name == "":
			s.Refused = append(s.Refused, written)
		case !slices.Contains(s.Requested, name) && !slices.Contains(s.Declined, name):
			s.Requested = append(s.Requested, name)
		}
	}
}

// grantable returns Corral's name for a tool, or "" if a subagent's own file cannot give it.
func grantable(written string) string {
	if strings.HasPrefix(written, "mcp__") {
		return written
	}
	for _, entry := range tool.Catalogue {
		if strings.EqualFold(entry.Name, written) && !entry.Shell && !entry.Delegates {
			return entry.Name
		}
	}
	return ""
}
