package mcpserve

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/corral/corral"
	"github.com/corral/corral/internal/dispatch/desk"
	"github.com/corral/corral/internal/store/undo"
)

// maxDeferred bounds the calls that wait for the client to make them again. Past it the oldest is
// given up, so that forgotten questions cannot use up the session's limit on open calls.
const maxDeferred = 32

// call is one tool call, which may last over several of the client's requests.
type call struct {
	corral.Call
	started atomic.Bool // the guard has decided it, so any further question comes in the middle of its work

	// These belong to the request that is serving the call.
	attempt  *attempt // nil while the call's question waits in the inbox
	asked    *pending // the question that went out as an input request
	state    string   // the requestState of that input request, or "" if there is none
	question string   // the ID of the latest question
}

// attempt is one Session.Call, on its own goroutine.
type attempt struct {
	cancel    context.CancelFunc
	questions chan *pending
	done      chan struct{} // closed once result and err are set
	result    corral.CallResult
	err       error
}

// callKey finds, in the context of a question, the ID of the client's call that led to it.
type callKey struct{}

func (s *Server) callTool(ctx context.Context, request *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
	params := request.Params
	input := params.Arguments
	if len(input) == 0 || string(input) == "null" {
		input = json.RawMessage("{}")
	}
	c := s.takeDeferred(params.RequestState, params.Name, input)
	switch {
	case c == nil && params.RequestState != "":
		return failure("This answer is for no question that waits, so the call was not made. Make the call again."), nil
	case c == nil:
		c = &call{Call: corral.Call{ID: "call_" + rand.Text(), Tool: params.Name, Input: input}}
	}
	way := s.wayToAsk(request)
	if c.attempt == nil {
		s.begin(undo.WithTurn(ctx, s.turnOf(params)), c, way)
	} else if response, _ := params.InputResponses[inputName].(*mcp.ElicitResult); way == byInputRequest {
		s.settle(c, c.asked, response)
	} else {
		s.settle(c, c.asked, nil)
	}
	return s.follow(ctx, request, c, way)
}

// turnOf returns a label that changes with each of the user's prompts, as far as the server can tell.
// It only divides the changes into steps of undo, so a client gains nothing by forging it.
func (s *Server) turnOf(params *mcp.CallToolParamsRaw) string {
	codex, _ := params.Meta["x-codex-turn-metadata"].(map[string]any)
	if turn, _ := codex["turn_id"].(string); turn != "" {
		return turn
	}
	return strconv.FormatInt(s.prompts.Load(), 10)
}

// NoteEnter says that the user has pressed Enter in the client. Unless a call is open, whose
// question the key may answer, that sends a prompt, and the changes that follow are a new step of undo.
func (s *Server) NoteEnter() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.running) == 0 {
		s.prompts.Add(1)
	}
}

// begin hands a call to the session. The call outlives the request if its question goes out as an input request.
func (s *Server) begin(request context.Context, c *call, way wayToAsk) {
	ctx, cancel := context.WithCancel(context.WithoutCancel(request))
	if way == byInputRequest {
		ctx = desk.WithoutInbox(ctx)
	}
	if request.Err() != nil {
		cancel()
	}
	a := &attempt{cancel: cancel, questions: make(chan *pending), done: make(chan struct{})}
	ctx = context.WithValue(ctx, callKey{}, c.ID)
	s.mu.Lock()
	c.attempt, s.running[c.ID] = a, c
	s.mu.Unlock()
	go func() {
		defer close(a.done)
		defer cancel()
		a.result, a.err = s.session.Call(ctx, c.Call)
		s.mu.Lock()
		defer s.mu.Unlock()
		delete(s.running, c.ID)
	}()
}

// follow serves a call until it has a result, or a question for the client to bring back.
func (s *Server) follow(ctx context.Context, request *mcp.CallToolRequest, c *call, way wayToAsk) (*mcp.CallToolResult, error) {
	a := c.attempt
	stop := context.AfterFunc(ctx, a.cancel)
	defer stop()
	for {
		select {
		case <-a.done:
			return s.finish(ctx, c)
		case p := <-a.questions:
			c.question = p.ID
			switch way {
			case byInputRequest:
				c.asked, c.state = p, rand.Text()
				result := &mcp.CallToolResult{RequestState: c.state, InputRequests: mcp.InputRequestMap{inputName: form(p, request.ClientInfo())}}
				s.keep(c)
				return result, nil
			case byElicitation:
				response, _ := request.Session.Elicit(p.ctx, form(p, request.ClientInfo())) // after an error the client has not asked
				s.settle(c, p, response)
			default:
				s.settle(c, p, nil)
			}
			if token := request.Params.GetProgressToken(); token != nil && p.notice != "" {
				_ = request.Session.NotifyProgress(ctx, &mcp.ProgressNotificationParams{ProgressToken: token, Message: p.notice}) // Tell has shown it too
			}
		}
	}
}

