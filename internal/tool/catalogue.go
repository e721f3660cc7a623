package tool

import "slices"

// The names of the built-in tools that Claude models know.
const (
	Read       = "Read"
	Write      = "Write"
	Edit       = "Edit"
	Glob       = "Glob"
	Grep       = "Grep"
	Bash       = "Bash"
	TaskOutput = "TaskOutput"
	TaskStop   = "TaskStop"
	Agent      = "Agent"
	WebFetch   = "WebFetch"
	WebSearch  = "WebSearch"
	Skill      = "Skill"
	TodoWrite  = "TodoWrite"
)

// Family is a group of built-in tools that are made together.
type Family int

// The families, in the order in which the model is told of them.
const (
	FileTools Family = iota
	TodoTools
	SubagentTools
	ShellTools
	FetchTools
	SearchTools
	SkillTools
	SourceTools
	WikiTools
	MemoryTools
	UserTools
)

// Entry is all that is known of a built-in tool outside its own package.
type Entry struct {
	Name   string
	Family Family
	Traits
}

// Catalogue lists every built-in tool, whether or not a given agent has it. It must not be changed.
var Catalogue = []Entry{
	{Read, FileTools, Traits{Core: true, ReadOnly: true, Reads: Folders}},
	{Write, FileTools, Traits{Core: true, Writes: Folders}},
	{Edit, FileTools, Traits{Core: true, Reads: Folders, Writes: Folders}},
	{Glob, FileTools, Traits{Core: true, ReadOnly: true, Reads: Folders, NameFilter: "pattern"}},
	{Grep, FileTools, Traits{Core: true, ReadOnly: true, Reads: Folders, NameFilter: "glob"}},
	{TodoWrite, TodoTools, Traits{Core: true, ReadOnly: true, Progress: true}},
	{Agent, SubagentTools, Traits{Core: true, Delegates: true}},
	{Bash, ShellTools, Traits{Core: true, Shell: true, Reads: Folders, Writes: Folders}},
	{TaskOutput, ShellTools, Traits{Core: true, Shell: true, FollowsJob: true, Reads: Folders, Writes: Folders}},
	{TaskStop, ShellTools, Traits{Core: true, Shell: true, FollowsJob: true, ReadOnly: true}},
	{WebFetch, FetchTools, Traits{Core: true, ReadOnly: true, Reads: Web, Fetches: true}},
	{WebSearch, SearchTools, Traits{Core: true, ReadOnly: true, Reads: Web}},
	{Skill, SkillTools, Traits{Core: true, ReadOnly: true}},

	{"list_sources", SourceTools, Traits{ReadOnly: true, Reads: Sources}},
	{"extract_text", SourceTools, Traits{ReadOnly: true, Reads: Folders}},
	{"download_to_sources", SourceTools, Traits{Reads: Web, Writes: Sources, Fetches: true}},
	{"request_file", SourceTools, Traits{Asks: true, Writes: Sources}},
	{"retire_source", SourceTools, Traits{Asks: true, Writes: Sources}},

	{"knowledge_index", WikiTools, Traits{ReadOnly: true, Reads: Wiki}},
	{"knowledge_search", WikiTools, Traits{ReadOnly: true, Reads: Wiki}},
	{"knowledge_read", WikiTools, Traits{ReadOnly: true, Reads: Wiki}},
	{"knowledge_check", WikiTools, Traits{ReadOnly: true, Reads: Wiki}},
	{"knowledge_create", WikiTools, Traits{Writes: Wiki}},
	{"knowledge_edit", WikiTools, Traits{Writes: Wiki}},
	{"knowledge_rewrite", WikiTools, Traits{Writes: Wiki}},
	{"knowledge_supersede", WikiTools, Traits{Writes: Wiki}},
	{"knowledge_retire", WikiTools, Traits{Asks: true, Writes: Wiki}},

	{"recall", MemoryTools, Traits{ReadOnly: true}},
	{"remember", MemoryTools, Traits{}},
	{"forget", MemoryTools, Traits{}},

	{"request_human_approval", UserTools, Traits{ReadOnly: true, Asks: true}},
	{"ask_human", UserTools, Traits{ReadOnly: true, Asks: true}},
	{"present_plan", UserTools, Traits{ReadOnly: true, Asks: true}},
}

// Lookup returns a built-in tool's entry, or the zero entry if the name is not a built-in tool's.
func Lookup(name string) Entry {
	if i := slices.IndexFunc(Catalogue, func(entry Entry) bool { return entry.Name == name }); i >= 0 {
		return Catalogue[i]
	}
	return Entry{}
}

// NamesOf returns the tools' names.
func NamesOf(tools []*Tool) []string {
	names := make([]string, len(tools))
	for i, tool := range tools {
		names[i] = tool.Name
	}
	return names
}
