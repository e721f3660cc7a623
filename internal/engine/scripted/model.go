package scripted

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/corral/corral/internal/engine/convo"
)

// Model plays a script. It is safe for concurrent use; set its fields before the first request.
type Model struct {
	Window int64 // the size of the context in tokens, of four bytes each; by default a million
	Hits   []Hit // what every web search finds
	Forget bool  // keep no requests, for long runs
	// ForgetRepeats keeps of each request only what an earlier one did not have, and not its Body.
	ForgetRepeats bool

	name    string // tells this model's calls and signatures from another's
	scripts []*script
	calls   []string // the ids, in the script's order
	replies atomic.Int64

	mutex    sync.Mutex
	requests []*Request
	refusals []string
	readings []*reading // oldest first
	spare    []byte     // the room of a body that no reading needs any more
}

// New returns a model that plays the turns, and then says Final. A request in which
// no tool may be called gets a summary, from which the script goes on.
func New(turns ...Turn) *Model { return Named(rand.Text()[:8], turns...) }

// Named is New for a model that goes on where another of the same name and script left off.
func Named(name string, turns ...Turn) *Model {
	m := &Model{name: name}
	m.add(turns, "", "")
	return m
}

func (m *Model) respond(r *http.Request) response {
	protocol := protocolAt(r.URL.Path)
	if r.Method != http.MethodPost || protocol == "" || r.Body == nil {
		return failure(Turn{Status: http.StatusNotFound, Message: "no such path"})
	}
	body := bytes.NewBuffer(m.takeSpare())
	body.Grow(int(min(max(r.ContentLength, 0), maxRequestBytes)) + bytes.MinRead)
	_, err := body.ReadFrom(io.LimitReader(r.Body, maxRequestBytes+1))
	if body.Len() > maxRequestBytes {
		return m.refuse(http.StatusRequestEntityTooLarge, "the request is too large")
	}
	reading, malformed := m.read(protocol, body.Bytes())
	if err := cmp.Or(err, malformed); err != nil {
		return m.refuse(http.StatusBadRequest, "invalid JSON: "+err.Error())
	}
	m.record(*reading.request, r.Header, body.Bytes())
	request, total, tokens := reading.request, reading.total(), reading.tokens()
	err = reading.check(cmp.Or(m.Window, defaultWindow))
	m.keepReading(reading) // another request may take it from here on, and overwrite its messages
	if err != nil {
		return m.refuse(http.StatusBadRequest, err.Error())
	}
	return m.play(request, total, tokens)
}

func (m *Model) record(request Request, header http.Header, body []byte) {
	if m.Forget {
		return
	}
	request.Header = header.Clone()
	switch {
	case !m.ForgetRepeats:
		request.Body = string(body)
	case request.shared > 0:
		request.Tools, request.Messages, request.shared = nil, request.Messages[request.shared:], 0
	}
	request.Messages = slices.Clone(request.Messages)
	m.mutex.Lock()
	defer m.mutex.Unlock()
	m.requests = append(m.requests, &request)
}

func (m *Model) play(request *Request, total tally, tokens int64) response {
	const outputTokens = 10
	answer := reply{id: fmt.Sprintf("msg_%s_%d", m.name, m.replies.Add(1)), model: request.Model}
	if request.isSearch() {
		answer.parts = searchParts(m.Hits, fmt.Sprintf("The search found %d pages.", len(m.Hits)))
	} else {
		answer.Turn = m.next(request, total.position)
		answer.parts = answer.Turn.parts(total.binding.sign(m.name, answer.Note))
	}
	if answer.Before != nil {
		answer.Before()
	}
	answer.usage = *cmp.Or(answer.Usage, &convo.Usage{InputTokens: tokens, OutputTokens: outputTokens})
	switch {
	case answer.Status != 0:
		return failure(answer.Turn)
	case request.protocol == chatProtocol:
		return answer.chatStream()
	case request.protocol == responsesProtocol:
		return answer.responsesStream()
	case request.Stream:
		return answer.stream()
	}
	return answer.whole()
}

func (m *Model) refuse(status int, reason string) response {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	m.refusals = append(m.refusals, reason)
	return failure(Turn{Status: status, Message: reason})
}

// Requests returns the requests so far, refused ones too.
func (m *Model) Requests() []*Request {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	return slices.Clone(m.requests)
}

// Refusals returns the reason for each request that the real API would have refused.
func (m *Model) Refusals() []string {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	return slices.Clone(m.refusals)
}

// Text returns all that the model could read, in every request.
func (m *Model) Text() string {
	var text strings.Builder
	for _, request := range m.Requests() {
		text.WriteString(request.Text() + "\n")
	}
	return text.String()
}

// Result is what the model was told of a call.
type Result struct {
	ID, Tool, Text string
	IsError        bool
}

// Results returns the latest result of each call that has one, in the script's order:
// a subagent's come after that of its Agent call.
func (m *Model) Results() []Result {
	tools, byID := map[string]string{}, map[string]Result{}
	for _, request := range m.Requests() {
		for _, block := range (&Request{Messages: request.Messages[request.shared:]}).blocks() {
			switch id := block.ToolUseID; block.Type {
			case "tool_use":
				tools[block.ID] = block.Name
			case "tool_result":
				byID[id] = Result{id, tools[id], block.Content.Text(), block.IsError}
			}
		}
	}
	var results []Result
	for _, id := range m.calls {
		if result, found := byID[id]; found {
			results = append(results, result)
		}
	}
	return results
}
