package editor

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	acp "github.com/coder/acp-go-sdk"

	"github.com/corral/corral"
	"github.com/corral/corral/cli/internal/tui"
	"github.com/corral/corral/internal/text/printable"
)

var errClosed = errors.New("the session is closed")

// session is one of the editor's conversations. Its id is that of its run.
type session struct {
	id      acp.SessionId
	editor  *acp.AgentSideConnection
	folder  Folder
	options corral.SessionOptions
	closed  context.Context // ends when the session is closed
	cancel  context.CancelFunc

	// work is held while the session starts, answers a prompt or closes.
	work    sync.Mutex
	agent   *corral.Agent
	unused  bool // the run is new and has had no prompt
	limited bool // the last prompt reached a limit

	// replyMu keeps the reply's pieces in order with the other updates.
	replyMu sync.Mutex
	reply   replyFilter

	mu     sync.Mutex
	inner  *corral.Session // nil while the folder waits for trust
	chosen corral.Mode     // by a flag, or by the editor before the start
	told   corral.Mode     // what the editor shows
	calls  map[callKey]*call
}

// newSession returns a session for the run with this id, or for a new run if the id is "".
func newSession(editor *acp.AgentSideConnection, folder Folder, options corral.SessionOptions, id acp.SessionId) *session {
	s := &session{id: id, editor: editor, folder: folder, options: options, chosen: options.Mode, unused: id == "", calls: map[callKey]*call{}}
	s.closed, s.cancel = context.WithCancel(context.Background())
	s.options.Approver, s.options.Inbox, s.options.Resume = s.approve, true, string(id)
	if id == "" {
		s.options.ID = time.Now().UTC().Format("20060102-150405-") + strings.ToLower(rand.Text()[:8])
		s.id = acp.SessionId(s.options.ID)
	}
	return s
}

// serversOf translates the editor's MCP servers, of the two kinds that Initialize offers.
func serversOf(named []acp.McpServer) map[string]corral.MCPServer {
	servers := map[string]corral.MCPServer{}
	for _, server := range named {
		values := map[string]string{}
		if stdio := server.Stdio; stdio != nil {
			for _, variable := range stdio.Env {
				values[variable.Name] = variable.Value
			}
			servers[stdio.Name] = corral.MCPServer{Command: stdio.Command, Args: stdio.Args, Env: values}
		} else if remote := server.Http; remote != nil {
			for _, header := range remote.Headers {
				values[header.Name] = header.Value
			}
			servers[remote.Name] = corral.MCPServer{URL: remote.Url, Headers: values}
		}
	}
	return servers
}

// reviewTrust covers the editor's servers too, once the agent file itself is trusted.
func (s *session) reviewTrust() (*corral.Trust, error) {
	if agent, err := s.folder.Load(); err == nil {
		return agent.ReviewTrust(s.options)
	}
	return s.folder.ReviewTrust()
}

// trustAndStart asks about all that waits for trust. After a no, the start fails, or the session
// says what stays off. One yes can bring up another question.
func (s *session) trustAndStart(ctx context.Context) error {
	for {
		review, err := s.reviewTrust()
		if err != nil || !review.Pending() { // the start reports a fault, if it matters
			return s.start(ctx)
		}
		yes, err := s.confirm(ctx, "Trust this folder?", tui.TrustInWords(review))
		switch {
		case err != nil:
			return err
		case !yes:
			return s.start(ctx)
		}
		if err := review.Accept(); err != nil {
			return err
		}
	}
}

func (s *session) start(ctx context.Context) (err error) {
	if s.agent, err = s.folder.Load(); err != nil {
		return err
	}
	s.mu.Lock()
	s.options.Mode = s.chosen
	s.mu.Unlock()
	inner, err := s.agent.Start(ctx, s.options)
	if err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.inner = inner; s.chosen != s.options.Mode { // the editor changed it during the start
		return inner.SetMode(s.chosen)
	}
	return nil
}

func (s *session) started() *corral.Session {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.inner
}

