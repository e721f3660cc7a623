package wrap

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/corral/corral/internal/engine"
	"github.com/corral/corral/internal/engine/api"
)

var requestBodies = map[string]string{ // and what their refusal says
	`{"tools":[{"name":"mcp__corral__Read","input_schema":{"properties":{"image_url":{}}}}]}`:    "",
	`{"messages":[{"content":[{"type":"tool_use","input":{"container":"a","image_url":"b"}}]}]}`: "",
	`{"input":[{"content":[{"image_url":"data:image/png;base64,AA"}]}],"container":null}`:        "",
	`{"tools":[{"type":"web_search_20260209","name":"web_search"}]}`:                             "runs at the provider",
	`{"input":[{"tools":[{"type":"namespace","name":"a","tools":[{"type":"mcp"}]}]}]}`:           "runs at the provider",
	`{"tools":[{"type":["custom"]}]}`:                                                            "runs at the provider",
	`{"tools":[{"type":"web_search"}],"tools":[]}`:                                               "repeats the key",
	`{"mcp_servers":[{"url":"https://a.example"}]}`:                                              "another host",
	`{"messages":[{"content":[{"source":{"type":"url","url":"https://a.example"}}]}]}`:           "another host",
	`{"input":[{"content":[{"file_url":"https://a.example"}]}]}`:                                 "another host",
	`{"tools":`:                 "not JSON",
	strings.Repeat("[", 20_000): "not JSON",
}

func TestTheRelayAddsTheKeyOnlyToAPlainModelRequest(t *testing.T) {
	const key = "a-dummy-key-for-the-relay"
	var got []string
	provider := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		got = append(got, r.URL.Path+" "+r.Header.Get("X-Api-Key")+" "+r.Header.Get("Authorization"))
		fmt.Fprint(w, "bad key: "+r.Header.Get("X-Api-Key"))
	}))
	defer provider.Close()
	client, err := Load("claude")
	if err != nil {
		t.Fatal(err)
	}
	credentials := map[string]string{"ANTHROPIC_API_KEY": key, api.SubscriptionVariable: "a-dummy-subscription"}
	r, err := newRelay(client, engine.Endpoint{Provider: api.Kind().Provider, URL: provider.URL + "/base", Credentials: credentials}, func(name string) error { t.Error(name); return nil })
	if err != nil {
		t.Fatal(err)
	}
	check := func(path, body, refusal string) {
		got = nil
		request, reply := httptest.NewRequest(http.MethodPost, path, strings.NewReader(body)), httptest.NewRecorder()
		request.Header.Set("Authorization", "Bearer the-clients-own-login")
		r.ServeHTTP(reply, request)
		var want []string
		if refusal == "" {
			want = []string{"/base/v1/messages " + key + " "}
		}
		if text := reply.Body.String(); !slices.Equal(got, want) || !strings.Contains(text, refusal) || strings.Contains(text, key) {
			t.Errorf("%s %.90s: the provider got %q, and the client %q", path, body, got, text)
		}
	}
	for body, refusal := range requestBodies {
		check("/v1/messages?beta=true", body, refusal)
	}
	for _, path := range []string{"/v1/files", "/v1/messages/batches", "/v1/messages/../files", "/v1%2Fmessages"} {
		check(path, "{}", "not a model request")
	}
}

func FuzzInspect(f *testing.F) {
	for body := range requestBodies {
		f.Add(body)
	}
	f.Fuzz(func(t *testing.T, value string) {
		if _, err := inspect([]byte(`{"tools":[{"type":"web_search"}],"input":` + value + `}`)); err == nil {
			t.Error("a hosted tool got through")
		}
	})
}

func TestOnlyLaterPatchReleasesAreKnown(t *testing.T) {
	client := Client{Tested: "2.1.358"}
	for version, want := range map[string]bool{"2.1.358": true, "2.1.1000": true, "2.1.40": false, "2.10.400": false, "2.1.400-beta": false, "": false} {
		if client.knows(version) != want {
			t.Errorf("knows(%q) is not %v", version, want)
		}
	}
}
