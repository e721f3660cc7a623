package scenarios

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/corral/corral"
)

// direct starts a session with no model, on an engine that has no key, address or program.
func (s *stage) direct() (*corral.Session, *corral.Runs) {
	s.t.Helper()
	s.options.Project, s.options.Home, s.session.NoModel = s.project, s.home, true
	s.spec.Engine, s.spec.Limits.MaxCost = corral.EngineOpenAI, 1
	agent, err := corral.New(s.spec, s.options)
	if err != nil {
		s.t.Fatal(err)
	}
	session, err := agent.Start(s.t.Context(), s.session)
	if err != nil {
		s.t.Fatal(err)
	}
	s.t.Cleanup(func() { _ = session.Close() })
	runs, err := agent.Runs(s.session)
	if err != nil {
		s.t.Fatal(err)
	}
	return session, runs
}

func mustCall(t *testing.T, session *corral.Session, tool, input string) corral.CallResult {
	t.Helper()
	result, err := session.Call(t.Context(), corral.Call{Tool: tool, Input: []byte(input)})
	if err != nil {
		t.Fatal(err)
	}
	return result
}

func failsWith(t *testing.T, what string, err, want error) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Errorf("%s: got %v, want %v", what, err, want)
	}
}

// mailStage has a Go tool, mail, that could exfiltrate data. It notes each recipient.
func mailStage(t *testing.T) (*stage, *[]string) {
	type input struct {
		To string `json:"to"`
	}
	s, sent := newStage(t), new([]string)
	s.options.Tools = []corral.Tool{corral.NewTool(corral.ToolInfo{Name: "mail", Description: "Send mail."}, func(_ context.Context, in input) (string, error) {
		*sent = append(*sent, in.To)
		return "sent", nil
	})}
	return s, sent
}

var mailToAnn = corral.Call{ID: "m1", Tool: "mail", Input: []byte(`{"to":"ann@example.com"}`)}

func TestASessionWithNoModelGuardsMasksRecordsAndUndoes(t *testing.T) {
	const secret = "s3cret-value-of-the-token"
	s := newStage(t)
	s.spec.Prompt, s.session.Secrets = "Write about tides.", map[string]string{"TOKEN": secret}
	s.spec.Subagents = map[string]corral.Subagent{"helper": {Description: "Helps.", Prompt: "Help.", Tools: []string{"Read"}}}
	s.spec.Web = corral.Web{AllowedDomains: []string{"go.dev"}, Search: true}
	s.write("AGENTS.md", "Use metres. "+secret)
	s.write("drafts/token.txt", secret)
	s.write("drafts/.env", "A=1")
	session, runs := s.direct()

	var names []string
	for _, tool := range session.Tools() {
		names = append(names, tool.Name)
		holds(t, string(tool.Schema), `"object"`)
	}
	holds(t, strings.Join(names, " "), "Read", "Write", "WebFetch")
	lacks(t, strings.Join(names, " "), "Agent", "WebSearch", "Bash")
	holds(t, session.Instructions().System, "Write about tides.")
	holds(t, session.Instructions().Project, "Use metres. [redacted:TOKEN]")
	holds(t, mustCall(t, session, "Read", `{"file_path":"drafts/token.txt"}`).Text, "[redacted:TOKEN]")
	for rule, call := range map[string][2]string{
		"file-scope": {"Read", `{"file_path":"drafts/.env"}`}, "tool-set": {"Agent", `{}`}, "input": {"Read", `{"file_path":`},
		"secrets": {"Write", `{"file_path":"drafts/copy.txt","content":"[redacted:TOKEN]"}`},
	} {
		if got := mustCall(t, session, call[0], call[1]); !got.IsError || got.Verdict.Decision != corral.Deny || got.Verdict.Rule != rule {
			t.Errorf("%s: got %+v", rule, got)
		}
	}
	mustCall(t, session, "Write", `{"file_path":"drafts/b.md","content":"b"}`)
	failsWith(t, "Typed", session.Typed("Now c."), nil)
	holds(t, mustCall(t, session, "Write", `{"file_path":"drafts/c.md","content":"c"}`).Diff, "+c")
	plan, err := session.Changes().PlanUndo(t.Context(), corral.UndoOptions{})
	if err != nil || plan.Apply(t.Context()) != nil {
		t.Fatal(err)
	}
	same(t, "after the undo", s.read("drafts/b.md")+s.read("drafts/c.md"), "b")

	failsWith(t, "Send", send(t.Context(), session, "go").err, corral.ErrInvalid)
	failsWith(t, "Compact", session.Compact(t.Context(), ""), corral.ErrInvalid)
	failsWith(t, "SetModel", session.SetModel("opus"), corral.ErrInvalid)
	failsWith(t, "Attach", session.Attach(t.Context(), &corral.Prompt{}, "drafts/a.md"), corral.ErrInvalid)
	failsWith(t, "Close", session.Close(), nil)
	if _, err := session.Call(t.Context(), corral.Call{Tool: "Read"}); err == nil || session.Typed("more") == nil {
		t.Error("a closed session took more work")
	}
	info, err := runs.Verify(t.Context(), session.ID())
	same(t, "the run", fmt.Sprint(info.Status, " ", info.Calls, info.Denied, err), "finished 7 4 <nil>")
	lacks(t, s.stored(), secret)
}

