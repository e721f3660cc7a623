package setup

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/corral/corral/internal/confine/agentcache"
	"github.com/corral/corral/internal/confine/realpath"
	"github.com/corral/corral/internal/store/runlog"
	"github.com/corral/corral/internal/store/undo"
	"github.com/corral/corral/internal/tool"
	"github.com/corral/corral/internal/version"
)

const (
	maxTenant = 256
	// noHome stands in for a home where the host has a store and the system has no place for one.
	// Nothing is found there, and checkHome refuses an agent that would write there.
	noHome = "/no-corral-home"
)

func (h Host) checkStore() error {
	if (h.Store != nil || h.SigningKey != nil) && len(h.SigningKey) < runlog.KeySize {
		return fmt.Errorf("Options.SigningKey needs at least %d random bytes, the same on every replica", runlog.KeySize)
	}
	for i, key := range h.VerificationKeys {
		if len(key) < runlog.KeySize {
			return fmt.Errorf("Options.VerificationKeys[%d] has %d bytes, and a key has at least %d", i, len(key), runlog.KeySize)
		}
	}
	return nil
}

// SetTenant assigns the workspace to a tenant.
func (w *Workspace) SetTenant(tenant string) error {
	if len(tenant) > maxTenant || !utf8.ValidString(tenant) || strings.ContainsFunc(tenant, unicode.IsControl) {
		return Invalid(fmt.Errorf("the tenant %.80q is not a valid name; use up to %d bytes of UTF-8 with no control character", tenant, maxTenant))
	}
	w.Tenant = tenant
	return nil
}

// RunStore returns where the runs are. Dir is a runs folder in place of the one in the home, or "".
func (w *Workspace) RunStore(dir string) (runs runlog.Store, err error) {
	runs = runlog.Store{
		Home: w.Home, Agent: w.Spec.Name, Tenant: w.Tenant,
		Backend: w.Host.Store, Key: w.Host.SigningKey, VerificationKeys: w.Host.VerificationKeys,
	}
	if dir == "" {
		return runs, nil
	}
	if w.Host.Store != nil {
		return runs, Invalid(errors.New("the runs are in the program's store, so there is no runs folder to name"))
	}
	runs.Dir, err = filepath.Abs(dir)
	return runs, err
}

// Runs returns where a session with these options would keep its run. It reads nothing.
func (a *Agent) Runs(options Options) (runlog.Store, error) {
	w := a.workspace
	if err := w.place(options); err != nil {
		return runlog.Store{}, err
	}
	runs, err := w.RunStore(options.RunsDir)
	runs.TakeOver = options.TakeOver
	return runs, err
}

// RunProject returns the project that a run belongs to. It is "" for a service's agent that was given no project
// and needs none, so that any replica can continue the run from any working directory.
func (w *Workspace) RunProject() string {
	if w.Host.Store != nil && !w.projectGiven && !w.hasFolders() {
		return ""
	}
	return w.Project
}

func (w *Workspace) hasFolders() bool {
	for _, grant := range w.FolderKeys() {
		if len(grant.Dirs) > 0 {
			return true
		}
	}
	return false
}

// HasHome reports whether there is a place for Corral's own files. A host with a store may have none.
func (w *Workspace) HasHome() bool { return w.homeErr == nil }

// checkHome refuses an agent that keeps more than runs, if there is no home.
func (s *Setup) checkHome() error {
	if s.homeErr != nil && (s.Spec.Memory || s.hasFolders() || s.Wants(tool.Lookup(tool.Bash))) {
		return fmt.Errorf("an agent with folders, commands or memory needs a home beside its store: %w", s.homeErr)
	}
	return nil
}

// Header returns what a run records of each session's start.
func (s *Setup) Header() runlog.Header {
	header := runlog.Header{Project: s.RunProject(), Model: s.Engine.Model, Engine: s.Engine.Name(), Version: version.String()}
	if s.Options.NoModel {
		header.Model, header.Engine = "", ""
	}
	if s.File != "" {
		header.AgentHash = s.Lines.Hash
	} else {
		data, _ := json.Marshal(s.Spec) // a Spec is plain data
		header.AgentHash = fmt.Sprintf("%x", sha256.Sum256(data))
	}
	return header
}

// Undo returns the undo history of the agent's runs. It reads nothing yet.
func (w *Workspace) Undo(warn func(string)) undo.Store {
	store := undo.Open(w.Home, w.AgentDir(), w.Project, warn)
	store.DropCache = func(run string) error {
		return agentcache.Drop(agentcache.Dir(w.AgentDir(), realpath.Follow(w.Project)), run)
	}
	return store
}

// Undo is Workspace.Undo for a session with these options.
func (a *Agent) Undo(options Options, warn func(string)) (undo.Store, error) {
	w := a.workspace
	err := w.place(options)
	return w.Undo(warn), err
}
