package project

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/corral/corral/internal/content/frontmatter"
)

// Skill is a folder of instructions that the model loads when it needs them.
type Skill struct {
	Command
	Alias     string // the name in its front matter, by which its text and other skills may know it
	Dir, File string // real paths
	Manual    bool   // only the user starts it, as a command
}

func (p *Project) addSkills(from *folder, path string) {
	names := []string{path}
	if filepath.Base(path) == "skills" || len(from.named(path, "SKILL.md")) == 0 {
		names = from.list(path)
	}
	for _, name := range names {
		if !from.isNew(name) || !from.isDir(name) && filepath.Ext(name) != "" {
			continue // a README, or the like
		}
		skill, header, err := readSkill(from, name)
		if err != nil {
			from.leaveOut(name, err)
			continue
		}
		p.Skills = append(p.Skills, skill)
		if frontmatter.Bool(header, "user-invocable", true) && !p.hasCommand(skill.Name) {
			p.Commands = append(p.Commands, skill.Command)
		}
	}
}

func readSkill(from *folder, name string) (skill Skill, header string, err error) {
	// The whole folder becomes readable, so a symlink may lead only to another skill's.
	skill.Dir, err = from.resolve(name, "directly inside a folder named skills", func(inside string) bool {
		return filepath.Base(filepath.Dir(inside)) == "skills"
	})
	if err != nil {
		return skill, "", err
	}
	files := from.named(name, "SKILL.md")
	if len(files) == 0 {
		return skill, "", errors.New("it has no SKILL.md")
	}
	text, err := from.read(files[0], "a SKILL.md", func(inside string) bool {
		return strings.EqualFold(filepath.Base(inside), "SKILL.md")
	})
	if err != nil {
		return skill, "", err
	}
	if name = filepath.Base(name); name == "." { // the plugin is one skill
		name = strings.TrimSuffix(from.prefix, ":")
	}
	if skill.Command, header, err = newCommand(from, name, text); err != nil {
		return skill, "", err
	}
	alias, err := frontmatter.Field(header, "name")
	if err != nil {
		return skill, "", err
	}
	skill.Alias = from.prefix + cmp.Or(alias, name)
	skill.File = filepath.Join(skill.Dir, filepath.Base(files[0]))
	skill.Manual = frontmatter.Bool(header, "disable-model-invocation", false)
	skill.text = fmt.Sprintf("This skill's files are in %s\n\n%s", skill.Dir, strings.ReplaceAll(skill.text, "${CLAUDE_SKILL_DIR}", skill.Dir))
	return skill, header, nil
}
