package api

import (
	"encoding/json"
	"net/http"
	"strings"
	"testing"

	"github.com/anthropics/anthropic-sdk-go/v2/packages/ssestream"

	"github.com/corral/corral/internal/engine"
	"github.com/corral/corral/internal/engine/convo"
	"github.com/corral/corral/internal/engine/scripted"
)

const (
	oddBlocks = `
{"type":"content_block_start","index":0,"content_block":{"type":"redacted_thinking","data":"sealed"}}
{"type":"content_block_start","index":1,"content_block":{"type":"text","text":"\n"}}
{"type":"newer_event","delta":7}
{"type":"content_block_start","index":2,"content_block":{"type":"newer_block","input":{},"x":1}}
{"type":"content_block_delta","index":2,"delta":{"type":"input_json_delta","partial_json":"{\"q\":1}"}}
{"type":"content_block_start","index":3,"content_block":{"type":"tool_use","id":"a","name":"Read","input":{"whole":true}}}
{"type":"content_block_stop","index":3}
{"type":"content_block_start","index":4,"content_block":{"type":"tool_use","id":"a","name":"Read"}}`
	lastClosed = "\n" + `{"type":"content_block_stop","index":4}`
	calling    = `
{"type":"message_delta","delta":{"stop_reason":"tool_use","stop_details":null},"usage":{"input_tokens":null,"output_tokens":3}}
{"type":"message_stop"}`
)

func TestOddBlocksGoBackAsTheyCame(t *testing.T) {
	s := start(t, inMemory(streaming(oddBlocks+lastClosed+calling)))
	reply := s.next()
	if calls := reply.Message.Calls(); len(calls) != 2 || calls[0].ID == calls[1].ID || string(calls[1].Input) != "{}" || s.shown != "" {
		t.Errorf("calls %+v, shown %q", calls, s.shown)
	}
	const want = `{"type":"redacted_thinking","data":"sealed"},{"input":{"q":1},"type":"newer_block","x":1},` +
		`{"type":"tool_use","id":"a","name":"Read","input":{"whole":true}},`
	if got := string(encodeMessage(reply.Message, "").rest); !strings.HasPrefix(got, want) {
		t.Error(got)
	}
	s.TextOnly = true
	if reply = s.next(); reply.Stop != engine.Done || len(reply.Message.Calls()) > 0 {
		t.Errorf("a call got past TextOnly: %+v", reply.Message)
	}
}

func TestACallThatNeverEndedIsDropped(t *testing.T) {
	if reply := start(t, inMemory(streaming(oddBlocks+calling))).next(); reply.Stop != engine.CutOff || len(reply.Message.Calls()) > 0 {
		t.Errorf("%+v", reply.Message)
	}
}

func FuzzStream(f *testing.F) {
	f.Add(oddBlocks + lastClosed + calling)
	f.Add(`{"type":"content_block_start","content_block":{"type":"thinking","thinking":"x"}}` + calling)
	f.Fuzz(func(t *testing.T, events string) {
		a := &answer{progress: unheard{}, notes: true}
		response := respond(http.StatusOK, "text/event-stream", strings.NewReader(streamOf(events)))
		defer response.Body.Close()
		if a.read(ssestream.NewDecoder(response)) != nil {
			return
		}
		reply := a.reply(false)
		if (len(reply.Message.Calls()) > 0) != (reply.Stop == engine.Calling) {
			t.Errorf("stop %v with %+v", reply.Stop, reply.Message)
		}
		_, err := json.Marshal(reply.Message)
		if again := "[" + string(encodeMessage(reply.Message, "").rest) + "]"; err != nil || !json.Valid([]byte(again)) {
			t.Errorf("cannot be stored (%v) or sent back: %s", err, again)
		}
	})
}

func TestSearch(t *testing.T) {
	model := scripted.New()
	model.Hits = []scripted.Hit{{Title: "Tides", URL: "https://sea.example/tides"}}
	query := engine.Query{Model: opus, Text: "high water", Allowed: []string{"sea.example"}}
	found, err := engineAt(t, inMemory(model)).Search(t.Context(), query)
	if err != nil || len(found.Hits) != 1 || found.Hits[0] != engine.Hit(model.Hits[0]) || found.Summary == "" || found.Usage == (convo.Usage{}) {
		t.Fatalf("%+v, %v", found, err)
	}
	if request := last(model); request.Tools[0].AllowedDomains[0] != "sea.example" || !strings.Contains(request.Body, `"allowed_callers":["direct"]`) {
		t.Error(request.Body)
	}
	for want, block := range map[string]string{
		"ran no search":     `{"type":"text","text":"From memory."}`,
		"too_many_requests": `{"type":"web_search_tool_result","content":{"error_code":"too_many_requests"}}`,
	} {
		server := streaming(`{"type":"content_block_start","content_block":` + block + "}" + calling)
		_, err := engineAt(t, inMemory(server)).Search(t.Context(), query)
		wantError(t, err, want)
	}
}

func TestAPausedSearchGoesOn(t *testing.T) {
	model, rounds := scripted.New(), 0
	paused := streaming(`
{"type":"content_block_start","content_block":{"type":"server_tool_use","id":"first","name":"web_search","input":{}}}
{"type":"message_delta","delta":{"stop_reason":"pause_turn"}}
{"type":"message_stop"}`)
	server := roundTrip(func(r *http.Request) (*http.Response, error) {
		if rounds++; rounds == 1 {
			return paused(r)
		}
		return model.RoundTrip(r)
	})
	_, err := engineAt(t, inMemory(server)).Search(t.Context(), engine.Query{Model: opus, Text: "tides"})
	if err != nil || last(model).Messages[1].Content[0].ID != "first" {
		t.Error(err)
	}
}
