package spec

// MCPServer declares an MCP server: either a local command to start or a remote URL. ${NAME} in a value is replaced
// by that environment variable.
type MCPServer struct {
	// Command is the program that starts a local server.
	Command string `json:"command,omitempty" yaml:"command,omitempty"`
	// Args are the command's arguments.
	Args []string `json:"args,omitempty" yaml:"args,omitempty"`
	// Env sets the command's environment variables. Apart from a few system ones, the command gets no others.
	Env map[string]string `json:"env,omitempty" yaml:"env,omitempty"`
	// Cwd is the command's working directory. The default is the project folder.
	Cwd string `json:"cwd,omitempty" yaml:"cwd,omitempty"`
	// URL is the address of a streamable HTTP server. Set it instead of Command. A remote server's results are
	// untrusted content.
	URL string `json:"url,omitempty" yaml:"url,omitempty"`
	// Headers are sent with each request to URL.
	Headers map[string]string `json:"headers,omitempty" yaml:"headers,omitempty"`
	// OAuth configures `corral mcp login`. Most servers need no OAuth settings.
	OAuth OAuth `json:"oauth,omitzero" yaml:"oauth,omitempty"`
	// Sandbox runs the command in the sandbox, with access to only the agent's folders and the hosts allowed for
	// the shell.
	Sandbox bool `json:"sandbox,omitempty" yaml:"sandbox,omitempty"`
	// Tools is an allowlist of the server's tools, by the server's own names for them. If it is omitted, all are
	// offered.
	Tools List `json:"tools,omitzero" yaml:"tools,omitempty"`
	// ReadOnlyTools lists the tools to treat as read-only. Corral does not trust the server's own read-only
	// annotations.
	ReadOnlyTools []string `json:"readOnlyTools,omitempty" yaml:"readOnlyTools,omitempty"`
	// SendIdentity puts the tenant and the call's idempotency key in each call's _meta,
	// as corral/tenant and corral/idempotencyKey.
	SendIdentity bool `json:"sendIdentity,omitempty" yaml:"sendIdentity,omitempty"`
	// StartTimeout is how long the server may take to start. The default is MCP_TIMEOUT, or else 30s or more.
	StartTimeout Duration `json:"startTimeout,omitempty" yaml:"startTimeout,omitempty"`
}

// OAuth says how the user signs in to a remote server.
type OAuth struct {
	// ClientID is the ID of a client that is registered with the server, or the URL of a client ID metadata
	// document. Without a ClientID, Corral registers itself.
	ClientID string `json:"clientId,omitempty" yaml:"clientId,omitempty"`
	// ClientSecret is the registered client's secret, if it has one. Write it as ${NAME}, to read it from an
	// environment variable.
	ClientSecret string `json:"clientSecret,omitempty" yaml:"clientSecret,omitempty"`
	// CallbackPort is the port in the registered client's redirect URL, http://localhost:PORT/callback. The default
	// is any free port.
	CallbackPort int `json:"callbackPort,omitempty" yaml:"callbackPort,omitempty"`
	// Scopes are the OAuth scopes to request, instead of those that the server advertises.
	Scopes []string `json:"scopes,omitempty" yaml:"scopes,omitempty"`
}
