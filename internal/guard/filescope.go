package guard

import (
	"errors"

	"github.com/corral/corral/internal/confine/scope"
)

func fileScope(p *Policy, _ *State, c *Call) Verdict {
	err := c.BadPath
	for _, path := range c.Paths {
		if err == nil {
			err = p.Scope.Check(path)
		}
	}
	if denial, ok := errors.AsType[*scope.Denial](err); ok {
		return deny("%s", denial.Reason).at(denial.Key, denial.Entry)
	}
	if err != nil {
		return deny("%v", err)
	}
	return Verdict{}
}
