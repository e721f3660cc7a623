package oauth

import (
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/corral/corral/internal/confine/redact"
	"github.com/corral/corral/internal/store/statefile"
	"github.com/corral/corral/spec"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Errorf("the error is %v, want one with %q", err, text)
	}
}

// issuer is a server that is its own authorisation server. Each refresh token works once.
type issuer struct {
	Account
	base      string
	endpoints map[string]string // those that are elsewhere
	resource  string            // what its metadata calls it
	client    spec.OAuth
	issued    atomic.Int32
	posts     atomic.Int32
}

func newIssuer(t *testing.T) *issuer {
	i := &issuer{endpoints: map[string]string{}}
	server := httptest.NewServer(i)
	t.Cleanup(server.Close)
	i.base, i.Account = server.URL, Account{AgentDir: t.TempDir(), URL: server.URL + "/mcp?key=private"}
	i.resource = i.base + "/mcp"
	return i
}

func (i *issuer) at(name string) string {
	if address := i.endpoints[name]; address != "" {
		return address
	}
	return i.base + "/" + name
}

func (i *issuer) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Type", "application/json")
	if r.Method == http.MethodPost {
		i.posts.Add(1)
	}
	switch r.URL.Path {
	case "/mcp":
		w.Header().Set("WWW-Authenticate", fmt.Sprintf("Bearer resource_metadata=%q", i.at("resource")))
		w.WriteHeader(http.StatusUnauthorized)
	case "/resource":
		fmt.Fprintf(w, `{"resource":%q,"authorization_servers":[%q]}`, i.resource, strings.TrimSuffix(i.at(""), "/"))
	case "/.well-known/oauth-authorization-server":
		fmt.Fprintf(w, `{"issuer":%q,"authorization_endpoint":%q,"token_endpoint":%q,"registration_endpoint":%q,"code_challenge_methods_supported":["S256"]}`,
			i.base, i.at("authorize"), i.at("token"), i.at("register"))
	case "/register":
		fmt.Fprint(w, `{"client_id":"corral","token_endpoint_auth_method":"none"}`)
	case "/moved":
		http.Redirect(w, r, i.at("destination"), http.StatusTemporaryRedirect)
	case "/token":
		granted := r.FormValue("code") == "yes" || r.FormValue("refresh_token") == fmt.Sprint("refresh-token-", i.issued.Load())
		if !granted || r.FormValue("resource") != i.resource {
			http.Error(w, `{"error":"invalid_grant"}`, http.StatusBadRequest)
			return
		}
		fmt.Fprintf(w, `{"access_token":"access-token-%d","refresh_token":"refresh-token-%[1]d","expires_in":3600}`, i.issued.Add(1))
	default:
		http.NotFound(w, r)
	}
}

// login agrees at once, from a browser on another machine.
func (i *issuer) login(t *testing.T, allowed ...string) error {
	pasted := make(chan string, 1)
	return i.Login(t.Context(), Login{OAuth: i.client, AllowedHosts: allowed, Pasted: pasted, Show: func(address string) {
		shown, err := url.Parse(address)
		must(t, err)
		if strings.Contains(address, "private") {
			t.Errorf("the server's query went to %s", address)
		}
		callback := shown.Query().Get("redirect_uri")
		forged, err := http.Get(callback + "?code=forged&state=guess")
		must(t, err)
		forged.Body.Close()
		pasted <- callback + "?code=yes&state=" + shown.Query().Get("state")
	}})
}

func newMask(t *testing.T) *redact.Redactor {
	mask, err := redact.New(nil)
	must(t, err)
	return mask
}

func TestSessionsThatRefreshAtOnceSpendOneRefreshToken(t *testing.T) {
	i := newIssuer(t)
	must(t, i.login(t))
	var group sync.WaitGroup
	for range 8 {
		group.Go(func() {
			mask := newMask(t)
			token, err := i.Token(t.Context(), "access-token-1", mask)
			if masked := mask.String("access-token-2 refresh-token-2"); token != "access-token-2" || err != nil || strings.Contains(masked, "token-2") {
				t.Errorf("got %q, %v, masked as %q", token, err, masked)
			}
		})
	}
	group.Wait()
	i.issued.Add(1) // revokes it
	if _, err := i.Token(t.Context(), "access-token-2", newMask(t)); !errors.Is(err, ErrExpired) {
		t.Errorf("got %v", err)
	}
}

func TestATokenIsForOneAddress(t *testing.T) {
	i := newIssuer(t)
	must(t, i.login(t))
	other := Account{AgentDir: i.AgentDir, URL: i.base + "/other"}
	if token, err := other.Token(t.Context(), "", newMask(t)); token != "" || err != nil {
		t.Errorf("got %q, %v", token, err)
	}
	must(t, os.Rename(i.path(), other.path()))
	_, err := other.Token(t.Context(), "", newMask(t))
	wantError(t, err, "damaged")
}

