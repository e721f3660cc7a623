package dispatch

import "github.com/corral/corral/internal/text/pathname"

// reportVisits tells the caller where a call has worked, so that its model can get the instructions for those places.
func (d *Dispatcher) reportVisits(caller Caller, c *call) {
	if caller.Visited == nil {
		return
	}
	for _, path := range c.Paths {
		caller.Visited(path.Real)
	}
	for _, name := range c.changed.Paths {
		caller.Visited(pathname.Absolute(name, d.Policy.Scope.Project(), ""))
	}
}
