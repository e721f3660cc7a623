package extension

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/corral/corral/internal/content/frontmatter"
	"github.com/corral/corral/internal/text/textfile"
	"github.com/corral/corral/internal/tool"
)

const (
	maxSubagents    = 200
	maxSubagentSize = 256 << 10
)

// Subagent is a file of a plugin's agents folder.
type Subagent struct {
	Name        string // "plugin:name"
	Description string
	Prompt      string
	Tools       []string
	MaxTurns    int
}

func (p *Plugin) readSubagents(places []string) {
	var files []string
	for _, place := range places {
		// A place that is missing was noted already, or is the optional agents folder.
		_ = fs.WalkDir(os.DirFS(p.Dir), filepath.ToSlash(place), func(name string, _ fs.DirEntry, err error) error {
			if strings.EqualFold(path.Ext(name), ".md") && !strings.EqualFold(path.Base(name), "readme.md") {
				files = append(files, name)
			}
			return err
		})
	}
	if files = union(files); len(files) > maxSubagents {
		p.note("only the first %d of its subagents are used", maxSubagents)
	}
	for _, file := range files[:min(len(files), maxSubagents)] {
		if err := p.readSubagent(file); err != nil {
			p.note("the subagent in %s is left out: %v", file, err)
		}
	}
}

func (p *Plugin) readSubagent(file string) error {
	text, err := textfile.Read(filepath.Join(p.Dir, file), maxSubagentSize)
	if err != nil {
		return err
	}
	header, body, _ := frontmatter.Split(text)
	field := func(key string) string {
		value, fieldErr := frontmatter.Field(header, key)
		err = errors.Join(err, fieldErr)
		return value
	}
	name := cmp.Or(field("name"), strings.TrimSuffix(path.Base(file), path.Ext(file)))
	name = strings.Join(strings.Fields(name), "-")
	subagent := Subagent{
		Name:        p.Name + ":" + name,
		Description: cmp.Or(field("description"), "A subagent of the extension "+p.Name+"."),
		Prompt:      strings.TrimSpace(body),
	}
	if turns, err := strconv.Atoi(field("maxTurns")); err == nil {
		subagent.MaxTurns = max(turns, 0)
	}
	listed, disallowed := toolNames(field("tools")), toolNames(field("disallowedTools"))
	if err := errors.Join(err, checkName(name)); err != nil {
		return err
	}
	if slices.ContainsFunc(p.Subagents, func(other Subagent) bool { return strings.EqualFold(other.Name, subagent.Name) }) {
		return errors.New("another has the same name")
	}
	var refused []string
	for _, written := range listed {
		if name := p.allowedTool(written); name == "" {
			refused = append(refused, written)
		} else if _, barred := slices.BinarySearch(disallowed, written); !barred {
			subagent.Tools = append(subagent.Tools, name)
		}
	}
	if len(refused) > 0 {
		p.note("the subagent %s does not get %s", subagent.Name, strings.Join(refused, ", "))
	}
	p.Subagents = append(p.Subagents, subagent)
	return nil
}

// toolNames reads a list in any of the ways that it is written: "Read, Grep", [Read, "Grep"], or one a line.
// What is in brackets stays with its name, so Read(docs/**) is no tool and grants nothing.
func toolNames(list string) []string {
	depth := 0
	names := strings.FieldsFunc(list, func(r rune) bool {
		switch r {
		case '(':
			depth++
		case ')':
			depth--
		}
		return depth <= 0 && (unicode.IsSpace(r) || strings.ContainsRune(`,[]"'`, r))
	})
	return union(slices.DeleteFunc(names, func(name string) bool { return name == "-" }))
}

// allowedTool returns Corral's name for a tool, or "" if an extension's subagent cannot have it.
func (p *Plugin) allowedTool(written string) string {
	// Claude Code puts the plugin's name before those of its servers.
	if rest, found := strings.CutPrefix(written, "mcp__plugin_"+p.Name+"_"); found {
		return "mcp__" + rest
	}
	if strings.HasPrefix(written, "mcp__") {
		return written
	}
	for _, entry := range tool.Catalogue {
		if strings.EqualFold(entry.Name, written) && entry.Core && !entry.Shell && !entry.Delegates {
			return entry.Name
		}
	}
	return ""
}
