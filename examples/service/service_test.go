package main

import (
	"cmp"
	"encoding/json"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/corral/corral"
	"github.com/corral/corral/cli"
	"github.com/corral/corral/test/testpostgres"
	"github.com/corral/corral/test/testtemporal"
)

type fixture struct {
	*testing.T
	*service
	shop *shop
	url  string
	stop func()
}

// start listens on a free port, unless it is given the address of a server that has stopped.
func start(t *testing.T, s settings, shop *shop, address ...string) fixture {
	s.logger, s.key = slog.New(slog.DiscardHandler), strings.Repeat("k", 32)
	s.endpoint = cmp.Or(s.endpoint, scriptedModel().Endpoint())
	s.approvalTimeout = cmp.Or(s.approvalTimeout, time.Hour)
	service, err := newService(t.Context(), s, shop)
	if err != nil {
		t.Fatal(err)
	}
	server := httptest.NewUnstartedServer(service.routes())
	if len(address) > 0 {
		server.Listener.Close()
		if server.Listener, err = net.Listen("tcp", address[0]); err != nil {
			t.Skipf("another program has taken the port: %v", err)
		}
	}
	server.Start()
	stop := sync.OnceFunc(func() {
		server.Listener.Close() // or a page would connect again
		server.CloseClientConnections()
		server.Close()
		service.close()
	})
	t.Cleanup(stop)
	return fixture{t, service, shop, server.URL, stop}
}

// everywhere runs a test with each set of flags.
func everywhere(t *testing.T, test func(*testing.T, settings)) {
	t.Run("files", func(t *testing.T) { test(t, settings{home: t.TempDir()}) })
	t.Run("postgres", func(t *testing.T) { test(t, settings{home: t.TempDir(), postgres: testpostgres.URL(t)}) })
	t.Run("temporal", func(t *testing.T) {
		test(t, settings{home: t.TempDir(), temporal: testtemporal.Address(t), postgres: testpostgres.URL(t)})
	})
}

func (f fixture) open(user, method, path, body string) *http.Response {
	f.Helper()
	request, _ := http.NewRequestWithContext(f.Context(), method, f.url+path, strings.NewReader(body))
	request.Header.Set("Authorization", "Bearer "+f.token(user))
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		f.Fatal(err)
	}
	return response
}

func (f fixture) call(user, method, path, body string, status int) string {
	f.Helper()
	response := f.open(user, method, path, body)
	defer response.Body.Close()
	text, _ := io.ReadAll(response.Body)
	if response.StatusCode != status {
		f.Fatalf("%s %s as %q: %s: %s", method, path, user, response.Status, text)
	}
	return string(text)
}

func (f fixture) until(what string, happened func() bool) {
	f.Helper()
	for deadline := time.Now().Add(3 * time.Minute); !happened(); time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			f.Fatal("it never happened that " + what)
		}
	}
}

func (f fixture) untilStatus(user string, status corral.Status) {
	f.Helper()
	f.until("the run was "+string(status), func() bool {
		return strings.Contains(f.call(user, "GET", "/runs", "", http.StatusOK), `"status":"`+string(status))
	})
}

// ask starts the user's run, and returns the path of its question.
func (f fixture) ask(user, run string) string {
	f.Helper()
	f.call(user, "POST", "/runs/"+run+"/prompts", `{"id":"1","words":"Refund order 17."}`, http.StatusOK)
	f.untilStatus(user, corral.Waiting)
	var questions []questionView
	if err := json.Unmarshal([]byte(f.call(user, "GET", "/questions", "", http.StatusOK)), &questions); err != nil || len(questions) != 1 {
		f.Fatalf("%s has the questions %v: %v", user, questions, err)
	}
	return "/runs/" + run + "/questions/" + questions[0].ID
}

func (f fixture) refunded() bool {
	f.shop.mu.Lock()
	defer f.shop.mu.Unlock()
	return f.shop.orders["north"][0].Refund != ""
}

func TestARefundWaitsForItsOwnerAcrossARestart(t *testing.T) {
	everywhere(t, func(t *testing.T, s settings) {
		f := start(t, s, newShop())
		question := f.ask("north", "a")
		f.stop()
		if f.refunded() {
			t.Fatal("the refund did not wait")
		}
		f = start(t, s, f.shop)
		f.call("north", "POST", question, `{"reply":"yes"}`, http.StatusOK)
		f.untilStatus("north", corral.Finished)
		history := f.call("north", "GET", "/runs/a", "", http.StatusOK)
		if !f.refunded() || strings.Count(history, `"text":"Let me look`) != 1 || !strings.Contains(history, "That is all") {
			t.Errorf("refunded is %v after:\n%s", f.refunded(), history)
		}
		f.call("north", "POST", question, `{"reply":"yes"}`, http.StatusNotFound)
	})
}