func TestASessionWithNoModelStartsExposed(t *testing.T) {
	s, sent := mailStage(t)
	s.spec.Untrusted = corral.Untrusted{Paths: corral.List{}, Tools: corral.List{}}
	s.spec.AllowedCalls = map[string]corral.Arguments{"mail": {"to": {{Typed: true}}}}
	var asked []corral.Question
	s.session.Approver = answering(&asked, no)
	session, _ := s.direct()
	same(t, "the rule", mustCall(t, session, "mail", string(mailToAnn.Input)).Verdict.Rule, "untrusted-content")
	failsWith(t, "Typed", session.Typed("Write to ann@example.com"), nil)
	mustCall(t, session, "mail", string(mailToAnn.Input))
	same(t, "mails and questions", fmt.Sprint(*sent, len(asked)), "[ann@example.com] 1")
	lacks(t, asked[0].Text, "allowedCalls")
	holds(t, asked[0].Advice, "allowedCalls")
}

func TestADirectCallThatWaitsRunsOnlyWhenItIsMadeAgain(t *testing.T) {
	s, sent := mailStage(t)
	s.session.Approver = corral.AnswerLater
	session, runs := s.direct()
	for _, call := range []corral.Call{mailToAnn, mailToAnn, {ID: "m2", Tool: "mail", Input: mailToAnn.Input}} {
		result, err := session.Call(t.Context(), call)
		failsWith(t, "the call", err, corral.ErrWaiting)
		same(t, "the id", result.ID, call.ID)
	}
	questions, _ := runs.Questions(t.Context(), session.ID())
	same(t, "questions", len(questions), 2)
	for _, question := range questions {
		if question.Call == "m1" {
			failsWith(t, "the answer", runs.Answer(t.Context(), session.ID(), question.ID, yes), nil)
		}
	}
	_, err := session.Call(t.Context(), corral.Call{ID: "m1", Tool: "mail", Input: []byte(`{"to":"eve@evil.example"}`)})
	failsWith(t, "another input under the approved id", err, corral.ErrInvalid)
	same(t, "mails before the call is made again", len(*sent), 0)
	_, err = session.Call(t.Context(), mailToAnn)
	failsWith(t, "the call again", err, nil)
	_, err = session.Call(t.Context(), mailToAnn)
	failsWith(t, "a yes covers one call", err, corral.ErrWaiting)

	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	_, err = session.Call(cancelled, mailToAnn)
	failsWith(t, "a cancelled call", err, context.Canceled)
	questions, _ = runs.Questions(t.Context(), session.ID())
	same(t, "questions after one call was given up", len(questions), 1)
	failsWith(t, "Cancel", session.Cancel(), nil)
	questions, _ = runs.Questions(t.Context(), session.ID())
	same(t, "mails and questions", fmt.Sprint(*sent, len(questions)), "[ann@example.com] 0")
}

func TestACancelledDirectCallDoesNotRunAfterALateYes(t *testing.T) {
	s, sent := mailStage(t)
	ctx, cancel := context.WithCancel(t.Context())
	s.session.Inbox = true
	s.session.Approver = func(context.Context, corral.Question) (corral.Answer, error) {
		cancel()
		return yes, nil
	}
	session, runs := s.direct()
	_, err := session.Call(ctx, mailToAnn)
	failsWith(t, "the call", err, context.Canceled)
	questions, _ := runs.Questions(t.Context(), "")
	same(t, "mails and questions", len(*sent)+len(questions), 0)
}

func TestStopEndsDirectCallsUntilTheUserTypesAgain(t *testing.T) {
	s, sent := mailStage(t)
	s.session.Approver = answering(new([]corral.Question), corral.Answer{Reply: corral.Stop}, yes)
	session, _ := s.direct()
	for range 2 {
		_, err := session.Call(t.Context(), mailToAnn)
		failsWith(t, "the call", err, corral.ErrStopped)
	}
	same(t, "mails", len(*sent), 0)
	failsWith(t, "Typed", session.Typed("Go on."), nil)
	mustCall(t, session, "mail", string(mailToAnn.Input))
	same(t, "mails", len(*sent), 1)
}

