// Package mcpserve serves a session's tools over the Model Context Protocol.
//
// It holds no policy. Every call goes to [corral.Session.Call], and this package only carries results and questions.
// Its one promise is that a call runs only while the client waits for it. So a question is put in one of three ways:
//
//   - A client of the 2026 revision gets an input request, and repeats the call with the answer. Such a client
//     cannot tell the server that it has given up, so only that repeat can answer the question.
//   - An older client is asked by elicitation, while its request stays open.
//   - A client that cannot ask gets the `corral approve` line, and the call runs when the client makes it again.
package mcpserve

import (
	"context"
	"errors"
	"fmt"
	"io"
	"reflect"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/corral/corral"
	"github.com/corral/corral/internal/version"
)

const (
	// toolCheckInterval is how soon a client hears that a server's tools, or the mode, have changed.
	toolCheckInterval = time.Second
	// maxResultChars stops Claude Code from moving a long result to a file. Corral has already cut the result to size.
	maxResultChars = 500_000
)

// Config says how a Server reaches the user.
type Config struct {
	// ApproveCommand returns the command line that approves a question.
	ApproveCommand func(questionID string) string
	// Tell shows the user a line outside the client, such as a warning.
	Tell func(text string)
	// Sandboxed is set for a client in a sandbox, where a program could forge the user's words. No text then counts as typed.
	Sandboxed bool
	// MayAsk, if set, reports whether the client can still be trusted to put a question to the user.
	MayAsk func() bool
}

// Server is one session, offered to MCP clients.
type Server struct {
	Config
	session *corral.Session
	mcp     *mcp.Server
	clients atomic.Int64 // a wrapped program may connect more than once
	prompts atomic.Int64 // counted by NoteEnter

	toolsMu sync.Mutex
	offered map[string]corral.ToolDefinition

	mu       sync.Mutex
	running  map[string]*call // by ID
	deferred []*call          // they wait for the client to make them again; oldest first
}

// Start starts a session that needs no model. The caller must Close the server.
func Start(ctx context.Context, agent *corral.Agent, options corral.SessionOptions, config Config) (_ *Server, err error) {
	s := &Server{Config: config, running: map[string]*call{}}
	options.NoModel, options.Inbox, options.Approver, options.OnEvent = true, true, s.approve, s.observe
	if s.session, err = agent.Start(ctx, options); err != nil {
		return nil, err
	}
	told := s.session.Instructions()
	s.mcp = mcp.NewServer(&mcp.Implementation{Name: "corral", Version: version.String()}, &mcp.ServerOptions{
		Instructions: strings.TrimSpace(told.System + "\n\n" + told.Project),
		Capabilities: &mcp.ServerCapabilities{Tools: &mcp.ToolCapabilities{ListChanged: true}},
	})
	s.mcp.AddReceivingMiddleware(s.route)
	s.offerTools()
	return s, nil
}

// Run returns the ID of the session's run.
func (s *Server) Run() string { return s.session.ID() }

// Warnings returns the warnings that Tell has not had, such as those of Close.
func (s *Server) Warnings() []string { return s.session.Warnings() }

// Close ends every call and process of the session.
func (s *Server) Close() error { return s.session.Close() }

// Serve talks to one client, until the client closes the stream or ctx ends. The client's calls end with it.
func (s *Server) Serve(ctx context.Context, in io.Reader, out io.Writer) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	s.clients.Add(1)
	defer func() {
		if s.clients.Add(-1) == 0 {
			s.abandonAll()
		}
	}()
	client, err := s.mcp.Connect(ctx, limitedTransport{ctx, &mcp.IOTransport{Reader: io.NopCloser(in), Writer: unclosed{out}}}, nil)
	if err != nil {
		return err
	}
	ended := make(chan error, 1)
	go func() { ended <- client.Wait() }()
	for check := time.Tick(toolCheckInterval); ; {
		select {
		case <-check:
			s.offerTools()
		case <-ctx.Done(): // waiting for the SDK would hang on a client that does not read
			return context.Cause(ctx)
		case err := <-ended:
			if err == nil || errors.Is(err, io.EOF) {
				return nil
			}
			return fmt.Errorf("the connection to the MCP client failed: %.300s", err.Error())
		}
	}
}

type unclosed struct{ io.Writer }

func (unclosed) Close() error { return nil }

// route takes every call past the SDK's table of tools, so that the guard denies and records a call of a tool that is not offered.
func (s *Server) route(next mcp.MethodHandler) mcp.MethodHandler {
	return func(ctx context.Context, method string, request mcp.Request) (mcp.Result, error) {
		switch request := request.(type) {
		case *mcp.CallToolRequest:
			return s.callTool(ctx, request)
		case *mcp.ListToolsRequest:
			s.offerTools()
		}
		return next(ctx, method, request)
	}
}

// offerTools brings the SDK's table up to date. The SDK tells the client of any change.
func (s *Server) offerTools() {
	s.toolsMu.Lock()
	defer s.toolsMu.Unlock()
	current := map[string]corral.ToolDefinition{}
	for _, tool := range s.session.Tools() {
		if current[tool.Name] = tool; !reflect.DeepEqual(tool, s.offered[tool.Name]) {
			s.offer(tool)
		}
	}
	for name := range s.offered {
		if _, stays := current[name]; !stays {
			s.mcp.RemoveTools(name)
		}
	}
	s.offered = current
}

func (s *Server) offer(tool corral.ToolDefinition) {
	defer func() {
		if fault := recover(); fault != nil { // the SDK panics at a schema that it does not accept, and a server may send one
			s.Tell(fmt.Sprintf("The tool %s is not offered: %v", tool.Name, fault))
		}
	}()
	s.mcp.AddTool(&mcp.Tool{
		Name: tool.Name, Description: tool.Description, InputSchema: tool.Schema,
		Annotations: &mcp.ToolAnnotations{ReadOnlyHint: tool.ReadOnly, IdempotentHint: tool.Idempotent},
		Meta:        mcp.Meta{"anthropic/maxResultSizeChars": maxResultChars},
	}, s.callTool)
}

func (s *Server) observe(event corral.Event) {
	switch event.Type {
	case corral.Warning:
		s.Tell(event.Text)
	case corral.ToolDecision:
		if c := s.runningCall(event.Call); c != nil {
			c.started.Store(true)
		}
	}
}
