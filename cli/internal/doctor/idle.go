package doctor

import (
	"context"
	"io/fs"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/corral/corral/internal/confine/redact"
	"github.com/corral/corral/internal/confine/scope"
	"github.com/corral/corral/internal/guard"
	"github.com/corral/corral/internal/text/pathname"
	"github.com/corral/corral/internal/tool/mcp"
)

func (e *exam) idleRules(ctx context.Context) {
	e.idleTools("allowedTools", e.Spec.AllowedTools)
	e.idleTools("allowedCalls", slices.Sorted(maps.Keys(e.Spec.AllowedCalls)))
	e.idleTools("askTools", e.Spec.AskTools)
	e.idleTools("untrusted.tools", e.Spec.Untrusted.Tools)
	// To disallow one of Corral's own tools is what makes it absent.
	e.idleTools("disallowedTools", slices.DeleteFunc(slices.Clone(e.Spec.DisallowedTools), func(entry string) bool {
		return !strings.HasPrefix(entry, guard.ServerPrefix)
	}))
	for _, name := range slices.Sorted(maps.Keys(e.Spec.Subagents)) {
		e.idleTools("subagents."+name+".tools", e.Spec.Subagents[name].Tools)
		e.idleTools("subagents."+name+".extraTools", e.Spec.Subagents[name].ExtraTools)
	}
	files := sync.OnceValue(func() *fileList { return e.readableFiles(ctx) })
	e.idlePaths(files, "deniedPaths", e.Spec.DeniedPaths)
	e.idlePaths(files, "askPaths", e.Spec.AskPaths)
	e.idlePaths(files, "untrusted.paths", e.Spec.Untrusted.Paths)
	for _, entry := range e.Spec.PlanFiles {
		base, _ := doublestar.SplitPattern(entry)
		near := func(folder string) bool {
			return pathname.Within(e.path(entry), folder) || isGlob(entry) && pathname.Within(folder, e.path(base))
		}
		if !e.anyone(writesFiles) || !slices.ContainsFunc(e.Policy.Scope.Writable(), near) {
			e.report(Problem, e.at("planFiles", entry), "Put it inside extraWritableDirs.", "The plan file %q is in no writable folder.", entry)
		}
	}
	if shell := e.Spec.Shell; len(shell.AllowedHosts)+len(shell.HTTP)+len(shell.Env)+len(shell.ToolchainDirs) > 0 && !e.anyone(hasShell) && len(e.servers) == 0 {
		e.report(Problem, e.at("shell", ""), "Set shell.mainAgent, list Bash under a subagent's tools, or remove the key.", "shell is set, and no agent has Bash.")
	}
	for _, name := range e.Spec.Secrets {
		if !redact.Maskable(e.Variable(name)) {
			e.report(Problem, e.at("secrets", name), "Set it, or name its file with --env-file.", "The secret %s is not set, or too short to mask.", name)
		}
	}
}

func (e *exam) idleTools(key string, entries []string) {
	// To disallow what a server's list leaves out is a second lock, and no slip.
	disallows := key == "disallowedTools"
	for _, entry := range entries {
		if !e.mayHave(entry, disallows) && (disallows || !guard.Names(e.Spec.DisallowedTools).Match(entry)) {
			e.report(Problem, e.at(key, entry), "Correct the name, or remove it.", "%q in %s matches no tool or server that this agent has.", entry, key)
		}
	}
}

// mayHave reports whether the entry matches a tool of any agent's, or could match a server's.
func (e *exam) mayHave(entry string, unlistedToo bool) bool {
	matches := guard.Names{entry}.Match
	servers := slices.Clone(e.servers)
	for _, reach := range e.reach {
		if slices.ContainsFunc(reach.Tools, matches) {
			return true
		}
		for _, name := range reach.Servers {
			if !slices.ContainsFunc(servers, func(s server) bool { return s.name == name }) {
				servers = append(servers, server{name: name}) // an extension's
			}
		}
	}
	return slices.ContainsFunc(servers, func(s server) bool {
		if s.Tools == nil || unlistedToo {
			return guard.MayMatchServer(entry, s.name)
		}
		return slices.ContainsFunc(s.Tools, func(own string) bool { return matches(s.fullName(own)) || matches(mcp.AdaptName(s.fullName(own))) })
	})
}

// idlePaths takes a missing path for a slip, and a glob that matches nothing for foresight.
func (e *exam) idlePaths(files func() *fileList, key string, entries []string) {
	for _, entry := range entries {
		switch {
		case strings.HasPrefix(entry, "!"):
		case !isGlob(entry) && exists(e.path(entry)), files().mayMatch(entry):
		case !isGlob(entry):
			e.report(Problem, e.at(key, entry), "Correct the name, or create it. A path starts at the project; **/name means any depth.", "%q in %s matches nothing.", entry, key)
		default:
			e.report(Note, e.at(key, entry), "Check its spelling.", "%q in %s matches nothing yet.", entry, key)
		}
	}
}

func isGlob(entry string) bool { return strings.ContainsAny(entry, "*?[{") }

// readableFiles lists the files in the readable folders, denied ones too. It returns nil if it cannot list them all.
func (e *exam) readableFiles(ctx context.Context) *fileList {
	all, err := scope.New(scope.Config{Project: e.Project, UserHome: e.UserHome, Readable: e.Policy.Scope.Readable()})
	if err != nil {
		return nil
	}
	list := &fileList{scope: all}
	root, _ := all.Resolve("", scope.Search)
	_ = all.Walk(ctx, root, func(file scope.Entry) error {
		if list.paths = append(list.paths, file.Real); len(list.paths) > maxFilesSeen {
			list = nil
			return fs.SkipAll
		}
		return nil
	})
	return list
}

// fileList is the result of one walk, which serves all the entries.
type fileList struct {
	scope *scope.Scope
	paths []string
}

// mayMatch reports whether an entry matches a file. It may if there is no list.
func (l *fileList) mayMatch(entry string) bool {
	if l == nil {
		return true
	}
	pattern, _ := l.scope.Patterns([]string{entry}) // it has loaded
	return slices.ContainsFunc(l.paths, pattern.Match)
}
