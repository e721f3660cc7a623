package guard

import (
	"slices"

	"github.com/corral/corral/internal/confine/scope"
	"github.com/corral/corral/spec"
)

func plan(p *Policy, s *State, c *Call) Verdict {
	if s.mode != spec.Plan || c.Tool.ReadOnly || c.Tool.Delegates || writesOnlyPlanFiles(p, c) {
		return Verdict{}
	}
	return deny("Plan mode allows reading, asking and writing the plan files, and %s would do more. "+
		"Finish the plan and put it to the person with present_plan.", Covers(p, c)).at("mode", "")
}

func writesOnlyPlanFiles(p *Policy, c *Call) bool {
	return len(c.Paths) > 0 && !slices.ContainsFunc(c.Paths, func(path scope.Path) bool {
		return path.Access != scope.Write || !p.PlanFiles.Match(path.Real)
	})
}
