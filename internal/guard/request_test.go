package guard

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/corral/corral/internal/confine/gitwire"
	"github.com/corral/corral/internal/confine/httprule"
	"github.com/corral/corral/internal/confine/netrule"
	"github.com/corral/corral/internal/confine/redact"
	"github.com/corral/corral/spec"
)

func httpPolicy(t *testing.T) *Policy {
	t.Helper()
	const forge = "https://forge.example"
	rules, err := httprule.Parse([]spec.HTTPRule{
		{URL: forge + "/read", Push: []string{"agent/*"}},
		{URL: forge + "/ask", Write: spec.WriteAsk, Token: "TOKEN", Push: []string{"agent/*"}},
		{URL: forge + "/ask/plain", Write: spec.WriteAsk},
		{URL: forge + "/allow", Write: spec.WriteAllow},
		{URL: forge + "/allow/login", Write: spec.WriteAllow, GitCredentials: true},
	})
	mask, maskErr := redact.New([]redact.Secret{{Name: "KEY", Value: "canary-0123456789"}})
	if err := errors.Join(err, maskErr); err != nil {
		t.Fatal(err)
	}
	return &Policy{HTTP: rules, Secrets: mask}
}

func httpRequest(method, path string, changes ...func(*Request)) *Request {
	r := &Request{Request: &httprule.Request{Method: method, Origin: netrule.Origin{Scheme: "https", Host: "forge.example", Port: 443}, Path: path}}
	for _, change := range changes {
		change(r)
	}
	return r
}

func withBody(text string) func(*Request) {
	return func(r *Request) { r.HasBody, r.Body = true, []byte(text) }
}

func pushTo(repository, ref string, kind gitwire.Kind, changes ...func(*Request)) *Request {
	push := &gitwire.Push{Updates: []gitwire.Update{{Ref: ref, Kind: kind, Old: "aaa", New: "bbb", Commits: []gitwire.Commit{{ID: "bbb", Subject: "Fix it"}}}}}
	return httpRequest("POST", repository+"/git-receive-pack", append([]func(*Request){func(r *Request) { r.HasBody, r.Push = true, push }}, changes...)...)
}

