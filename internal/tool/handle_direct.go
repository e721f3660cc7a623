package tool

import (
	"context"
	"errors"

	"github.com/corral/corral/internal/confine/changes"
)

type direct struct{}

func (direct) Land(list []changes.Change) error {
	landing := changes.NewLanding(list)
	err := landing.Stage(context.Background())
	if err == nil {
		err = landing.Swap(context.Background())
	}
	return errors.Join(err, landing.Sweep(err == nil))
}
func (direct) Saw(string, string)           {}
func (direct) Wrote(string, string)         {}
func (direct) Known(string) (string, error) { return "", nil }
