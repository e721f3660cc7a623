package sandbox

import (
	"context"
	"slices"

	"github.com/corral/corral/internal/confine/gitquery"
	"github.com/corral/corral/internal/confine/layout"
	"github.com/corral/corral/internal/confine/program"
	"github.com/corral/corral/internal/confine/realpath"
	"github.com/corral/corral/internal/confine/scope"
	"github.com/corral/corral/internal/text/pathname"
)

// NewSurvey returns the survey that computes a scope's layout for programs that run at the given level. The survey
// runs git, also in a sandbox, to inspect the repositories that it finds.
func NewSurvey(granted *scope.Scope, level Level, toolchains []string) *layout.Survey {
	if level == Off { // git never reads an untrusted repository unconfined
		level = Full
	}
	return layout.NewSurvey(granted, func(ctx context.Context, call gitquery.Call) error {
		git, needs, err := confinableGit(program.Finder{Project: granted.Project(), Writable: granted.Writable()}, toolchains)
		if err != nil {
			return err
		}
		process, err := Start(ctx, Command{
			Args: append([]string{git}, call.Args...), Env: call.Env, Dir: call.Temp, Stdin: call.Stdin, Stdout: call.Stdout,
			Confinement: Confinement{Level: level, ReadOnly: slices.Concat(call.ReadOnly, needs), Writable: []string{call.Temp}},
		})
		if err != nil {
			return err
		}
		return process.Wait()
	})
}

// confinableGit returns a git that works in a sandbox, and any folder that it needs to see. The first git on
// PATH may come from conda or Homebrew. Its libraries are then hidden, unless it is in one of the toolchains.
func confinableGit(finder program.Finder, toolchains []string) (git string, needs []string, err error) {
	if git, err = finder.Find("git"); err == nil {
		holdsGit := func(dir string) bool { return pathname.Within(realpath.Follow(git), realpath.Follow(dir)) }
		if holdsGit("/usr") || holdsGit("/nix/store") { // every sandbox shows these
			return git, nil, nil
		}
		if i := slices.IndexFunc(toolchains, holdsGit); i >= 0 {
			return git, toolchains[i : i+1], nil
		}
	}
	if system, err := finder.Find("/usr/bin/git"); err == nil {
		return system, nil, nil
	}
	return git, nil, err
}
