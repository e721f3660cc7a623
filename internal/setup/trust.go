package setup

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/corral/corral/internal/setup/servers"
	"github.com/corral/corral/internal/setup/trust"
	"github.com/corral/corral/internal/text/printable"
)

// ErrUntrusted is the cause when a folder asks for permissions that the user has not accepted.
var ErrUntrusted = errors.New("this folder is not trusted")

// Review is what a folder asks for, beside what the user has accepted.
type Review struct {
	*trust.Review
	Project  string   // the folder's real path
	Warnings []string // of files that could not be understood
}

// Review reads what the agent file and the project of one session ask for. It changes nothing.
func (a *Agent) Review(options Options) (*Review, error) {
	s, err := a.withOptions(options)
	if err != nil {
		return nil, err
	}
	config, permissions, err := s.requiredPermissions()
	if err != nil {
		return nil, err
	}
	optional, warnings := config.OptionalPermissions()
	history, err := s.historyPermissions(config.Ledger)
	if err != nil {
		warnings = append(warnings, printable.Line(err.Error()))
	}
	review, err := config.Ledger.Review(slices.Concat(permissions, optional, history))
	return &Review{review, config.Ledger.Project.Real, warnings}, err
}

// checkTrust returns an error unless the user has accepted all that the agent cannot run without.
func (w *Workspace) checkTrust() error {
	config, permissions, err := w.requiredPermissions()
	if err != nil {
		return err
	}
	missing, err := config.Ledger.Unaccepted(permissions)
	if err != nil {
		return fmt.Errorf("%w: %w, then run `corral trust`", ErrUntrusted, err)
	}
	if len(missing) == 0 {
		return nil
	}
	return fmt.Errorf("%w: %s asks to\n  - %s\nReview and accept that with `corral trust`",
		ErrUntrusted, printable.Line(w.Project), strings.Join(missing, "\n  - "))
}

// requiredPermissions returns what must be accepted before the agent runs at all. An agent that keeps to its folder asks for nothing.
func (w *Workspace) requiredPermissions() (*servers.Config, []trust.Permission, error) {
	config, err := w.serverConfig()
	if err != nil {
		return nil, nil, err
	}
	permissions, err := w.pathPermissions(config.Ledger)
	if err != nil || !config.Ledger.Found {
		return config, permissions, err
	}
	more, err := config.AgentPermissions()
	return config, slices.Concat(permissions, demandsOf(w.Spec).permissions, more), err
}

// pathPermissions covers the folders and the prompt file.
func (w *Workspace) pathPermissions(ledger *trust.Ledger) (permissions []trust.Permission, err error) {
	for _, grant := range w.FolderKeys() {
		for _, dir := range grant.Dirs {
			more, err := ledger.Path(grant.use, w.path(dir))
			if err != nil {
				return nil, err
			}
			permissions = append(permissions, more...)
		}
	}
	if w.PromptFile() == "" {
		return permissions, nil
	}
	more, err := ledger.Prompt(w.PromptFile(), w.File, w.Home)
	return append(permissions, more...), err
}
