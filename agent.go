package corral

import (
	"bytes"
	"cmp"
	"errors"
	"slices"

	"github.com/corral/corral/internal/engine/engines"
	"github.com/corral/corral/internal/setup"
	"github.com/corral/corral/internal/telemetry"
)

// Options configure an [Agent] with what an agent file cannot hold, such as Go tools, hooks and storage. Pass them
// to [Load] or [New]. The zero value is valid.
type Options struct {
	// Project is the folder against which relative paths are resolved. The default is the agent file's folder for
	// Load, and the current directory for New.
	Project string
	// Home is the folder where Corral stores runs, memory, trust decisions and extensions. The default is
	// $CORRAL_HOME, or else a folder in the platform's directory for per-user state.
	Home string
	// Vouch skips the trust check for the agent file. Set it only if the file is your program's own, and never for
	// a file from a cloned repository. Without Vouch, an agent file that asks for more than access to its own
	// folder fails with ErrUntrusted until the user has accepted its permissions.
	Vouch bool
	// Tools are Go tools, made with NewTool. The main agent gets all of them, and a subagent gets those that it
	// lists.
	Tools []Tool
	// Hooks are called in order for every tool call, before the guard judges the call.
	Hooks []Hook
	// Meters are called in order for every request to the model, and may refuse the request.
	Meters []Meter
	// Telemetry says where to send OpenTelemetry spans, metrics and log records.
	Telemetry Telemetry `json:"-" yaml:"-"`
	// Endpoint sets the address and the key of the model's server.
	Endpoint Endpoint
	// Store keeps the runs somewhere other than in files under Home, for example in PostgreSQL. With a Store, an
	// agent that has no folders, commands or memory needs no home folder. If such an agent is given no Project, it
	// reads nothing from the current directory.
	Store Store
	// SigningKey signs the audit log and the other stored data of each run, instead of the key in Home. It is
	// required with a Store. Use a secret of at least 32 random bytes, the same on every replica. A run cannot be
	// resumed without the key that signed it.
	SigningKey []byte `json:"-" yaml:"-"`
	// VerificationKeys are earlier signing keys, which verify stored runs but sign nothing. Use them to rotate
	// SigningKey: a run needs every key that has signed a part of it.
	VerificationKeys [][]byte `json:"-" yaml:"-"`
}

func (o Options) host() (setup.Host, error) {
	host := setup.Host{
		Project: o.Project, Home: o.Home, Vouch: o.Vouch, Hooks: slices.Clone(o.Hooks), Meters: slices.Clone(o.Meters),
		Endpoint: engines.Server(o.Endpoint), Store: o.Store, SigningKey: bytes.Clone(o.SigningKey),
	}
	for _, key := range o.VerificationKeys {
		host.VerificationKeys = append(host.VerificationKeys, bytes.Clone(key))
	}
	for _, t := range o.Tools {
		if t.tool == nil {
			return host, setup.Invalid(cmp.Or(t.err, errors.New("a Tool is empty; make it with NewTool")))
		}
		host.Tools = append(host.Tools, t.tool)
	}
	var err error
	host.Telemetry, err = telemetry.New(telemetry.Config(o.Telemetry))
	return host, err
}

// Agent is a validated [Spec] together with its [Options]. Create one with [Load] or [New] when your program
// starts, and call [Agent.Start] for each conversation. An Agent is safe for concurrent use.
type Agent struct{ handle }

type handle = setup.Handle

func (a *Agent) internal() *setup.Agent { return setup.AgentOf(a) }

// Load reads and validates the agent file at path. Unknown keys are errors, and each error names its line. Load
// starts no process and creates no file.
func Load(path string, options Options) (*Agent, error) {
	agent, err := read(path, options)
	if err == nil {
		err = agent.Workspace().Check()
	}
	if err != nil {
		return nil, err
	}
	return &Agent{agent.Handle()}, nil
}

func read(path string, options Options) (*setup.Agent, error) {
	host, err := options.host()
	if err != nil {
		return nil, err
	}
	return setup.Load(path, host)
}

// New creates an agent from a Spec that your program built. The spec is trusted, as with Options.Vouch, so do not
// build it from untrusted input. The spec's folders are not checked until a session starts.
func New(spec Spec, options Options) (*Agent, error) {
	host, err := options.host()
	if err != nil {
		return nil, err
	}
	agent, err := setup.New(spec, host)
	if err != nil {
		return nil, err
	}
	return &Agent{agent.Handle()}, nil
}

// Name returns the agent's name.
func (a *Agent) Name() string { return a.internal().Workspace().Spec.Name }

// Spec returns a copy of the agent's spec.
func (a *Agent) Spec() Spec { return a.internal().Workspace().Spec.Clone() }
