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

// Grants is a Config with its symlinks followed: the part of a Scope that never changes.
// Its methods cannot see what a session discovers or adds.
type Grants struct {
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
	warnings       []string

	historyAccepted func(actual string) bool
	historyCache    string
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

func newGrants(config Config) (*Grants, error) {
	project, err := realpath.Resolve(config.Project)
	if err != nil {
		return nil, err
	}
	g := &Grants{
		project:  folder{named: filepath.Clean(config.Project), real: project, folded: pathname.Fold(project)},
		userHome: config.UserHome,
		private:  pathname.Set{}, control: pathname.Set{}, reserved: pathname.Set{},

		historyAccepted: config.HistoryAccepted, historyCache: config.HistoryCache,
	}
	g.grant(config)
	g.protect(config)
	if err := g.deny(config.Denied); err != nil {
		return nil, fmt.Errorf("deniedPaths: %w", err)
	}
	return g, nil
}

func (g *Grants) grant(config Config) {
	g.sources, g.knowledge = g.folder(config.Sources), g.folder(config.Knowledge)
	g.writable, g.skills = g.folders(config.Writable), g.folders(config.Skills)
	g.readOnly = append(g.folders(config.Readable), g.skills...)
	for _, f := range slices.Concat([]folder{g.sources}, g.writable, g.readOnly) {
		if f.real != "" && !slices.ContainsFunc(g.readable, func(seen folder) bool { return seen.real == f.real }) {
			g.readable = append(g.readable, f)
		}
	}
	for _, f := range slices.Concat([]folder{g.sources, g.knowledge}, g.writable, g.readOnly) {
		if f.named != f.real {
			g.linked = append(g.linked, f)
		}
	}
}

func (g *Grants) folder(path string) folder {
	if path == "" {
		return folder{}
	}
	named := g.rebase(filepath.Clean(g.absolute(path)))
	actual := realpath.Follow(named)
	return folder{named: named, real: actual, folded: pathname.Fold(actual)}
}

func (g *Grants) folders(paths []string) (folders []folder) {
	for _, path := range paths {
		if path != "" {
			folders = append(folders, g.folder(path))
		}
	}
	return folders
}

func (g *Grants) protect(config Config) {
	controls := slices.Concat(config.Control, gitcontrol.UserConfigs(g.userHome))
	for _, name := range rootControls() {
		path := filepath.Join(g.project.real, name)
		controls = append(append(controls, path), realpath.LinksBelow(path)...)
	}
	for _, f := range g.folders(controls) {
		g.control.Add(f.named, f.real)
		g.reserve(f)
	}
	for _, f := range g.folders(config.Private) {
		g.private.Add(f.named, f.real)
		g.reserve(f)
	}
	g.reserve(g.sources)
	g.reserve(g.knowledge)
}

func (g *Grants) reserve(f folder) {
	for dir := range pathname.Parents(f.real) {
		g.reserved.Add(dir)
	}
}

func (g *Grants) deny(entries []string) error {
	g.denied, g.lifted = g.newPatterns(), g.newPatterns()
	for _, entry := range entries {
		if err := CheckPattern(entry, true); err != nil {
			return err
		}
		lift, ok := strings.CutPrefix(entry, "!")
		if !ok {
			g.denied.add(entry)
			continue
		}
		g.lifted.addLift(lift)
		if !hasGlob(lift) && lastDefault(pathname.Fold(slashed(lift))) < 0 {
			g.warnings = append(g.warnings, fmt.Sprintf(
				`deniedPaths: %q has no effect: "!" lifts only the defaults (%s)`, entry, defaultNames))
		}
	}
	return nil
}

// Warnings names the entries of the Config that have no effect.
func (g *Grants) Warnings() []string { return g.warnings }

// Readable returns the real paths of the folders that may be read, the writable ones included.
func (g *Grants) Readable() []string { return reals(g.readable) }

// Granted returns the real paths of the folders that any tool may read, the wiki's included.
func (g *Grants) Granted() []string {
	if g.knowledge.real == "" {
		return g.Readable()
	}
	return append(g.Readable(), g.knowledge.real)
}

// Writable returns the real paths of the folders that may be written.
func (g *Grants) Writable() []string {
	return slices.DeleteFunc(reals(g.writable), func(actual string) bool { return g.zone(actual, pathname.Fold(actual)) != writableZone })
}

func reals(folders []folder) []string {
	paths := make([]string, len(folders))
	for i, f := range folders {
		paths[i] = f.real
	}
	return paths
}

// HistoryAccepted reports whether the user lets programs read the git history of a real path.
func (g *Grants) HistoryAccepted(actual string) bool {
	return g.historyAccepted != nil && g.historyAccepted(actual)
}

// HistoryCache returns [Config.HistoryCache].
func (g *Grants) HistoryCache() string { return g.historyCache }

// Project returns the real path of the project folder.
func (g *Grants) Project() string { return g.project.real }

// Named returns the project and the granted folders as they were written. Each must work under that name in a sandbox.
func (g *Grants) Named() []string {
	return names(slices.Concat([]folder{g.project}, g.readable, g.linked))
}

// Closed returns, as they were written, the paths that no system folder around them may bring into a sandbox.
func (g *Grants) Closed() []string { return names(g.closed()) }

func (g *Grants) closed() []folder {
	paths := slices.AppendSeq([]string{g.project.real, g.knowledge.real}, maps.Values(g.private))
	for _, entry := range g.denied.literal {
		paths = append(paths, g.absolute(slashed(entry)))
	}
	return g.folders(paths)
}

// AgentControls returns the paths that set an agent's permissions, under each of their names.
func (g *Grants) AgentControls() []string { return slices.Sorted(maps.Values(g.control)) }

func names(folders []folder) []string {
	paths := make([]string, len(folders))
	for i, f := range folders {
		paths[i] = f.named
	}
	return paths
}

// spellings returns a real path and its names through the granted folders that are
// symlinks, so that a pattern written for such a folder holds under its real name too.
func (g *Grants) spellings(actual string) []string {
	names := []string{actual}
	for _, f := range g.linked {
		if pathname.Within(actual, f.real) {
			names = append(names, filepath.Join(f.named, actual[len(f.real):]))
		}
	}
	return names
}

// respell gives a path the spelling of the granted folder that it is in, where the
// disk takes two spellings for one folder.
func (g *Grants) respell(actual string) string {
	folded := pathname.Fold(actual)
	for _, f := range slices.Concat([]folder{g.project, g.knowledge}, g.readable) {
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
