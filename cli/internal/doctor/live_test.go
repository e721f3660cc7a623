package doctor

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"image/png"
	"io"
	"net/http"
	"regexp"
	"strings"
	"testing"

	"github.com/corral/corral"
	"github.com/corral/corral/internal/setup"
)

// provider is a Chat Completions server whose model answers each live check correctly, but for one flaw.
type provider struct {
	flaw   string
	bodies []string
}

func (p *provider) RoundTrip(r *http.Request) (*http.Response, error) {
	respond := func(status int, body string) (*http.Response, error) {
		return &http.Response{StatusCode: status, Body: io.NopCloser(strings.NewReader(body))}, nil
	}
	data, _ := io.ReadAll(r.Body)
	body, delta, cached := string(data), `{"content":"Hello."}`, 0
	p.bodies = append(p.bodies, body)
	code, image := regexp.MustCompile(`The code is \d+`).FindString(body), regexp.MustCompile(`base64,([^"]+)`).FindStringSubmatch(body)
	switch {
	case p.flaw == "key":
		return respond(http.StatusUnauthorized, `{"error":"bad key"}`)
	case code != "" && p.flaw != "results":
		delta = fmt.Sprintf(`{"content":%q}`, code)
	case code == "" && strings.Contains(body, "get_door_code") && p.flaw != "tools":
		delta = `{"tool_calls":[{"id":"a","function":{"name":"get_door_code","arguments":{"door":"north"}}}]}`
	case image != nil && p.flaw == "refuses images":
		return respond(http.StatusBadRequest, `{"error":"Non."}`)
	case image != nil && p.flaw != "ignores images":
		delta = fmt.Sprintf(`{"content":%q}`, colourOf(image[1]))
	case strings.Contains(body, "goodbye") && p.flaw != "cache":
		cached = 90
	case strings.Contains(body, "JSON Schema") && p.flaw != "json":
		delta = `{"content":"{\"sum\":42}"}`
	}
	const event = `data: {"choices":[{"delta":%s,"finish_reason":"stop"}],"usage":{"prompt_tokens":100,"prompt_tokens_details":{"cached_tokens":%d}}}` + "\n\n"
	return respond(http.StatusOK, fmt.Sprintf(event, delta, cached))
}

func colourOf(encoded string) string {
	data, _ := base64.StdEncoding.DecodeString(encoded)
	picture, err := png.Decode(bytes.NewReader(data))
	if err != nil {
		return err.Error()
	}
	switch red, _, blue, _ := picture.At(9, 9).RGBA(); {
	case blue > 0:
		return "Purple"
	case red > 0:
		return "Yellow"
	}
	return "Green"
}

func TestLiveFindsEachFlaw(t *testing.T) {
	for flaw, want := range map[string]string{
		"": "", "key": "live-text problem", "tools": "live-tool-call problem", "results": "live-tool-call problem", "refuses images": "live-image note",
		"ignores images": "live-image note", "cache": "live-cache problem", "json": "live-typed-answer problem",
	} {
		server := &provider{flaw: flaw}
		p := newTrial(t, "prompt: private-words\nengine: openai-chat\nmodel: anthropic/claude-opus-5.5\n", nil)
		p.Endpoint = corral.Endpoint{URL: "http://provider.invalid/v1", Client: &http.Client{Transport: server}}
		p.Session = setup.Options{OutputSchema: json.RawMessage(AnswerSchema)}
		live, err := NewLive(p.resolve(t), func(string) {})
		if err != nil || !strings.Contains(live.Estimate(), "$0.09") || len(server.bodies) > 0 {
			t.Fatal(err, live.Estimate())
		}
		findings, err := live.Run(t.Context())
		var got string
		for _, finding := range findings {
			if finding.Level != Passed && finding.Level != Skipped && finding.Fix != "" {
				got += finding.Check + " " + string(finding.Level)
			}
		}
		if err != nil || got != want || strings.Contains(strings.Join(server.bodies, ""), "private-words") {
			t.Errorf("%q: %v, %+v", flaw, err, findings)
		}
		if requests, known := map[string]int{"": liveRequests, "key": 1}[flaw]; known && len(server.bodies) != requests {
			t.Errorf("%q: %d requests", flaw, len(server.bodies))
		}
	}
}
