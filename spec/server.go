package spec

// MCPServer is a program to start or an address to call. ${NAME} in a value stands for a variable.
type MCPServer struct {
	// Command is the program.
	Command string `json:"command,omitempty" yaml:"command,omitempty"`
	// Args are the command's arguments.
	Args []string `json:"args,omitempty" yaml:"args,omitempty"`
	// Env is all that the command gets beyond a few system variables.
	Env map[string]string `json:"env,omitempty" yaml:"env,omitempty"`
	// Cwd is the folder where the command starts. The default is the project.
	Cwd string `json:"cwd,omitempty" yaml:"cwd,omitempty"`
	// URL is a streamable HTTP server, in place of Command. Its results are untrusted content.
	URL string `json:"url,omitempty" yaml:"url,omitempty"`
	// Headers go with each request to URL.
	Headers map[string]string `json:"headers,omitempty" yaml:"headers,omitempty"`
	// OAuth is for `corral mcp login`. Most servers need none of it.
	OAuth OAuth `json:"oauth,omitzero" yaml:"oauth,omitempty"`
	// Sandbox holds the command to the agent's file scope and the shell's hosts.
	Sandbox bool `json:"sandbox,omitempty" yaml:"sandbox,omitempty"`
	// Tools are the only ones offered, by the server's own names. Omitted: all.
	Tools List `json:"tools,omitzero" yaml:"tools,omitempty"`
	// ReadOnlyTools count as reading. What the server says of itself does not.
	ReadOnlyTools []string `json:"readOnlyTools,omitempty" yaml:"readOnlyTools,omitempty"`
	// SendIdentity puts the tenant and the call's idempotency key in each call's _meta,
	// as corral/tenant and corral/idempotencyKey.
	SendIdentity bool `json:"sendIdentity,omitempty" yaml:"sendIdentity,omitempty"`
	// StartTimeout is how long it may take to start. The default is MCP_TIMEOUT, or else 30s or more.
	StartTimeout Duration `json:"startTimeout,omitempty" yaml:"startTimeout,omitempty"`
}

// OAuth says how the user signs in to a remote server.
type OAuth struct {
	// ClientID names a client that the server knows, or is the URL of a client ID metadata document.
	// Without one, Corral registers itself.
	ClientID string `json:"clientId,omitempty" yaml:"clientId,omitempty"`
	// ClientSecret is that client's, if it has one. Write it as ${NAME}.
	ClientSecret string `json:"clientSecret,omitempty" yaml:"clientSecret,omitempty"`
	// CallbackPort is the port in that client's redirect, http://localhost:PORT/callback. The default is any.
	CallbackPort int `json:"callbackPort,omitempty" yaml:"callbackPort,omitempty"`
	// Scopes are asked for in place of those that the server names.
	Scopes []string `json:"scopes,omitempty" yaml:"scopes,omitempty"`
}
