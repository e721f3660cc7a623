// Package project reads the instructions, skills and commands that a project folder and
// its extensions hold. The folder may be a stranger's, so all of it is only text: nothing
// is run, nothing is imported, and no link brings in a file of another kind.
package project

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Config says where to look.
type Config struct {
	Root    string // the project folder; "" to read only the plugins
	Plugins []Plugin
	Hidden  func(path string) bool // real paths in Root that the model must never see; may be nil
}

// Plugin is an extension's folder. Its skills and commands are named "Name:name".
type Plugin struct {
	Name, Dir string
	// Further places, relative to Dir. Each is a folder of them, or a single one.
	Skills, Commands []string
}

// Project is what was found.
type Project struct {
	Instructions string // for the system prompt, each file under its name
	Skills       []Skill
	Commands     []Command
}

// Load reads everything once. What cannot be used is left out, with a warning.
func Load(config Config) (*Project, []string) {
	project := &Project{}
	var warnings []string
	read := func(from *folder, commands, skills []string) {
		for _, place := range commands {
			project.addCommands(from, place)
		}
		for _, place := range skills {
			project.addSkills(from, place)
		}
		warnings = append(warnings, from.warnings...)
	}
	if config.Root != "" {
		root := newFolder(config.Root, "", config.Hidden)
		root.personal = personalFolder()
		project.Instructions = instructions(root)
		read(root, []string{filepath.Join(".claude", "commands")}, []string{filepath.Join(".claude", "skills")})
	}
	for _, plugin := range config.Plugins {
		// A plugin lives in Corral's home, all of which is hidden.
		read(newFolder(plugin.Dir, plugin.Name+":", nil), append([]string{"commands"}, plugin.Commands...), append([]string{"skills"}, plugin.Skills...))
	}
	return project, warnings
}

// personalFolder returns the real path of the person's own Claude Code set-up, or "".
// It lies inside a project that is their home folder.
func personalFolder() string {
	home, err := os.UserHomeDir()
	if err != nil {
		return ""
	}
	folder, _ := filepath.EvalSymlinks(filepath.Join(home, ".claude"))
	return folder
}

// SkillDirs returns the real folders of the skills, which the agent may read.
func (p *Project) SkillDirs() []string {
	dirs := make([]string, len(p.Skills))
	for i, skill := range p.Skills {
		dirs[i] = skill.Dir
	}
	return dirs
}

// instructions joins the instruction files. One that links to another, or repeats it, counts once.
func instructions(root *folder) string {
	names := slices.Concat(root.named(".", "CLAUDE.md"), root.named(".claude", "CLAUDE.md"), root.named(".", "AGENTS.md"))
	var texts, parts []string
	for _, name := range names {
		text, err := root.read(name, "an instruction file", isInstructions)
		if text = strings.TrimSpace(text); err != nil {
			root.leaveOut(name, err)
		} else if text != "" && !slices.Contains(texts, text) {
			texts = append(texts, text)
			parts = append(parts, fmt.Sprintf("From the project's %s:\n\n%s", filepath.ToSlash(name), text))
		}
	}
	return strings.Join(parts, "\n\n")
}

// isInstructions knows the names under which agents of any make look for instructions.
func isInstructions(inside string) bool {
	switch strings.ToLower(filepath.Base(inside)) {
	case "claude.md", "agents.md", "gemini.md", "copilot-instructions.md":
		return true
	}
	return false
}
