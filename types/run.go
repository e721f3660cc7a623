package types

// Status says how a run ended.
type Status string

// The statuses. After any but Finished, the event is followed by an error.
const (
	Finished    Status = "finished"    // the model ended its turn
	Failed      Status = "failed"      // the model could not be reached, or the record not kept
	Limited     Status = "limit"       // one of the Limits was reached
	Stopped     Status = "stopped"     // the user answered a question with Stop
	Interrupted Status = "interrupted" // the context was cancelled
	Waiting     Status = "waiting"     // a question was left for later
	Paused      Status = "paused"      // the host called Pause
)

// Prompt is a message to the agent.
type Prompt struct {
	// ID, which may be any text, makes a second delivery to the same run do nothing.
	ID string `json:"id,omitempty"`
	// Words are what the user typed.
	Words string `json:"words,omitempty"`
	// Material is text that they pass on but did not write, such as piped input or an email.
	// It is untrusted content: it exposes the session, vouches for no URL and cannot be remembered.
	Material []string `json:"material,omitempty"`
	// Media are untrusted content too.
	Media []Media `json:"media,omitempty" redact:"keep"`

	// User names who sent the prompt, and Metadata is anything else that the host wants kept with it:
	// together at most 16 KiB. Both are stored, and reach tools, hooks, meters and spans on any
	// replica until the run takes its next prompt. The model sees neither.
	User     string            `json:"user,omitempty"`
	Metadata map[string]string `json:"metadata,omitempty"`
}

// Media is a PNG, JPEG, GIF, WebP or PDF. Its type is told from its content.
type Media struct {
	Name string `json:"name,omitempty"`
	Data []byte `json:"data"`
}

// Diff is a set of changes. It holds no known secret; escape it before writing it to a terminal or a page.
type Diff struct {
	// Paths are relative to the project, where they are inside it. A folder that git ignores stands for all that is in it.
	Paths []string `json:"paths"`
	// Text is a unified diff, with a line in brackets for what that cannot say.
	Text string `json:"diff"`
	// Unshown are those of Paths that Text leaves out: what git ignores, and indexes that Corral keeps.
	Unshown []string `json:"unshown,omitempty"`
}

// Power is one thing that a folder asks for.
type Power struct {
	// Text is in plain words, and starts with a verb.
	Text string
	// Accepted is set if the user accepted it just as it is.
	Accepted bool
	// Was is the text as it was accepted, if the permission has changed since.
	Was string
}
