package mcp

import (
	"context"
	"errors"
	"io"
	"net/http"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/corral/corral/spec"
)

func TestHeadersFollowARedirectOnlyWithinTheOrigin(t *testing.T) {
	var reached atomic.Bool
	other := listen(t, "other", http.HandlerFunc(func(http.ResponseWriter, *http.Request) { reached.Store(true) }))
	crm := newRemote()
	crm.add(&sdk.Tool{Name: "key"}, func(_ context.Context, request *sdk.CallToolRequest) string {
		return request.Extra.Header.Get("X-Key")
	})
	routes := http.NewServeMux()
	routes.Handle("/mcp", http.RedirectHandler("/moved", http.StatusTemporaryRedirect))
	routes.Handle("/moved", crm)
	near, far := listen(t, "near", routes), listen(t, "far", http.RedirectHandler(other.URL, http.StatusTemporaryRedirect))
	near.Headers = map[string]string{"X-Key": "open-sesame"}
	far.Headers = near.Headers

	h := start(t, Options{}, near, far)
	has(t, h.text("mcp__near__key", `{}`), "open-sesame")
	has(t, h.warned(), `"far" is off`, "outside the origin")
	if reached.Load() {
		t.Error("the other origin got a request")
	}
}

func TestABrokenRemoteServerIsNamed(t *testing.T) {
	for want, handler := range map[string]http.HandlerFunc{
		"Unauthorized": func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusUnauthorized) },
		"text/html":    func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "<html></html>") },
		"EOF":          func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) },
		"more than 32 MiB": func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", "application/json")
			for chunk, err := make([]byte, 1<<16), error(nil); err == nil; {
				_, err = w.Write(chunk)
			}
		},
	} {
		server := listen(t, "crm", handler)
		server.URL += "?key=in-the-query"
		h := start(t, Options{}, server)
		has(t, h.warned(), `"crm" is off`, want)
		lacks(t, h.warned(), "in-the-query")
	}
	has(t, start(t, Options{}, Server{Name: "crm", MCPServer: spec.MCPServer{URL: "file:///x"}}).warned(), "not an http or https address")
}

func TestAStreamThatNeverOpensDoesNotHangTheStart(t *testing.T) {
	crm := newRemote("lookup")
	h := start(t, Options{StartTimeout: 300 * time.Millisecond}, listen(t, "crm", http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodGet {
			<-r.Context().Done()
			return
		}
		crm.ServeHTTP(w, r)
	})))
	has(t, h.warned(), "did not answer within")
}

func TestAForgottenSessionIsOpenedAgain(t *testing.T) {
	crm := newRemote("lookup")
	h := start(t, Options{}, listen(t, "crm", crm))
	for range 2 {
		for session := range crm.Sessions() {
			session.Close()
		}
		has(t, h.text("mcp__crm__lookup", `{}`), "ran lookup")
	}
}

func TestTheServerHearsOfTimeOutsAndCancellation(t *testing.T) {
	began, ended := make(chan bool, 1), make(chan bool, 1)
	crm := newRemote("lookup")
	crm.add(&sdk.Tool{Name: "wait"}, func(ctx context.Context, _ *sdk.CallToolRequest) string {
		began <- true
		<-ctx.Done()
		ended <- true
		return ""
	})
	server := listen(t, "crm", crm)

	h := start(t, Options{}, server)
	ctx, cancel := context.WithCancel(t.Context())
	go func() { <-began; cancel() }()
	if _, err := h.run(ctx, h.find("mcp__crm__wait"), `{}`); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
	<-ended
	has(t, h.text("mcp__crm__lookup", `{}`), "ran lookup")

	h = start(t, Options{CallTimeout: time.Second}, server)
	has(t, h.text("mcp__crm__wait", `{}`), `"crm" failed`, "timed out")
	<-ended
}

func TestCloseLeavesNoGoroutine(t *testing.T) {
	h := start(t, Options{}, listen(t, "far", newRemote("lookup")), stdioServer(t, "near", "plain"), stdioServer(t, "broken", "crash"))
	has(t, h.text("mcp__far__lookup", `{}`)+h.text("mcp__near__env", `{}`), "ran lookup", "ROLE")
	h.Close()
	stacks := make([]byte, 1<<20)
	eventually(t, "the end of the client's goroutines", func() bool {
		all := string(stacks[:runtime.Stack(stacks, true)])
		return !strings.Contains(all, "mcp.(*client)") && !strings.Contains(all, "ClientConn") && !strings.Contains(all, "persistConn")
	})
}
