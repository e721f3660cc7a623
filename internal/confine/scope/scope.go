package scope

import "fmt"

// Scope is an agent's fixed Grants, and the two things that change during a session. Its own
// methods are those that need either, or that open files. It is safe for concurrent use.
type Scope struct {
	*Grants
	ask AskPaths

	discovery Discovery     // can only restrict
	commands  CommandPlaces // can only allow reading
}

// New follows the symlinks in config. It creates nothing, and a folder may be missing.
func New(config Config) (*Scope, error) {
	grants, err := newGrants(config)
	if err != nil {
		return nil, err
	}
	s := &Scope{Grants: grants}
	s.discovery = Discovery{scope: s, folders: map[string]seenFolder{}, repositories: map[string]bool{}}
	s.ask = AskPaths{grants: grants, discovery: &s.discovery}
	if err := s.ask.compile(config.Ask); err != nil {
		return nil, fmt.Errorf("askPaths: %w", err)
	}
	return s, nil
}
