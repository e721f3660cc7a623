package sandbox

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/corral/corral/internal/confine/sandbox/launcher"
)

// self leads to this program even after its file was deleted or replaced.
const self = "/proc/self/exe"

func launch(ctx context.Context, program string, command Command) (waiter, error) {
	return launchFor(ctx, landlockABI(), program, command)
}

// launchFor uses no more of Landlock than the given version has.
func launchFor(ctx context.Context, abi int, program string, command Command) (waiter, error) {
	switch command.Level {
	case Off:
		started, err := runLauncher(ctx, self, newJob(program, command), command)
		return func() (Report, error) { return Report{}, started.wait() }, err
	case Reduced:
		return launchReduced(ctx, abi, program, command)
	case Full, "":
		return launchFull(ctx, abi, program, command)
	}
	return nil, fmt.Errorf("%q is not a level of the sandbox", command.Level)
}

func (c Confinement) hasLayers() bool {
	return c.Scratch != "" && c.Scope != nil && (c.Level == Full || c.Level == "")
}

func (c Confinement) hasProxy() bool { return !c.Hosts.Empty() || c.HTTP != nil || c.AllowHost != nil }

func launchReduced(ctx context.Context, abi int, program string, command Command) (_ waiter, err error) {
	if !command.Hosts.Empty() {
		return nil, errors.New("`sandbox: reduced` has no network, so it cannot allow hosts: use `sandbox: full`, or list none")
	}
	if abi == 0 {
		return nil, errors.New("this kernel has no Landlock")
	}
	filter, err := seccompStep(reducedFilter(abi))
	if err != nil {
		return nil, err
	}
	removeTemp := func() {}
	if command.Temp == "" {
		if command.Temp, err = os.MkdirTemp("", "corral-"); err != nil {
			return nil, err
		}
		removeTemp = func() { _ = RemoveAll(command.Temp) }
	}
	defer func() {
		if err != nil {
			removeTemp()
		}
	}()
	command.Writable = append(slices.Clip(command.Writable), command.Temp)
	v, err := newView(ctx, program, command)
	if err != nil {
		return nil, err
	}
	command.Env = v.env(command.Env, command.Temp)
	job := newJob(program, command)
	// With no mounts, the rights to give any file away or change its mode would reach the whole disk.
	drop := launcher.Step{Op: launcher.DropPrivileges, Flags: keptCapabilities(command.Scope) & (1 << unix.CAP_DAC_OVERRIDE)}
	job.Steps = slices.Concat([]launcher.Step{{Op: launcher.Fork}, drop}, v.reducedRules(abi), []launcher.Step{filter})
	started, err := runLauncher(ctx, self, job, command)
	return func() (Report, error) {
		defer removeTemp()
		return Report{}, started.wait()
	}, err
}
