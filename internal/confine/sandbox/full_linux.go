package sandbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/corral/corral/internal/confine/layout"
	"github.com/corral/corral/internal/confine/sandbox/launcher"
)

// maxHeldOverlays is well below the number of descriptors that a launcher can send.
const maxHeldOverlays = 16

// fullLaunch is one program at the level Full, with all that serves it from outside.
type fullLaunch struct {
	Command
	report Report
	// sharesNetwork is set if the caller gave the Network. Otherwise there is one only for the proxy's sake.
	sharesNetwork bool
	mirror        *mirror // nil unless the program is LongRunning
	mirrorFault   atomic.Pointer[error]
	started       *launched
	stopProxy     func(*Report)
	bounds        *watch // nil without layers
	stopWatch     func() error
	beside        sync.WaitGroup // work that must be done before the layers land
	// held keeps overlays from being freed when the launcher exits. The kernel takes about 2 ms
	// for each thousand files that were looked up in one, and the landing need not wait for that.
	held []*os.File
}

func launchFull(ctx context.Context, abi int, program string, command Command) (waiter, error) {
	l := &fullLaunch{Command: command, report: Report{Began: time.Now()}, sharesNetwork: command.Network != nil}
	if err := l.start(ctx, abi, program); err != nil {
		if l.started != nil {
			l.started.link.Close()
			_ = l.started.wait() // the first error is the one to report
		}
		_ = l.release()
		return nil, err
	}
	return func() (Report, error) { return l.wait(ctx) }, nil
}

func (l *fullLaunch) start(ctx context.Context, abi int, program string) (err error) {
	if l.LongRunning && l.hasLayers() {
		if l.Survey == nil {
			l.Survey = NewSurvey(l.Scope, l.Level, l.Toolchains)
		}
		if l.mirror, err = newMirror(l.Scope, func() (*layout.Layout, error) { return l.Survey.Layout(ctx, l.Toolchains) }); err != nil {
			return err
		}
	}
	if l.Network == nil && l.hasProxy() {
		l.Network = &Network{}
	}
	// The launcher takes a few milliseconds to get ready for its job, and the job is planned meanwhile.
	if l.started, err = launcherInNamespaces(ctx, l.Command); err != nil {
		return err
	}
	v, job, err := l.plan(ctx, abi, program)
	if err != nil {
		return err
	}
	if l.hasLayers() {
		l.bounds = newWatch(l.Command, l.report.Began)
	}
	if err := l.started.send(job); err != nil {
		return explainOverlay(cmp.Or(context.Cause(ctx), err), l.Scratch)
	}
	if !l.hasLayers() {
		return nil
	}
	// The command cannot change the repository until its layers land, so git may read it meanwhile.
	l.beside.Go(func() { v.layout.RememberVersions(ctx) })
	process, shared := l.started.child.Process, l.started.shared
	overlays, proc := shared[:len(shared)-1], shared[len(shared)-1]
	l.stopWatch = l.bounds.start(process, proc)
	if l.mirror == nil {
		l.held = overlays
		return nil
	}
	l.process.view = l.mirror
	return l.mirror.start(v, overlays, func(fault error) {
		if ctx.Err() != nil {
			fault = context.Cause(ctx) // which is why the survey failed
		}
		l.mirrorFault.CompareAndSwap(nil, &fault)
		_ = process.Kill()
	})
}

// plan works out the view and the launcher's job, and starts the proxy.
func (l *fullLaunch) plan(ctx context.Context, abi int, program string) (*view, *launcher.Job, error) {
	v, err := newView(ctx, program, l.Command)
	if err != nil {
		return nil, nil, err
	}
	l.report.Hidden, l.report.Unaccepted = v.hiddenPlaces(), v.layout.Unaccepted
	for path, text := range l.Files {
		v.places[path] = place{kind: written, source: text}
	}
	v.addOwnMounts(l.Command)
	port, err := l.startProxy()
	if err != nil {
		return nil, nil, err
	}
	proxyEnv, err := v.useProxy(l.Command, int(port))
	if err != nil {
		return nil, nil, err
	}
	l.Env = slices.Concat(v.env(l.Env, "/tmp"), proxyEnv)
	if l.hasLayers() {
		if l.report.Layers, err = v.addLayers(l.Command); err != nil {
			return nil, nil, err
		}
	}
	job := newJob(program, l.Command)
	job.Steps, err = l.steps(v, abi)
	return v, job, err
}

