// Package testledger lets a tool's tests write files without a session.
package testledger

import (
	"context"
	"errors"

	"github.com/corral/corral/internal/confine/changes"
	"github.com/corral/corral/internal/confine/layout"
)

// Direct is a tool.Ledger that lands every change, and neither judges nor remembers any.
type Direct struct{}

// Land puts the changes on the disk.
func (Direct) Land(list []changes.Change, _ *layout.Layout) error {
	landing := changes.NewLanding(list)
	err := landing.Stage(context.Background())
	if err == nil {
		err = landing.Swap(context.Background())
	}
	return errors.Join(err, landing.Sweep(err == nil))
}

// Saw does nothing.
func (Direct) Saw(string, string) {}

// Wrote does nothing.
func (Direct) Wrote(string, string) {}

// Known knows no version.
func (Direct) Known(string) (string, error) { return "", nil }
