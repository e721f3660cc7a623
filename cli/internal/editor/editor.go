// Package editor makes an agent available to an editor, over version 1 of the Agent Client Protocol.
//
// It only translates. Each of the protocol's sessions is a [corral.Session], whose guard decides everything.
// The editor's file system and terminal are never used, since they would bypass that guard.
package editor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"path/filepath"
	"sync"
	"time"

	acp "github.com/coder/acp-go-sdk"

	"github.com/corral/corral"
	"github.com/corral/corral/internal/store/runlog"
	"github.com/corral/corral/internal/text/printable"
	"github.com/corral/corral/internal/version"
)

const (
	maxSessions = 32  // open at one time
	maxListed   = 100 // runs in a list of sessions
	maxTitle    = 80

	// The protocol's error codes.
	internalError = -32603
	notFound      = -32002
)

// Config says which agent an editor gets.
type Config struct {
	// Name is the program's.
	Name string
	// Options start each session.
	Options corral.SessionOptions
	// Locate finds the agent for the folder that the editor has open, or for the current one if that is "".
	Locate func(dir string) (Folder, error)
}

// Folder is a project with an agent file, which need not be trusted yet.
type Folder struct {
	Project     string
	Mode        corral.Mode // that the agent file asks for
	Load        func() (*corral.Agent, error)
	ReviewTrust func() (*corral.Trust, error)
}

// server implements the agent's side of the protocol.
type server struct {
	config Config
	editor *acp.AgentSideConnection

	mu       sync.Mutex
	sessions map[acp.SessionId]*session // nil once the editor has gone
}

// Serve talks to one editor until its input ends or the context does. It then interrupts all work and closes every session.
func Serve(ctx context.Context, config Config, in io.Reader, out io.Writer) error {
	s, streams := &server{config: config, sessions: map[acp.SessionId]*session{}}, newTransport()
	s.editor = acp.NewAgentSideConnection(s, streams.sdkOut, streams.sdkIn)
	s.editor.SetLogger(slog.New(slog.DiscardHandler)) // it would log messages unmasked
	ended := make(chan error, 2)
	go func() { ended <- streams.receive(in) }()
	go func() { ended <- streams.send(out) }()
	var err error
	select {
	case err = <-ended:
	case <-s.editor.Done(): // the SDK's queue of notifications has overflowed
		err = errFlood
	case <-ctx.Done():
		err = ctx.Err()
	}
	streams.close()
	s.mu.Lock()
	open := s.sessions
	s.sessions = nil
	s.mu.Unlock()
	for _, session := range open {
		err = errors.Join(err, session.close())
	}
	return err
}

// forEditor puts an error's text where editors show it. The SDK would call it "Internal error".
func forEditor(err error) error {
	if err == nil {
		return nil
	}
	code := internalError
	if errors.Is(err, corral.ErrNoRun) { // a client then starts a new session
		code = notFound
	}
	return acp.NewRequestError(code, printable.Text(err.Error()), nil)
}

func (s *server) Initialize(context.Context, acp.InitializeRequest) (acp.InitializeResponse, error) {
	return acp.InitializeResponse{
		ProtocolVersion: 1,
		AgentInfo:       &acp.Implementation{Name: s.config.Name, Version: version.String()},
		AgentCapabilities: acp.AgentCapabilities{
			LoadSession:        true,
			McpCapabilities:    acp.McpCapabilities{Http: true},
			PromptCapabilities: acp.PromptCapabilities{Image: true, EmbeddedContext: true},
			SessionCapabilities: acp.SessionCapabilities{
				Close: &acp.SessionCloseCapabilities{}, List: &acp.SessionListCapabilities{}, Resume: &acp.SessionResumeCapabilities{},
			},
		},
	}, nil
}

func (s *server) NewSession(ctx context.Context, request acp.NewSessionRequest) (response acp.NewSessionResponse, _ error) {
	err := s.open(ctx, "", request.Cwd, request.McpServers, func(session *session) error {
		// An editor cannot show a question for a session that it has not heard of, so the first prompt asks for trust.
		if review, err := session.reviewTrust(); err != nil || !review.Pending() {
			if err := session.start(ctx); err != nil {
				return err
			}
		}
		response = acp.NewSessionResponse{SessionId: session.id, Modes: session.modes()}
		return nil
	})
	return response, forEditor(err)
}

func (s *server) LoadSession(ctx context.Context, request acp.LoadSessionRequest) (acp.LoadSessionResponse, error) {
	modes, err := s.reopen(ctx, request.SessionId, request.Cwd, request.McpServers, (*session).replay)
	return acp.LoadSessionResponse{Modes: modes}, forEditor(err)
}

func (s *server) ResumeSession(ctx context.Context, request acp.ResumeSessionRequest) (acp.ResumeSessionResponse, error) {
	modes, err := s.reopen(ctx, request.SessionId, request.Cwd, request.McpServers, func(*session) error { return nil })
	return acp.ResumeSessionResponse{Modes: modes}, forEditor(err)
}

func (s *server) reopen(ctx context.Context, id acp.SessionId, dir string, servers []acp.McpServer, then func(*session) error) (modes *acp.SessionModeState, err error) {
	if err := runlog.CheckID(string(id)); err != nil {
		return nil, err
	}
	if err := s.drop(id); err != nil { // an editor may load a session that it has open
		return nil, err
	}
	err = s.open(ctx, id, dir, servers, func(session *session) error {
		if err := session.trustAndStart(ctx); err != nil {
			return err
		}
		modes = session.modes()
		return then(session)
	})
	return modes, err
}

