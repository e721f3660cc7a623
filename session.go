package corral

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"

	"github.com/corral/corral/internal/dispatch"
	"github.com/corral/corral/internal/dispatch/desk"
	"github.com/corral/corral/internal/guard/fact"
	"github.com/corral/corral/internal/loop"
	"github.com/corral/corral/internal/session"
	"github.com/corral/corral/internal/setup"
	"github.com/corral/corral/internal/wiring"
)

// SessionOptions configure one session. Pass them to [Agent.Start]. The zero value is valid.
type SessionOptions struct {
	// Home and Project override the same fields of Options. Sessions with different homes share nothing.
	Home, Project string
	// WorkingDir is the folder in which the user started the program. If it is a subfolder of the project, the
	// model is told about it and gets that folder's instructions. Relative paths are still resolved against the
	// project.
	WorkingDir string
	// Tenant identifies whom the session belongs to, such as a customer's ID. Tenants share no runs, questions,
	// memory or writable folders, so an agent with writable folders needs a separate Project for each tenant.
	// Tenants with the same Home do share its trust decisions and extensions.
	Tenant string
	// SharedFolders lets a tenant write in folders that other tenants may read and write too.
	SharedFolders bool
	// RunsDir is where to store the run's folder, instead of in the agent's folder under Home.
	RunsDir string

	// Mode, Engine and Model, if set, override the same fields of the spec.
	Mode   Mode
	Engine Engine
	Model  string
	// Limits override the spec's limits. A field that is zero keeps the spec's value.
	Limits Limits
	// OutputSchema is a JSON Schema that every final answer must match. See SchemaFor and Event.Output.
	OutputSchema json.RawMessage

	// NoModel starts a session for a program that has its own model loop. Use [Session.Call] instead of Send. The
	// session needs no API key and no engine, and has no subagents and no WebSearch. It counts as exposed to
	// untrusted content from the start, because Corral cannot see what your model has read.
	NoModel bool
	// OnEvent receives the events of a session with NoModel. It may be called from many goroutines at once, and
	// must not call Close. Events are synchronous: a tool does not start until OnEvent has returned from its
	// ToolDecision.
	OnEvent func(Event) `json:"-" yaml:"-"`

	// Approver asks the user when a call needs approval. If neither Approver nor Inbox is set, every such call is
	// denied.
	Approver Approver `json:"-" yaml:"-"`
	// Inbox also stores each question as soon as it is asked, so that Runs.Answer, `corral approve` and `corral
	// deny` can answer it. The first answer wins.
	Inbox bool

	// Secrets are environment variables for this session only, by name. Their values are masked and never stored.
	// If Secrets is not nil, or Tenant is set, MCP servers and commands can no longer get the process's environment
	// variables by naming them.
	Secrets map[string]string `json:"-" yaml:"-"`
	// EnvFile is the path of a file with more environment variables, as NAME=value lines. No tool can read the
	// file.
	EnvFile string
	// Servers are extra MCP servers that the user's own program supplies, as an editor does. Each server stays off,
	// with a warning, until the user has accepted it through [Agent.ReviewTrust] with these same options.
	Servers map[string]MCPServer `json:"-" yaml:"-"`
	// HTTPClients are the clients to use for remote MCP servers, by server name.
	HTTPClients map[string]*http.Client `json:"-" yaml:"-"`

	// Resume is the ID of a run to resume. The run must belong to this project.
	Resume string
	// Continue resumes this project's latest run.
	Continue bool
	// ID lets you choose the run's ID: up to 128 letters, digits, - and _. If the run exists it is resumed, and
	// otherwise it is created. Limits and YesForSession approvals then carry over from one session of the run to
	// the next.
	ID string
	// TakeOver resumes a run in a Store even if another session has the run open, for example because that
	// session's process died. The other session can then no longer write to the audit log, and so can run no more
	// tools. TakeOver has no effect on runs that are stored in files.
	TakeOver bool
}

func (o SessionOptions) internal() setup.Options {
	return setup.Options{
		Home: o.Home, Project: o.Project, RunsDir: o.RunsDir, EnvFile: o.EnvFile, Secrets: o.Secrets,
		Mode: o.Mode, Engine: o.Engine, Model: o.Model, Resume: o.Resume, Continue: o.Continue,
		WorkingDir: o.WorkingDir, Servers: o.Servers, Limits: o.Limits, OutputSchema: o.OutputSchema,
		Tenant: o.Tenant, SharedFolders: o.SharedFolders,
		ID: o.ID, TakeOver: o.TakeOver, HTTPClients: o.HTTPClients, NoModel: o.NoModel,
	}
}

