package corral

import (
	"slices"

	"github.com/corral/corral/internal/setup/trust"
)

// Trust lists the permissions that a project asks for, and says which of them the user has accepted. Get one from
// [ReviewTrust], show it to the user, and call Accept if the user agrees. Its texts are safe to print to a
// terminal.
type Trust struct {
	// Project is the path of the project folder, with symlinks resolved.
	Project string
	// Powers are the permissions that the project asks for. The list is empty if the project needs none.
	Powers []Power
	// Dropped lists permissions that the user accepted and the project no longer asks for.
	Dropped []string
	// Warnings name the files that could not be parsed. Whatever those files declare stays off.
	Warnings []string

	review *trust.Review
}

// ReviewTrust reports the permissions that the agent file at path and its project ask for, accepted or not. Call it
// after ErrUntrusted. With Options.Vouch, the permissions of the agent file itself are omitted. ReviewTrust runs
// nothing and changes nothing.
func ReviewTrust(path string, options Options) (*Trust, error) {
	agent, err := read(path, options)
	if err != nil {
		return nil, err
	}
	return (&Agent{agent.Handle()}).ReviewTrust(SessionOptions{})
}

// ReviewTrust is like the function [ReviewTrust], but uses the home, the project and the servers of the given
// session options.
func (a *Agent) ReviewTrust(options SessionOptions) (*Trust, error) {
	review, err := a.internal().Review(options.internal())
	if err != nil {
		return nil, err
	}
	t := &Trust{Project: review.Project, Powers: slices.Clone(review.Asked), Dropped: review.Dropped, Warnings: review.Warnings, review: review.Review}
	return t, nil
}

// Pending reports whether the user has yet to accept any of the permissions.
func (t *Trust) Pending() bool {
	return slices.ContainsFunc(t.Powers, func(power Power) bool { return !power.Accepted })
}

// Accept stores the user's acceptance of the permissions exactly as ReviewTrust returned them. If the project has
// asked for more since then, the new permissions still need acceptance.
func (t *Trust) Accept() error { return t.review.Accept() }

// Revoke withdraws every permission that the user accepted for this agent in this project.
func (t *Trust) Revoke() error { return t.review.Revoke() }
