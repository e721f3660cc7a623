package doctor

import (
	"context"
	"io/fs"
	"maps"
	"slices"
	"strings"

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
	e.idlePaths(ctx, "deniedPaths", e.Spec.DeniedPaths)
	e.idlePaths(ctx, "askPaths", e.Spec.AskPaths)
	e.idlePaths(ctx, "untrusted.paths", e.Spec.Untrusted.Paths)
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
func (e *exam) idlePaths(ctx context.Context, key string, entries []string) {
	for _, entry := range entries {
		switch {
		case strings.HasPrefix(entry, "!"):
		case !isGlob(entry) && exists(e.path(entry)), e.matchesSomething(ctx, entry):
		case !isGlob(entry):
			e.report(Problem, e.at(key, entry), "Correct the name, or create it. A path starts at the project; **/name means any depth.", "%q in %s matches nothing.", entry, key)
		default:
			e.report(Note, e.at(key, entry), "Check its spelling.", "%q in %s matches nothing yet.", entry, key)
		}
	}
}

func isGlob(entry string) bool { return strings.ContainsAny(entry, "*?[{") }

func (e *exam) matchesSomething(ctx context.Context, entry string) (found bool) {
	all, err := scope.New(scope.Config{Project: e.Project, UserHome: e.UserHome, Readable: e.Policy.Scope.Readable()})
	if err != nil {
		return true
	}
	pattern, _ := all.Patterns([]string{entry}) // it has loaded
	root, _ := all.Resolve("", scope.Search)
	seen := 0
	_ = all.Walk(ctx, root, func(file scope.Entry) error {
		seen++
		if found = seen > maxFilesSeen || pattern.Match(file.Real); found {
			return fs.SkipAll
		}
		return nil
	})
	return found
}
