// Package spec defines the keys of the agent file as Go types. Use them to build an agent in code and pass it to
// corral.New. Package corral has an alias for each name, so most programs need not import this package.
package spec

import (
	"encoding/json"
	"fmt"
	"time"
)

// Spec says what an agent is and what it may do. It has the same fields as the agent file, and only Name is
// required. Relative paths are resolved against the project folder.
type Spec struct {
	// Name identifies the agent, and may contain letters, digits, - and _. Runs, memory and extensions are stored
	// under this name.
	Name string `json:"name" yaml:"name"`
	// Prompt tells the model its job. It is not a safeguard, because a prompt injection can override it.
	Prompt string `json:"prompt,omitempty" yaml:"prompt,omitempty"`
	// PromptFile is a file to read the prompt from, instead of Prompt. A relative path is resolved against the
	// agent file's folder.
	PromptFile string `json:"promptFile,omitempty" yaml:"promptFile,omitempty"`
	// Model is a model's name, or one of the aliases opus, sonnet and haiku. The default depends on the engine.
	Model string `json:"model,omitempty" yaml:"model,omitempty"`
	// ModelSettings set the model's context size, output limit, reasoning effort and prices.
	ModelSettings ModelSettings `json:"modelSettings,omitzero" yaml:"modelSettings,omitempty"`
	// Engine selects how Corral reaches the model. The default is api, or claude-code if the only credential is a
	// subscription's.
	Engine Engine `json:"engine,omitempty" yaml:"engine,omitempty"`
	// Mode says when the user is asked for approval. The default is guided.
	Mode Mode `json:"mode,omitempty" yaml:"mode,omitempty"`

	// Sources is a folder of original documents, which the agent can read and search but never change.
	Sources Folder `json:"sources,omitzero" yaml:"sources,omitempty"`
	// Knowledge is the folder of the agent's wiki, which the agent can access only through the knowledge tools.
	Knowledge Folder `json:"knowledge,omitzero" yaml:"knowledge,omitempty"`
	// Memory lets the agent remember, across runs, what the user says about themselves. The memory is stored
	// outside the project.
	Memory bool `json:"memory,omitempty" yaml:"memory,omitempty"`
	// ExtraReadableDirs are folders that the agent may read and search. They must exist.
	ExtraReadableDirs []string `json:"extraReadableDirs,omitempty" yaml:"extraReadableDirs,omitempty"`
	// ExtraWritableDirs are folders that the agent may read, search and write. They are created if missing.
	ExtraWritableDirs []string `json:"extraWritableDirs,omitempty" yaml:"extraWritableDirs,omitempty"`
	// DeniedPaths are paths or globs that the agent can never read, write or list. "!x" removes x from the default
	// list.
	DeniedPaths []string `json:"deniedPaths,omitempty" yaml:"deniedPaths,omitempty"`
	// AskPaths are paths or globs that the agent can change only with the user's approval. They add to the default
	// list, and "!x" removes x from that list.
	AskPaths []string `json:"askPaths,omitempty" yaml:"askPaths,omitempty"`
	// Secrets names environment variables whose values are masked everywhere.
	Secrets []string `json:"secrets,omitempty" yaml:"secrets,omitempty"`

	// Tools is an allowlist of built-in tools. If it is omitted, the agent gets the tools that the other keys need.
	// If it is empty, the agent gets none.
	Tools List `json:"tools,omitzero" yaml:"tools,omitempty"`
	// AllowedTools are tools whose calls are approved in advance. A * matches any sequence of characters.
	AllowedTools []string `json:"allowedTools,omitempty" yaml:"allowedTools,omitempty"`
	// AllowedCalls approves a call in advance if every argument passes one of its tests. The keys are tool names or
	// patterns, as in AllowedTools.
	AllowedCalls map[string]Arguments `json:"allowedCalls,omitempty" yaml:"allowedCalls,omitempty"`
	// AskTools are tools whose calls always need the user's approval.
	AskTools []string `json:"askTools,omitempty" yaml:"askTools,omitempty"`
	// DisallowedTools are tools that are never offered to the model and never run, whatever the other keys say.
	DisallowedTools []string `json:"disallowedTools,omitempty" yaml:"disallowedTools,omitempty"`
	// PlanFiles are paths or globs that may be written in plan mode.
	PlanFiles []string `json:"planFiles,omitempty" yaml:"planFiles,omitempty"`
	// SettingSources says where to load instructions, skills, slash commands, subagents and MCP servers from. The
	// default is [project]. An empty list loads none.
	SettingSources List `json:"settingSources,omitzero" yaml:"settingSources,omitempty"`

	// Subagents declares, by name, subagents that the agent may start, in addition to those from the project and
	// from extensions.
	Subagents map[string]Subagent `json:"subagents,omitempty" yaml:"subagents,omitempty"`
	// MCPServers declares MCP servers by name. Their tools are named mcp__server__tool.
	MCPServers map[string]MCPServer `json:"mcpServers,omitempty" yaml:"mcpServers,omitempty"`
	// Web says which sites may be fetched and searched.
	Web Web `json:"web,omitzero" yaml:"web,omitempty"`
	// Shell says which agents have the Bash tool, and what commands may access besides the agent's folders.
	Shell Shell `json:"shell,omitzero" yaml:"shell,omitempty"`
	// Sandbox selects how shell commands are confined. The default is full.
	Sandbox Sandbox `json:"sandbox,omitempty" yaml:"sandbox,omitempty"`
	// Untrusted narrows which files and tools count as untrusted content, which could hold a prompt injection. By
	// default all of them count.
	Untrusted Untrusted `json:"untrusted,omitzero" yaml:"untrusted,omitempty"`
	// Limits cap a run's turns, tokens, cost and time. The agent and its subagents share the limits.
	Limits Limits `json:"limits,omitzero" yaml:"limits,omitempty"`
}

