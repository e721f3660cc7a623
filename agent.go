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

// Options are what a host adds to a spec.
type Options struct {
	// Project is where relative paths start. By default it is the agent file's folder
	// or, for New, the current one.
	Project string
	// Home keeps runs, memory, trust and extensions. By default it is CORRAL_HOME, or
	// else a folder in the platform's place for a user's state.
	Home string
	// Vouch says that the agent file is the host's own. Without it, a file that asks for
	// more than its folder fails with ErrUntrusted until the user has accepted it.
	Vouch bool
	// Tools are given to the agent, and to the subagents that list them.
	Tools []Tool
	// Hooks see every call, in order, before the guard does.
	Hooks []Hook
	// Meters see every request to the model, in order, and may refuse it.
	Meters []Meter
	// Telemetry gets spans, metrics and log records.
	Telemetry Telemetry `json:"-" yaml:"-"`
	// Endpoint is where the model is.
	Endpoint Endpoint
	// Store keeps the runs, in place of files in Home. An agent with no folders, commands or
	// memory then needs no home. If it is given no Project, it reads nothing from the current folder.
	Store Store
	// SigningKey signs the runs, in place of a key in Home. A Store needs one. It is a secret of at
	// least 32 random bytes, the same on every replica, and runs do not resume without it.
	SigningKey []byte `json:"-" yaml:"-"`
	// VerificationKeys are accepted beside the signing key, and sign nothing. They let you rotate the
	// key: a run needs every key that has signed a part of it.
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

// Agent is a checked spec, from which sessions start. It is safe for concurrent use.
type Agent struct{ handle }

type handle = setup.Handle

func (a *Agent) internal() *setup.Agent { return setup.AgentOf(a) }

// Load reads an agent file, strictly. Each fault is reported with its line. It starts nothing and creates nothing.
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

// New makes an agent from a spec that the host built, and so vouches for. Its folders are
// looked at when a session starts.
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
