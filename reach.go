package corral

// Reach is what the agent or one subagent can get at. Folders are real paths, and
// denied paths inside them stay denied.
type Reach struct {
	Agent string `json:"agent"`
	// Tools leaves out those of servers, which are known only once they have started.
	Tools []string `json:"tools"`
	// Servers are those whose tools it may be given.
	Servers []string `json:"servers,omitempty"`
	Read    []string `json:"read,omitempty"`
	Write   []string `json:"write,omitempty"`
	// Shell is the sandbox in which it runs commands, or "" if it runs none.
	Shell Sandbox `json:"shell,omitempty"`
	// Hosts are those that it may fetch from, or that its commands may call.
	Hosts []string `json:"hosts,omitempty"`
	// AllowedCalls are the conditions on which its calls are approved in advance.
	AllowedCalls map[string]Arguments `json:"allowed_calls,omitempty"`
}

// Reach returns what the agent, and then each subagent, can read, write, run and reach.
// Like Check, it runs nothing.
func (a *Agent) Reach(options CheckOptions) ([]Reach, error) {
	s, err := a.suppose(options)
	if err != nil {
		return nil, err
	}
	var all []Reach
	for _, reach := range s.Reach() {
		all = append(all, Reach(reach))
	}
	return all, nil
}
