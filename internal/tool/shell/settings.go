package shell

import (
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/corral/corral/internal/confine/changes"
	"github.com/corral/corral/internal/confine/sandbox"
	"github.com/corral/corral/internal/confine/usersettings"
)

// readUserSettings returns a function that reads the user's settings when it is first called, so that a session with no command never does.
func readUserSettings(config Config) func() *usersettings.Settings {
	return sync.OnceValue(func() *usersettings.Settings {
		return usersettings.Read(usersettings.Config{
			Scope: config.Scope, Toolchains: config.ToolchainDirs, Hosted: config.Hosted,
			Layers: config.Level == sandbox.Full, Unconfined: config.Level == sandbox.Off,
		})
	})
}

// stillShared returns the user's files and folders for a command, less those that the user has removed meanwhile.
func stillShared(user *usersettings.Settings) []usersettings.Shared {
	return slices.DeleteFunc(slices.Clone(user.Shared), func(shared usersettings.Shared) bool {
		_, err := os.Stat(shared.Path)
		return err != nil && !shared.MayBeMissing
	})
}

// share adds the user's hooks, programs and caches to what a command can reach.
func (s *Shell) share(c *sandbox.Confinement, own *ownFolders) {
	c.Toolchains = slices.Concat(c.Toolchains, s.folders.user().Hooks)
	for _, shared := range own.shared {
		switch {
		case shared.Layer == "":
			c.ReadOnly = append(c.ReadOnly, shared.Path)
		case own.downloads == "":
			c.Caches = append(c.Caches, sandbox.Cache{Dir: shared.Path, Below: filepath.Join(own.sharedDownloads, shared.Layer)})
		default:
			c.Caches = append(c.Caches, sandbox.Cache{Dir: shared.Path, Upper: filepath.Join(own.downloads, shared.Layer)})
		}
	}
}

// settingsHints say which of the user's settings a command's programs lack: the first time, and whenever such a command fails.
func (s *Shell) settingsHints(o outcome) (hints []string) {
	words := pathLike().FindAllString(o.command, maxHintWords)
	for _, note := range s.folders.user().Notes {
		if !slices.ContainsFunc(words, func(word string) bool { return slices.Contains(note.Programs, path.Base(word)) }) {
			continue
		}
		if _, told := s.toldNotes.LoadOrStore(note.Text, true); !told || o.failed {
			hints = append(hints, note.Text)
		}
	}
	if len(o.Reached) > 0 && o.failsWith("e401", "eneedauth", "401 unauthorized", "unauthorized (401)", "fetch_401", "no token found", "could not read username", "/withheld") {
		hints = append(hints, "Commands get none of the user's logins or tokens. The owner can list the registry under shell.http with a token, which the proxy then adds.")
	}
	return hints
}

// Warnings tell the user, when a session starts, of the env files at the top of the granted folders.
func (s *Shell) Warnings() []string {
	var found []string
	for _, dir := range s.config.Scope.Readable() {
		entries, _ := os.ReadDir(dir)
		for _, entry := range entries {
			if !entry.IsDir() {
				found = append(found, filepath.Join(dir, entry.Name()))
			}
		}
	}
	if warning := s.envFileWarning(found); warning != "" {
		return []string{warning}
	}
	return nil
}

// envFileWarning names the hidden env files among some real paths, once each. A build that reads one would fall back to its defaults in silence.
func (s *Shell) envFileWarning(paths []string) string {
	if s.config.Level == sandbox.Off || s.config.PassesEnvFile {
		return ""
	}
	var names []string
	for _, file := range paths {
		name := filepath.Base(file)
		if name != ".env" && !strings.HasPrefix(name, ".env.") || strings.Contains(file, "/node_modules/") || !s.config.Scope.Hidden(file) {
			continue
		}
		if info, err := os.Stat(file); err != nil || info.IsDir() { // some call their virtual environment .env
			continue
		}
		if _, told := s.toldNotes.LoadOrStore(file, true); !told {
			names = append(names, s.config.Scope.Display(file))
		}
	}
	if len(names) == 0 {
		return ""
	}
	return "Commands cannot read " + changes.List(names) + ", so a build or test that needs those values uses its defaults. " +
		"To pass some, list their names under shell.env and start with --env-file " + names[0] + ". " +
		`If a file holds no secret, add "!` + names[0] + `" to deniedPaths.`
}
