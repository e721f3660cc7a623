// Package skill is the Skill tool, which hands the model a skill's instructions as plain text.
package skill

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/corral/corral/internal/setup/project"
	"github.com/corral/corral/internal/text/suggest"
	"github.com/corral/corral/internal/tool"
)

type input struct {
	Skill string `json:"skill" jsonschema:"The skill's name, as listed"`
	Args  string `json:"args,omitempty" jsonschema:"Arguments, if the skill takes any"`
}

// Tool returns the Skill tool. Its description lists the skills that the model may load.
func Tool(all []project.Skill) *tool.Tool {
	var skills []project.Skill
	var names []string
	var description strings.Builder
	description.WriteString("Loads a skill: instructions for one kind of task. When a task fits a skill, load it before you begin. " +
		"A skill's other files are opened with Read. The skills:")
	for _, skill := range all {
		if !skill.Manual {
			skills, names = append(skills, skill), append(names, skill.Name)
			fmt.Fprintf(&description, "\n- %s: %s", skill.Name, skill.Description)
		}
	}
	if len(skills) == 0 {
		description.WriteString(" none.")
	}
	return tool.New(tool.Def[input]{
		Name:        "Skill",
		Description: description.String(),
		Run: func(_ context.Context, call *tool.Call, in input) (tool.Result, error) {
			name := strings.TrimPrefix(strings.TrimSpace(in.Skill), "/")
			index := slices.IndexFunc(names, func(known string) bool { return strings.EqualFold(known, name) })
			if index < 0 {
				index = slices.IndexFunc(skills, func(s project.Skill) bool { return strings.EqualFold(s.Alias, name) })
			}
			if index < 0 {
				return tool.Result{}, fmt.Errorf("no skill is named %q: %s", in.Skill, suggest.Hint(name, names))
			}
			skill := skills[index]
			call.Files.Cite(skill.File)
			return tool.Result{Text: skill.Expand(in.Args), More: "Read " + skill.File + " for the rest."}, nil
		},
	})
}
