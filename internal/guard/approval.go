package guard

import "github.com/corral/corral/internal/tool"

func approval(p *Policy, _ *State, c *Call) Verdict {
	if entry, found := p.Ask.findTool(c.Tool); found {
		return ask("%s needs approval: it is in askTools.", c.Name).at("askTools", entry)
	}
	switch {
	case p.Allowed.Covers(c.Tool):
	case c.Tool.Destructive:
		return ask("%s needs approval: it is marked destructive.", c.Name)
	case c.Tool.Origin == tool.Extension && !c.Tool.ReadOnly:
		return ask("%s needs approval: it comes from an extension and may change things.", c.Name)
	case c.Tool.Shell && !p.FullSandbox:
		return ask("The command needs approval: it would run outside the full sandbox.").at("sandbox", "")
	}
	return Verdict{}
}
