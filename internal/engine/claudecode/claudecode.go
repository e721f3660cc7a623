// Package claudecode is the engine that thinks with the Claude Code CLI, over the Agent SDK's protocol.
//
// The CLI has a loop of its own, and Corral's is the one in charge. So the CLI is made to take
// one step at a time: each of its tools is Corral's, and their calls are left unanswered until
// the next request brings the results. Whenever what the CLI holds differs from the request, it
// is killed, and another starts from a transcript of the request.
package claudecode

import (
	"cmp"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"

	"github.com/corral/corral/internal/engine"
)

// Tested is the version of the CLI that the tests run.
const Tested = "2.1.358"

const installHint = "the version tested is " + Tested + " (npm install -g @anthropic-ai/claude-code@" + Tested + ")"

// Config says which CLI to start, and where.
type Config struct {
	Endpoint engine.Endpoint // its Client is not used: the CLI makes its own requests
	Binary   string          // "" for claude on PATH
	Project  string          // the folder that the model is told it works in
	Warn     func(string)
}

// Engine starts one CLI for each thread.
type Engine struct{ config Config }

// New finds the CLI. It starts nothing.
func New(config Config) (*Engine, error) {
	found, err := exec.LookPath(cmp.Or(config.Binary, "claude"))
	if err == nil {
		config.Binary, err = filepath.Abs(found)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot find Claude Code: %w; install it or set CORRAL_CLAUDE to its path; %s", err, installHint)
	}
	if _, err := config.Endpoint.Address(); err != nil {
		return nil, err
	}
	if to := &config.Endpoint; to.APIKey+to.AuthToken+to.OAuthToken == "" {
		if to.BaseURL == "" {
			return nil, errors.New("no credentials for the model: set ANTHROPIC_API_KEY, or CLAUDE_CODE_OAUTH_TOKEN " +
				"(from `claude setup-token`); Corral does not use Claude Code's own sign-in")
		}
		to.APIKey = "none" // a local server needs no key, but the CLI will not ask without one
	}
	return &Engine{config}, nil
}

// Open returns a thread. Its CLI starts with the first request.
func (e *Engine) Open() engine.Thread { return &thread{config: e.config} }
