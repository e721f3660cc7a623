package guard

import "github.com/corral/corral/spec"

func step(_ *Policy, s *State, c *Call) Verdict {
	if s.mode != spec.Interactive || c.Tool.Progress || c.Tool.Asks {
		return Verdict{}
	}
	return ask("Interactive mode asks before every call.").at("mode", "")
}
