package trust

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/corral/corral/internal/text/printable"
	"github.com/corral/corral/types"
)

// maxPermissionsNamed keeps an error or a warning readable. A review shows them all.
const maxPermissionsNamed = 8

// Ledger compares what a folder asks for with what the user accepted.
type Ledger struct {
	Store
	UserHome string
	// Found is set if the agent file was found in the folder, and not named by the user or the host.
	// Only then do Approvals and Limits count.
	Found bool
	// Approvals let commands or servers' tools run unasked. They need acceptance only if some other
	// permission is asked for, since without one the agent has no such tool.
	Approvals []Permission
	// Limits are the agent file's restrictions. Adding one needs no acceptance, but removing one does.
	Limits []string

	record *Record // read at first need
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

// Unaccepted says what the user would have to accept before the permissions may be used.
func (l *Ledger) Unaccepted(permissions []Permission) ([]string, error) {
	if len(permissions) == 0 {
		return nil, nil
	}
	record, err := l.accepted()
	if err != nil {
		return nil, err
	}
	var missing []string
	for _, permission := range record.Missing(slices.Concat(permissions, l.Approvals)) {
		missing = append(missing, printable.Short(cmp.Or(permission.Brief, permission.Text), 300))
	}
	for _, limit := range l.lifted(record) {
		missing = append(missing, printable.Short(limit, 300))
	}
	if extra := len(missing) - maxPermissionsNamed; extra > 0 {
		missing = append(missing[:maxPermissionsNamed], fmt.Sprintf("and %d more", extra))
	}
	return missing, nil
}

// Require returns an error unless the permissions are accepted. It is worded for a server or an extension that stays off.
func (l *Ledger) Require(permissions []Permission) error {
	missing, err := l.Unaccepted(permissions)
	if len(missing) > 0 {
		return fmt.Errorf("it waits for `corral trust`, as the folder asks to %s", strings.Join(missing, "; and to "))
	}
	return err
}

// lifted describes the limits that were accepted with a found agent file and are no longer in it.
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

// Asked is a permission as the user is shown it.
type Asked = types.Power

// Review compares all of a folder's permissions with what was accepted.
func (l *Ledger) Review(permissions []Permission) (*Review, error) {
	record, err := l.accepted()
	if err != nil {
		return nil, err
	}
	r := &Review{ledger: l}
	var lifted []string
	if len(permissions) > 0 {
		r.shown = Record{Permissions: slices.Concat(permissions, l.Approvals), Limits: l.Limits}
		lifted = l.lifted(record)
	}
	accepted, seen := record.BySubject(), map[string]bool{}
	for _, permission := range r.shown.Permissions {
		if seen[permission.Subject] {
			continue
		}
		seen[permission.Subject] = true
		asked := Asked{Text: printable.Line(permission.Text), Accepted: accepted[permission.Subject].SHA256 == permission.SHA256}
		if !asked.Accepted {
			asked.Was = printable.Line(accepted[permission.Subject].Text)
		}
		r.Asked = append(r.Asked, asked)
	}
	for _, limit := range lifted {
		r.Asked = append(r.Asked, Asked{Text: printable.Line(limit)})
	}
	for _, permission := range record.Permissions {
		if l.Found && !seen[permission.Subject] {
			r.Dropped = append(r.Dropped, printable.Line(permission.Text))
		}
	}
	return r, nil
}

// Accept accepts the permissions as they were shown. The review of a vouched agent file does not show
// that file's permissions, so it only adds to the record.
func (r *Review) Accept() error {
	if r.ledger.Found {
		return r.ledger.Replace(r.shown)
	}
	return r.ledger.Add(r.shown.Permissions)
}

// Revoke withdraws all that was accepted in the folder.
func (r *Review) Revoke() error { return r.ledger.Revoke() }