// close interrupts the work in progress. A run that had no prompt is removed, since editors start sessions unasked.
func (s *session) close() error {
	s.cancel()
	s.work.Lock()
	defer s.work.Unlock()
	inner := s.started()
	if inner == nil {
		return nil
	}
	if err := inner.Close(); err != nil || !s.unused {
		return err
	}
	s.unused = false
	runs, err := s.agent.Runs(s.options)
	if err != nil {
		return err
	}
	return runs.Delete(context.Background(), inner.ID())
}

// update tells the editor anything but a piece of the reply.
func (s *session) update(update acp.SessionUpdate) {
	s.replyMu.Lock()
	defer s.replyMu.Unlock()
	if update.ToolCall != nil || update.AgentMessageChunk != nil || update.UserMessageChunk != nil { // the others do not show in the reply
		s.finishReply()
	}
	s.deliver(update)
}

// say shows the next piece of the model's reply.
func (s *session) say(piece string) {
	s.replyMu.Lock()
	defer s.replyMu.Unlock()
	s.deliver(acp.UpdateAgentMessageText(s.reply.pass(printable.Text(piece))))
}

// finishReply needs replyMu.
func (s *session) finishReply() {
	if ending := s.reply.finish(); ending != "" {
		s.deliver(acp.UpdateAgentMessageText(ending))
	}
}

// deliver sends an update. If that fails the editor has gone, and Serve ends the session.
func (s *session) deliver(update acp.SessionUpdate) {
	_ = s.editor.SessionUpdate(context.Background(), acp.SessionNotification{SessionId: s.id, Update: update})
}

func (s *session) announceCommands() {
	inner := s.started()
	if inner == nil {
		return
	}
	var commands []acp.AvailableCommand
	for _, command := range inner.Commands() {
		commands = append(commands, acp.AvailableCommand{Name: command.Name, Description: printable.Line(command.Description)})
	}
	if len(commands) > 0 {
		s.update(acp.SessionUpdate{AvailableCommandsUpdate: &acp.SessionAvailableCommandsUpdate{AvailableCommands: commands}})
	}
}

// mode returns the mode in force, or the one that the session will start in. The caller holds mu.
func (s *session) mode() corral.Mode {
	if s.inner != nil {
		return s.inner.Mode()
	}
	return cmp.Or(s.chosen, corral.Mode(strings.ToLower(string(s.folder.Mode))), corral.Guided)
}

// modesFrom lists the modes that a session can move to. Autonomous is neither entered nor left.
func modesFrom(current corral.Mode) []acp.SessionMode {
	mode := func(id corral.Mode, name, description string) acp.SessionMode {
		return acp.SessionMode{Id: acp.SessionModeId(id), Name: name, Description: &description}
	}
	if current == corral.Autonomous {
		return []acp.SessionMode{mode(corral.Autonomous, "Autonomous", "Asks nothing. Whatever would need your approval is denied.")}
	}
	return []acp.SessionMode{
		mode(corral.Guided, "Guided", "Works on its own, and asks where a safeguard requires it."),
		mode(corral.Interactive, "Interactive", "Asks before each call."),
		mode(corral.Plan, "Plan", "Only reads and plans until you accept its plan."),
	}
}

func (s *session) modes() *acp.SessionModeState {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.told = s.mode()
	return &acp.SessionModeState{CurrentModeId: acp.SessionModeId(s.told), AvailableModes: modesFrom(s.told)}
}

func (s *session) setMode(id acp.SessionModeId) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !slices.ContainsFunc(modesFrom(s.mode()), func(mode acp.SessionMode) bool { return mode.Id == id }) {
		return fmt.Errorf("%.40q is not one of this session's modes", id)
	}
	s.chosen, s.told = corral.Mode(id), corral.Mode(id)
	if s.inner == nil {
		return nil
	}
	return s.inner.SetMode(s.chosen)
}

// announceMode tells the editor of a change that it did not make, as when the user accepts a plan.
func (s *session) announceMode() {
	s.mu.Lock()
	mode, told := s.mode(), s.told
	s.told = mode
	s.mu.Unlock()
	if mode != told {
		s.update(acp.SessionUpdate{CurrentModeUpdate: &acp.SessionCurrentModeUpdate{CurrentModeId: acp.SessionModeId(mode)}})
	}
}
