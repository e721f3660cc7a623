package api

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/corral/corral/internal/engine"
	"github.com/corral/corral/internal/engine/convo"
	"github.com/corral/corral/internal/engine/wire"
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

// searchFormat offers the server's own search in place of the agent's tools.
type searchFormat struct {
	format
	tool searchTool
}

func (f *searchFormat) Encode(options wire.Options, prefix *convo.Prefix) wire.Request {
	options.Model.Remarks, options.Model.Effort = false, ""
	options.Model.OutputTokens = min(options.Model.OutputTokens, searchOutput)
	if options.Model.Recent {
		f.tool.Type, f.tool.Callers = "web_search_20260318", []string{"direct"} // and not from code that the model writes
	}
	encoded := f.format.Encode(options, prefix)
	encoded.Members.(*request).Tools = []any{f.tool}
	return encoded
}

func newSearch(config engine.Config) (engine.Search, error) {
	if OnlySubscription(config.Endpoint) {
		return nil, fmt.Errorf("it cannot use %s; set %s for it", SubscriptionVariable, config.Endpoint.Provider.Key)
	}
	return func(ctx context.Context, query engine.Query) (engine.Found, error) {
		server, err := connect(config)
		if err != nil {
			return engine.Found{}, err
		}
		s := search{server: server, vertex: isVertex(config.Endpoint)}
		err = s.runWithoutBlocked(ctx, query)
		return s.Found, err
	}, nil
}

// search is one query, in a conversation that holds nothing else.
type search struct {
	engine.Found
	server   *wire.Engine
	vertex   bool
	searched bool
	failure  string
}

// runWithoutBlocked leaves out the allowed domains that block the crawler. One of them fails the whole search.
func (s *search) runWithoutBlocked(ctx context.Context, query engine.Query) error {
	var blocking []string
	for {
		err := s.run(ctx, query)
		fault, ok := errors.AsType[*wire.Fault](err)
		if !ok || !fault.Says("not accessible to our user agent") {
			if len(blocking) > 0 {
				s.Summary += "\n\nNot searched, as they block the search's crawler: " + strings.Join(blocking, ", ")
			}
			return err
		}
		var open []string
		for _, domain := range query.Allowed {
			if host, _, _ := strings.Cut(domain, "/"); fault.Says("'"+host+"'", "'"+host+"/", `"`+host+`"`) {
				blocking = append(blocking, domain)
			} else {
				open = append(open, domain)
			}
		}
		if len(open) == len(query.Allowed) {
			return err
		}
		if len(open) == 0 { // an empty list would allow every domain
			return errors.New("every allowed domain blocks the search's crawler: " + strings.Join(blocking, ", "))
		}
		query.Allowed = open
	}
}

func (s *search) run(ctx context.Context, query engine.Query) error {
	thread := s.server.OpenWith(&searchFormat{
		format: format{vertex: s.vertex},
		tool:   searchTool{Type: "web_search_20250305", Name: "web_search", MaxUses: maxSearches, Allowed: query.Allowed, Blocked: query.Blocked},
	})
	defer thread.Close()
	request := engine.Request{
		Model:    query.Model,
		Prefix:   &convo.Prefix{System: searchPrompt},
		Messages: []*convo.Message{convo.Say(convo.User, "Query: "+query.Text)},
	}
	for range maxSearchRounds {
		reply, err := thread.Next(ctx, request, engine.Silent{})
		s.Usage.Add(reply.Usage)
		if err != nil {
			return err
		}
		if reply.Stop == engine.Refused {
			return fmt.Errorf("the model declined to search: %s", s.server.Quote(reply.Detail))
		}
		for _, block := range reply.Message.Blocks {
			s.add(block)
		}
		if reply.Stop != engine.Paused || len(reply.Message.Blocks) == 0 {
			break
		}
		request.Messages = append(request.Messages, reply.Message)
	}
	switch {
	case s.searched:
		return nil
	case s.failure != "":
		return fmt.Errorf("the search failed: %s", s.server.Quote(s.failure))
	}
	return fmt.Errorf("the server ran no search: it may not offer web search for the model %q", query.Model)
}

func (s *search) add(block convo.Block) {
	if block.Kind == convo.Text {
		s.Summary += block.Text // citations split a sentence into several blocks
	}
	var result struct {
		Type    string
		Content json.RawMessage // a list of pages, or else an error
	}
	if json.Unmarshal(block.Input, &result) != nil || result.Type != "web_search_tool_result" {
		return
	}
	var hits []engine.Hit
	if json.Unmarshal(result.Content, &hits) == nil {
		s.searched = true
	}
	for _, hit := range hits {
		if !slices.Contains(s.Hits, hit) {
			s.Hits = append(s.Hits, hit)
		}
	}
	var failed struct {
		Code string `json:"error_code"`
	}
	if json.Unmarshal(result.Content, &failed) == nil {
		s.failure = failed.Code
	}
}
