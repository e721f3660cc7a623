package main

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/corral/corral"
	"github.com/corral/corral/cli"
)

type fixture struct {
	*testing.T
	shop       *shop
	url, homes string
}

func serve(t *testing.T) fixture {
	shop, homes := newShop(), t.TempDir()
	agent, err := corral.New(spec(), corral.Options{Home: homes, Project: t.TempDir(), Tools: shop.tools(), Endpoint: scriptedModel().Endpoint()})
	if err != nil {
		t.Fatal(err)
	}
	s := &service{agent: agent, homes: homes, tokens: map[string]string{"north": "north", "south": "south"}}
	server := httptest.NewServer(s.routes())
	t.Cleanup(server.Close)
	return fixture{t, shop, server.URL, homes}
}

// call returns a function that reads the response's body.
func (f fixture) call(token, method, path, body string, status int) func() string {
	f.Helper()
	request, _ := http.NewRequestWithContext(f.Context(), method, f.url+path, strings.NewReader(body))
	request.Header.Set("Authorization", "Bearer "+token)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		f.Fatal(err)
	}
	f.Cleanup(func() { response.Body.Close() })
	if response.StatusCode != status {
		f.Fatalf("%s %s as %q: %s, want %d", method, path, token, response.Status, status)
	}
	return func() string {
		text, _ := io.ReadAll(response.Body)
		return string(text)
	}
}

// task starts one, and waits for its question.
func (f fixture) task(user string) (question string, events func() string) {
	f.Helper()
	events = f.call(user, "POST", "/tasks", `{"prompt":"Refund order 17."}`, http.StatusOK)
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(10 * time.Millisecond) {
		var questions []corral.Question
		if json.Unmarshal([]byte(f.call(user, "GET", "/questions", "", http.StatusOK)()), &questions) == nil && len(questions) > 0 {
			return "/questions/" + questions[0].ID, events
		}
	}
	f.Fatal("no question came")
	return "", nil
}

func (f fixture) refunded() bool {
	f.shop.mu.Lock()
	defer f.shop.mu.Unlock()
	return f.shop.orders["north"][0].Refunded
}

func TestARefundNeedsTheOwnersYes(t *testing.T) {
	for _, c := range []struct {
		user, reply string
		refunded    bool
	}{{"north", "yes", true}, {"north", "no", false}, {"south", "yes", false}} {
		t.Run(c.user+" says "+c.reply, func(t *testing.T) {
			f := serve(t)
			question, events := f.task(c.user)
			if f.refunded() {
				t.Fatal("the refund did not wait")
			}
			f.call(c.user, "POST", question, `{"reply":"`+c.reply+`"}`, http.StatusNoContent)
			if text := events(); !strings.Contains(text, `"status":"finished"`) || f.refunded() != c.refunded {
				t.Errorf("refunded is %v after:\n%s", f.refunded(), text)
			}
			f.call(c.user, "POST", question, `{"reply":"yes"}`, http.StatusNotFound)
		})
	}
}

func TestUsersShareNothing(t *testing.T) {
	f := serve(t)
	north, northEvents := f.task("north")
	south, southEvents := f.task("south")
	if north == south {
		t.Fatal("south was shown north's question")
	}
	f.call("south", "POST", north, `{"reply":"yes"}`, http.StatusNotFound)
	f.call("south", "POST", south, `{}`, http.StatusNoContent)
	f.call("north", "POST", north, `{}`, http.StatusNoContent)
	for user, text := range map[string]string{"north": northEvents(), "south": southEvents()} {
		if strings.Contains(text, "barometer") != (user == "north") || strings.Contains(text, "compass") != (user == "south") {
			t.Errorf("%s got the wrong orders:\n%s", user, text)
		}
		if runs, _ := filepath.Glob(filepath.Join(f.homes, user, "agents/support/runs/*/transcript.jsonl")); len(runs) != 1 {
			t.Errorf("%s's home holds %d runs, want 1", user, len(runs))
		}
	}
}

func TestBadRequestsAreRefused(t *testing.T) {
	f := serve(t)
	f.call("", "GET", "/questions", "", http.StatusUnauthorized)
	f.call("east", "POST", "/tasks", `{"prompt":"Hello."}`, http.StatusUnauthorized)
	f.call("north", "POST", "/tasks", "Hello.", http.StatusBadRequest)
	f.call("north", "POST", "/tasks", `{"prompt":"`+strings.Repeat("a", maxBody)+`"}`, http.StatusBadRequest)
	f.call("north", "POST", "/questions/1", "yes", http.StatusBadRequest)
}

func TestDoctorIsQuiet(t *testing.T) {
	var out strings.Builder
	options := corral.Options{Home: t.TempDir(), Project: t.TempDir(), Tools: newShop().tools(), Endpoint: scriptedModel().Endpoint()}
	cli.Run(t.Context(), cli.Config{Spec: new(spec()), Options: options, Stdout: &out, Stderr: &out}, []string{"doctor"})
	if out.String() != "No problems.\n" {
		t.Error(out.String())
	}
}
