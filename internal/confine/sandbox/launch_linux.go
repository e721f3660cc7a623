package sandbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"syscall"
	"time"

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
	report := Report{Began: time.Now()}
	v, err := newView(ctx, program, command)
	if err != nil {
		return nil, err
	}
	v.addOwnMounts(command)
	proxyEnv, err := v.useProxy(command, proxyPort)
	if err != nil {
		return nil, err
	}
	command.Env = slices.Concat(v.env(command.Env, "/tmp"), proxyEnv)
	var bounds *watch
	if command.hasLayers() {
		if report.Layers, err = v.addLayers(command); err != nil {
			return nil, err
		}
		bounds = newWatch(command, report.Began)
	}
	job := newJob(program, command)
	if job.Steps, err = v.fullSteps(abi, command); err != nil {
		return nil, err
	}
	started, err := startInNamespaces(ctx, job, command)
	if err != nil {
		return nil, explainOverlay(err, command.Scratch)
	}
	stopProxy, stopWatch := func(*Report) {}, func() error { return nil }
	if bounds != nil {
		stopWatch = bounds.start(started.child.Process, started.shared[len(started.shared)-1])
	}
	if command.hasProxy() {
		if stopProxy, err = serveProxy(started.shared[0], command.Confinement); err != nil {
			return nil, errors.Join(err, started.link.Close(), started.child.Wait(), stopWatch())
		}
	}
	report.Hidden, report.Unaccepted = v.hiddenPlaces(), v.layout.Unaccepted
	return func() (Report, error) {
		err := started.wait()
		fault := stopWatch()
		stopProxy(&report)
		if fault == nil && bounds != nil && !started.child.ProcessState.Exited() {
			fault = cmp.Or(context.Cause(ctx), errors.New("the command's sandbox was killed")) // perhaps in the middle of a rename
		}
		if fault != nil {
			report.Layers, err = nil, fmt.Errorf("%w; %w", fault, ErrDiscarded)
		}
		return report, err
	}, nil
}

func (c Confinement) hasLayers() bool {
	return c.Scratch != "" && c.Scope != nil && (c.Level == Full || c.Level == "")
}

func (c Confinement) hasProxy() bool { return !c.Hosts.Empty() || c.HTTP != nil || c.AllowHost != nil }

// fullSteps are all that the launcher does at the level Full, in order.
func (v *view) fullSteps(abi int, command Command) ([]launcher.Step, error) {
	steps := []launcher.Step{{Op: launcher.Identity, Flags: uint64(os.Geteuid()), Count: uint64(os.Getegid())}, {Op: launcher.Loopback}}
	if command.hasProxy() {
		steps = append(steps, launcher.Step{Op: launcher.Listen, Count: proxyPort})
	}
	if command.hasLayers() {
		steps = append(steps, command.Bounds.orDefaults().taskSteps()...)
	}
	steps = append(steps, v.mountSteps(keptCapabilities(command.Scope) != 0)...)
	if command.hasLayers() {
		steps = append(steps, launcher.Step{Op: launcher.Share, Path: "/proc"})
	}
	steps = append(steps, launcher.Step{Op: launcher.DropPrivileges, Flags: keptCapabilities(command.Scope)})
	filter, err := seccompStep(fullFilter())
	steps = append(append(steps, v.fullRules(abi)...), filter)
	if command.hasLayers() {
		steps = append(steps, renameStep())
	}
	return steps, err
}

func startInNamespaces(ctx context.Context, job *launcher.Job, command Command) (*launched, error) {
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
	pid := started.child.Process.Pid
	mapEveryone(pid)
	if command.hasLayers() { // should memory run out between two looks, the kernel ends the command and not the person's work
		_ = os.WriteFile(fmt.Sprintf("/proc/%d/oom_score_adj", pid), []byte("1000"), 0)
	}
	return started, started.begin(ctx, job)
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
	drop := launcher.Step{Op: launcher.DropPrivileges, Flags: keptCapabilities(command.Scope) & (1 << unix.CAP_DAC_OVERRIDE)}
	job.Steps = slices.Concat([]launcher.Step{{Op: launcher.Fork}, drop}, v.reducedRules(abi), []launcher.Step{filter})
	started, err := runLauncher(ctx, self, job, command)
	return func() (Report, error) {
		defer removeTemp()
		return Report{}, started.wait()
	}, err
}
