package session

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"sync"

	"github.com/corral/corral/internal/dispatch"
	"github.com/corral/corral/internal/engine"
	"github.com/corral/corral/internal/engine/convo"
	"github.com/corral/corral/internal/setup"
	"github.com/corral/corral/internal/store/runlog"
	"github.com/corral/corral/internal/telemetry"
	"github.com/corral/corral/runstore"
	"github.com/corral/corral/types"
)

// maxUnfinished bounds the calls that run or wait at one time, since each holds its input in memory.
const maxUnfinished = 256

// unseenContext is why a direct session starts exposed.
const unseenContext = "the calling program's context, which Corral cannot see"

var errClosed = errors.New("the session is closed")

// Direct takes calls from a host that has a model loop of its own. It is safe for concurrent use.
//
// Corral cannot see what that model has read, so the session is exposed from the start. The calls
// of a Direct run side by side, as those of several subagents do.
type Direct struct {
	session *Session
	running sync.WaitGroup

	notes      *Notes
	givenNotes sync.Map // by name

	mu      sync.Mutex
	calls   map[string]*directCall // those that run or wait, by id
	refusal error                  // why no call may start: the user said stop, or the session is closed
}

// directCall is a call that runs, or that waits to be made again.
type directCall struct {
	block  convo.Block
	turn   string                  // makes its idempotency key, and binds its answers to it
	cancel context.CancelCauseFunc // nil while it waits
	report *telemetry.Run
	events []dispatch.Event // what the audit log says of it
}

// Result is how a call went. All of it is masked.
type Result struct {
	Block convo.Block // for the model
	// Verdict is the entry that denied the call or its changes, or else the one that allowed the call.
	Verdict  runlog.Entry
	Returned dispatch.Event
}

// Direct makes the host the session's client. The listener may be nil.
func (s *Session) Direct(listener func(dispatch.Event)) (*Direct, error) {
	d, dispatcher := &Direct{session: s, notes: s.NewNotes(), calls: map[string]*directCall{}}, s.Dispatcher
	s.direct.Store(d)
	dispatcher.Journal.OnHalt(d.halt)
	s.OnClose(d.close)
	if listener != nil {
		dispatcher.Journal.Listen(listener)
	}
	// A cancellation from before this session does not stop it.
	if err := d.applyCancellations(); err != nil {
		return d, err
	}
	d.allowCalls()
	_, err := dispatcher.Record.Undo.BeginPrompt()
	// A session that was killed may have left questions, whose calls nobody can make again.
	return d, errors.Join(err, dispatcher.Meter.Expose(unseenContext), dispatcher.Asker.WithdrawAll())
}

// Call takes one call along the dispatch path. If the error is dispatch.ErrWaiting, ErrPaused or
// ErrTemporary, the call is still open, and the same call with the same id goes on with it.
func (d *Direct) Call(ctx context.Context, id, name string, input json.RawMessage) (Result, error) {
	s := d.session
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	// Verbatim says that the input is as the caller wrote it, and no masked copy from the store.
	block := convo.Block{Kind: convo.Call, ID: s.Setup.Mask.String(cmp.Or(id, "call_"+rand.Text())), Name: name, Input: bytes.Clone(input), Verbatim: true}
	call, earlier, err := d.admit(block, cancel)
	if err != nil {
		return Result{}, err
	}
	defer d.running.Done()
	if err := cmp.Or(d.applyCancellations(), context.Cause(ctx)); errors.Is(err, dispatch.ErrStopped) || errors.Is(err, dispatch.ErrUnrecorded) {
		d.release(call, false)
		return Result{}, errors.Join(err, s.Dispatcher.Asker.Withdraw(block.ID))
	}
	defer s.Dispatcher.Meter.Work()()

	agent := s.Setup.Spec.Name
	ctx, report := s.Setup.Host.Telemetry.Begin(ctx, telemetry.Identity{
		Agent: agent, Tenant: s.Setup.Tenant, Run: s.Run.ID, HasTool: s.HasTool,
		Sender: func() runlog.Sender { return runlog.Sender{} }, Trace: func() string { return "" },
	})
	d.mu.Lock()
	call.report = report
	d.mu.Unlock()
	caller := dispatch.Caller{Name: agent, Tools: s.ToolsOf(agent), Abilities: engine.Abilities{Images: true, PDFs: true}, Direct: true, Turn: call.turn, Earlier: earlier}
	caller.Visited = d.notes.Visit
	blocks, open := s.Dispatcher.Run(ctx, caller, []convo.Block{block})

	err, status := context.Cause(ctx), types.Finished
	switch {
	case err != nil:
		status = types.Interrupted
		if open != nil { // a late yes must find nothing to approve
			err = errors.Join(err, s.Dispatcher.Asker.Withdraw(block.ID))
		}
	case errors.Is(open, dispatch.ErrPaused):
		s.Dispatcher.Journal.Unpause()
		err, status = open, types.Paused
	case open != nil:
		err, status = open, types.Waiting
	}
	if report != nil {
		report.End(string(status), "", "", "")
	}
	result := d.release(call, status == types.Paused || status == types.Waiting)
	if errors.Is(err, dispatch.ErrStopped) {
		_ = d.applyCancellations() // after a failure they stay in the queue, for the next look
	}
	result.Block = blocks[0]
	result.Block.ID = block.ID
	if err == nil { // the host's model has no other way to hear that a job has ended
		if news := s.JobNews(ctx, agent, caller.Abilities); news != "" {
			result.Block.Content[0].Text += "\n" + news
		}
		result.Block.Content[0].Text += d.notesInWords()
	}
	for _, part := range result.Block.Content {
		s.Dispatcher.Meter.Shown(part.Text)
	}
	return result, err
}

