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

// ErrUntrusted is the cause when a folder asks for powers that the user has not accepted.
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
	config, powers, err := s.requiredPowers()
	if err != nil {
		return nil, err
	}
	optional, warnings := config.OptionalPowers()
	history, err := s.historyPowers(config.Ledger)
	if err != nil {
		warnings = append(warnings, printable.Line(err.Error()))
	}
	review, err := config.Ledger.Review(slices.Concat(powers, optional, history))
	return &Review{review, config.Ledger.Project.Real, warnings}, err
}

// checkTrust returns an error unless the user has accepted all that the agent cannot run without.
func (w *Workspace) checkTrust() error {
	config, powers, err := w.requiredPowers()
	if err != nil {
		return err
	}
	missing, err := config.Ledger.Unaccepted(powers)
	if err != nil {
		return fmt.Errorf("%w: %w, then run `corral trust`", ErrUntrusted, err)
	}
	if len(missing) == 0 {
		return nil
	}
	return fmt.Errorf("%w: %s asks to\n  - %s\nReview and accept that with `corral trust`",
		ErrUntrusted, printable.Line(w.Project), strings.Join(missing, "\n  - "))
}

// requiredPowers returns what must be accepted before the agent runs at all. An agent that keeps to its folder asks for nothing.
func (w *Workspace) requiredPowers() (*servers.Config, []trust.Power, error) {
	config, err := w.serverConfig()
	if err != nil {
		return nil, nil, err
	}
	powers, err := w.pathPowers(config.Ledger)
	if err != nil || !config.Ledger.Found {
		return config, powers, err
	}
	more, err := config.AgentPowers()
	return config, slices.Concat(powers, demandsOf(w.Spec).powers, more), err
}

// pathPowers covers the folders and the prompt file.
func (w *Workspace) pathPowers(ledger *trust.Ledger) (powers []trust.Power, err error) {
	for _, grant := range w.FolderKeys() {
		for _, dir := range grant.Dirs {
			more, err := ledger.Path(grant.use, w.path(dir))
			if err != nil {
				return nil, err
			}
			powers = append(powers, more...)
		}
	}
	if w.PromptFile() == "" {
		return powers, nil
	}
	more, err := ledger.Prompt(w.PromptFile(), w.File, w.Home)
	return append(powers, more...), err
}
