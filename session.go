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

// SessionOptions set one session apart from the agent's others. The zero value will do.
type SessionOptions struct {
	// Home and Project replace those of Options. Sessions with different homes share nothing.
	Home, Project string
	// WorkingDir is the folder in which the user started. If it is a subfolder of the project, the model is
	// told so and gets that folder's instructions. Relative paths still start at the project.
	WorkingDir string
	// Tenant is whose session it is, such as a customer's id. Tenants share no runs, questions, memory
	// or writable folders, so an agent with such folders needs a Project for each tenant. They do
	// share the trust and extensions of one Home.
	Tenant string
	// SharedFolders lets a tenant write in folders that other tenants may read and write too.
	SharedFolders bool
	// RunsDir keeps the run's folder, in place of the agent's folder in Home.
	RunsDir string

	// Mode, Engine and Model replace the spec's.
	Mode   Mode
	Engine Engine
	Model  string
	// Limits replace the spec's, each where it is not zero.
	Limits Limits
	// OutputSchema is a JSON Schema that every answer must fit. See SchemaFor and Event.Output.
	OutputSchema json.RawMessage

	// NoModel starts a session for a program that has a model loop of its own. The session needs no key
	// and no engine, and takes [Session.Call] in place of Send. It is exposed from the start, since Corral
	// cannot see what that model has read. It has no subagents and no WebSearch.
	NoModel bool
	// OnEvent gets the events of a session with NoModel, from many goroutines at once. Events are
	// synchronous: a tool does not start until OnEvent has returned from its ToolDecision. It must not call Close.
	OnEvent func(Event) `json:"-" yaml:"-"`

	// Approver answers questions. With neither it nor Inbox, every answer is no.
	Approver Approver `json:"-" yaml:"-"`
	// Inbox lets Runs.Answer, `corral approve` and `corral deny` answer each question too, from the
	// moment that it is asked. The first answer wins.
	Inbox bool

	// Secrets are variables of this session alone, by name. All are masked, and none is stored.
	// If it is not nil, or there is a Tenant, servers and commands get no variable of the process's by name.
	Secrets map[string]string `json:"-" yaml:"-"`
	// EnvFile holds more variables, as NAME=value lines. No tool can read it.
	EnvFile string
	// Servers are MCP servers that the user's own program names, as an editor does. Each stays off, with a
	// warning, until the user has accepted it through [Agent.ReviewTrust] with these same options.
	Servers map[string]MCPServer `json:"-" yaml:"-"`
	// HTTPClients send the requests of remote MCP servers, by the server's name.
	HTTPClients map[string]*http.Client `json:"-" yaml:"-"`

	// Resume is the id of a run of this project to go on with.
	Resume string
	// Continue goes on with this project's latest run.
	Continue bool
	// ID is the host's own name for the run: up to 128 letters, digits, - and _. The run is resumed
	// if it exists, and else begun. Its sessions count as one for the Limits and for YesForSession.
	ID string
	// TakeOver resumes a run in a Store even if another session has it open, as one that died does.
	// That session can then record nothing more, and so run nothing. On files it has no effect.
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

// Session is one conversation with an agent, kept as one run. It handles one Send at a
// time; its other methods may be called at any time, from any goroutine.
type Session struct {
	inner  *loop.Session
	direct *session.Direct // with NoModel
}

// Start begins a session, or resumes one, and starts its servers. The context bounds only
// the start. What the user should know of it comes from Warnings, or else with the first Send.
// The caller must Close the session.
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

// ID returns the id of the session's run, by which it can be resumed.
func (s *Session) ID() string { return s.inner.Run.ID }

// Mode returns the mode in force.
func (s *Session) Mode() Mode { return s.meter().Mode() }

// SetMode moves between Guided, Interactive and Plan, from the next call on.
// Autonomous is neither entered nor left during a session.
func (s *Session) SetMode(mode Mode) error {
	mode, err := setup.CheckMode(mode)
	if err != nil {
		return err
	}
	return s.meter().SetMode(mode)
}

// Usage returns the session's totals so far.
func (s *Session) Usage() Usage { return s.meter().Usage() }

// RenewLimits lets the Limits count afresh, so that a run that has reached one can go on. It is
// for a user's decision: a host that calls it unasked has no limits.
func (s *Session) RenewLimits() error { return s.meter().Note(fact.Fact{Renewed: true}) }

// Exposure names the first untrusted content that the session received, or is "" if there
// has been none. Once there has, calls that could exfiltrate data need approval.
func (s *Session) Exposure() string { return s.meter().Exposure() }

// Warnings takes the warnings that the next Send would begin with, such as those of the start,
// so that the user can see them before they write.
func (s *Session) Warnings() []string { return s.journal().Backlog() }

// Mask replaces the session's known secrets in a text. Prompts are masked anyway, but half a
// secret is not recognised, so call Mask before you shorten a text for one.
func (s *Session) Mask(text string) string { return s.inner.Setup.Mask.String(text) }

// Command is a prompt that the project or an extension keeps under a name.
type Command struct {
	Name, Description string
	// Expand returns the prompt for the words typed after the name. It is not the user's
	// own words: give it to Send as material.
	Expand func(arguments string) string
}

// Commands returns the commands of the project and of the agent's extensions.
func (s *Session) Commands() []Command {
	commands := make([]Command, len(s.inner.Setup.Texts.Commands))
	for i, command := range s.inner.Setup.Texts.Commands {
		commands[i] = Command{Name: command.Name, Description: s.inner.Setup.Mask.String(command.Description), Expand: command.Expand}
	}
	return commands
}

// Close interrupts a Send in progress, ends every process that the session started, and frees its run.
func (s *Session) Close() error { return s.inner.Close() }
