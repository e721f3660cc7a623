package guard

import "github.com/corral/corral/internal/tool"

func approval(p *Policy, s *State, c *Call) Verdict {
	if entry, found := p.Ask.findTool(c.Tool); found {
		return ask("%s needs approval: it is in askTools.", c.Name).at("askTools", entry)
	}
	var verdict Verdict
	switch {
	case c.Tool.Destructive:
		verdict = ask("%s needs approval: it is marked destructive.", c.Name)
	case c.Tool.Origin == tool.Extension && !c.Tool.ReadOnly:
		verdict = ask("%s needs approval: it comes from an extension and may change things.", c.Name)
	case c.Tool.Shell && !p.FullSandbox:
		verdict = ask("The command needs approval: it would run outside the full sandbox.").at("sandbox", "")
	default:
		return Verdict{}
	}
	approved, failed := approvedInAdvance(p, s, c)
	if approved {
		return Verdict{}
	}
	verdict.advice = failed.Reason
	return verdict
}