func TestUsersShareNothing(t *testing.T) {
	everywhere(t, func(t *testing.T, s settings) {
		f := start(t, s, newShop())
		stream := f.open("south", "GET", "/events", "")
		defer stream.Body.Close()
		north, south := f.ask("north", "b"), f.ask("south", "c")
		f.call("south", "GET", "/runs/b", "", http.StatusNotFound)
		f.call("south", "POST", north, `{"reply":"yes"}`, http.StatusNotFound)
		f.call("south", "POST", south, `{"reply":"yes"}`, http.StatusOK) // to a refund of north's order
		f.call("north", "POST", north, `{}`, http.StatusOK)
		for user, run := range map[string]string{"north": "b", "south": "c"} {
			f.untilStatus(user, corral.Finished)
			text := f.call(user, "GET", "/runs/"+run, "", http.StatusOK)
			if strings.Contains(text, `\"barometer\"`) != (user == "north") || strings.Contains(text, "compass") != (user == "south") {
				t.Errorf("%s got the wrong orders:\n%s", user, text)
			}
		}
		var first corral.Event
		if err := json.NewDecoder(stream.Body).Decode(&first); err != nil || first.Run != "c" || first.Dir != "" {
			t.Errorf("south's stream began with %+v: %v", first, err)
		}
		if f.refunded() {
			t.Error("north's order was refunded")
		}
	})
}

func TestBadRequestsAreRefused(t *testing.T) {
	f := start(t, settings{home: t.TempDir()}, newShop())
	f.call("east", "GET", "/questions", "", http.StatusUnauthorized)
	f.call("east", "POST", "/runs/a/prompts", `{"words":"Hello."}`, http.StatusUnauthorized)
	f.call("north", "POST", "/runs/a/prompts", "Hello.", http.StatusBadRequest)
	f.call("north", "POST", "/runs/a/prompts", `{}`, http.StatusBadRequest)
	f.call("north", "POST", "/runs/..%2Fa/prompts", `{"words":"Hello."}`, http.StatusBadRequest)
	f.call("north", "POST", "/runs/a/prompts", `{"words":"`+strings.Repeat("a", maxBody)+`"}`, http.StatusBadRequest)
	f.call("north", "POST", "/runs/a/questions/1", "yes", http.StatusBadRequest)
	f.call("north", "POST", f.ask("north", "a"), `{"reply":"session"}`, http.StatusBadRequest)
	f.call("north", "GET", "/runs/a?after=x", "", http.StatusBadRequest)
}

func TestTheCustomerGetsNothingThatIsForTheOwner(t *testing.T) {
	home := t.TempDir()
	f := start(t, settings{home: home}, newShop())
	question := f.ask("north", "a")
	runs, _ := f.agent.Runs(corral.SessionOptions{Tenant: "north"})
	if asked, err := runs.Questions(t.Context(), "a"); err != nil || !strings.Contains(asked[0].Advice, "allowedCalls") {
		t.Fatalf("the owner has no advice in %+v: %v", asked, err)
	}
	sent := f.call("north", "GET", "/questions", "", http.StatusOK) + f.call("north", "GET", "/runs/b", "", http.StatusNotFound)
	f.call("north", "POST", question, `{}`, http.StatusOK)
	f.untilStatus("north", corral.Finished)
	sent += f.call("north", "GET", "/runs/a", "", http.StatusOK)
	for _, private := range []string{"allowedCalls", home, "usage", `"rule"`} {
		if strings.Contains(sent, private) {
			t.Errorf("the customer got %q in:\n%s", private, sent)
		}
	}
}

func TestDoctorIsQuiet(t *testing.T) {
	var out strings.Builder
	options := corral.Options{Home: t.TempDir(), Project: t.TempDir(), Tools: newShop().tools(), Endpoint: scriptedModel().Endpoint()}
	cli.Run(t.Context(), cli.Config{Spec: new(spec(time.Hour)), Options: options, Stdout: &out, Stderr: &out}, []string{"doctor"})
	if out.String() != "No problems.\n" {
		t.Error(out.String())
	}
}
