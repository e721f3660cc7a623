package setup

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/corral/corral/internal/engine/engines"
	"github.com/corral/corral/internal/setup/agentfile"
	"github.com/corral/corral/internal/store/home"
	"github.com/corral/corral/internal/telemetry"
	"github.com/corral/corral/internal/tool"
	"github.com/corral/corral/runstore"
	"github.com/corral/corral/spec"
	"github.com/corral/corral/types"
)

// ErrInvalid marks a fault in the agent file, the spec or the options.
var ErrInvalid = errors.New("the agent is not valid")

// invalidError is ErrInvalid in words of its own.
type invalidError string

func (e invalidError) Error() string { return string(e) }
func (e invalidError) Unwrap() error { return ErrInvalid }

// Invalid marks an error, if there is one, as ErrInvalid.
func Invalid(err error) error {
	if err == nil {
		return nil
	}
	return invalidError(err.Error())
}

// Host is what the host program adds to a spec.
type Host struct {
	Project, Home    string // "" for the defaults
	Vouch            bool   // the agent file is the host's own
	Tools            []*tool.Tool
	Hooks            []types.Hook
	Meters           []types.Meter
	Telemetry        *telemetry.Reporter
	Endpoint         engines.Server
	Store            runstore.Store
	SigningKey       []byte
	VerificationKeys [][]byte
}

// Agent is a checked spec with its host's additions.
type Agent struct{ workspace Workspace }

// Handle carries an Agent inside the public corral.Agent, which embeds it. It has no exported
// field or method, so only this module can get the Agent back, with [AgentOf].
type Handle struct{ agent *Agent }

func (h Handle) unwrap() *Agent { return h.agent }

// Handle returns the handle of the agent.
func (a *Agent) Handle() Handle { return Handle{a} }

// AgentOf returns the Agent behind a *corral.Agent, for the commands that look into an agent's policy.
func AgentOf(public interface{ unwrap() *Agent }) *Agent { return public.unwrap() }

// Load reads and checks an agent file. It looks at nothing that the file names.
func Load(file string, host Host) (*Agent, error) {
	if file == "" {
		return nil, invalidError("the agent file's name is empty")
	}
	w, err := Locate(file, nil, host)
	if err != nil {
		return nil, err
	}
	return &Agent{*w}, Invalid(w.validate())
}

// New checks a spec that the host built, and so vouches for.
func New(given spec.Spec, host Host) (*Agent, error) {
	host.Vouch = true
	w, err := Locate("", new(given.Clone()), host)
	if err != nil {
		return nil, err
	}
	return &Agent{*w}, Invalid(w.validate())
}

// Workspace returns the agent's spec with the project and home folders that the host chose.
func (a *Agent) Workspace() *Workspace { return &a.workspace }

// Locate finds an agent's project and stored state, from its agent file or, if file is "", from the given spec. It
// validates only the agent's name, so the agent need not be trusted or runnable.
func Locate(file string, given *spec.Spec, host Host) (w *Workspace, err error) {
	w = &Workspace{Spec: given, Host: host}
	if file != "" {
		w.Spec = new(spec.Spec)
		w.Lines, err = agentfile.Read(file, w.Spec)
		if errors.Is(err, fs.ErrNotExist) {
			err = fmt.Errorf("there is no agent file %s; start one with `corral init`, or name one with --agent", file)
		}
		if err != nil {
			return nil, Invalid(err)
		}
		if w.File, err = filepath.Abs(file); err != nil {
			return nil, err
		}
	}
	if err := home.CheckName(w.Spec.Name); err != nil {
		return nil, Invalid(w.Lines.Errorf("name", w.Spec.Name, "%w", err))
	}
	if err := host.checkStore(); err != nil {
		return nil, Invalid(err)
	}
	w.projectGiven = file != "" || host.Project != ""
	w.UserHome, _ = os.UserHomeDir() // checkFolders complains if a path needs it
	return w, w.move(cmp.Or(host.Project, filepath.Dir(w.File)), host.Home)
}
