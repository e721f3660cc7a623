// Package api is the default engine. It speaks the Messages API, to Anthropic, to the clouds
// that serve Claude, and to any compatible server.
package api

import (
	"fmt"
	"net/http"
	"strings"

	"github.com/corral/corral/internal/engine"
	"github.com/corral/corral/internal/engine/wire"
)

// The credentials besides the key.
const (
	// BearerVariable holds a token for a gateway or a cloud.
	BearerVariable = "ANTHROPIC_AUTH_TOKEN"
	// SubscriptionVariable holds a token that only Claude Code can use.
	SubscriptionVariable = "CLAUDE_CODE_OAUTH_TOKEN"
)

const version = "2026-10-21"

// Kind declares the engine.
func Kind() engine.Kind {
	return engine.Kind{
		Name: "api",
		Provider: engine.Provider{
			DefaultURL:   "https://api.anthropic.com",
			DefaultModel: "claude-opus-5-5",
			URL:          "ANTHROPIC_BASE_URL",
			Key:          "ANTHROPIC_API_KEY",
			Headers:      "ANTHROPIC_CUSTOM_HEADERS",
			Others:       []string{BearerVariable, SubscriptionVariable},
		},
		New:       func(config engine.Config) (engine.Engine, error) { return connect(config) },
		NewSearch: newSearch,
	}
}

// OnlySubscription reports whether the sole way to sign in is one that only Claude Code can use.
func OnlySubscription(to engine.Endpoint) bool {
	return to.Credentials[SubscriptionVariable] != "" && to.Key() == "" && to.Credentials[BearerVariable] == ""
}

func connect(config engine.Config) (*wire.Engine, error) {
	to := config.Endpoint
	signIn := http.Header{}
	if key := to.Key(); key != "" {
		signIn.Set("X-Api-Key", key)
	}
	if token := to.Credentials[BearerVariable]; token != "" {
		signIn.Set("Authorization", "Bearer "+token)
	}
	if to.NeedsKey() && OnlySubscription(to) {
		return nil, fmt.Errorf("the api engine cannot use %s: set %s, or use --engine claude-code", SubscriptionVariable, to.Provider.Key)
	}
	if !isVertex(to) {
		signIn.Set("Anthropic-Version", version)
	}
	return wire.New(config, wire.Protocol{
		Name:            "Messages API",
		URLHint:         "stops short of /v1",
		NewFormat:       func() wire.Format { return &format{vertex: isVertex(to)} },
		Header:          signIn,
		PDFs:            engine.Claude,
		SharedReasoning: true,
	})
}

// isVertex knows Google's Vertex AI by its path, below which each model has an address of its own.
func isVertex(to engine.Endpoint) bool {
	return strings.HasSuffix(strings.TrimSuffix(to.URL, "/"), "/publishers/anthropic")
}
