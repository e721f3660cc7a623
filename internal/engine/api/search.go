package api

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/corral/corral/internal/engine"
	"github.com/corral/corral/internal/engine/convo"
)

const (
	maxSearches     = 5 // in one request; each is billed
	maxSearchRounds = 3
	searchOutput    = 8_192
	searchPrompt    = "Search the web for the user's query. Report briefly what the pages say, with the address of each."
)

type searchTool struct {
	Type    string   `json:"type"`
	Name    string   `json:"name"`
	MaxUses int      `json:"max_uses"`
	Allowed []string `json:"allowed_domains,omitempty"`
	Blocked []string `json:"blocked_domains,omitempty"`
	Callers []string `json:"allowed_callers,omitempty"`
}

// Search runs the server's own web search, in a conversation that holds nothing but the query.
// What it returns has the usage even when there is an error.
func (e *Engine) Search(ctx context.Context, query engine.Query) (engine.Found, error) {
	defer shared.hold()()
	tool := searchTool{Type: "web_search_20250305", Name: "web_search", MaxUses: maxSearches, Allowed: query.Allowed, Blocked: query.Blocked}
	if traitsOf(query.Model).current {
		tool.Type, tool.Callers = "web_search_20260318", []string{"direct"} // and not from code that the model writes
	}
	messages := []encoded{encodeMessage(convo.Say(convo.User, "Query: "+query.Text), "")}
	var found findings
	for range maxSearchRounds {
		body := newBody(query.Model, searchOutput)
		body.add(fmt.Appendf(nil, `"system":%s,"tools":[%s],`, marshal(searchPrompt), marshal(tool)))
		body.finish(turnsOf(messages, false))
		answer, err := e.exchange(ctx, body, unheard{}, &found.Usage)
		if err != nil {
			return found.Found, err
		}
		reply := answer.reply(true)
		if reply.Stop == engine.Refused {
			return found.Found, fmt.Errorf("the model declined to search: %s", e.quote(reply.Detail))
		}
		found.add(answer)
		if reply.Stop != engine.Paused || len(reply.Message.Blocks) == 0 {
			break
		}
		messages = append(messages, encodeMessage(reply.Message, ""))
	}
	switch {
	case found.searched:
		return found.Found, nil
	case found.failure != "":
		return found.Found, fmt.Errorf("the search failed: %s", e.quote(found.failure))
	}
	return found.Found, fmt.Errorf("%s ran no search: it may not offer web search for the model %q", e.server, query.Model)
}

type findings struct {
	engine.Found
	searched bool
	failure  string
}

func (f *findings) add(answer *answer) {
	for _, p := range answer.parts {
		switch p.start.Type {
		case "text":
			f.Summary += p.text.String() // citations split a sentence into several blocks
		case "web_search_tool_result":
			f.addResult(p.raw)
		}
	}
}

// addResult reads a block whose content is a list of pages, or else an error.
func (f *findings) addResult(block json.RawMessage) {
	var result struct{ Content []engine.Hit }
	if json.Unmarshal(block, &result) == nil {
		f.searched = true
		for _, hit := range result.Content {
			if !slices.Contains(f.Hits, hit) {
				f.Hits = append(f.Hits, hit)
			}
		}
		return
	}
	var failed struct {
		Content struct {
			Code string `json:"error_code"`
		}
	}
	if json.Unmarshal(block, &failed) == nil {
		f.failure = failed.Content.Code
	}
}

type unheard struct{}

func (unheard) Text(string)  {}
func (unheard) Retry(string) {}
