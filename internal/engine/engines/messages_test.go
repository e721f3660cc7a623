package engines

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/anthropics/anthropic-sdk-go/v2"
	"github.com/anthropics/anthropic-sdk-go/v2/option"
	"golang.org/x/oauth2"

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
	var sent string
	s := start(t, inMemory("api", recording(&sent, streaming(oddBlocks+lastClosed+calling))))
	reply := s.next()
	if calls := reply.Message.Calls(); len(calls) != 2 || calls[0].ID == calls[1].ID || string(calls[1].Input) != "{}" || s.shown != "" {
		t.Errorf("calls %+v, shown %q", calls, s.shown)
	}
	const want = `{"type":"redacted_thinking","data":"sealed"},{"input":{"q":1},"type":"newer_block","x":1},` +
		`{"type":"tool_use","id":"a","name":"Read","input":{"whole":true}},`
	s.next()
	wantParts(t, sent, want)
}

func TestACallThatNeverEndedIsDropped(t *testing.T) {
	if reply := start(t, inMemory("api", streaming(oddBlocks+calling))).next(); reply.Stop != engine.CutOff || len(reply.Message.Calls()) > 0 {
		t.Errorf("%+v", reply.Message)
	}
}

func search(t *testing.T, server http.RoundTripper, query engine.Query) (engine.Found, error) {
	t.Helper()
	run, err := choose(t, inMemory("api", server)).NewSearch()
	if err != nil {
		t.Fatal(err)
	}
	return run(t.Context(), query)
}

func TestSearch(t *testing.T) {
	model := scripted.New()
	model.Hits = []scripted.Hit{{Title: "Tides", URL: "https://sea.example/tides"}}
	query := engine.Query{Model: opus, Text: "high water", Allowed: []string{"sea.example"}}
	found, err := search(t, model, query)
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
		_, err := search(t, server, query)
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
	_, err := search(t, server, engine.Query{Model: opus, Text: "tides"})
	if err != nil || last(model).Messages[1].Content[0].ID != "first" {
		t.Error(err)
	}
}

func TestADomainThatBlocksTheCrawlerIsLeftOutOfASearch(t *testing.T) {
	var sent string
	model := scripted.New()
	server := recording(&sent, roundTrip(func(r *http.Request) (*http.Response, error) {
		if strings.Contains(sent, `"news.example`) {
			const refusal = `{"error":{"message":"The following domains are not accessible to our user agent: ['news.example']. Read more."}}`
			return respond(http.StatusBadRequest, "application/json", strings.NewReader(refusal)), nil
		}
		return model.RoundTrip(r)
	}))
	found, err := search(t, server, engine.Query{Model: opus, Text: "tides", Allowed: []string{"news.example", "sea.example"}})
	if err != nil || !strings.Contains(found.Summary, "news.example") {
		t.Errorf("%+v, %v", found, err)
	}
	wantParts(t, sent, `"allowed_domains":["sea.example"]`)

	_, err = search(t, server, engine.Query{Model: opus, Text: "tides", Allowed: []string{"news.example/world"}})
	if wantError(t, err, "every allowed domain"); len(model.Requests()) != 1 {
		t.Error("a search ran with no domains to keep to")
	}
}

// The engine does not link Anthropic's SDK, which costs start-up time, so this keeps the two in step.
func TestTheSDKAgrees(t *testing.T) {
	theirs := scripted.New()
	service := anthropic.NewMessageService(option.WithBaseURL(scripted.URL), option.WithHTTPClient(theirs.Client()))
	hello := []anthropic.MessageParam{anthropic.NewUserMessage(anthropic.NewTextBlock("Hello."))}
	if _, err := service.New(t.Context(), anthropic.MessageNewParams{Model: opus, MaxTokens: 10, Messages: hello}); err != nil {
		t.Fatal(err)
	}
	s, ours := play(t, "api", read, scripted.Turn{Status: 400, Code: string(anthropic.ErrorCodeMediaProcessingFailed)},
		scripted.Turn{Status: 400, Code: string(anthropic.ErrorCodeImageDimensionsTooLarge)})
	s.Messages[0].Blocks = append(s.Messages[0].Blocks, image)
	s.next(image)
	if s.next(); strings.Contains(last(ours).Body, "base64") {
		t.Error("the refused images were sent again")
	}
	if got, want := last(ours).Header.Get("Anthropic-Version"), last(theirs).Header.Get("Anthropic-Version"); got != want {
		t.Errorf("the version is %q, and the SDK's %q", got, want)
	}
}

func TestClaudeInTheClouds(t *testing.T) {
	const vertex = "/v1/projects/p/locations/global/publishers/anthropic"
	for cloud, test := range map[string]struct{ base, model, variable, path, header, value string }{
		"Bedrock": {"/anthropic", "anthropic.claude-opus-5-6", "ANTHROPIC_AUTH_TOKEN", "/anthropic/v1/messages", "Authorization", "Bearer " + testKey},
		"Foundry": {"/anthropic/", "claude-sonnet-5-6", "ANTHROPIC_API_KEY", "/anthropic/v1/messages", "X-Api-Key", testKey},
		"Vertex":  {vertex, "claude-opus-5-5@20260901", "ANTHROPIC_AUTH_TOKEN", vertex + "/models/claude-opus-5-5@20260901:streamRawPredict", "Authorization", "Bearer " + testKey},
	} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			var body struct {
				Model   string
				Version string `json:"anthropic_version"`
			}
			err := json.NewDecoder(r.Body).Decode(&body)
			inBody := body.Version != "" && body.Model == "" && r.Header.Get("Anthropic-Version") == ""
			if err != nil || r.URL.Path != test.path || r.Header.Get(test.header) != test.value || inBody != (cloud == "Vertex") {
				t.Errorf("%s: %s, %v, %+v, %v", cloud, r.URL.Path, r.Header, body, err)
			}
			_, _ = io.WriteString(w, streamOf(calling))
		}))
		byVariables := Wanted{Model: test.model, Sources: []engine.Source{variables("ANTHROPIC_BASE_URL", server.URL+test.base, test.variable, testKey)}}
		byEndpoint := Wanted{Model: test.model, Server: Server{URL: server.URL + test.base, Key: testKey}}
		if test.header == "Authorization" {
			tokens := oauth2.StaticTokenSource(&oauth2.Token{AccessToken: testKey})
			byEndpoint.Server.Key, byEndpoint.Server.Client = "", oauth2.NewClient(t.Context(), tokens)
		}
		for _, wanted := range []Wanted{byVariables, byEndpoint} {
			s := start(t, wanted)
			if s.next(); s.thread.Abilities(s.Model).ContextTokens != 1_000_000 {
				t.Errorf("%s: %+v", cloud, s.thread.Abilities(s.Model))
			}
		}
		server.Close()
	}
}

// A cloud's own sign-in is a transport of the host's, which may have to hash the body.
func TestAClientCanSignARequest(t *testing.T) {
	model := scripted.New()
	signer := roundTrip(func(r *http.Request) (*http.Response, error) {
		body, err := r.GetBody()
		if err != nil {
			return nil, err
		}
		signed, _ := io.ReadAll(body)
		r = r.Clone(r.Context())
		r.Header.Set("Signed", string(signed))
		return model.RoundTrip(r)
	})
	start(t, Wanted{Server: Server{URL: scripted.URL, Client: &http.Client{Transport: signer}}}).next()
	if request := last(model); request.Header.Get("Signed") != request.Body {
		t.Error(request.Header)
	}
}
