package oauth

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/auth"
	"github.com/modelcontextprotocol/go-sdk/oauthex"
	"golang.org/x/oauth2"

	"github.com/corral/corral/internal/confine/redact"
	"github.com/corral/corral/internal/store/statefile"
	"github.com/corral/corral/spec"
)

// Login is how one sign-in goes.
type Login struct {
	spec.OAuth
	AllowedHosts []string // private addresses that the sign-in may reach

	// Show sends the user to the address at which they agree.
	Show func(address string)
	// Pasted gives the address at which a browser on another machine ended up. It may be nil.
	Pasted <-chan string
}

// Login runs the authorisation code flow with PKCE, and stores the tokens.
func (a Account) Login(ctx context.Context, login Login) error {
	earlier, err := a.read()
	if err != nil {
		return err
	}
	network, err := newNetwork(a.URL, login.AllowedHosts)
	if err != nil {
		return err
	}
	request, challenge, err := network.discover(ctx)
	if err != nil {
		return err
	}
	defer challenge.Body.Close()
	// The MCP server chooses the authorisation server, so a server that was taken over could collect the client's secret.
	if earlier != nil && earlier.ClientID == login.ClientID {
		network.tokenURL = earlier.TokenURL
	}
	callback, err := listen(login.CallbackPort)
	if err != nil {
		return err
	}
	defer callback.close()

	stored := &credentials{Version: formatVersion, Server: a.URL, AllowedHosts: login.AllowedHosts}
	config := login.config(callback.url)
	config.Client = network.client()
	config.AuthorizationCodeFetcher = func(ctx context.Context, args *auth.AuthorizationArgs) (*auth.AuthorizationResult, error) {
		address, err := url.Parse(args.URL)
		if err != nil {
			return nil, err
		}
		if err := network.check(ctx, address); err != nil {
			return nil, err
		}
		stored.Resource = address.Query().Get("resource")
		return callback.await(ctx, address, login)
	}
	config.NewTokenSource = func(_ context.Context, client *oauth2.Config, token *oauth2.Token) (oauth2.TokenSource, error) {
		stored.TokenURL, stored.ClientID, stored.ClientSecret = client.Endpoint.TokenURL, client.ClientID, client.ClientSecret
		stored.BasicAuth = client.Endpoint.AuthStyle != oauth2.AuthStyleInParams
		stored.Scopes = client.Scopes
		stored.take(token)
		return oauth2.StaticTokenSource(token), nil
	}
	handler, err := auth.NewAuthorizationCodeHandler(config)
	if err != nil {
		return err
	}
	if err := handler.Authorize(ctx, request, challenge); err != nil {
		return explain(err, network)
	}
	if err := stored.checkMaskable(); err != nil {
		return err
	}
	return statefile.Locked(a.path(), func() error { return statefile.Write(a.path(), stored) })
}

func (l Login) config(redirect string) *auth.AuthorizationCodeHandlerConfig {
	config := &auth.AuthorizationCodeHandlerConfig{RedirectURL: redirect, RequestRefreshToken: true, AcceptUnadvertisedIss: true}
	if len(l.Scopes) > 0 {
		config.ScopeFilter = func([]string) []string { return l.Scopes }
	}
	if l.ClientID == "" {
		config.DynamicClientRegistrationConfig = &auth.DynamicClientRegistrationConfig{Metadata: &oauthex.ClientRegistrationMetadata{
			ClientName: "Corral", RedirectURIs: []string{redirect}, TokenEndpointAuthMethod: "none",
			GrantTypes: []string{"authorization_code", "refresh_token"}, ResponseTypes: []string{"code"},
		}}
		return config
	}
	config.PreregisteredClient = &oauthex.ClientCredentials{ClientID: l.ClientID}
	if l.ClientSecret != "" {
		config.PreregisteredClient.ClientSecretAuth = &oauthex.ClientSecretAuth{ClientSecret: l.ClientSecret}
	} else if strings.HasPrefix(l.ClientID, "https://") {
		config.ClientIDMetadataDocumentConfig = &auth.ClientIDMetadataDocumentConfig{URL: l.ClientID}
	}
	return config
}

func explain(err error, network *network) error {
	if network.refusal != nil {
		return network.refusal
	}
	if refusal, ok := errors.AsType[*oauth2.RetrieveError](err); ok {
		return fmt.Errorf("the authorisation server gave no token: %s %.100s", refusal.Response.Status, refusal.ErrorCode)
	}
	// The SDK has no types for these errors.
	if text := err.Error(); strings.Contains(text, "client registration") || strings.Contains(text, "register client") {
		return fmt.Errorf("%.300s; it may take only clients that it knows: give --client-id a client's id or the URL of a client ID metadata document, or put a token in its headers", text)
	}
	return fmt.Errorf("%.500s", err.Error())
}

func (c *credentials) checkMaskable() error {
	mask, err := redact.New(nil)
	if err != nil {
		return err
	}
	return c.addTo(mask)
}
