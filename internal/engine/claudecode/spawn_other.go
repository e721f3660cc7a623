//go:build !linux

package claudecode

import (
	"context"

	"github.com/corral/corral/internal/confine/sandbox"
)

// run runs the CLI until it exits or ctx ends, under the launcher that ends it if Corral dies.
func run(ctx context.Context, command sandbox.Command, started func()) error {
	command.Level = sandbox.Off
	child, err := sandbox.Start(ctx, command)
	started()
	if err != nil {
		return err
	}
	return child.Wait()
}
