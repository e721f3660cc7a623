package corral

import (
	"slices"

	"github.com/corral/corral/internal/setup/trust"
)

// Trust is what a folder asked for at one moment, beside what the user had accepted.
// Its texts are safe to print.
type Trust struct {
	// Project is the folder's real path.
	Project string
	// Powers is empty if the folder asks for nothing.
	Powers []Power
	// Dropped was accepted, and is no longer asked for.
	Dropped []string
	// Warnings name the files that could not be understood. What they hold stays off.
	Warnings []string

	review *trust.Review
}

// ReviewTrust reads what an agent file and its project ask for, whether or not they are trusted.
// With Options.Vouch it leaves out what the file itself says. It runs nothing and changes nothing.
func ReviewTrust(path string, options Options) (*Trust, error) {
	agent, err := read(path, options)
	if err != nil {
		return nil, err
	}
	return (&Agent{agent.Handle()}).ReviewTrust(SessionOptions{})
}

// ReviewTrust is the function ReviewTrust for the home and the project of one session.
func (a *Agent) ReviewTrust(options SessionOptions) (*Trust, error) {
	review, err := a.internal().Review(options.internal())
	if err != nil {
		return nil, err
	}
	t := &Trust{Project: review.Project, Powers: slices.Clone(review.Asked), Dropped: review.Dropped, Warnings: review.Warnings, review: review.Review}
	return t, nil
}

// Pending reports whether any of the powers is not accepted.
func (t *Trust) Pending() bool {
	return slices.ContainsFunc(t.Powers, func(power Power) bool { return !power.Accepted })
}

// Accept accepts the powers as they were when reviewed. What the folder has asked for since then still waits.
func (t *Trust) Accept() error { return t.review.Accept() }

// Revoke withdraws all that the user accepted for this agent in this project.
func (t *Trust) Revoke() error { return t.review.Revoke() }
