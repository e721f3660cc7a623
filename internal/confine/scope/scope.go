package scope

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/corral/corral/internal/confine/gitcontrol"
	"github.com/corral/corral/internal/confine/realpath"
	"github.com/corral/corral/internal/text/pathname"
)

const separator = pathname.Separator

// Config lists an agent's folders. Every path but the patterns is absolute.
type Config struct {
	Project   string
	UserHome  string // what ~ stands for
	Readable  []string
	Writable  []string
	Sources   string
	Knowledge string
	Denied    []string // deniedPaths as written: paths, globs, and "!x" to lift a default
	Ask       []string // askPaths, written like Denied
	Private   []string // always denied: Corral's home, the runs folder, the env file, credentials
	Control   []string // never writable: the agent file, its prompt file, files that servers name
	Skills    []string // readable, even inside a Private folder, where extensions live

	// HistoryAccepted reports whether the user lets programs read the git objects of a denied path. It may be nil.
	HistoryAccepted func(actual string) bool
	// HistoryCache is the folder that keeps the results of searching git's history, or "".
	HistoryCache string
}

// Scope is a Config with its symlinks followed. It is safe for concurrent use.
type Scope struct {
	project  folder
	userHome string

	readable  []folder // every folder that may be read
	writable  []folder
	readOnly  []folder // readable and skills folders, which stay so inside a writable one
	skills    []folder
	sources   folder // zero if there is none
	knowledge folder
	linked    []folder // the granted folders that are reached through a symlink

	denied, lifted *Patterns
	private        pathname.Set
	control        pathname.Set
	reserved       pathname.Set // where a folder must be able to stand, since something protected is below
	ask            AskPaths
	warnings       []string

	historyAccepted func(actual string) bool
	historyCache    string

	commands  commandPlaces
	discovery Discovery // what is remembered of the disk
}

// folder is a granted folder.
type folder struct {
	named, real string
	folded      string // of real
}

// agentFile is the name under which the command looks for an agent in the working directory.
const agentFile = "agent.yaml"

// rootControls would change the agent's rights, or another agent's, if written at the project's root.
func rootControls() []string {
	return []string{agentFile, ".corral", ".claude", ".mcp.json", "CLAUDE.md", "AGENTS.md"}
}

// New follows the symlinks in config. It creates nothing, and a folder may be missing.
func New(config Config) (*Scope, error) {
	project, err := realpath.Resolve(config.Project)
	if err != nil {
		return nil, err
	}
	s := &Scope{
		project:  folder{named: filepath.Clean(config.Project), real: project, folded: pathname.Fold(project)},
		userHome: config.UserHome,
		private:  pathname.Set{}, control: pathname.Set{}, reserved: pathname.Set{},

		historyAccepted: config.HistoryAccepted, historyCache: config.HistoryCache,
	}
	s.discovery = Discovery{scope: s, folders: map[string]seenFolder{}, repositories: map[string]bool{}}
	s.grant(config)
	s.protect(config)
	if err := s.deny(config.Denied); err != nil {
		return nil, fmt.Errorf("deniedPaths: %w", err)
	}
	if err := s.ask.compile(s, config.Ask); err != nil {
		return nil, fmt.Errorf("askPaths: %w", err)
	}
	return s, nil
}

func (s *Scope) grant(config Config) {
	s.sources, s.knowledge = s.folder(config.Sources), s.folder(config.Knowledge)
	s.writable, s.skills = s.folders(config.Writable), s.folders(config.Skills)
	s.readOnly = append(s.folders(config.Readable), s.skills...)
	for _, f := range slices.Concat([]folder{s.sources}, s.writable, s.readOnly) {
		if f.real != "" && !slices.ContainsFunc(s.readable, func(seen folder) bool { return seen.real == f.real }) {
			s.readable = append(s.readable, f)
		}
	}
	for _, f := range slices.Concat([]folder{s.sources, s.knowledge}, s.writable, s.readOnly) {
		if f.named != f.real {
			s.linked = append(s.linked, f)
		}
	}
}

func (s *Scope) folder(path string) folder {
	if path == "" {
		return folder{}
	}
	named := s.rebase(filepath.Clean(s.absolute(path)))
	actual := realpath.Follow(named)
	return folder{named: named, real: actual, folded: pathname.Fold(actual)}
}

func (s *Scope) folders(paths []string) (folders []folder) {
	for _, path := range paths {
		if path != "" {
			folders = append(folders, s.folder(path))
		}
	}
	return folders
}