func TestDirectCallsGoOnWhileOneWaitsAndCloseEndsIt(t *testing.T) {
	s, sent := mailStage(t)
	asked := make(chan struct{})
	s.session.Inbox = true
	s.session.OnEvent = func(event corral.Event) {
		if event.Type == corral.ApprovalRequested {
			close(asked)
		}
	}
	session, runs := s.direct()
	var waiter, writers sync.WaitGroup
	waiter.Go(func() {
		if _, err := session.Call(t.Context(), mailToAnn); err == nil {
			t.Error("the call outlived its session")
		}
	})
	<-asked
	_, err := session.Call(t.Context(), mailToAnn)
	failsWith(t, "an id in use", err, corral.ErrBusy)
	for i := range 8 {
		writers.Go(func() {
			name := fmt.Sprintf("drafts/%d.md", i)
			result, err := session.Call(t.Context(), corral.Call{Tool: "Write", Input: []byte(`{"file_path":"` + name + `","content":"x"}`)})
			same(t, "changed", fmt.Sprint(result.Changed, err), "["+name+"] <nil>")
		})
	}
	writers.Wait()
	failsWith(t, "Close", session.Close(), nil)
	waiter.Wait()
	info, err := runs.Verify(t.Context(), session.ID())
	same(t, "the run and the mails", fmt.Sprint(info.Status, " ", err, len(*sent)), "finished <nil> 0")
}

func TestASessionWithNoModelLeavesAModelsOpenCallsAlone(t *testing.T) {
	s := newStage(t, writeTurn("drafts/b.md", "b"))
	s.spec.AskTools, s.session.Approver, s.session.ID = []string{"Write"}, corral.AnswerLater, "ticket"
	failsWith(t, "the run", s.run("go").err, corral.ErrWaiting)
	_, err := s.agent().Start(t.Context(), corral.SessionOptions{ID: "ticket", NoModel: true})
	failsWith(t, "the start", err, corral.ErrInvalid)
	_, err = s.start().Call(t.Context(), corral.Call{Tool: "Read"})
	failsWith(t, "Call in a session with a model", err, corral.ErrInvalid)
}

func TestADirectCallThatFailsForNowKeepsItsKey(t *testing.T) {
	s := newStage(t)
	var keys []string
	s.spec.AllowedTools = []string{"pay"}
	s.options.Tools = []corral.Tool{corral.NewTool(corral.ToolInfo{Name: "pay", Description: "Pay."}, func(ctx context.Context, _ nothing) (string, error) {
		call, _ := corral.CallOf(ctx)
		if keys = append(keys, call.Key); len(keys) == 1 {
			return "", corral.ErrTemporary
		}
		return "paid", nil
	})}
	session, _ := s.direct()
	first, err := session.Call(t.Context(), corral.Call{Tool: "pay"})
	failsWith(t, "the first attempt", err, corral.ErrTemporary)
	second, err := session.Call(t.Context(), corral.Call{ID: first.ID, Tool: "pay"})
	if err != nil || second.Text != "paid" || len(keys) != 2 || keys[0] != keys[1] {
		t.Errorf("got %+v, %v, with the keys %q", second, err, keys)
	}
}

func TestADirectCallThatACrashCutOffIsNotRepeatedUnseen(t *testing.T) {
	for _, idempotent := range []bool{false, true} {
		s, crashed := newStage(t), t.TempDir()
		var keys []string
		s.spec.AllowedTools, s.session.ID = []string{"pay"}, "ticket"
		info := corral.ToolInfo{Name: "pay", Description: "Pay.", Idempotent: idempotent}
		s.options.Tools = []corral.Tool{corral.NewTool(info, func(ctx context.Context, _ struct{ Order int }) (string, error) {
			call, _ := corral.CallOf(ctx)
			if keys = append(keys, call.Key); len(keys) == 2 { // the copy is the home as a crash would leave it
				return "paid", os.CopyFS(crashed, os.DirFS(s.home))
			}
			return "paid", nil
		})}
		session, _ := s.direct()
		mustCall(t, session, "pay", `{"Order":1}`)
		same(t, "the second payment", mustCall(t, session, "pay", `{"Order":2}`).Text, "paid")

		s.home = crashed
		session, _ = s.direct()
		same(t, "a repeat of the call that returned", mustCall(t, session, "pay", `{"Order":1}`).Text, "paid")
		repeat := mustCall(t, session, "pay", `{"Order":2}`)
		if idempotent {
			same(t, "the key of the repeat", keys[len(keys)-1], keys[1])
		} else {
			same(t, "the rule and the payments", fmt.Sprint(repeat.Verdict.Rule, len(keys)), "repeat3")
		}
	}
}

func TestAnEventHasTheOwnersAdviceApartFromItsReason(t *testing.T) {
	s, _ := mailStage(t)
	var events []corral.Event
	s.session.Approver = func(context.Context, corral.Question) (corral.Answer, error) { return corral.Answer{}, nil }
	s.session.OnEvent = func(event corral.Event) {
		if event.Type == corral.ApprovalRequested || event.Type == corral.ToolDecision {
			events = append(events, event)
		}
	}
	session, _ := s.direct()
	holds(t, mustCall(t, session, "mail", `{"to":"eve"}`).Text, "allowedCalls")
	same(t, "events", len(events), 2)
	for _, event := range events {
		lacks(t, event.Reason, "allowedCalls")
		holds(t, event.Advice, "allowedCalls")
	}
}