func TestRequestVerdicts(t *testing.T) {
	upgrade := func(to string) func(*Request) { return func(r *Request) { r.Upgrade = to } }
	options := func(r *Request) { r.Push.Options = []string{"merge"} }
	alsoMain := func(r *Request) { r.Push.Updates = append(r.Push.Updates, gitwire.Update{Ref: "refs/heads/main"}) }
	long := func(r *Request) { r.Push.Updates[0].Commits = slices.Repeat(r.Push.Updates[0].Commits, 25) }
	const branch = "refs/heads/agent/x"
	for _, test := range []struct {
		request *Request
		want    Decision
		says    string
	}{
		{httpRequest("GET", "/read/x"), Allow, ""},
		{httpRequest("HEAD", "/ask"), Allow, ""},
		{httpRequest("POST", "/read/git-upload-pack", withBody("0000"), func(r *Request) { r.Fetch = true }), Allow, ""},
		{httpRequest("GET", "/read/x", withBody("data")), Deny, "`write: ask`"},
		{httpRequest("get", "/read/x"), Deny, "only reads of https://forge.example/read"},
		{httpRequest("GET", "/other"), Ask, "no token"},
		{httpRequest("GET", "/other/canary-0123456789"), Ask, redact.Mask("KEY")},
		{httpRequest("GET", "/other/"+strings.Repeat("x", maxURLBytes)), Deny, "too long"},
		{httpRequest("GET", "/other", func(r *Request) { r.Declined = maxDeclined }), Deny, "not asked"},
		{httpRequest("POST", "/other/git-upload-pack", withBody("0000"), func(r *Request) { r.Fetch = true }), Allow, ""},
		{httpRequest("PUT", "/other"), Deny, "under no url"},
		{httpRequest("GET", "/read/%2e%2e/x"), Deny, `".."`},
		{httpRequest("GET", "/allow", func(r *Request) { r.Fault = errors.New("an override") }), Deny, "an override"},
		{httpRequest("DELETE", "/allow/x"), Allow, ""},
		{httpRequest("DELETE", "/ask/plain"), Ask, "/ask/plain. It has no body."},
		{httpRequest("POST", "/ask", withBody("title=x")), Ask, "with the token in TOKEN. Its body:\ntitle=x"},
		{httpRequest("POST", "/ask", withBody("\xffcanary-0123456789")), Ask, `"\xff` + redact.Mask("KEY")},
		{httpRequest("POST", "/ask", withBody(strings.Repeat("x", httprule.MaxShownBody))), Ask, ""},
		{httpRequest("POST", "/ask", withBody(strings.Repeat("x", httprule.MaxShownBody+1))), Deny, "64 KiB"},
		{httpRequest("GET", "/allow", upgrade("WebSocket")), Allow, ""},
		{httpRequest("GET", "/allow", upgrade("h2c")), Deny, "upgrade"},
		{httpRequest("GET", "/allow/login", upgrade("websocket")), Deny, "upgrade"},
		{httpRequest("GET", "/ask/plain", upgrade("websocket")), Deny, "upgrade"},
		{httpRequest("GET", "/read", upgrade("websocket")), Deny, "upgrade"},

		{pushTo("/read", branch, gitwire.Create), Allow, ""},
		{pushTo("/ask", branch, gitwire.FastForward), Allow, ""},
		{pushTo("/allow", "refs/heads/main", gitwire.Unproven), Allow, ""},
		{pushTo("/read", branch, gitwire.Unproven), Deny, "may be forced"},
		{pushTo("/read", branch, gitwire.Delete), Deny, "would delete"},
		{pushTo("/read", branch, gitwire.Create, options), Deny, "options"},
		{pushTo("/read", branch, gitwire.Create, alsoMain), Deny, "refs/heads/main is not"},
		{pushTo("/read", "refs/tags/agent/x", gitwire.Create), Deny, "`push`"},
		{pushTo("/ask", "refs/heads/main", gitwire.FastForward), Ask, "git push to https://forge.example/ask, with the token in TOKEN. " +
			"It fast-forwards the branch main, to bbb. New commits: 1.\n  bbb \"Fix it\""},
		{pushTo("/ask", branch, gitwire.Unproven, long), Ask, "and 5 more"},
		{pushTo("/ask", branch, gitwire.Delete), Ask, "It DELETES the branch agent/x."},
		{pushTo("/ask", branch, gitwire.Create, options), Ask, `the option "merge"`},
	} {
		got := Judge(httpPolicy(t), &State{}, test.request)
		if got.Decision != test.want || !strings.Contains(got.Reason+" "+got.Detail, test.says) {
			t.Errorf("%s %.80s: got %s, want %s with %q: %.300s %.300s", test.request.Method, test.request.Path, got.Decision, test.want, test.says, got.Reason, got.Detail)
		}
	}
}

func TestAYesCoversOneRequest(t *testing.T) {
	policy, state, request := httpPolicy(t), &State{}, httpRequest("POST", "/ask")
	state.Apply(request.Approve(policy, Judge(policy, state, request), true))
	if first, second := Judge(policy, state, request), Judge(policy, state, httpRequest("POST", "/ask")); first.Decision != Allow || second.Decision != Ask {
		t.Errorf("got %s, and then %s", first.Decision, second.Decision)
	}
}

func TestPlanModeRefusesWritesOfJobsAndServers(t *testing.T) {
	policy, state := httpPolicy(t), &State{mode: spec.Plan}
	if read, write := Judge(policy, state, httpRequest("GET", "/allow")), Judge(policy, state, httpRequest("PUT", "/allow")); read.Decision != Allow || write.Rule != "plan" {
		t.Errorf("got %+v and %+v", read, write)
	}
}

func TestTheAuditLogNamesTheRefsOfAPush(t *testing.T) {
	if kind, target := pushTo("/ask", "refs/heads/x", gitwire.Create).Describe(); kind != "push" || target != "https://forge.example/ask refs/heads/x aaa..bbb" {
		t.Errorf("got %s %s", kind, target)
	}
	if kind, target := httpRequest("PUT", "/x").Describe(); kind != "request" || target != "PUT https://forge.example/x" {
		t.Errorf("got %s %s", kind, target)
	}
}
