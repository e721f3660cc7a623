// Package oauth signs the user in to remote MCP servers, and keeps and refreshes their tokens.
//
// A token is stored under its server's exact address, so no other server is ever given it.
// All that a server says of its sign-in is untrusted: see network for where that may lead.
package oauth

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"

	"github.com/corral/corral/internal/confine/redact"
	"github.com/corral/corral/internal/store/statefile"
)

const (
	formatVersion = 1
	earlyRefresh  = 30 * time.Second // so that a token does not expire on its way
	secretName    = "MCP_TOKEN"
)

// ErrExpired says that only a new sign-in will help.
var ErrExpired = errors.New("its sign-in has expired")

// Account is the user's sign-in to one server, whether or not they have made it yet.
type Account struct {
	AgentDir string
	URL      string
}

// credentials are the stored file.
type credentials struct {
	Version      int       `json:"version"`
	Server       string    `json:"server"`
	Resource     string    `json:"resource"`
	TokenURL     string    `json:"tokenUrl"`
	AllowedHosts []string  `json:"allowedHosts,omitempty"`
	ClientID     string    `json:"clientId"`
	ClientSecret string    `json:"clientSecret,omitempty"`
	BasicAuth    bool      `json:"basicAuth,omitempty"`
	Scopes       []string  `json:"scopes,omitempty"`
	AccessToken  string    `json:"accessToken"`
	RefreshToken string    `json:"refreshToken,omitempty"`
	Expiry       time.Time `json:"expiry,omitzero"`
}

func (a Account) path() string {
	sum := sha256.Sum256([]byte(a.URL))
	return filepath.Join(a.AgentDir, "oauth", fmt.Sprintf("%x.json", sum[:16]))
}

// read returns nil if the user has not signed in.
func (a Account) read() (*credentials, error) {
	var stored credentials
	if err := statefile.Read(a.path(), formatVersion, &stored); err != nil || stored.Version == 0 {
		return nil, err
	}
	if stored.Server != a.URL || stored.AccessToken == "" {
		return nil, statefile.Damaged(a.path(), errors.New("it holds no token for this server's address"))
	}
	return &stored, nil
}

// SignedIn reports whether tokens are stored. They may have expired.
func (a Account) SignedIn() (bool, error) {
	stored, err := a.read()
	return stored != nil, err
}

// Scopes returns the scopes that the stored sign-in asked for, if there is a sign-in that can be read.
func (a Account) Scopes() []string {
	if stored, _ := a.read(); stored != nil {
		return stored.Scopes
	}
	return nil
}

// Logout deletes the tokens, and reports whether there were any.
func (a Account) Logout() (signedIn bool, err error) {
	err = statefile.Locked(a.path(), func() error {
		if signedIn, err = a.SignedIn(); !signedIn {
			return err
		}
		return os.Remove(a.path())
	})
	return signedIn, err
}

// Token returns the access token to send, or "" if the user has not signed in. It refreshes
// one that has expired or that the server has just rejected. Mask learns every token before it is used.
func (a Account) Token(ctx context.Context, rejected string, mask *redact.Redactor) (string, error) {
	stored, err := a.readMasked(mask)
	if stored == nil || stored.usable(rejected) {
		return stored.accessToken(), err
	}
	// A refresh token may work only once, so one session refreshes and the others take its result.
	err = statefile.Locked(a.path(), func() error {
		if stored, err = a.readMasked(mask); stored == nil || stored.usable(rejected) {
			return err
		}
		if err := stored.refresh(ctx); err != nil {
			return err
		}
		return errors.Join(stored.addTo(mask), statefile.Write(a.path(), stored))
	})
	if err != nil {
		return "", err
	}
	return stored.accessToken(), nil
}

func (a Account) readMasked(mask *redact.Redactor) (*credentials, error) {
	stored, err := a.read()
	if stored == nil {
		return nil, err
	}
	if err := stored.addTo(mask); err != nil {
		return nil, err
	}
	return stored, nil
}

func (c *credentials) accessToken() string {
	if c == nil {
		return ""
	}
	return c.AccessToken
}

// usable leaves it to the server to judge a token that cannot be refreshed.
func (c *credentials) usable(rejected string) bool {
	expiring := !c.Expiry.IsZero() && time.Until(c.Expiry) < earlyRefresh
	needsRefresh := expiring && c.RefreshToken != ""
	return c.AccessToken != rejected && !needsRefresh
}

func (c *credentials) addTo(mask *redact.Redactor) error {
	for _, value := range []string{c.AccessToken, c.RefreshToken, c.ClientSecret} {
		if err := mask.Add(redact.Secret{Name: secretName, Value: value}); err != nil {
			return err
		}
	}
	return nil
}

func (c *credentials) take(token *oauth2.Token) {
	c.AccessToken, c.Expiry = token.AccessToken, token.Expiry.UTC()
	c.RefreshToken = cmp.Or(token.RefreshToken, c.RefreshToken)
}

func (c *credentials) refresh(ctx context.Context) error {
	if c.RefreshToken == "" {
		return ErrExpired
	}
	network, err := newNetwork(c.Server, c.AllowedHosts)
	if err != nil {
		return err
	}
	// Of the library's token requests, only this one can name the resource, as MCP requires.
	request := clientcredentials.Config{
		ClientID: c.ClientID, ClientSecret: c.ClientSecret, TokenURL: c.TokenURL, AuthStyle: oauth2.AuthStyleInParams,
		EndpointParams: url.Values{"grant_type": {"refresh_token"}, "refresh_token": {c.RefreshToken}, "resource": {c.Resource}},
	}
	if c.BasicAuth {
		request.AuthStyle = oauth2.AuthStyleAutoDetect // tries the header first
	}
	// An interrupt must not lose the only copy of the next refresh token.
	ctx = context.WithValue(context.WithoutCancel(ctx), oauth2.HTTPClient, network.client())
	token, err := request.Token(ctx)
	if refusal, ok := errors.AsType[*oauth2.RetrieveError](err); ok {
		if status := refusal.Response.StatusCode; status < http.StatusInternalServerError && status != http.StatusTooManyRequests {
			return ErrExpired
		}
		err = errors.New(refusal.Response.Status) // the body may quote the request
	}
	if err != nil {
		return fmt.Errorf("refreshing its token: %w", err)
	}
	c.take(token)
	return nil
}