func (s *Scope) protect(config Config) {
	controls := slices.Concat(config.Control, gitcontrol.UserConfigs(s.userHome))
	for _, name := range rootControls() {
		path := filepath.Join(s.project.real, name)
		controls = append(append(controls, path), realpath.LinksBelow(path)...)
	}
	for _, f := range s.folders(controls) {
		s.control.Add(f.named, f.real)
		s.reserve(f)
	}
	for _, f := range s.folders(config.Private) {
		s.private.Add(f.named, f.real)
		s.reserve(f)
	}
	s.reserve(s.sources)
	s.reserve(s.knowledge)
}

func (s *Scope) reserve(f folder) {
	for dir := range pathname.Parents(f.real) {
		s.reserved.Add(dir)
	}
}

func (s *Scope) deny(entries []string) error {
	s.denied, s.lifted = s.newPatterns(), s.newPatterns()
	for _, entry := range entries {
		if err := CheckPattern(entry, true); err != nil {
			return err
		}
		lift, ok := strings.CutPrefix(entry, "!")
		if !ok {
			s.denied.add(entry)
			continue
		}
		s.lifted.addLift(lift)
		if !hasGlob(lift) && lastDefault(pathname.Fold(slashed(lift))) < 0 {
			s.warnings = append(s.warnings, fmt.Sprintf(
				`deniedPaths: %q has no effect: "!" lifts only the defaults (%s)`, entry, defaultNames))
		}
	}
	return nil
}

// Warnings names the entries of the Config that have no effect.
func (s *Scope) Warnings() []string { return s.warnings }

// Readable returns the real paths of the folders that may be read, the writable ones included.
func (s *Scope) Readable() []string { return reals(s.readable) }

// Granted returns the real paths of the folders that any tool may read, the wiki's included.
func (s *Scope) Granted() []string {
	if s.knowledge.real == "" {
		return s.Readable()
	}
	return append(s.Readable(), s.knowledge.real)
}

// Writable returns the real paths of the folders that may be written.
func (s *Scope) Writable() []string {
	return slices.DeleteFunc(reals(s.writable), func(actual string) bool { return s.zone(actual, pathname.Fold(actual)) != writableZone })
}

func reals(folders []folder) []string {
	paths := make([]string, len(folders))
	for i, f := range folders {
		paths[i] = f.real
	}
	return paths
}

// HistoryAccepted reports whether the user lets programs read the git history of a real path.
func (s *Scope) HistoryAccepted(actual string) bool {
	return s.historyAccepted != nil && s.historyAccepted(actual)
}

// HistoryCache returns [Config.HistoryCache].
func (s *Scope) HistoryCache() string { return s.historyCache }

// Project returns the real path of the project folder.
func (s *Scope) Project() string { return s.project.real }

// Named returns the project and the granted folders as they were written. Each must work under that name in a sandbox.
func (s *Scope) Named() []string {
	return names(slices.Concat([]folder{s.project}, s.readable, s.linked))
}

// Closed returns, as they were written, the paths that no system folder around them may bring into a sandbox.
func (s *Scope) Closed() []string { return names(s.closed()) }

func (s *Scope) closed() []folder {
	paths := slices.AppendSeq([]string{s.project.real, s.knowledge.real}, maps.Values(s.private))
	for _, entry := range s.denied.literal {
		paths = append(paths, s.absolute(slashed(entry)))
	}
	return s.folders(paths)
}

// AgentControls returns the paths that set an agent's permissions, under each of their names.
func (s *Scope) AgentControls() []string { return slices.Sorted(maps.Values(s.control)) }

func names(folders []folder) []string {
	paths := make([]string, len(folders))
	for i, f := range folders {
		paths[i] = f.named
	}
	return paths
}

// spellings returns a real path and its names through the granted folders that are
// symlinks, so that a pattern written for such a folder holds under its real name too.
func (s *Scope) spellings(actual string) []string {
	names := []string{actual}
	for _, f := range s.linked {
		if pathname.Within(actual, f.real) {
			names = append(names, filepath.Join(f.named, actual[len(f.real):]))
		}
	}
	return names
}

// respell gives a path the spelling of the granted folder that it is in, where the
// disk takes two spellings for one folder.
func (s *Scope) respell(actual string) string {
	folded := pathname.Fold(actual)
	for _, f := range slices.Concat([]folder{s.project, s.knowledge}, s.readable) {
		if pathname.Within(actual, f.real) || !pathname.Within(folded, f.folded) {
			continue
		}
		typed := actual
		for range strings.Count(folded[len(f.folded):], separator) {
			typed = filepath.Dir(typed)
		}
		a, errA := os.Lstat(typed)
		b, errB := os.Lstat(f.real)
		if errA == nil && errB == nil && os.SameFile(a, b) {
			actual = f.real + actual[len(typed):]
		}
	}
	return actual
}