// admit registers a call as running. For one that has waited, it also returns the call's entries so far.
func (d *Direct) admit(block convo.Block, cancel context.CancelCauseFunc) (_ *directCall, earlier map[string][]runlog.Entry, _ error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	call := d.calls[block.ID]
	switch {
	case d.refusal != nil:
		return nil, nil, d.refusal
	case call == nil && len(d.calls) >= maxUnfinished:
		return nil, nil, fmt.Errorf("%d calls are running or waiting already: %w", maxUnfinished, runstore.ErrBusy)
	case call == nil:
		call = &directCall{block: block, turn: rand.Text()}
		d.calls[block.ID] = call
	case call.cancel != nil:
		return nil, nil, fmt.Errorf("a call with the id %.80q is running: %w", block.ID, runstore.ErrBusy)
	case call.block.Name != block.Name || !bytes.Equal(call.block.Input, block.Input):
		return nil, nil, setup.Invalid(fmt.Errorf("the id %.80q is that of another call, which waits; repeat that call unchanged, or use a new id", block.ID))
	default:
		earlier = map[string][]runlog.Entry{}
		for _, event := range call.events {
			earlier[block.ID] = append(earlier[block.ID], event.Entry)
		}
	}
	call.cancel = cancel
	d.running.Add(1)
	return call, earlier, nil
}

// release notes that a call has stopped running, and returns what the audit log says of it.
func (d *Direct) release(call *directCall, waits bool) (result Result) {
	d.mu.Lock()
	defer d.mu.Unlock()
	call.cancel, call.report = nil, nil
	if !waits {
		delete(d.calls, call.block.ID)
	}
	for _, event := range call.events {
		if event.Kind == runlog.Decided || event.DeniesCall() {
			result.Verdict = event.Entry
		}
		if event.Kind == runlog.Returned {
			result.Returned = event
		}
	}
	return result
}

// written gives an entry of the audit log to the call that it is about.
func (d *Direct) written(event dispatch.Event) {
	if event.Kind == runlog.Decided && !event.DeniesCall() { // the call is about to start
		_, _ = d.haltIfCancelled() // a failure halts it too
	}
	var report *telemetry.Run
	d.mu.Lock()
	if call := d.calls[event.Call]; call != nil {
		report = call.report
		if event.Kind != runlog.Judged { // a command may make any number of requests
			call.events = append(call.events, event)
		}
	}
	d.mu.Unlock()
	if report != nil {
		report.Observe(event.Entry)
	}
}

// halt ends the calls that are running. After a stop, no call starts until the user has typed again.
func (d *Direct) halt(cause error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if errors.Is(cause, errClosed) || (d.refusal == nil && errors.Is(cause, dispatch.ErrStopped)) {
		d.refusal = cause
	}
	for _, call := range d.calls {
		if call.cancel != nil {
			call.cancel(cause)
		}
	}
}

// allowCalls lifts a stop.
func (d *Direct) allowCalls() {
	d.mu.Lock()
	defer d.mu.Unlock()
	if !errors.Is(d.refusal, errClosed) {
		d.refusal = nil
	}
}

// Typed records what the user typed, and starts a new step of undo.
func (d *Direct) Typed(words string) error {
	d.mu.Lock()
	if errors.Is(d.refusal, errClosed) {
		d.mu.Unlock()
		return errClosed
	}
	d.running.Add(1)
	d.mu.Unlock()
	defer d.running.Done()
	if err := d.applyCancellations(); err != nil { // they came before this prompt
		return err
	}
	d.allowCalls()

	dispatcher := d.session.Dispatcher
	if _, err := dispatcher.Record.Undo.BeginPrompt(); err != nil {
		return err
	}
	if err := dispatcher.Journal.Write(dispatch.Event{Entry: runlog.Entry{Kind: runlog.Prompt, Mode: string(dispatcher.Meter.Mode()), Text: words}}); err != nil {
		return err
	}
	return dispatcher.Meter.Prompted(words, false)
}

// Cancel gives up the calls that wait, and withdraws their questions.
func (d *Direct) Cancel() (err error) {
	var waiting []string
	d.mu.Lock()
	for id, call := range d.calls {
		if call.cancel == nil {
			waiting = append(waiting, id)
			delete(d.calls, id)
		}
	}
	d.mu.Unlock()
	for _, id := range waiting {
		err = errors.Join(err, d.session.Dispatcher.Asker.Withdraw(id))
	}
	return err
}

// close ends every call, and records the end of the run.
func (d *Direct) close() error {
	status := types.Finished
	_ = d.applyCancellations() // after a failure they stay in the queue, for the next session
	d.mu.Lock()
	if d.refusal != nil {
		status = types.Stopped
	}
	d.mu.Unlock()
	d.halt(errClosed)
	d.running.Wait()
	err := d.Cancel()
	finished := runlog.Entry{Kind: runlog.Finished, Status: string(status), Usage: &types.Usage{}, Changed: d.session.ChangedFiles()}
	return errors.Join(err, d.session.Dispatcher.Journal.Write(dispatch.Event{Entry: finished}))
}
