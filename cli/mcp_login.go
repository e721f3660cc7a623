package cli

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/corral/corral/internal/text/printable"
	"github.com/corral/corral/internal/tool/mcp/oauth"
)

func (m *mcpServers) loginCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "login NAME",
		Short: "Sign in to a remote server with OAuth",
		Long: "Shows a URL to open in a browser, and stores the tokens in Corral's home. The flags\n" +
			"override the server's oauth settings. With --client-id, the client's secret is MCP_CLIENT_SECRET.",
		Example: m.examples("mcp login wiki", "mcp login chat --client-id 1234 --callback-port 3118"),
		Args:    cobra.ExactArgs(1),
	}
	var login oauth.Login
	flags := command.Flags()
	flags.StringVar(&login.ClientID, "client-id", "", "the `id` of a client that you registered with the server")
	flags.IntVar(&login.CallbackPort, "callback-port", 0, "the `port` in that client's http://localhost:PORT/callback")
	flags.StringSliceVar(&login.Scopes, "scope", nil, "request this OAuth `scope` instead of those that the server advertises")
	flags.StringSliceVar(&login.AllowedHosts, "allow-host", nil, "let the sign-in reach this private `address`")
	command.RunE = func(command *cobra.Command, args []string) error {
		prepared, err := m.resolve()
		if err != nil {
			return err
		}
		server, err := findServer(prepared.Servers, args[0])
		switch {
		case err != nil:
			return err
		case server.URL == "":
			return usagef("%s is a program on this machine, and has no sign-in; give it its token in env", server.Name)
		case server.HasOwnToken():
			return usagef("%s has an Authorization header, so a sign-in would not be used; remove the header first", server.Name)
		}
		// The user's secret goes only to a client that they name themselves.
		if login.ClientID != "" {
			login.ClientSecret = prepared.Variable("MCP_CLIENT_SECRET")
		} else {
			login.ClientID, login.ClientSecret = server.OAuth.ClientID, server.OAuth.ClientSecret
		}
		login.CallbackPort = cmp.Or(login.CallbackPort, server.OAuth.CallbackPort)
		if len(login.Scopes) == 0 {
			login.Scopes = server.OAuth.Scopes
		}
		pasted := make(chan string, 1)
		login.Pasted, login.Show = pasted, func(address string) { m.showSignIn(address, pasted) }
		if err := server.Account().Login(command.Context(), login); err != nil {
			return fmt.Errorf("signing in to %s: %s", server.Name, prepared.Mask.String(err.Error()))
		}
		m.say("Signed in to %s.", server.Name)
		return nil
	}
	return command
}

// showSignIn starts no browser: the address is the server's choice, and the user should see it first.
func (m *mcpServers) showSignIn(address string, pasted chan<- string) {
	fmt.Fprintln(m.stderr, "Open this address in a browser, and sign in:")
	fmt.Fprintln(m.stdout, printable.Line(address))
	fmt.Fprintln(m.stderr, "If the browser is on another machine, paste here the URL that it is redirected to.")
	go func() {
		if line, _ := readLine(m.stdin); len(strings.TrimSpace(string(line))) > 0 {
			pasted <- string(line)
		}
	}()
}

func (m *mcpServers) logoutCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "logout NAME|URL",
		Short:   "Delete a server's tokens",
		Example: m.examples("mcp logout wiki", "mcp logout https://wiki.example/mcp  # one that is no longer declared"),
		Args:    cobra.ExactArgs(1),
		RunE: func(_ *cobra.Command, args []string) error {
			account, err := m.account(args[0])
			if err != nil {
				return err
			}
			signedIn, err := account.Logout()
			if err == nil && signedIn {
				m.say("Signed out of %s.", args[0])
			} else if err == nil {
				m.say("You were not signed in to %s.", args[0])
			}
			return err
		},
	}
}

func (m *mcpServers) account(nameOrURL string) (oauth.Account, error) {
	if strings.Contains(nameOrURL, "://") {
		agent, err := m.locate()
		if err != nil {
			return oauth.Account{}, err
		}
		return oauth.Account{AgentDir: agent.AgentDir(), URL: nameOrURL}, nil
	}
	prepared, err := m.resolve()
	if err != nil {
		return oauth.Account{}, err
	}
	server, err := findServer(prepared.Servers, nameOrURL)
	return server.Account(), err
}
