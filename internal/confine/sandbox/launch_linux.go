package sandbox

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"syscall"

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

func launchFull(ctx context.Context, abi int, program string, command Command) (waiter, error) {
	filter, err := seccompStep(fullFilter())
	if err != nil {
		return nil, err
	}
	v, err := newView(ctx, program, command)
	if err != nil {
		return nil, err
	}
	v.furnish(command)
	command.Env = slices.Concat(v.env(command.Env, "/tmp"), []string{v.quietGit()}, proxyEnv(command.Hosts))
	job := newJob(program, command)
	job.Steps = []launcher.Step{{Op: launcher.Identity, Flags: uint64(os.Geteuid()), Count: uint64(os.Getegid())}, {Op: launcher.Loopback}}
	if !command.Hosts.Empty() {
		job.Steps = append(job.Steps, launcher.Step{Op: launcher.Listen, Count: proxyPort})
	}
	job.Steps = slices.Concat(job.Steps, v.mountSteps(), []launcher.Step{{Op: launcher.Disarm, Flags: keptCapabilities(command.Scope)}}, v.fullRules(abi), []launcher.Step{filter})
	started, err := startLauncher(ctx, self, syscall.SysProcAttr{
		// For a user namespace Go copies the host's memory map, so that the parent can write the id maps.
		// The launcher writes its own, so it may borrow the memory until exec like any other child.
		Cloneflags: unix.CLONE_NEWUSER | unix.CLONE_NEWNS | unix.CLONE_NEWPID | unix.CLONE_NEWNET | unix.CLONE_NEWIPC |
			unix.CLONE_VM | unix.CLONE_VFORK,
		AmbientCaps: []uintptr{unix.CAP_SYS_ADMIN, unix.CAP_NET_ADMIN, unix.CAP_SETPCAP, unix.CAP_DAC_OVERRIDE, unix.CAP_FOWNER, unix.CAP_CHOWN},
	}, command)
	if err != nil {
		return nil, err
	}
	mapEveryone(started.child.Process.Pid)
	if err := started.begin(ctx, job); err != nil {
		return nil, err
	}
	stopProxy, err := serveProxy(started.listener, command.Hosts)
	if err != nil {
		return nil, errors.Join(err, started.link.Close(), started.child.Wait())
	}
	return func() (Report, error) {
		err := started.wait()
		report := stopProxy()
		report.Hidden, report.Notices = v.hiddenPlaces(), v.layout.SetAside()
		return report, err
	}, nil
}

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
	disarm := launcher.Step{Op: launcher.Disarm, Flags: keptCapabilities(command.Scope) & (1 << unix.CAP_DAC_OVERRIDE)}
	job.Steps = slices.Concat([]launcher.Step{{Op: launcher.Fork}, disarm}, v.reducedRules(abi), []launcher.Step{filter})
	started, err := runLauncher(ctx, self, job, command)
	return func() (Report, error) {
		defer removeTemp()
		err := started.wait()
		return Report{Notices: v.layout.SetAside()}, err
	}, err
}