// open registers a session, for the run with this id or else for a new one, and drops it again if prepare fails.
func (s *server) open(ctx context.Context, id acp.SessionId, dir string, servers []acp.McpServer, prepare func(*session) error) error {
	if !filepath.IsAbs(dir) {
		return fmt.Errorf("cwd must be an absolute path, and %.200q is not", dir)
	}
	folder, err := s.config.Locate(dir)
	if err != nil {
		return err
	}
	session := newSession(s.editor, folder, s.config.Options, id)
	session.options.WorkingDir, session.options.Servers = dir, serversOf(servers)
	session.work.Lock()
	if err := s.add(session); err != nil {
		session.work.Unlock()
		return err
	}
	err = prepare(session)
	session.work.Unlock()
	if err != nil {
		return errors.Join(err, s.drop(session.id))
	}
	// The SDK ends a request's context once it has sent the response, and only then does the editor know the session.
	context.AfterFunc(ctx, session.announceCommands)
	return nil
}

func (s *server) add(session *session) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case s.sessions == nil:
		return errClosed
	case s.sessions[session.id] != nil:
		return errors.New("the session is being loaded already")
	case len(s.sessions) >= maxSessions:
		return fmt.Errorf("%d sessions are open, which is the limit; close one, or restart the agent", maxSessions)
	}
	s.sessions[session.id] = session
	return nil
}

func (s *server) find(id acp.SessionId) (*session, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if session := s.sessions[id]; session != nil {
		return session, nil
	}
	return nil, fmt.Errorf("there is no open session %.80q; start one, or load it", id)
}

// drop closes a session, if it is open. The session stays registered until then, so that Serve waits for it too.
func (s *server) drop(id acp.SessionId) error {
	s.mu.Lock()
	session := s.sessions[id]
	s.mu.Unlock()
	if session == nil {
		return nil
	}
	err := session.close()
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.sessions[id] == session {
		delete(s.sessions, id)
	}
	return err
}

func (s *server) CloseSession(_ context.Context, request acp.CloseSessionRequest) (acp.CloseSessionResponse, error) {
	return acp.CloseSessionResponse{}, forEditor(s.drop(request.SessionId))
}

func (s *server) Prompt(ctx context.Context, request acp.PromptRequest) (response acp.PromptResponse, _ error) {
	session, err := s.find(request.SessionId)
	if err == nil {
		response.StopReason, err = session.prompt(ctx, request.Prompt)
	}
	return response, forEditor(err)
}

// Cancel has nothing to do, since the SDK ends the prompt's context.
func (s *server) Cancel(context.Context, acp.CancelNotification) error { return nil }

func (s *server) SetSessionMode(_ context.Context, request acp.SetSessionModeRequest) (acp.SetSessionModeResponse, error) {
	session, err := s.find(request.SessionId)
	if err == nil {
		err = session.setMode(request.ModeId)
	}
	return acp.SetSessionModeResponse{}, forEditor(err)
}

// ListSessions returns the project's latest runs, those that began at the terminal included.
func (s *server) ListSessions(ctx context.Context, request acp.ListSessionsRequest) (acp.ListSessionsResponse, error) {
	var dir string
	if request.Cwd != nil {
		dir = *request.Cwd
	}
	sessions, err := s.list(ctx, dir)
	return acp.ListSessionsResponse{Sessions: sessions}, forEditor(err)
}

func (s *server) list(ctx context.Context, dir string) (sessions []acp.SessionInfo, _ error) {
	folder, err := s.config.Locate(dir)
	if err != nil {
		return nil, err
	}
	agent, err := folder.Load()
	if errors.Is(err, corral.ErrUntrusted) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	runs, err := agent.Runs(s.config.Options)
	if err != nil {
		return nil, err
	}
	for run, err := range runs.List(ctx) {
		if err != nil || len(sessions) == maxListed {
			return sessions, err
		}
		if run.Prompt != "" && runlog.SameProject(run.Project, folder.Project) {
			sessions = append(sessions, acp.SessionInfo{
				SessionId: acp.SessionId(run.ID), Cwd: cmp.Or(dir, folder.Project),
				Title: new(printable.Short(run.Prompt, maxTitle)), UpdatedAt: new(run.Updated.Format(time.RFC3339)),
			})
		}
	}
	return sessions, nil
}

// The SDK's interface requires the methods below, which Initialize does not offer.

func (s *server) Authenticate(context.Context, acp.AuthenticateRequest) (acp.AuthenticateResponse, error) {
	return acp.AuthenticateResponse{}, acp.NewMethodNotFound(acp.AgentMethodAuthenticate)
}

func (s *server) Logout(context.Context, acp.LogoutRequest) (acp.LogoutResponse, error) {
	return acp.LogoutResponse{}, acp.NewMethodNotFound(acp.AgentMethodLogout)
}

func (s *server) DeleteSession(context.Context, acp.DeleteSessionRequest) (acp.DeleteSessionResponse, error) {
	return acp.DeleteSessionResponse{}, acp.NewMethodNotFound(acp.AgentMethodSessionDelete)
}

func (s *server) SetSessionConfigOption(context.Context, acp.SetSessionConfigOptionRequest) (acp.SetSessionConfigOptionResponse, error) {
	return acp.SetSessionConfigOptionResponse{}, acp.NewMethodNotFound(acp.AgentMethodSessionSetConfigOption)
}
