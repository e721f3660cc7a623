// Package project reads the instructions, skills, slash commands and subagents of a project folder and its
// extensions. The folder may be an untrusted clone, so everything is treated as text: nothing is run, and nothing
// is read from outside the folder or from a denied path.
package project

import (
	"os"
	"path/filepath"
	"strings"
)

// Config says where to look.
type Config struct {
	Root    string // the project folder; "" to read only the plugins
	Plugins []Plugin
	Hidden  func(path string) bool // real paths in Root that the model must never see; may be nil
	// ThirdParty reports the real files in subfolders that are not the project's own instructions.
	// Readable reports the real files that the agent may read. Only NotesFor and Note need these two.
	ThirdParty, Readable func(path string) bool
}

// Plugin is an extension's folder. Its skills, commands and subagents are named "Name:name".
type Plugin struct {
	Name, Dir string
	// Paths from Dir. Each is a folder of them, or a single one.
	Skills, Commands, Subagents []string
	// Replace holds pairs of what its texts say and what that means here.
	Replace []string
}

// Project is what was found.
type Project struct {
	Instructions string   // each file under its name
	Imported     []string // real paths of the files that the instructions import
	Skills       []Skill
	Commands     []Command
	Subagents    []Subagent

	rules      []rule
	subfolders subfolders
}

// Load reads everything but the instructions of subfolders, which [Project.NotesFor] reads.
// What cannot be used is left out, with a warning.
func Load(config Config) (*Project, []string) {
	project := &Project{}
	var warnings []string
	if config.Root != "" {
		root := newFolder(config.Root, "", config.Hidden)
		root.personal = personalFolders()
		project.readInstructions(root)
		project.addCommands(root, filepath.Join(".claude", "commands"))
		project.addSkills(root, filepath.Join(".claude", "skills"))
		project.addSubagents(root, filepath.Join(".claude", "agents"))
		warnings = root.warnings
		project.subfolders = subfolders{root: root, thirdParty: config.ThirdParty, readable: config.Readable, read: map[string]Note{}}
	}
	for _, plugin := range config.Plugins {
		warnings = append(warnings, project.addPlugin(plugin)...)
	}
	return project, warnings
}

func (p *Project) addPlugin(plugin Plugin) (warnings []string) {
	from := newFolder(plugin.Dir, plugin.Name+":", nil) // it lives in Corral's home, all of which is hidden
	from.replacer = strings.NewReplacer(append([]string{"${CLAUDE_PLUGIN_ROOT}", from.root}, plugin.Replace...)...)
	for _, path := range plugin.Commands {
		p.addCommands(from, path)
	}
	for _, path := range plugin.Skills {
		p.addSkills(from, path)
	}
	for _, path := range plugin.Subagents {
		p.addSubagents(from, path)
	}
	return from.warnings
}

// personalFolders returns the real paths of the user's own Claude Code settings.
// They can lie inside a project, such as the user's home folder.
func personalFolders() (folders []string) {
	named := []string{os.Getenv("CLAUDE_CONFIG_DIR")}
	if home, err := os.UserHomeDir(); err == nil {
		named = append(named, filepath.Join(home, ".claude"))
	}
	for _, name := range named {
		if folder, err := filepath.EvalSymlinks(name); err == nil && filepath.IsAbs(folder) {
			folders = append(folders, folder)
		}
	}
	return folders
}

// SkillDirs returns the real folders of the skills, which the agent may read.
func (p *Project) SkillDirs() []string {
	dirs := make([]string, len(p.Skills))
	for i, skill := range p.Skills {
		dirs[i] = skill.Dir
	}
	return dirs
}
