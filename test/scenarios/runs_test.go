package scenarios

import (
	"context"
	"crypto/sha256"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/corral/corral"
	"github.com/corral/corral/internal/engine/scripted"
)

func (s *stage) listed() string {
	var all []string
	for run, err := range s.runs().List(s.t.Context()) {
		s.must(err)
		all = append(all, run.ID+" "+string(run.Status))
	}
	return strings.Join(all, ", ")
}

func TestRunsAreListedAndDeletedByTheirExactIDs(t *testing.T) {
	onEachStore(t, func(t *testing.T, s *till) {
		s.run("go")
		same(t, "runs", s.listed(), "ticket-1 waiting")
		for _, id := range []string{"ticket", "", "../runs/ticket-1", "ticket-1 ", "%"} {
			_, err := s.runs().History(t.Context(), id)
			fails(t, err, corral.ErrNoRun)
			fails(t, s.runs().Delete(t.Context(), id), corral.ErrNoRun)
		}
		_, err := s.agent().Start(t.Context(), corral.SessionOptions{Resume: "ticket"})
		fails(t, err, corral.ErrNoRun)
		_, err = s.agent().Start(t.Context(), corral.SessionOptions{ID: "../x"})
		fails(t, err, corral.ErrInvalid)

		session := s.start()
		same(t, "runs", s.listed(), "ticket-1 running")
		_, err = s.agent().Start(t.Context(), s.session)
		fails(t, err, corral.ErrBusy)
		fails(t, s.runs().Delete(t.Context(), "ticket-1"), corral.ErrBusy)
		s.must(session.Close())

		s.must(s.runs().Delete(t.Context(), "ticket-1"))
		same(t, "runs", s.listed(), "")
		same(t, "questions", len(s.pending()), 0)
		lacks(t, s.stored(), "walrus")
	}, refundTurn("walrus"))
}

func TestTenantsShareNoRunQuestionOrMemory(t *testing.T) {
	onEachStore(t, func(t *testing.T, s *till) {
		s.spec.Memory, s.session.Tenant, s.session.SharedFolders = true, "acme", true
		s.run("I keep a walrus")
		question, own := s.onlyQuestion(), s.model
		for _, s.session.Tenant = range []string{"", "ACME", "acme/../acme", "%"} {
			same(t, "runs", s.listed(), "")
			same(t, "questions", len(s.pending()), 0)
			fails(t, s.reply(question, yes), corral.ErrNotWaiting)
			_, err := s.runs().History(t.Context(), "ticket-1")
			fails(t, err, corral.ErrNoRun)
			fails(t, s.runs().Delete(t.Context(), "ticket-1"), corral.ErrNoRun)

			s.model = scripted.New()
			s.run("hello") // under the same id
			lacks(t, s.model.Text(), "walrus")
		}
		s.model, s.session.Tenant = own, "acme"
		same(t, "question", s.onlyQuestion().ID, question.ID)
		s.did("")

		s.model, s.session.ID = scripted.New(), "ticket-2"
		s.run("hello")
		holds(t, s.model.Text(), "walrus")
	}, scripted.Use("remember", `{"name":"pet","type":"user","description":"walrus","body":"b","quote":"keep a walrus"}`), refundTurn("a"))
}

func TestAnAgentWithAStoreNeedsNoHomeOrProject(t *testing.T) {
	s := newTill(t, refundTurn("a"))
	s.usePostgres()
	for _, name := range []string{"CORRAL_HOME", "HOME", "XDG_STATE_HOME", "LocalAppData", "USERPROFILE"} {
		t.Setenv(name, "")
	}
	s.write("CLAUDE.md", "the walrus")
	t.Chdir(s.project)
	s.spec.Sources, s.spec.ExtraWritableDirs, s.project, s.home = corral.Folder{}, nil, "", ""
	s.run("go")

	elsewhere := t.TempDir()
	t.Chdir(elsewhere)
	s.must(s.reply(s.onlyQuestion(), yes))
	same(t, "status on another replica", s.goOn().last().Status, corral.Finished)
	s.did("refund a")
	lacks(t, s.model.Text(), "walrus")
	left, _ := os.ReadDir(elsewhere)
	same(t, "files made", len(left), 0)

	s.spec.Memory = true
	_, err := s.agent().Start(t.Context(), s.session)
	fails(t, err, corral.ErrInvalid)
	_, err = corral.New(s.spec, corral.Options{Store: s.options.Store})
	fails(t, err, corral.ErrInvalid)
}

