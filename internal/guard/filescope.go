package guard

import (
	"errors"
	"strings"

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
	if c.FindsDenied { // like Corral's own searches, this does not name the file
		return deny("This search would cover files that may not be read. Give it a narrower path, or a glob such as *.md. Readable: %s.",
			strings.Join(p.Scope.Readable(), ", "))
	}
	return Verdict{}
}
