package sandbox

import (
	"context"
	"errors"
	"fmt"
)

// Probe tests whether this machine supports a sandbox level, by really starting a sandbox. The error says how to
// fix the machine.
func Probe(level Level) error {
	if level == Off {
		return nil
	}
	return probe(level)
}

// Gaps says in a sentence or two what a level leaves unprotected on this machine. It is "" for Full.
func Gaps(level Level) string {
	switch level {
	case Off:
		return "sandbox: off confines nothing. A command can read and change every file of yours, " +
			"including denied paths and Corral's home, reach any host, and read other programs' environment variables."
	case Reduced:
		return "sandbox: reduced has gaps. Inside a writable folder nothing is hidden or read-only: not denied paths, " +
			"sources, control files or Corral's home. Changes are not judged, and cannot be undone. Names and modes of outside files can be seen and modes changed, " +
			"other programs' command lines show, and there is no network at all." + kernelGaps()
	}
	return ""
}

// explain blames a failed start on the machine, if that is where the fault lies.
func explain(command Command, err error) error {
	if !errors.Is(err, context.Canceled) && !errors.Is(err, context.DeadlineExceeded) {
		if unavailable := Probe(command.Level); unavailable != nil {
			return unavailable
		}
	}
	return fmt.Errorf("starting %s: %w", command.Args[0], err)
}
