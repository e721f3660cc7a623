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

	"github.com/corral/corral/internal/engine"
	"github.com/corral/corral/internal/engine/api"
)

// Tested is the version of the CLI that the tests run.
const Tested = "2.1.358"

const installHint = "the version tested is " + Tested + " (npm install -g @anthropic-ai/claude-code@" + Tested + ")"

const binaryVariable = "CORRAL_CLAUDE"

// Kind declares the engine. The CLI has no search that could be guarded, so the api engine's stands in.
func Kind() engine.Kind {
	direct := api.Kind()
	return engine.Kind{Name: "claude-code", Provider: direct.Provider, Paths: []string{binaryVariable}, New: newEngine, NewSearch: direct.NewSearch}
}

// config says which CLI to start, and where. The endpoint's Client is not used: the CLI makes its own requests.
type config struct {
	engine.Config
	binary string
}

// newEngine finds the CLI. It starts nothing.
func newEngine(given engine.Config) (engine.Engine, error) {
	binary, err := given.Programs.Find(cmp.Or(given.Paths[binaryVariable], "claude"))
	if err != nil {
		return nil, fmt.Errorf("cannot find Claude Code: %w; install it or set %s to its path; %s", err, binaryVariable, installHint)
	}
	to := &given.Endpoint
	if _, err := to.Address(); err != nil {
		return nil, err
	}
	if _, err := to.Header(); err != nil {
		return nil, err
	}
	if to.Key()+to.Credentials[api.BearerVariable]+to.Credentials[api.SubscriptionVariable] == "" {
		if to.URL == "" {
			return nil, errors.New("no credentials for the model: set ANTHROPIC_API_KEY, or CLAUDE_CODE_OAUTH_TOKEN " +
				"(from `claude setup-token`); Corral does not use Claude Code's own sign-in")
		}
		// A local server needs no key, but the CLI will not ask without one.
		to.Credentials = map[string]string{to.Provider.Key: "none", to.Provider.Headers: to.Credentials[to.Provider.Headers]}
	}
	return config{given, binary}, nil
}

// Open returns a thread. Its CLI starts with the first request.
func (c config) Open() engine.Thread { return &thread{config: c} }
