package corral

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/corral/corral/internal/extension"
	"github.com/corral/corral/internal/printable"
	"github.com/corral/corral/internal/trust"
)

// ErrUntrusted is the cause when a folder asks for powers that the person has not accepted. See ReviewTrust.
var ErrUntrusted = errors.New("this folder is not trusted")

// maxPowersNamed keeps an error or a warning readable. The review shows them all.
const maxPowersNamed = 8

// ledger compares what a workspace asks for with what the person accepted.
type ledger struct {
	*workspace
	root     trust.Project
	accepted func() (trust.Record, error) // read only once something is asked
}

func (w *workspace) ledger() (*ledger, error) {
	root, err := trust.NewProject(w.project)
	l := &ledger{workspace: w, root: root}
	l.accepted = sync.OnceValues(l.extensions().Trust().Read)
	return l, err
}

func (l *ledger) extensions() extension.Store {
	return extension.Store{Home: l.home, Agent: l.spec.Name, Project: l.root, UserHome: l.userHome}
}

// found reports whether the spec comes from a file that nobody has vouched for.
func (w *workspace) found() bool { return w.file != "" && !w.vouched }

// checkTrust returns an error unless the person has accepted all that the agent cannot run without.
func (w *workspace) checkTrust() error {
	l, err := w.ledger()
	if err != nil {
		return err
	}
	powers, err := l.agentPowers()
	if err != nil {
		return err
	}
	missing, err := l.unaccepted(powers)
	if err != nil || len(missing) == 0 {
		return err
	}
	return fmt.Errorf("%w: %s asks to\n  - %s\nReview and accept that with `corral trust`",
		ErrUntrusted, printable.Line(w.project), strings.Join(missing, "\n  - "))
}

// unaccepted says what the person would have to accept before the powers may be used.
func (l *ledger) unaccepted(powers []trust.Power) ([]string, error) {
	if len(powers) == 0 {
		return nil, nil
	}
	record, err := l.accepted()
	if err != nil {
		return nil, err
	}
	var missing []string
	for _, power := range record.Missing(slices.Concat(powers, l.approvalPowers())) {
		missing = append(missing, printable.Short(power.Text, 300))
	}
	for _, limit := range l.lifted(record) {
		missing = append(missing, printable.Short(limit, 300))
	}
	if extra := len(missing) - maxPowersNamed; extra > 0 {
		missing = append(missing[:maxPowersNamed], fmt.Sprintf("and %d more", extra))
	}
	return missing, nil
}

// require is unaccepted for a part that can be left off.
func (l *ledger) require(powers []trust.Power) error {
	missing, err := l.unaccepted(powers)
	if len(missing) > 0 {
		return fmt.Errorf("it waits for `corral trust`, as the folder asks to %s", strings.Join(missing, "; and to "))
	}
	return err
}

// lifted words, as powers, the limits that were accepted with a found agent file and are no longer in it.
func (l *ledger) lifted(record trust.Record) []string {
	if !l.found() {
		return nil
	}
	lifted := record.Lifted(l.limits())
	for i, limit := range lifted {
		lifted[i] = "do without the limit " + limit
	}
	return lifted
}