func TestADamagedFileIsRefusedAndKept(t *testing.T) {
	i := newIssuer(t)
	must(t, i.login(t))
	const damaged = `{"version":1,"accessToken":"access-to`
	must(t, os.WriteFile(i.path(), []byte(damaged), 0o600))
	_, tokenErr := i.Token(t.Context(), "", newMask(t))
	_, logoutErr := i.Logout()
	for _, err := range []error{tokenErr, logoutErr, i.login(t)} {
		wantError(t, err, i.path()+" is damaged")
	}
	if kept, _ := os.ReadFile(i.path()); string(kept) != damaged {
		t.Errorf("the file holds %q", kept)
	}
}

func TestTheStoredSampleOpens(t *testing.T) {
	var sample credentials
	must(t, statefile.Read("testdata/version1.json", formatVersion, &sample))
	account := Account{AgentDir: t.TempDir(), URL: "https://crm.example/mcp"}
	must(t, statefile.Write(account.AgentDir+"/oauth/e8ad9f978387f8f4d5feced16ed46d9c.json", &sample))
	if token, err := account.Token(t.Context(), "", newMask(t)); token != "sample-access" || err != nil {
		t.Errorf("got %q, %v", token, err)
	}
}

func TestDiscoveryLeadsToNoOtherPrivateAddress(t *testing.T) {
	var reached atomic.Int32
	canary := httptest.NewUnstartedServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { reached.Add(1) }))
	canary.Listener.Close()
	var err error
	if canary.Listener, err = net.Listen("tcp", "127.0.0.2:0"); err != nil {
		t.Skip("this system has one loopback address:", err)
	}
	canary.Start()
	defer canary.Close()
	for _, name := range []string{"", "authorize", "token", "register", "destination"} {
		i := newIssuer(t)
		i.endpoints[name] = canary.URL
		if name == "destination" {
			i.endpoints["resource"], i.endpoints["token"] = i.base+"/moved", i.base+"/moved"
		}
		wantError(t, i.login(t), "not a public host")
	}
	if reached.Load() > 0 {
		t.Fatal("the private address got a request")
	}
	i := newIssuer(t)
	i.endpoints["token"] = canary.URL
	if _ = i.login(t, canary.Listener.Addr().String()); reached.Load() == 0 {
		t.Error("an address that the user allowed got no request")
	}
}

func TestWhereASignInMayLead(t *testing.T) {
	for _, c := range []struct {
		server, address string
		allowed         bool
	}{
		{"https://crm.example", "http://crm.example/token", false},
		{"https://crm.example", "file:///token", false},
		{"https://crm.example", "https://10.0.0.1/token", false},
		{"https://crm.example", "http://127.0.0.1:3001/token", false},
		{"https://crm.example", "https://crm.example/token", true},
		{"https://10.0.0.1", "https://10.0.0.1:8443/token", true},
		{"http://localhost:3000", "http://127.0.0.1:3001/token", true},
		{"http://localhost:3000", "https://10.0.0.1/token", false},
	} {
		network, err := newNetwork(c.server, nil)
		must(t, err)
		address, err := url.Parse(c.address)
		must(t, err)
		// Each is judged without a look-up or a connection.
		if err := network.check(t.Context(), address); (err == nil) != c.allowed {
			t.Errorf("%s from %s: %v", c.address, c.server, err)
		}
	}
}

func TestAClientsSecretGoesOnlyToItsFirstAuthorisationServer(t *testing.T) {
	i, other := newIssuer(t), newIssuer(t)
	i.client = spec.OAuth{ClientID: "known", ClientSecret: "the-clients-secret", Scopes: []string{"read"}}
	must(t, i.login(t))
	must(t, i.login(t))
	if scopes := i.Scopes(); len(scopes) != 1 || scopes[0] != "read" {
		t.Errorf("the stored scopes are %q", scopes)
	}

	i.endpoints[""], other.resource = other.base, i.resource
	wantError(t, i.login(t), "another authorisation server")
	if other.posts.Load() > 0 {
		t.Fatal("the other authorisation server was sent the secret")
	}
	_, err := i.Logout()
	must(t, err)
	must(t, i.login(t))
}

func TestHowMetadataMaySpellTheResource(t *testing.T) {
	for path, accepted := range map[string]bool{"/mcp/": true, "": true, "/": true, "/mc": false, "/mcp/admin": false, "/other": false} {
		i := newIssuer(t)
		i.resource = i.base + path
		if err := i.login(t); accepted {
			must(t, err)
		} else {
			wantError(t, err, "not this server")
		}
	}
	i := newIssuer(t)
	i.resource = "https://bank.example/mcp"
	wantError(t, i.login(t), "not this server")
}
