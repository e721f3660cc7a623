package scope

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	gitconfig "github.com/go-git/go-git/v5/plumbing/format/config"

	"github.com/corral/corral/internal/text/pathname"
	"github.com/corral/corral/internal/text/textfile"
)

const (
	maxGitFileBytes = 1 << 20
	maxGitConfigs   = 32 // read for one repository, through includes
)

// gitControlNames are the entries of a git folder that hold, or lead to, programs and settings.
func gitControlNames() []string { return []string{"hooks", "config", "config.worktree", "commondir"} }

// inGitControl reports whether a folded path is, by its name alone, among a repository's
// hooks and settings, or is ".git" itself, which as a file sends git elsewhere.
func inGitControl(folded string) bool {
	if !strings.Contains(folded, ".git") {
		return false
	}
	names := strings.Split(folded, separator)
	isControl := func(name string) bool { return slices.Contains(gitControlNames(), name) }
	for i, name := range names {
		if name != ".git" {
			continue
		}
		rest := names[i+1:]
		if len(rest) == 0 || isControl(rest[0]) {
			return true
		}
		if (rest[0] == "modules" || rest[0] == "worktrees") && slices.ContainsFunc(rest, isControl) {
			return true
		}
	}
	return false
}

// gitUses reports whether a repository around the path, or around the project, would run
// it or take settings from it, or whether writing it would turn a folder into a repository.
func (s *Scope) gitUses(actual string) bool {
	controls, child := places{}, actual
	for dir := range parents(actual) {
		if !inGitFolder(dir) && isGitDir(dir, fold(filepath.Base(child))) && !isGitDir(dir, "") {
			return true
		}
		controls.add(s.gitControls(dir)...)
		child = dir
	}
	for dir := range upwards(s.project.real) {
		if !pathname.Within(actual, dir) {
			controls.add(s.gitControls(dir)...)
		}
	}
	return controls.covering(fold(actual)) != ""
}

func inGitFolder(dir string) bool { return strings.Contains(dir+separator, separator+".git"+separator) }

// isGitDir reports whether git would take dir for a repository, once it has an entry named added.
func isGitDir(dir, added string) bool {
	has := func(name string) bool {
		_, err := os.Lstat(filepath.Join(dir, name))
		return err == nil || fold(name) == added
	}
	return has("HEAD") && (has("commondir") || has("objects") && has("refs"))
}

// gitControls returns the real paths, existing or not, of the hooks and settings of the
// repository whose work tree or git folder is dir. It returns none for any other folder.
func (s *Scope) gitControls(dir string) []string {
	gitDir := filepath.Join(dir, ".git")
	if _, err := os.Lstat(gitDir); err != nil {
		if !isGitDir(dir, "") {
			return nil
		}
		gitDir = dir
	} else if target := pointedTo(gitDir, "gitdir:"); target != "" {
		gitDir = target
	}
	var controls []string
	configs, hooks := s.userGitConfigs(), []string{}
	for _, folder := range []string{gitDir, pointedTo(filepath.Join(gitDir, "commondir"), "")} {
		if folder != "" {
			controls = append(controls, filepath.Join(folder, "commondir"))
			configs = append(configs, filepath.Join(folder, "config"), filepath.Join(folder, "config.worktree"))
			hooks = append(hooks, filepath.Join(folder, "hooks"))
		}
	}
	for i := 0; i < min(len(configs), maxGitConfigs); i++ {
		includes, hookPaths := s.readGitConfig(configs[i], dir)
		configs, hooks = append(configs, includes...), append(hooks, hookPaths...)
	}
	for _, folder := range hooks {
		controls = append(append(controls, folder), linksBelow(folder)...)
	}
	controls = append(controls, configs...)
	for i, path := range controls {
		controls[i] = follow(path)
	}
	return controls
}

// userGitConfigs returns the files that every repository of this user takes settings from.
func (s *Scope) userGitConfigs() []string {
	if s.userHome == "" {
		return nil
	}
	return []string{filepath.Join(s.userHome, ".gitconfig"), filepath.Join(s.userHome, ".config", "git", "config")}
}

// pointedTo returns the folder that a one-line file names after prefix, or "".
func pointedTo(file, prefix string) string {
	text, err := textfile.Read(file, maxGitFileBytes)
	target, ok := strings.CutPrefix(text, prefix)
	if err != nil || !ok {
		return ""
	}
	return followFrom(filepath.Dir(file), strings.TrimSpace(target))
}

func followFrom(dir, path string) string {
	if !filepath.IsAbs(path) {
		path = dir + separator + path
	}
	return follow(path)
}

// readGitConfig returns the files that a config file includes and the hook folders that it sets.
func (s *Scope) readGitConfig(file, workTree string) (includes, hooks []string) {
	text, err := textfile.Read(file, maxGitFileBytes)
	if err != nil {
		return nil, nil
	}
	config := gitconfig.New()
	_ = gitconfig.NewDecoder(strings.NewReader(text)).Decode(config) // what came before a bad line still counts
	locate := func(dir string, paths []string) (found []string) {
		for _, path := range paths {
			if strings.HasPrefix(path, "~/") {
				path = s.absolute(path)
			}
			if path != "" {
				found = append(found, followFrom(dir, path))
			}
		}
		return found
	}
	included := config.Section("include").OptionAll("path")
	for _, conditional := range config.Section("includeIf").Subsections {
		included = append(included, conditional.OptionAll("path")...)
	}
	return locate(filepath.Dir(file), included), locate(workTree, config.Section("core").OptionAll("hooksPath"))
}
