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

// NewSurvey returns the survey that lays a scope out for programs that run at the given level.
// The survey asks git about the repositories that it finds, and that git is confined too.
func NewSurvey(granted *scope.Scope, level Level, toolchains []string) *layout.Survey {
	if level == Off { // git never reads a stranger's repository unconfined
		level = Full
	}
	return layout.NewSurvey(granted, func(ctx context.Context, call gitquery.Call) error {
		git, err := program.Finder{Project: granted.Project(), Writable: granted.Writable()}.Find("git")
		if err != nil {
			return err
		}
		// Git itself may be installed in one of the toolchains.
		around := slices.DeleteFunc(slices.Clone(toolchains), func(dir string) bool {
			return !pathname.Within(realpath.Follow(git), realpath.Follow(dir))
		})
		process, err := Start(ctx, Command{
			Args: append([]string{git}, call.Args...), Env: call.Env, Dir: call.Temp, Stdin: call.Stdin, Stdout: call.Stdout,
			Confinement: Confinement{Level: level, ReadOnly: slices.Concat(call.ReadOnly, around), Writable: []string{call.Temp}},
		})
		if err != nil {
			return err
		}
		return process.Wait()
	})
}
