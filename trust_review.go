package corral

import (
	"slices"

	"github.com/corral/corral/internal/extension"
	"github.com/corral/corral/internal/printable"
	"github.com/corral/corral/internal/trust"
)

// Trust is what a folder asked for at one moment, beside what the person had accepted.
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

	store trust.Store
	shown trust.Record
	whole bool // it covers the agent file too
}

// Power is one thing that a folder asks for.
type Power struct {
	// Text is in plain words, and starts with a verb.
	Text string
	// Accepted is set if the person accepted it just as it is.
	Accepted bool
	// Was is the text as it was accepted, if the power has changed since.
	Was string
}

// ReviewTrust reads what an agent file and its project ask for, whether or not they are trusted.
// With Options.Vouch it leaves out what the file itself says. It runs nothing and changes nothing.
func ReviewTrust(path string, options Options) (*Trust, error) {
	w, err := loadWorkspace(path, options)
	if err != nil {
		return nil, err
	}
	return w.review()
}

// ReviewTrust is the function ReviewTrust for the home and the project of one session.
func (a *Agent) ReviewTrust(options SessionOptions) (*Trust, error) {
	s := &setup{workspace: a.workspace, options: options}
	if err := s.applyOptions(); err != nil {
		return nil, invalid(err)
	}
	return s.review()
}

func (w *workspace) review() (*Trust, error) {
	l, err := w.ledger()
	if err != nil {
		return nil, err
	}
	record, err := l.accepted()
	if err != nil {
		return nil, err
	}
	powers, err := l.agentPowers()
	if err != nil {
		return nil, err
	}
	review := &Trust{Project: l.root.Real, store: l.extensions().Trust(), whole: l.found()}
	for _, ask := range []func() ([]trust.Power, error){l.projectServerPowers, l.extensionPowers(extension.ForAgent), l.extensionPowers(extension.ForProject)} {
		more, err := ask()
		if powers = append(powers, more...); err != nil {
			review.Warnings = append(review.Warnings, printable.Line(err.Error()))
		}
	}
	if len(powers) > 0 {
		review.shown = trust.Record{Powers: append(powers, l.approvalPowers()...), Limits: l.limits()}
	}
	review.compare(record, l.lifted(record))
	return review, nil
}

func (l *ledger) extensionPowers(of extension.Scope) func() ([]trust.Power, error) {
	return func() ([]trust.Power, error) {
		list, err := l.extensions().List(of)
		if err != nil {
			return nil, err
		}
		var asks []func() ([]trust.Power, error)
		for _, installed := range list {
			asks = append(asks, installed.Needs)
		}
		return collect(asks...)
	}
}

func (t *Trust) compare(record trust.Record, lifted []string) {
	accepted, asked := record.BySubject(), map[string]bool{}
	for _, power := range t.shown.Powers {
		if asked[power.Subject] {
			continue
		}
		asked[power.Subject] = true
		shown := Power{Text: printable.Line(power.Text), Accepted: accepted[power.Subject].SHA256 == power.SHA256}
		if !shown.Accepted {
			shown.Was = printable.Line(accepted[power.Subject].Text)
		}
		t.Powers = append(t.Powers, shown)
	}
	for _, limit := range lifted {
		if len(t.Powers) > 0 {
			t.Powers = append(t.Powers, Power{Text: printable.Line(limit)})
		}
	}
	for _, power := range record.Powers {
		if t.whole && !asked[power.Subject] {
			t.Dropped = append(t.Dropped, printable.Line(power.Text))
		}
	}
}

// Pending reports whether any of the powers is not accepted.
func (t *Trust) Pending() bool {
	return slices.ContainsFunc(t.Powers, func(power Power) bool { return !power.Accepted })
}

// Accept accepts the powers as they were when reviewed. What the folder has asked for since then still waits.
func (t *Trust) Accept() error {
	if t.whole {
		return t.store.Replace(t.shown)
	}
	return t.store.Add(t.shown.Powers)
}

// Revoke withdraws all that the person accepted for this agent in this project.
func (t *Trust) Revoke() error { return t.store.Revoke() }
