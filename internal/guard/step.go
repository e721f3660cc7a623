package guard

import "github.com/corral/corral/internal/tool"

func step(_ *Policy, s *State, c *Call) Verdict {
	if s.Mode != Interactive || c.Name == tool.TodoWrite || c.Tool.Asks {
		return Verdict{}
	}
	return ask("Interactive mode asks before every call.").at("mode", "")
}
