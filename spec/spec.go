// Package spec describes an agent: the keys of the agent file, as Go types. Package corral
// has an alias for each name, so most programs need not import it.
package spec

import (
	"encoding/json"
	"fmt"
	"time"
)

// Spec says what an agent is and what it may do. It holds the same fields as the
// agent file, and only Name is required. Relative paths start at the project folder.
type Spec struct {
	// Name holds letters, digits, - and _. Runs, memory and extensions are kept under it.
	Name string `json:"name" yaml:"name"`
	// Prompt tells the model its job. It is no safeguard.
	Prompt string `json:"prompt,omitempty" yaml:"prompt,omitempty"`
	// PromptFile holds the prompt instead. It starts at the agent file's folder.
	PromptFile string `json:"promptFile,omitempty" yaml:"promptFile,omitempty"`
	// Model is the engine's default if it is left out. It may be opus, sonnet or haiku.
	Model string `json:"model,omitempty" yaml:"model,omitempty"`
	// ModelSettings describe that model.
	ModelSettings ModelSettings `json:"modelSettings,omitzero" yaml:"modelSettings,omitempty"`
	// Engine is api by default, or claude-code if the only credential is a subscription's.
	Engine Engine `json:"engine,omitempty" yaml:"engine,omitempty"`
	// Mode is guided by default.
	Mode Mode `json:"mode,omitempty" yaml:"mode,omitempty"`

	// Sources holds originals: read and searched, never changed.
	Sources Folder `json:"sources,omitzero" yaml:"sources,omitempty"`
	// Knowledge holds the agent's wiki, reached only through the knowledge tools.
	Knowledge Folder `json:"knowledge,omitzero" yaml:"knowledge,omitempty"`
	// Memory lets the agent keep what the user says of themselves, outside the project.
	Memory bool `json:"memory,omitempty" yaml:"memory,omitempty"`
	// ExtraReadableDirs may be read and searched. They must exist.
	ExtraReadableDirs []string `json:"extraReadableDirs,omitempty" yaml:"extraReadableDirs,omitempty"`
	// ExtraWritableDirs may be read, searched and written. They are created if missing.
	ExtraWritableDirs []string `json:"extraWritableDirs,omitempty" yaml:"extraWritableDirs,omitempty"`
	// DeniedPaths are paths or globs that are never read, written or listed. "!x" lifts a default.
	DeniedPaths []string `json:"deniedPaths,omitempty" yaml:"deniedPaths,omitempty"`
	// AskPaths are paths or globs whose change needs the user's approval, besides the defaults. "!x" lifts a default.
	AskPaths []string `json:"askPaths,omitempty" yaml:"askPaths,omitempty"`
	// Secrets names environment variables whose values are masked everywhere.
	Secrets []string `json:"secrets,omitempty" yaml:"secrets,omitempty"`

	// Tools lists the built-in tools that exist. Omitted: those that the other keys call for. Empty: none.
	Tools List `json:"tools,omitzero" yaml:"tools,omitempty"`
	// AllowedTools are approved in advance. A * matches any run of characters.
	AllowedTools []string `json:"allowedTools,omitempty" yaml:"allowedTools,omitempty"`
	// AllowedCalls are approved in advance if every argument passes one of its tests. The keys are as in AllowedTools.
	AllowedCalls map[string]Arguments `json:"allowedCalls,omitempty" yaml:"allowedCalls,omitempty"`
	// AskTools always need the user's approval.
	AskTools []string `json:"askTools,omitempty" yaml:"askTools,omitempty"`
	// DisallowedTools are never offered and never run, whatever else is set.
	DisallowedTools []string `json:"disallowedTools,omitempty" yaml:"disallowedTools,omitempty"`
	// PlanFiles are paths or globs that may be written in plan mode.
	PlanFiles []string `json:"planFiles,omitempty" yaml:"planFiles,omitempty"`
	// SettingSources is [project] by default: the project's instructions, skills, commands, subagents and servers. Empty: none.
	SettingSources List `json:"settingSources,omitzero" yaml:"settingSources,omitempty"`

	// Subagents are those that the agent may start, by name, beside the project's and the extensions'.
	Subagents map[string]Subagent `json:"subagents,omitempty" yaml:"subagents,omitempty"`
	// MCPServers supply tools named mcp__server__tool.
	MCPServers map[string]MCPServer `json:"mcpServers,omitempty" yaml:"mcpServers,omitempty"`
	// Web says which sites may be fetched and searched.
	Web Web `json:"web,omitzero" yaml:"web,omitempty"`
	// Shell says who has Bash, and what commands get beyond the file scope.
	Shell Shell `json:"shell,omitzero" yaml:"shell,omitempty"`
	// Sandbox is full by default.
	Sandbox Sandbox `json:"sandbox,omitempty" yaml:"sandbox,omitempty"`
	// Untrusted narrows what counts as content that others can write. By default all of it does.
	Untrusted Untrusted `json:"untrusted,omitzero" yaml:"untrusted,omitempty"`
	// Limits are shared by the agent and its subagents.
	Limits Limits `json:"limits,omitzero" yaml:"limits,omitempty"`
}

// Clone returns a copy that shares nothing with the spec.
func (s Spec) Clone() (copied Spec) {
	data, _ := json.Marshal(s) // a Spec is plain data
	_ = json.Unmarshal(data, &copied)
	return copied
}

