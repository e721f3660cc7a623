//go:build !linux

package layout

import "errors"

// stampOf is for a sandbox, which only Linux has.
func stampOf(string) (stamp, error) { return stamp{}, errors.ErrUnsupported }

func isDeadSocket(string) bool { return false }
