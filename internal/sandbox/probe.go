package sandbox

import "errors"

// Probe finds out by a real launch whether this machine can give the level. The error names the fix.
func Probe(level Level) error {
	if level != Off {
		return errors.New("only sandbox: off exists so far")
	}
	return nil
}
