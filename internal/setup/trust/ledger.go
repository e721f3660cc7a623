package trust

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/corral/corral/internal/text/printable"
)

// maxPowersNamed keeps an error or a warning readable. A review shows them all.
const maxPowersNamed = 8

// Ledger compares what a folder asks for with what the person accepted.
type Ledger struct {
	Store
	UserHome string
	// Found is set if the agent file is one that nobody has vouched for. Only then do Approvals and Limits count.
	Found bool
	// Approvals go with any other power. Alone, they would approve nothing.
	Approvals []Power
	// Limits narrow the agent's powers. Adding one asks nothing; taking one away does.
	Limits []string

	record *Record // read only once something is asked
}

func (l *Ledger) accepted() (Record, error) {
	if l.record == nil {
		record, err := l.Read()
		if err != nil {
			return Record{}, err
		}
		l.record = &record
	}
	return *l.record, nil
}

// Unaccepted says what the person would have to accept before the powers may be used.
func (l *Ledger) Unaccepted(powers []Power) ([]string, error) {
	if len(powers) == 0 {
		return nil, nil
	}
	record, err := l.accepted()
	if err != nil {
		return nil, err
	}
	var missing []string
	for _, power := range record.Missing(slices.Concat(powers, l.Approvals)) {
		missing = append(missing, printable.Short(cmp.Or(power.Brief, power.Text), 300))
	}
	for _, limit := range l.lifted(record) {
		missing = append(missing, printable.Short(limit, 300))
	}
	if extra := len(missing) - maxPowersNamed; extra > 0 {
		missing = append(missing[:maxPowersNamed], fmt.Sprintf("and %d more", extra))
	}
	return missing, nil
}

// Require is Unaccepted for a part that can be left off.
func (l *Ledger) Require(powers []Power) error {
	missing, err := l.Unaccepted(powers)
	if len(missing) > 0 {
		return fmt.Errorf("it waits for `corral trust`, as the folder asks to %s", strings.Join(missing, "; and to "))
	}
	return err
}

// lifted words, as powers, the limits that were accepted with a found agent file and are no longer in it.
func (l *Ledger) lifted(record Record) []string {
	if !l.Found {
		return nil
	}
	lifted := slices.DeleteFunc(record.Lifted(l.Limits), func(limit string) bool {
		approval, listed := narrowedBy(limit)
		return listed && !slices.Contains(l.Approvals, approval) // with the list gone, everything is untrusted
	})
	for i, limit := range lifted {
		lifted[i] = "do without the limit " + limit
	}
	return lifted
}

// Review is what a folder asked for at one moment, beside what was accepted. Its texts are safe to print.
type Review struct {
	Asked   []Asked
	Dropped []string // accepted, and no longer asked for

	ledger *Ledger
	shown  Record
}

// Asked is a power as the person is shown it.
type Asked struct {
	Text     string
	Accepted bool
	Was      string // the text as it was accepted, if the power has changed since
}

// Review compares all of a folder's powers with what was accepted.
func (l *Ledger) Review(powers []Power) (*Review, error) {
	record, err := l.accepted()
	if err != nil {
		return nil, err
	}
	r := &Review{ledger: l}
	var lifted []string
	if len(powers) > 0 {
		r.shown, lifted = Record{Powers: slices.Concat(powers, l.Approvals), Limits: l.Limits}, l.lifted(record)
	}
	accepted, seen := record.BySubject(), map[string]bool{}
	for _, power := range r.shown.Powers {
		if seen[power.Subject] {
			continue
		}
		seen[power.Subject] = true
		asked := Asked{Text: printable.Line(power.Text), Accepted: accepted[power.Subject].SHA256 == power.SHA256}
		if !asked.Accepted {
			asked.Was = printable.Line(accepted[power.Subject].Text)
		}
		r.Asked = append(r.Asked, asked)
	}
	for _, limit := range lifted {
		r.Asked = append(r.Asked, Asked{Text: printable.Line(limit)})
	}
	for _, power := range record.Powers {
		if l.Found && !seen[power.Subject] {
			r.Dropped = append(r.Dropped, printable.Line(power.Text))
		}
	}
	return r, nil
}

// Accept accepts the powers as they were shown. A review that left out the agent file keeps what was accepted for it.
func (r *Review) Accept() error {
	if r.ledger.Found {
		return r.ledger.Replace(r.shown)
	}
	return r.ledger.Add(r.shown.Powers)
}

// Revoke withdraws all that was accepted in the folder.
func (r *Review) Revoke() error { return r.ledger.Revoke() }