// List is a list for which empty is not the same as omitted: nil means the default.
type List []string

// IsZero reports whether the list is omitted, so that encoders keep an empty one.
func (l List) IsZero() bool { return l == nil }

// Folder names a folder with a role.
type Folder struct {
	// Dir is created if missing.
	Dir string `json:"dir" yaml:"dir"`
}

// Subagent is a child conversation with the agent's scope and its own tools.
type Subagent struct {
	// Description tells the agent when to use it.
	Description string `json:"description,omitempty" yaml:"description,omitempty"`
	// Prompt tells the subagent its job.
	Prompt string `json:"prompt,omitempty" yaml:"prompt,omitempty"`
	// Tools are the only ones that it has. Bash exists only here, and Agent never.
	Tools []string `json:"tools,omitempty" yaml:"tools,omitempty"`
	// ExtraTools go to a subagent that the project's or an extension's file defines, in place of defining one here.
	ExtraTools []string `json:"extraTools,omitempty" yaml:"extraTools,omitempty"`
	// Model is the agent's by default, or if it is inherit.
	Model string `json:"model,omitempty" yaml:"model,omitempty"`
	// MaxTurns bounds one task, within the agent's own limit.
	MaxTurns int `json:"maxTurns,omitempty" yaml:"maxTurns,omitempty"`
}

// Web is the reach of WebFetch, WebSearch and downloads.
type Web struct {
	// AllowedDomains holds hosts such as go.dev, *.wikipedia.org or 127.0.0.1:8080. "*" is any public host.
	AllowedDomains []string `json:"allowedDomains,omitempty" yaml:"allowedDomains,omitempty"`
	// Search adds WebSearch, within AllowedDomains.
	Search bool `json:"search,omitempty" yaml:"search,omitempty"`
}

// Shell is the reach of Bash.
type Shell struct {
	// MainAgent gives Bash to the main agent. Without it, only a subagent that lists Bash has a shell.
	MainAgent bool `json:"mainAgent,omitempty" yaml:"mainAgent,omitempty"`
	// AllowedHosts may be reached through a proxy, and are written like web.allowedDomains.
	AllowedHosts []string `json:"allowedHosts,omitempty" yaml:"allowedHosts,omitempty"`
	// HTTP lists URLs whose requests are judged one by one, and the credentials that go with them.
	HTTP []HTTPRule `json:"http,omitempty" yaml:"http,omitempty"`
	// Env names variables that commands get.
	Env []string `json:"env,omitempty" yaml:"env,omitempty"`
	// ToolchainDirs may be read and run from, beside the system's folders.
	ToolchainDirs []string `json:"toolchainDirs,omitempty" yaml:"toolchainDirs,omitempty"`
}

// Untrusted names sources of text that may hold planted instructions. The web, remote
// servers, material and the files that an exposed session wrote count whatever it says.
type Untrusted struct {
	// Paths are paths or globs. Omitted: every file. Empty: none.
	Paths List `json:"paths,omitzero" yaml:"paths,omitempty"`
	// Tools are names or patterns. Omitted: commands, and every tool of a server or the host. Empty: none.
	Tools List `json:"tools,omitzero" yaml:"tools,omitempty"`
}

// Limits end a run. Zero means the default, and NoLimit none.
type Limits struct {
	// MaxTurns counts requests to the model. The default is 400; -1 is none.
	MaxTurns int `json:"maxTurns,omitempty" yaml:"maxTurns,omitempty"`
	// MaxTokens counts input, cached and output tokens. The default is -1, none.
	MaxTokens int `json:"maxTokens,omitempty" yaml:"maxTokens,omitempty"`
	// MaxSubagents counts subagents started. The default is 50; -1 is none.
	MaxSubagents int `json:"maxSubagents,omitempty" yaml:"maxSubagents,omitempty"`
	// MaxCost is in dollars, for the whole run and all its resumes. The default is -1, none.
	MaxCost float64 `json:"maxCost,omitempty" yaml:"maxCost,omitempty"`
	// MaxTime is how long the agent may work in the whole run, not counting waits for the user. The default is -1, none.
	MaxTime Duration `json:"maxTime,omitempty" yaml:"maxTime,omitempty"`
	// ApprovalTimeout is how long a question waits before silence counts as no. The default is 24h; -1 is none.
	ApprovalTimeout Duration `json:"approvalTimeout,omitempty" yaml:"approvalTimeout,omitempty"`
}

// NoLimit lifts one of the Limits.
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

// Mode says how much the user is asked.
type Mode string

// The modes. A session may move between the first three.
const (
	Guided      Mode = "guided"      // asks only what a rule calls for
	Interactive Mode = "interactive" // asks before every call
	Plan        Mode = "plan"        // reads and plans until the user accepts a plan
	Autonomous  Mode = "autonomous"  // never asks: what would be a question is denied
)

// Engine names what talks to the model.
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

// The sandboxes. Outside the full one, each command needs approval.
const (
	SandboxFull    Sandbox = "full"    // namespaces, seccomp and Landlock
	SandboxReduced Sandbox = "reduced" // seccomp and Landlock, where namespaces are refused
	SandboxOff     Sandbox = "off"     // nothing
)