// Clone returns a copy that shares nothing with the spec.
func (s Spec) Clone() (copied Spec) {
	data, _ := json.Marshal(s) // a Spec is plain data
	_ = json.Unmarshal(data, &copied)
	return copied
}

// List is a list of strings in which omitted and empty differ: nil means the default, and empty means none.
type List []string

// IsZero reports whether the list is omitted, so that encoders keep an empty one.
func (l List) IsZero() bool { return l == nil }

// Folder names the sources folder or the knowledge folder.
type Folder struct {
	// Dir is the folder's path. The folder is created if missing.
	Dir string `json:"dir" yaml:"dir"`
}

// Subagent declares a helper to which the main agent can delegate a task. A subagent has its own conversation and
// its own tools, and the same file permissions as the main agent.
type Subagent struct {
	// Description tells the main agent when to use the subagent.
	Description string `json:"description,omitempty" yaml:"description,omitempty"`
	// Prompt tells the subagent its job.
	Prompt string `json:"prompt,omitempty" yaml:"prompt,omitempty"`
	// Tools is the allowlist of the subagent's tools. It may include Bash, but never Agent.
	Tools []string `json:"tools,omitempty" yaml:"tools,omitempty"`
	// ExtraTools adds tools to a subagent that a file of the project or of an extension defines. Set it instead of
	// defining the subagent here.
	ExtraTools []string `json:"extraTools,omitempty" yaml:"extraTools,omitempty"`
	// Model is the subagent's model. If it is omitted or is inherit, the subagent uses the main agent's model.
	Model string `json:"model,omitempty" yaml:"model,omitempty"`
	// MaxTurns limits the requests to the model for one task. The agent's own limit still applies.
	MaxTurns int `json:"maxTurns,omitempty" yaml:"maxTurns,omitempty"`
}

// Web says which hosts WebFetch, WebSearch and downloads may contact.
type Web struct {
	// AllowedDomains is an allowlist of hosts, such as go.dev, *.wikipedia.org or 127.0.0.1:8080. "*" allows any
	// public host.
	AllowedDomains []string `json:"allowedDomains,omitempty" yaml:"allowedDomains,omitempty"`
	// Search gives the agent the WebSearch tool, restricted to AllowedDomains.
	Search bool `json:"search,omitempty" yaml:"search,omitempty"`
}

// Shell says which agents have the Bash tool, and what their commands may access.
type Shell struct {
	// MainAgent gives Bash to the main agent. Without it, only a subagent that lists Bash has a shell.
	MainAgent bool `json:"mainAgent,omitempty" yaml:"mainAgent,omitempty"`
	// AllowedHosts is an allowlist of hosts that commands may reach through the sandbox's proxy. Entries are
	// written as in web.allowedDomains.
	AllowedHosts []string `json:"allowedHosts,omitempty" yaml:"allowedHosts,omitempty"`
	// HTTP lists URLs for which the guard judges each request separately, and the credentials that the proxy adds
	// to those requests.
	HTTP []HTTPRule `json:"http,omitempty" yaml:"http,omitempty"`
	// Env names the environment variables that are passed to commands.
	Env []string `json:"env,omitempty" yaml:"env,omitempty"`
	// ToolchainDirs are folders, besides the system's, from which commands may read files and run programs.
	ToolchainDirs []string `json:"toolchainDirs,omitempty" yaml:"toolchainDirs,omitempty"`
}