// finish turns the end of an attempt into the client's result.
func (s *Server) finish(ctx context.Context, c *call) (*mcp.CallToolResult, error) {
	a := c.attempt
	c.attempt, c.asked, c.state = nil, nil, ""
	switch {
	case a.err == nil:
		return resultOf(a.result), nil
	case !errors.Is(a.err, corral.ErrWaiting) && !errors.Is(a.err, corral.ErrTemporary):
		return failure("The call did not finish: " + a.err.Error() + "."), nil
	case ctx.Err() != nil:
		s.abandon(c)
		return nil, context.Cause(ctx)
	}
	text := "The call did not finish: " + a.err.Error() + ". Make the same call again to go on with it."
	if errors.Is(a.err, corral.ErrWaiting) {
		text = fmt.Sprintf("This call needs the user's approval, and has not been made. Ask the user to run this in a terminal:\n\n%s\n\n"+
			"Then make the same call again, with the same arguments.", s.ApproveCommand(c.question))
	}
	s.keep(c)
	return failure(text), nil
}

func (s *Server) runningCall(id string) *call {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.running[id]
}

// keep stores a call until the client makes it again. The caller must not use the call afterwards.
func (s *Server) keep(c *call) {
	var oldest *call
	s.mu.Lock()
	if s.deferred = append(s.deferred, c); len(s.deferred) > maxDeferred {
		oldest = s.deferred[0]
		s.deferred = slices.Delete(s.deferred, 0, 1)
	}
	s.mu.Unlock()
	if oldest != nil {
		s.abandon(oldest)
	}
}

// takeDeferred returns the call that a request repeats, or nil. An answer is good for one call, once.
func (s *Server) takeDeferred(state, tool string, input json.RawMessage) *call {
	s.mu.Lock()
	defer s.mu.Unlock()
	for i, c := range s.deferred {
		if c.state == state && c.Tool == tool && canonical(c.Input) == canonical(input) {
			s.deferred = slices.Delete(s.deferred, i, i+1)
			return c
		}
	}
	return nil
}

// canonical ignores white space and the order of keys, which a model may change when it repeats a call.
func canonical(input json.RawMessage) string {
	var value any
	decoder := json.NewDecoder(bytes.NewReader(input))
	decoder.UseNumber()
	_ = decoder.Decode(&value) // the SDK has parsed it
	sorted, _ := json.Marshal(value)
	return string(sorted)
}

// abandon ends a deferred call, and withdraws its question.
func (s *Server) abandon(c *call) {
	if c.attempt != nil {
		c.attempt.cancel()
		return
	}
	ended, cancel := context.WithCancel(context.Background())
	cancel()
	_, _ = s.session.Call(ended, c.Call)
}

func (s *Server) abandonAll() {
	s.mu.Lock()
	deferred := s.deferred
	s.deferred = nil
	s.mu.Unlock()
	for _, c := range deferred {
		s.abandon(c)
	}
}

func failure(text string) *mcp.CallToolResult {
	return resultOf(corral.CallResult{Text: text, IsError: true})
}

func resultOf(result corral.CallResult) *mcp.CallToolResult {
	content := []mcp.Content{&mcp.TextContent{Text: result.Text}}
	for i, media := range result.Media {
		if kind := http.DetectContentType(media.Data); strings.HasPrefix(kind, "image/") {
			content = append(content, &mcp.ImageContent{Data: media.Data, MIMEType: kind})
		} else {
			uri := fmt.Sprintf("corral:%s/%d", result.ID, i)
			content = append(content, &mcp.EmbeddedResource{Resource: &mcp.ResourceContents{URI: uri, MIMEType: kind, Blob: media.Data}})
		}
	}
	return &mcp.CallToolResult{Content: content, IsError: result.IsError}
}