func TestASessionWhoseRunWasTakenOverRunsNothing(t *testing.T) {
	s := newTill(t, refundTurn("a"))
	s.usePostgres()
	s.session.Approver = func(context.Context, corral.Question) (corral.Answer, error) {
		s.session.TakeOver, s.session.Approver = true, answering(new([]corral.Question), yes)
		same(t, "status of the new session", s.goOn().last().Status, corral.Finished)
		return yes, nil
	}
	fails(t, s.run("go").err, corral.ErrBusy)
	s.did("refund a")
	run, err := s.runs().Verify(t.Context(), "ticket-1")
	s.must(err)
	same(t, "status", run.Status, corral.Finished)
}

func TestWithAnotherKeyARunIsUnverifiedAndCannotBeAnswered(t *testing.T) {
	onEachStore(t, func(t *testing.T, s *till) {
		s.run("go")
		question, other := s.onlyQuestion(), sha256.Sum256(signingKey)
		s.options.SigningKey = other[:]
		same(t, "runs", s.listed(), "ticket-1 unverified")
		fails(t, s.reply(question, yes), corral.ErrUnknownKey)
		_, err := s.runs().Verify(t.Context(), "ticket-1")
		fails(t, err, corral.ErrDamaged)
		_, err = s.agent().Start(t.Context(), s.session)
		same(t, "it resumes", err == nil, false)
	}, refundTurn("a"))
}

func TestAnAnswerThatCorralDidNotSignIsNo(t *testing.T) {
	s := newTill(t, refundTurn("a"))
	s.run("go")
	path := filepath.Join(s.home, "agents/trial/inbox/ticket-1", s.onlyQuestion().ID, "answer.json")
	s.must(os.WriteFile(path, []byte(`{"reply":"yes"}`), 0o600))
	same(t, "verdicts", s.goOn().verdicts(), "approval")
	s.did("")
}

func TestAConversationThatWasCutShortDoesNotResume(t *testing.T) {
	s := newTill(t, notifyTurn("a"))
	path := filepath.Join(s.run("go").events[0].Dir, "conversation.jsonl")
	whole, err := os.ReadFile(path)
	s.must(err)
	lines := strings.SplitAfter(string(whole), "\n")
	for kept := range len(lines) - 1 {
		s.must(os.WriteFile(path, []byte(strings.Join(lines[:kept], "")), 0o600))
		_, verifying := s.runs().Verify(t.Context(), "ticket-1")
		_, resuming := s.agent().Start(t.Context(), s.session)
		if !errors.Is(verifying, corral.ErrDamaged) || !errors.Is(resuming, corral.ErrDamaged) {
			t.Fatalf("with %d lines: %v, %v", kept, verifying, resuming)
		}
	}
}

func TestAnIdempotentCallThatACrashCutShortRunsAgainWithItsKey(t *testing.T) {
	s := newTill(t, scripted.Use("pay", `{}`), scripted.Use("pay", `{}`))
	crashed, crash := snapshot(s.stage)
	var calls, hooked []corral.Call
	s.session.Project = s.project
	s.spec.AskTools, s.session.Tenant, s.session.Approver = []string{"pay"}, "acme", answering(new([]corral.Question), yes, yes, yes)
	s.options.Hooks = []corral.Hook{func(_ context.Context, call corral.Call) (corral.HookResult, error) {
		hooked = append(hooked, call)
		return corral.HookResult{}, nil
	}}
	s.options.Tools = append(s.options.Tools, corral.NewTool(corral.ToolInfo{Name: "pay", Idempotent: true}, func(ctx context.Context, _ nothing) (string, error) {
		call, _ := corral.CallOf(ctx)
		if calls = append(calls, call); len(calls) == 1 {
			crash()
		}
		return "paid", nil
	}))
	first := s.run("go").of(corral.ToolDecision)[0]
	s.home = crashed
	same(t, "verdicts", s.goOn().verdicts(), "allow allow")

	same(t, "identity", calls[0].Tenant+" "+calls[0].Run+" "+calls[0].ID, "acme ticket-1 "+first.Call)
	same(t, "the hook's key", hooked[0].Key, calls[0].Key)
	same(t, "the key after the crash", calls[2].Key, calls[0].Key)
	same(t, "two calls share a key", calls[1].Key == calls[0].Key, false)
}
