package types

// Status says how a run ended.
type Status string

// The statuses. Unless the status is Finished, an error follows the RunFinished event.
const (
	Finished    Status = "finished"    // the model ended its turn
	Failed      Status = "failed"      // the model could not be reached, or the audit log could not be written
	Limited     Status = "limit"       // one of the Limits was reached
	Stopped     Status = "stopped"     // the user answered a question with Stop
	Interrupted Status = "interrupted" // the context was cancelled
	Waiting     Status = "waiting"     // a question was left for later
	Paused      Status = "paused"      // the host called Pause
)

// Prompt is a message to the agent. It keeps what the user typed, which is trusted, apart from other content, which
// is not.
type Prompt struct {
	// ID is an optional idempotency key, and may be any text. A run ignores a second prompt with the same ID.
	ID string `json:"id,omitempty"`
	// Words are what the user typed.
	Words string `json:"words,omitempty"`
	// Material is text that the user passes on but did not write, such as piped input or an email. Material is
	// untrusted content: it exposes the session, a URL in it does not count as typed by the user, and the agent
	// cannot save it to memory.
	Material []string `json:"material,omitempty"`
	// Media are attached images and PDFs. Like Material, they are untrusted content.
	Media []Media `json:"media,omitempty" redact:"keep"`

	// User names who sent the prompt, and Metadata holds anything else that the host wants to store with the
	// prompt. Together they may take at most 16 KiB. Tools, hooks, meters and spans get both, on any replica, until
	// the run receives its next prompt. The model sees neither.
	User     string            `json:"user,omitempty"`
	Metadata map[string]string `json:"metadata,omitempty"`
}

// Media is a PNG, JPEG, GIF, WebP or PDF file. Its type is detected from its content.
type Media struct {
	Name string `json:"name,omitempty"`
	Data []byte `json:"data"`
}

// Diff is a set of changes to files. Known secrets are masked, but escape the text before you write it to a
// terminal or a web page.
type Diff struct {
	// Paths are the changed files, relative to the project if they are inside it. A folder that git ignores is
	// listed once, instead of its files.
	Paths []string `json:"paths"`
	// Text is a unified diff. A change that a diff cannot express is described by a line in brackets.
	Text string `json:"diff"`
	// Unshown are the Paths that Text omits: files that git ignores, and indexes that Corral generates.
	Unshown []string `json:"unshown,omitempty"`
}

// Power is one permission that a project asks for, such as starting a server. corral.ReviewTrust lists them.
type Power struct {
	// Text describes the permission in plain words, and starts with a verb.
	Text string
	// Accepted is set if the user has accepted the permission in exactly its current form.
	Accepted bool
	// Was is the text that the user accepted, if the permission has changed since.
	Was string
}
