//go:build !linux

package changes

import (
	"context"
	"errors"
)

const canSyncFileSystems = false

func syncFileSystems(map[string]bool) {}

// Read fails: only Linux has layers.
func (Command) Read(context.Context) ([]Change, error) { return nil, errors.ErrUnsupported }

// refreshIndexes has nothing to do where commands have no layers.
func (l *Landing) refreshIndexes(*disk) {}
