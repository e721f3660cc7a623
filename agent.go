package corral

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/corral/corral/internal/setup/agentfile"
	"github.com/corral/corral/internal/store/home"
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
	// more than its folder fails with ErrUntrusted until the person has accepted it.
	Vouch bool
	// Tools are given to the agent, and to the subagents that list them.
	Tools []Tool
	// Hooks see every call, in order, before the guard does.
	Hooks []Hook
	// Endpoint is where the model is.
	Endpoint Endpoint
}

// Agent is a checked spec, from which sessions start. It is safe for concurrent use.
type Agent struct {
	workspace workspace
	options   Options
}

// Load reads an agent file, strictly. Each fault is reported with its line. It starts nothing and creates nothing.
func Load(path string, options Options) (*Agent, error) {
	w, err := loadWorkspace(path, options)
	if err == nil {
		err = w.checkPlace()
	}
	if err != nil {
		return nil, err
	}
	return newAgent(w, options), nil
}

// New makes an agent from a spec that the host built, and so vouches for. Its folders are
// looked at when a session starts.
func New(spec Spec, options Options) (*Agent, error) {
	options.Vouch = true
	w, err := newWorkspace(spec.clone(), nil, options)
	if err != nil {
		return nil, err
	}
	return newAgent(w, options), nil
}

func newAgent(w *workspace, options Options) *Agent {
	options.Tools, options.Hooks = slices.Clone(options.Tools), slices.Clone(options.Hooks)
	return &Agent{workspace: *w, options: options}
}

// Spec returns a copy of the agent's spec.
func (a *Agent) Spec() Spec { return a.workspace.spec.clone() }

func (s Spec) clone() (copied Spec) {
	data, _ := json.Marshal(s) // a Spec is plain data
	_ = json.Unmarshal(data, &copied)
	return copied
}

// loadWorkspace reads and checks an agent file's words, and looks at nothing else.
func loadWorkspace(path string, options Options) (*workspace, error) {
	var spec Spec
	places, err := agentfile.Read(path, &spec)
	if errors.Is(err, fs.ErrNotExist) {
		err = fmt.Errorf("there is no agent file %s; start one with `corral init`, or name one with --agent", path)
	}
	if err != nil {
		return nil, invalid(err)
	}
	file, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	options.Project = cmp.Or(options.Project, filepath.Dir(file))
	w, err := newWorkspace(spec, places, options)
	if err == nil {
		w.file = file
	}
	return w, err
}

func newWorkspace(spec Spec, places *agentfile.File, options Options) (*workspace, error) {
	if err := validate(&spec, places, options.Tools); err != nil {
		return nil, invalid(err)
	}
	w := &workspace{spec: &spec, places: places, vouched: options.Vouch, lookup: os.LookupEnv}
	w.userHome, _ = os.UserHomeDir() // checkFolders complains if a path needs it
	return w, w.move(cmp.Or(options.Project, "."), options.Home)
}

// move sets the project and Corral's home.
func (w *workspace) move(project, corralHome string) (err error) {
	if w.project, err = filepath.Abs(project); err != nil {
		return err
	}
	w.home, err = home.Find(corralHome)
	return err
}

// checkPlace checks what depends on where the agent runs. Trust comes first: nothing that
// an untrusted file names is looked at.
func (w *workspace) checkPlace() error {
	if err := w.checkTrust(); err != nil {
		return err
	}
	return invalid(w.checkFolders())
}
