package tool

// The names of the built-in tools that Claude models know.
const (
	Read      = "Read"
	Write     = "Write"
	Edit      = "Edit"
	Glob      = "Glob"
	Grep      = "Grep"
	Bash      = "Bash"
	Agent     = "Agent"
	WebFetch  = "WebFetch"
	WebSearch = "WebSearch"
	Skill     = "Skill"
	TodoWrite = "TodoWrite"
)

// Core lists the tools that the agent file's tools key chooses among.
func Core() []string {
	return []string{Read, Write, Edit, Glob, Grep, Bash, Agent, WebFetch, WebSearch, Skill, TodoWrite}
}

// NamesOf returns the tools' names.
func NamesOf(tools []*Tool) []string {
	names := make([]string, len(tools))
	for i, tool := range tools {
		names[i] = tool.Name
	}
	return names
}
