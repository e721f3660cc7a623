package sandbox

import (
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"

	"github.com/corral/corral/internal/confine/changes"
	"github.com/corral/corral/internal/confine/gateway"
	"github.com/corral/corral/internal/confine/httprule"
	"github.com/corral/corral/internal/confine/layout"
	"github.com/corral/corral/internal/confine/netrule"
	"github.com/corral/corral/internal/confine/scope"
)

// Level selects how much confinement the kernel enforces. The zero value means Full.
type Level string

// The levels. At each, the whole tree ends with the program, with the context, and when Corral is killed.
const (
	Full    Level = "full"    // namespaces, mounts, Landlock and seccomp
	Reduced Level = "reduced" // Landlock and seccomp
	Off     Level = "off"     // no confinement
)

// killDelay is how long a launcher that was told to stop may take before it is killed.
const killDelay = 3 * time.Second

// ErrDiscarded is in the error of a program whose layers are not fit to land.
var ErrDiscarded = errors.New("it was stopped, and none of its changes were made")

// Confinement lists what a program may access besides the system's folders and its own interpreter.
type Confinement struct {
	Level Level
	// Scope gives the program the rights of the file tools. It may be nil.
	Scope *scope.Scope
	// Survey is from NewSurvey for that Scope. Without one, every folder is read afresh for this program.
	Survey *layout.Survey
	// ReadOnly and Writable are given whole, even where Scope denies them. They must exist.
	ReadOnly, Writable []string
	// Closed are hidden even if they lie inside the system's folders, as a project in /usr/src does. A Scope closes its own.
	Closed []string
	// Files appear read-only, at Full, with these texts by their paths. They must lie outside every visible folder.
	Files map[string]string
	// Toolchains are read-only, but for what Scope denies in them. They need a Scope.
	Toolchains []string
	// Temp is a writable folder that serves as TMPDIR, and as /tmp at Full. With none, the program gets an empty one.
	// It also serves as HOME, unless the program may write to the HOME of its environment.
	Temp string
	// Hosts are reached through a proxy. With none, there is no network.
	Hosts *netrule.Hosts
	// AllowHost, if set, decides on each host that the program wants, while the program waits. Without it, Hosts decides.
	AllowHost func(netrule.Connection) bool
	// HTTP serves the hosts whose requests are judged one by one, by JudgeRequest. It may be nil.
	HTTP         *gateway.Gateway
	JudgeRequest httprule.Judge
	// Network is shared with other programs, at Full. With none, the program has a network of its own.
	Network *Network
	// LongRunning keeps the program's view of the Scope up to date while it runs. It needs a Scratch.
	LongRunning bool
	// Scratch is an empty folder that HoldsLayers. At Full it puts the Scope's writable folders on copy-on-write
	// layers, and turns on Caches and Bounds. The caller removes it. Without it, the program writes straight to the disk.
	Scratch string
	Caches  []Cache
	Bounds  Bounds
	// Foreign says that a third party wrote the command. Its program and its PATH then make
	// nothing visible that this process's own PATH would not.
	Foreign bool
}

// Cache is a folder, Dir, that is mounted as an overlay: a program can write to it, but the writes go to Upper.
// Upper must be on the same file system as Scratch, and only one program may use it at a time. With no Upper, the
// writes are discarded. Below, if set, is another program's Upper, whose files this program also sees.
type Cache struct{ Dir, Upper, Below string }

// liveView is the view of a long-running program.
type liveView interface {
	sync()
	takeStale() []string
}

// waiter waits for a whole tree to end.
type waiter func() (Report, error)

// Command is a program to start.
type Command struct {
	Args           []string // Args[0] is looked up on the PATH of Env, or relative to Dir if it has a slash
	Env            []string // KEY=value: all that the program gets; the last of a name wins
	Dir            string
	Stdin          *os.File // nil is the null device
	Stdout, Stderr io.Writer
	Confinement

	process *Process // that Start is about to return
}

// Process is a started program together with all of its descendants.
type Process struct {
	stop   context.CancelFunc
	done   chan struct{}
	err    error
	report Report
	env    []string
	view   liveView // nil unless the program is LongRunning
}

// Report is what the sandbox observed while a program ran.
type Report struct {
	Reached []string // hosts that the proxy connected to
	Refused []string // why the proxy turned hosts down
	Hidden  []string // real paths inside the granted folders that were hidden
	// FailedRequests says why requests to the hosts of Confinement.HTTP were refused, or could not be sent.
	FailedRequests []string
	// Unaccepted are the denied paths in a git repository's history, because of which the repository was hidden.
	Unaccepted []string

	// Layers hold what the program changed since Began. There are none if it was killed or passed a bound.
	Layers []changes.Layer
	Began  time.Time
}

// Start starts the command, or says why it cannot be confined as asked. The caller
// closes its own copies of any files that it passed.
func Start(ctx context.Context, command Command) (*Process, error) {
	if len(command.Args) == 0 {
		return nil, errors.New("there is no program to start")
	}
	if strings.ContainsRune(strings.Join(slices.Concat(command.Args, command.Env), ""), 0) {
		return nil, errors.New("an argument or an environment variable holds a NUL character")
	}
	program, err := lookPath(command.Args[0], command.Dir, command.Env)
	if err != nil {
		return nil, err
	}
	ctx, stop := context.WithCancel(ctx)
	process := &Process{stop: stop, done: make(chan struct{}), env: command.Env}
	command.process = process
	wait, err := launch(ctx, program, command)
	if err != nil {
		stop()
		return nil, explain(command, err)
	}
	go func() {
		defer close(process.done)
		defer stop()
		process.report, process.err = wait()
		if process.err != nil && ctx.Err() != nil && !errors.Is(process.err, ErrDiscarded) {
			process.err = context.Cause(ctx)
		}
	}()
	return process, nil
}

// Wait returns once the whole tree has ended and its output is written. The error is an
// *exec.ExitError for a status other than 0 (128+n for signal n), or the context's cause
// if the program was stopped. Any number of goroutines may wait.
func (p *Process) Wait() error {
	<-p.done
	return p.err
}

// Report waits for the program as Wait does, and returns what the sandbox observed.
func (p *Process) Report() Report {
	<-p.done
	return p.report
}

// Env returns the environment that the program started with, which includes the variables that the sandbox sets.
func (p *Process) Env() []string { return p.env }

// Sync returns once a LongRunning program can see every change that was made to the real folders before the call.
func (p *Process) Sync() {
	if p.view != nil {
		p.view.sync()
	}
}

// Stale returns the paths of a LongRunning program's view that could not be updated since the last call.
func (p *Process) Stale() []string {
	if p.view == nil {
		return nil
	}
	return p.view.takeStale()
}

// Stop sends SIGTERM, kills the whole tree a moment later, and waits for it.
func (p *Process) Stop() {
	p.stop()
	<-p.done
}

// attach gives a child the command's streams.
func (c Command) attach(child *exec.Cmd) {
	if c.Stdin != nil {
		child.Stdin = c.Stdin
	}
	child.Stdout, child.Stderr, child.WaitDelay = c.Stdout, c.Stderr, killDelay
}