func (l *fullLaunch) startProxy() (port uint16, err error) {
	if !l.hasProxy() {
		return 0, nil
	}
	if err := l.Network.ports.open(l.Confinement); err != nil {
		return 0, err
	}
	socket, port, err := l.Network.listenForProxy()
	if err == nil {
		l.stopProxy, err = serveProxy(socket, l.Confinement)
	}
	return port, err
}

// steps are all that the launcher does, in order.
func (l *fullLaunch) steps(v *view, abi int) ([]launcher.Step, error) {
	steps := []launcher.Step{identityStep()}
	if l.Network == nil {
		steps = append(steps, launcher.Step{Op: launcher.Loopback})
	}
	if l.hasLayers() {
		steps = append(steps, l.Bounds.orDefaults().taskSteps()...)
	}
	steps = append(steps, v.mountSteps(keptCapabilities(l.Scope) != 0)...)
	if l.mirror == nil { // a mirror has its own handles on the overlays
		for _, layer := range l.report.Layers[:min(len(l.report.Layers), maxHeldOverlays)] {
			steps = append(steps, launcher.Step{Op: launcher.Share, Path: layer.Dir})
		}
	}
	if l.hasLayers() {
		steps = append(steps, launcher.Step{Op: launcher.Share, Path: "/proc"})
	}
	var socketFolders []string
	if l.sharesNetwork && v.places["/tmp"].kind == temp { // a database in one program is reached by its socket from another
		socketFolders = append(socketFolders, "/tmp")
	}
	steps = append(steps, launcher.Step{Op: launcher.DropPrivileges, Flags: keptCapabilities(l.Scope)})
	filter, err := seccompStep(fullFilter())
	steps = append(append(steps, v.fullRules(abi, socketFolders)...), filter)
	if l.hasLayers() {
		steps = append(steps, renameStep())
	}
	return steps, err
}

func identityStep() launcher.Step {
	return launcher.Step{Op: launcher.Identity, Flags: uint64(os.Geteuid()), Count: uint64(os.Getegid())}
}

func (l *fullLaunch) wait(ctx context.Context) (Report, error) {
	err := l.started.wait()
	fault := l.release()
	if state := l.started.child.ProcessState; fault == nil && l.hasLayers() && (state == nil || !state.Exited()) {
		fault = cmp.Or(context.Cause(ctx), errors.New("the command's sandbox was killed")) // perhaps in the middle of a rename
	}
	if fault != nil {
		l.report.Layers, err = nil, fmt.Errorf("%w; %w", fault, ErrDiscarded)
	}
	return l.report, err
}

// release ends all that served the program. It returns why the layers are not fit to land, if they are not.
func (l *fullLaunch) release() (fault error) {
	if l.stopWatch != nil {
		fault = l.stopWatch()
	}
	for _, overlay := range l.held {
		if l.bounds.tookLittle() {
			go overlay.Close()
		} else { // space that came free during the next command would hide what that command writes
			overlay.Close()
		}
	}
	l.beside.Wait()
	if l.stopProxy != nil {
		l.stopProxy(&l.report)
	}
	if l.Network != nil && !l.sharesNetwork {
		l.Network.Close()
	}
	if l.mirror != nil {
		fault = errors.Join(fault, l.mirror.end())
	}
	if cause := l.mirrorFault.Load(); cause != nil {
		return *cause
	}
	return fault
}

// launcherInNamespaces leaves a launcher waiting for its job.
func launcherInNamespaces(ctx context.Context, command Command) (started *launched, err error) {
	if command.Network != nil {
		started, err = command.Network.startLauncher(ctx, command)
	} else {
		attributes := syscall.SysProcAttr{Cloneflags: launcher.Namespaces | unix.CLONE_NEWNET, AmbientCaps: launcher.Capabilities()}
		if started, err = startLauncher(ctx, self, attributes, command); err == nil {
			mapEveryone(started.child.Process.Pid)
		}
	}
	if err != nil {
		return nil, err
	}
	if command.hasLayers() { // should memory run out between two looks, the kernel ends the command and not the user's work
		_ = os.WriteFile(fmt.Sprintf("/proc/%d/oom_score_adj", started.child.Process.Pid), []byte("1000"), 0)
	}
	return started, nil
}
