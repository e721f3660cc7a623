package corral

import "github.com/corral/corral/spec"

type (
	// Spec describes an agent. Package [spec] documents it and its parts.
	Spec = spec.Spec
	// List tells an empty list from none.
	List = spec.List
	// Folder is a folder with a role.
	Folder = spec.Folder
	// Subagent declares a subagent.
	Subagent = spec.Subagent
	// MCPServer declares a server.
	MCPServer = spec.MCPServer
	// OAuth says how to sign in to a server.
	OAuth = spec.OAuth
	// Web grants hosts to the web tools.
	Web = spec.Web
	// Shell grants hosts, variables and toolchains to commands.
	Shell = spec.Shell
	// HTTPRule opens a URL to commands.
	HTTPRule = spec.HTTPRule
	// HTTPWrite says what happens to a request that is not a read.
	HTTPWrite = spec.HTTPWrite
	// Arguments are the tests of one entry of AllowedCalls.
	Arguments = spec.Arguments
	// Tests are those of one argument.
	Tests = spec.Tests
	// Test is one way for an argument to pass.
	Test = spec.Test
	// Untrusted narrows what exposes a session.
	Untrusted = spec.Untrusted
	// Limits bound a run.
	Limits = spec.Limits
	// ModelSettings describe the model.
	ModelSettings = spec.ModelSettings
	// Prices are dollars for a million tokens.
	Prices = spec.Prices
	// Duration is written like "20m".
	Duration = spec.Duration
	// Mode says when the user is asked.
	Mode = spec.Mode
	// Engine names a way to reach the model.
	Engine = spec.Engine
	// Sandbox is how commands are confined.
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