// Untrusted lists the files and tools whose content could hold a prompt injection. Once a session has read such
// content it is exposed, and calls that could exfiltrate data need approval. Some content is always untrusted: the
// web, remote servers, a prompt's material, and files that an exposed session wrote.
type Untrusted struct {
	// Paths are the paths or globs of untrusted files. If it is omitted, every file is untrusted. If it is empty,
	// none is.
	Paths List `json:"paths,omitzero" yaml:"paths,omitempty"`
	// Tools are the names or patterns of tools whose results are untrusted. If it is omitted, those are shell
	// commands, every MCP tool and every Go tool. If it is empty, there are none.
	Tools List `json:"tools,omitzero" yaml:"tools,omitempty"`
}

// Limits cap what a run may use. A run that reaches a limit ends. Zero selects a field's default, and NoLimit
// removes the limit.
type Limits struct {
	// MaxTurns limits the number of requests to the model. The default is 400; -1 means no limit.
	MaxTurns int `json:"maxTurns,omitempty" yaml:"maxTurns,omitempty"`
	// MaxTokens limits the sum of input, cached and output tokens. The default is -1, no limit.
	MaxTokens int `json:"maxTokens,omitempty" yaml:"maxTokens,omitempty"`
	// MaxSubagents limits the number of subagents started. The default is 50; -1 means no limit.
	MaxSubagents int `json:"maxSubagents,omitempty" yaml:"maxSubagents,omitempty"`
	// MaxCost limits the cost in US dollars of the whole run, including every resume. The default is -1, no limit.
	MaxCost float64 `json:"maxCost,omitempty" yaml:"maxCost,omitempty"`
	// MaxTime limits how long the agent may work in the whole run, not counting waits for the user. The default is
	// -1, no limit.
	MaxTime Duration `json:"maxTime,omitempty" yaml:"maxTime,omitempty"`
	// ApprovalTimeout is how long a question waits for an answer before it counts as refused. The default is 24h;
	// -1 means no limit.
	ApprovalTimeout Duration `json:"approvalTimeout,omitempty" yaml:"approvalTimeout,omitempty"`
}

// NoLimit is the value that turns off one of the Limits.
const NoLimit = -1

// Duration is a time.Duration that is saved as text, such as "90s".
type Duration time.Duration

// MarshalText implements encoding.TextMarshaler.
func (d Duration) MarshalText() ([]byte, error) {
	if d == NoLimit {
		return []byte("-1"), nil
	}
	return []byte(time.Duration(d).String()), nil
}

// UnmarshalText implements encoding.TextUnmarshaler.
func (d *Duration) UnmarshalText(text []byte) error {
	if string(text) == "-1" {
		*d = NoLimit
		return nil
	}
	parsed, err := time.ParseDuration(string(text))
	if err != nil {
		return fmt.Errorf("%.40q is not a length of time; give it the unit s, m or h, as in 90s or 48h", text)
	}
	*d = Duration(parsed)
	return nil
}

// Mode says when the user is asked for approval.
type Mode string

// The modes. A session may switch between Guided, Interactive and Plan.
const (
	Guided      Mode = "guided"      // asks only when a rule requires approval
	Interactive Mode = "interactive" // asks before every call
	Plan        Mode = "plan"        // only reads and plans, until the user accepts a plan
	Autonomous  Mode = "autonomous"  // never asks: a call that would need approval is denied
)

// Engine selects the API or program through which Corral reaches the model.
type Engine string

// The engines.
const (
	EngineAPI        Engine = "api"         // the Messages API, in this process
	EngineClaudeCode Engine = "claude-code" // the Claude Code CLI, with Corral's tools in place of its own
	EngineOpenAI     Engine = "openai"      // OpenAI's Responses API
	EngineOpenAIChat Engine = "openai-chat" // Chat Completions, which most providers and local servers speak
)

// Sandbox says how commands are confined.
type Sandbox string

// The sandbox levels. At any level but SandboxFull, each command needs approval.
const (
	SandboxFull    Sandbox = "full"    // namespaces, seccomp and Landlock
	SandboxReduced Sandbox = "reduced" // seccomp and Landlock, for systems that forbid user namespaces
	SandboxOff     Sandbox = "off"     // no confinement
)
