//go:build unix && !linux

package sandbox

import (
	"context"
	"os"
)

func launch(ctx context.Context, program string, command Command) (waiter, error) {
	if err := Probe(command.Level); err != nil {
		return nil, err
	}
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	started, err := runLauncher(ctx, self, newJob(program, command), command)
	if err != nil {
		return nil, err
	}
	return func() (Report, error) { return Report{}, started.wait() }, nil
}