// Session is one conversation with an agent, which Corral stores as one run. Create it with [Agent.Start], and
// close it when you are done. A session handles one Send at a time. Its other methods may be called at any time,
// from any goroutine.
type Session struct {
	inner  *loop.Session
	direct *session.Direct // with NoModel
}

// Start begins or resumes a session, and starts the agent's MCP servers. The context applies only to starting, not
// to the life of the session. Warnings from the start are returned by [Session.Warnings], or else yielded by the
// first Send. The caller must Close the session.
func (a *Agent) Start(ctx context.Context, options SessionOptions) (*Session, error) {
	if options.OnEvent != nil && !options.NoModel {
		return nil, setup.Invalid(errors.New("OnEvent is for a session with NoModel; Send yields the events of any other"))
	}
	prepared, err := wiring.Resolve(a.internal(), options.internal())
	if err != nil {
		return nil, err
	}
	user := desk.Desk{Approver: options.Approver, Inbox: options.Inbox, Timeout: prepared.ApprovalTimeout()}
	inner, err := loop.Start(ctx, prepared, user)
	if err != nil {
		return nil, err
	}
	s := &Session{inner: inner}
	if options.NoModel {
		if s.direct, err = inner.Direct(s.listener(options.OnEvent)); err != nil {
			_ = s.Close() // the first error is the one to fix
			return nil, s.masked(err)
		}
	}
	return s, nil
}

func (s *Session) meter() *dispatch.Meter { return s.inner.Dispatcher.Meter }

func (s *Session) journal() *dispatch.Journal { return s.inner.Dispatcher.Journal }

// ID returns the ID of the session's run. Pass it as SessionOptions.Resume to resume the run later.
func (s *Session) ID() string { return s.inner.Run.ID }

// Mode returns the session's current mode.
func (s *Session) Mode() Mode { return s.meter().Mode() }

// SetMode switches between Guided, Interactive and Plan, starting with the next tool call. A session cannot switch
// to or from Autonomous.
func (s *Session) SetMode(mode Mode) error {
	mode, err := setup.CheckMode(mode)
	if err != nil {
		return err
	}
	return s.meter().SetMode(mode)
}

// Usage returns the model requests, tokens and cost of the session so far.
func (s *Session) Usage() Usage { return s.meter().Usage() }

// RenewLimits resets the counts behind the Limits, so that a run that has reached a limit can continue. Call it
// only when the user decides to continue: a host that calls it automatically has no limits.
func (s *Session) RenewLimits() error { return s.meter().Note(fact.Fact{Renewed: true}) }

// Exposure names the first untrusted content that the session received, or returns "" if there has been none. After
// untrusted content, calls that could exfiltrate data need approval.
func (s *Session) Exposure() string { return s.meter().Exposure() }

// Warnings returns and clears the pending warnings, such as those from Start, which the next Send would otherwise
// yield first. Call it to show the warnings before the user writes a prompt.
func (s *Session) Warnings() []string { return s.journal().Backlog() }

// Mask replaces the session's known secrets in text with placeholders. Corral masks prompts itself, but cannot
// recognise part of a secret. So call Mask before you truncate text that will go into a prompt.
func (s *Session) Mask(text string) string { return s.inner.Setup.Mask.String(text) }

// Command is a slash command: a named prompt template from the project or an extension.
type Command struct {
	Name, Description string
	// Expand returns the command's prompt, given the text that the user typed after the command's name. The user
	// did not write the result, so pass it to Send as material, not as words.
	Expand func(arguments string) string
}

// Commands returns the slash commands of the project and of the agent's extensions.
func (s *Session) Commands() []Command {
	commands := make([]Command, len(s.inner.Setup.Texts.Commands))
	for i, command := range s.inner.Setup.Texts.Commands {
		commands[i] = Command{Name: command.Name, Description: s.inner.Setup.Mask.String(command.Description), Expand: command.Expand}
	}
	return commands
}

// Close interrupts any Send in progress, ends every process that the session started, and releases the run so that
// another session can open it.
func (s *Session) Close() error { return s.inner.Close() }
