package corral

import "github.com/corral/corral/spec"

type (
	// Spec describes an agent. Package [spec] documents it and its parts.
	Spec = spec.Spec
	// List is a list of strings in which nil means the default and empty means none.
	List = spec.List
	// Folder names the sources folder or the knowledge folder.
	Folder = spec.Folder
	// Subagent declares a subagent.
	Subagent = spec.Subagent
	// MCPServer declares an MCP server.
	MCPServer = spec.MCPServer
	// OAuth says how to sign in to a remote MCP server.
	OAuth = spec.OAuth
	// Web holds the allowlist of hosts for the web tools.
	Web = spec.Web
	// Shell grants hosts, environment variables and toolchains to shell commands.
	Shell = spec.Shell
	// HTTPRule lets shell commands send requests to a URL.
	HTTPRule = spec.HTTPRule
	// HTTPWrite says what happens to a request that is not a read.
	HTTPWrite = spec.HTTPWrite
	// Arguments are the tests of one entry of AllowedCalls.
	Arguments = spec.Arguments
	// Tests are the alternative tests for one argument.
	Tests = spec.Tests
	// Test is one way for an argument to pass.
	Test = spec.Test
	// Untrusted narrows which files and tools count as untrusted content.
	Untrusted = spec.Untrusted
	// Limits cap the turns, tokens, cost and time of a run.
	Limits = spec.Limits
	// ModelSettings describe the model.
	ModelSettings = spec.ModelSettings
	// Prices are a model's prices, in US dollars per million tokens.
	Prices = spec.Prices
	// Duration is a length of time that is written as text, such as "20m".
	Duration = spec.Duration
	// Mode says when the user is asked for approval.
	Mode = spec.Mode
	// Engine selects the API or program through which Corral reaches the model.
	Engine = spec.Engine
	// Sandbox selects how shell commands are confined.
	Sandbox = spec.Sandbox
)

// The values that a Spec can hold.
const (
	Guided           = spec.Guided
	Interactive      = spec.Interactive
	Plan             = spec.Plan
	Autonomous       = spec.Autonomous
	EngineAPI        = spec.EngineAPI
	EngineClaudeCode = spec.EngineClaudeCode
	EngineOpenAI     = spec.EngineOpenAI
	EngineOpenAIChat = spec.EngineOpenAIChat
	SandboxFull      = spec.SandboxFull
	SandboxReduced   = spec.SandboxReduced
	SandboxOff       = spec.SandboxOff
	WriteDeny        = spec.WriteDeny
	WriteAsk         = spec.WriteAsk
	WriteAllow       = spec.WriteAllow
	NoLimit          = spec.NoLimit
)
