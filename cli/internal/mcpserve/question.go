package mcpserve

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"
	"github.com/modelcontextprotocol/go-sdk/mcp"
	"golang.org/x/term"

	"github.com/corral/corral"
	"github.com/corral/corral/cli/internal/tui"
	"github.com/corral/corral/internal/text/printable"
)

// wayToAsk is how a client can put a question to its user.
type wayToAsk int

const (
	byCommand wayToAsk = iota // it cannot, so the user runs `corral approve`
	byElicitation
	byInputRequest
)

// inputRequestRevision is the first revision of MCP in which a server sends no requests of its own.
const inputRequestRevision = "2026-07-28"

// The names in a form, and its choices.
const (
	inputName    = "question"
	answerField  = "answer"
	messageField = "message"

	choiceNo         = "No"
	choiceYes        = "Yes"
	choiceForSession = "Yes, for this session"
)

const answeredBy = "the user of the MCP client"

// pending is a question whose call waits for the answer.
type pending struct {
	corral.Question
	ctx    context.Context // ends when the question is answered elsewhere, or times out
	answer chan corral.Answer
	notice string // set if the call goes on waiting for `corral approve`
}

func (s *Server) wayToAsk(request *mcp.CallToolRequest) wayToAsk {
	offered := request.ClientCapabilities()
	switch {
	case offered == nil || offered.Elicitation == nil || (offered.Elicitation.Form == nil && offered.Elicitation.URL != nil):
		return byCommand
	case s.MayAsk != nil && !s.MayAsk():
		return byCommand
	case request.ProtocolVersion() >= inputRequestRevision:
		return byInputRequest
	}
	return byElicitation
}

// approve is the session's approver. It hands a question to the request that the question holds up.
// The question may be about another call: the changes of a job that has ended land before the next result goes out.
func (s *Server) approve(ctx context.Context, question corral.Question) (corral.Answer, error) {
	p := &pending{Question: question, ctx: ctx, answer: make(chan corral.Answer, 1)}
	var questions chan *pending
	heldUp, _ := ctx.Value(callKey{}).(string)
	s.mu.Lock()
	if c := cmp.Or(s.running[question.Call], s.running[heldUp]); c != nil {
		questions = c.attempt.questions
	}
	s.mu.Unlock()
	if questions == nil { // a background job or a confined server is asking, and the client has no request open for it
		s.Tell(s.waitingNotice(question))
	}
	for {
		select {
		case questions <- p:
			questions = nil
		case answer := <-p.answer:
			return answer, nil
		case <-ctx.Done():
			return corral.Answer{}, context.Cause(ctx)
		}
	}
}

func (s *Server) waitingNotice(question corral.Question) string {
	return fmt.Sprintf("%s waits for your approval: %s", printable.Line(question.Tool), s.ApproveCommand(question.ID))
}

// settle passes on the client's response. If there is none, or a headless client cancelled the form, the question is left to `corral approve`.
func (s *Server) settle(c *call, p *pending, response *mcp.ElicitResult) {
	if p.ctx.Err() != nil {
		return
	}
	if response != nil && response.Action != "cancel" {
		p.answer <- s.answerOf(p.Question, response)
		return
	}
	// A command or a server that is halfway through its work cannot start again later, so its request stays open.
	// For a headless client, which a cancelled form shows too, it is refused instead: it would wait a day with nobody there.
	halfway := c.started.Load() && (p.Kind == corral.Permission || strings.HasPrefix(p.Tool, "mcp__"))
	if halfway && response == nil && c.asked == nil && !s.isHeadless() {
		p.notice = s.waitingNotice(p.Question)
		s.Tell(p.notice)
		return
	}
	p.answer <- corral.Answer{Reply: corral.Later}
}

// isHeadless reports whether the client is known to have no user. A sandboxed client has this process's streams.
func (s *Server) isHeadless() bool {
	atTerminal := term.IsTerminal(int(os.Stdin.Fd())) && term.IsTerminal(int(os.Stdout.Fd()))
	return s.Sandboxed && !atTerminal
}

// choices returns what the user can pick. No comes first, since a dialog starts on its first choice.
func choices(question corral.Question) []string {
	switch {
	case question.Kind == corral.Choose:
		var numbered []string // the number tells apart options that look the same once escaped
		for i, option := range question.Options {
			numbered = append(numbered, fmt.Sprintf("%d. %s", i+1, printable.Line(option)))
		}
		return numbered
	case question.Covers != "":
		return []string{choiceNo, choiceYes, choiceForSession}
	}
	return []string{choiceNo, choiceYes}
}

// form puts a question as an elicitation. A yes must be picked from a required field with no default,
// because Codex accepts an empty form when the user only presses Enter.
func form(p *pending, client *mcp.Implementation) *mcp.ElicitParams {
	question, text := p.Question, tui.QuestionInWords(p.Question)
	answer := &jsonschema.Schema{Type: "string"}
	for _, choice := range choices(question) {
		answer.Enum = append(answer.Enum, choice)
	}
	message := &jsonschema.Schema{Type: "string", Title: "Message for the model (optional)"}
	schema := &jsonschema.Schema{Type: "object", Properties: map[string]*jsonschema.Schema{messageField: message}}
	if len(answer.Enum) > 0 {
		if question.Multiple {
			answer = &jsonschema.Schema{Type: "array", Items: answer}
		}
		answer.Title, schema.Properties[answerField] = "Answer", answer
		if client != nil && client.Name == "claude-code" { // its dialog shows only the start of the first three lines
			answer.Description = saveWhole(p.ctx, text)
		}
	}
	if question.Kind == corral.Choose {
		message.Title = "Your own answer"
	} else {
		schema.Required = []string{answerField}
	}
	return &mcp.ElicitParams{Mode: "form", Message: text, RequestedSchema: schema}
}

// saveWhole keeps a question's text in a private file until ctx ends, and returns a line that names the file.
func saveWhole(ctx context.Context, text string) string {
	file, err := os.CreateTemp("", "corral-question-")
	if err == nil {
		context.AfterFunc(ctx, func() { _ = os.Remove(file.Name()) })
		_, err = fmt.Fprintln(file, text)
		err = errors.Join(err, file.Close())
	}
	if err != nil {
		return "Decline if the question is cut short: " + err.Error()
	}
	return "In full: " + file.Name()
}

// answerOf reads a filled form. Anything but a choice that was offered is a no.
func (s *Server) answerOf(question corral.Question, response *mcp.ElicitResult) corral.Answer {
	answer := corral.Answer{By: answeredBy}
	if response.Action != "accept" {
		return answer
	}
	answer.Text, _ = response.Content[messageField].(string)
	picked, isList := response.Content[answerField].([]any)
	if !isList || !question.Multiple {
		picked = []any{response.Content[answerField]}
	}
	for i, choice := range choices(question) {
		switch {
		case !slices.Contains(picked, any(choice)):
		case question.Kind == corral.Choose:
			answer.Reply, answer.Chosen = corral.Yes, append(answer.Chosen, question.Options[i])
		case choice == choiceYes:
			answer.Reply = corral.Yes
		case choice == choiceForSession:
			answer.Reply = corral.YesForSession
		}
	}
	// The text of a yes counts as typed. The text of a no reaches the model too, and approves nothing.
	if s.Sandboxed && answer.Agreed() {
		answer.Text = ""
	} else if !s.Sandboxed && question.Kind == corral.Choose && answer.Text != "" {
		answer.Reply = corral.Yes
	}
	return answer
}
