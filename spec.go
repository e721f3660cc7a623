package corral

import "github.com/corral/corral/spec"

// Spec describes an agent, and the rest are its parts. Package [spec] documents them.
type (
	Spec          = spec.Spec
	List          = spec.List
	Folder        = spec.Folder
	Subagent      = spec.Subagent
	MCPServer     = spec.MCPServer
	OAuth         = spec.OAuth
	Web           = spec.Web
	Shell         = spec.Shell
	Arguments     = spec.Arguments
	Tests         = spec.Tests
	Test          = spec.Test
	Untrusted     = spec.Untrusted
	Limits        = spec.Limits
	ModelSettings = spec.ModelSettings
	Prices        = spec.Prices
	Duration      = spec.Duration
	Mode          = spec.Mode
	Engine        = spec.Engine
	Sandbox       = spec.Sandbox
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
	NoLimit          = spec.NoLimit
)
