package scenarios

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/corral/corral"
	"github.com/corral/corral/internal/engine/scripted"
)

type payout struct {
	Amount float64 `json:"amount"`
}

// bank is an agent with a refund tool that allowedCalls approves up to a total of 100.
type bank struct {
	*stage
	keys   []string // of every attempt
	faults []func() error
	asked  []corral.Question
}

func payOut(amount string) scripted.Turn { return scripted.Use("refund", `{"amount":`+amount+`}`) }

func newBank(t *testing.T, idempotent bool, turns ...scripted.Turn) *bank {
	b := &bank{stage: newStage(t, turns...)}
	b.session.ID, b.session.Approver = "ticket-1", answering(&b.asked)
	b.spec.AllowedCalls = map[string]corral.Arguments{"refund": {"amount": {{Total: new(100.0)}}}}
	b.spec.Subagents = map[string]corral.Subagent{"helper": {Description: "helps", Tools: []string{"refund"}}}
	b.options.Tools = []corral.Tool{corral.NewTool(corral.ToolInfo{Name: "refund", Idempotent: idempotent},
		func(ctx context.Context, _ payout) (string, error) { return "paid", b.attempt(ctx) })}
	return b
}

func (b *bank) attempt(ctx context.Context) error {
	call, _ := corral.CallOf(ctx)
	if b.keys = append(b.keys, call.Key); len(b.keys) <= len(b.faults) {
		return b.faults[len(b.keys)-1]()
	}
	return nil
}

// attempts gives a letter for each attempt, the same for the same key.
func (b *bank) attempts() (letters string) {
	var distinct []string
	for _, key := range b.keys {
		if !slices.Contains(distinct, key) {
			distinct = append(distinct, key)
		}
		letters += string(rune('a' + slices.Index(distinct, key)))
	}
	return letters
}

// crashDuring leaves the run as a crash in the middle of the turn's refund would, and gives the model a new script.
func (b *bank) crashDuring(turn scripted.Turn, after ...scripted.Turn) {
	crashed, crash := snapshot(b.stage)
	b.model, b.faults = scripted.New(turn), []func() error{func() error { crash(); return nil }}
	b.run("go")
	b.home, b.model = crashed, scripted.New(after...)
}

func failing(err error) func() error { return func() error { return err } }

var errDown = fmt.Errorf("%w: the service is down", corral.ErrTemporary)

func TestARetryAfterACrashIsCountedOnceAndAsksNobody(t *testing.T) {
	b := newBank(t, true)
	b.crashDuring(payOut("60"), payOut("40"), payOut("1"))
	same(t, "verdicts", b.goOn().verdicts(), "allow allow untrusted-content")
	same(t, "attempts", b.attempts(), "aab")
	same(t, "questions", len(b.asked), 1)
}

func TestAStartedCallThatCannotRunAgainIsNotDenied(t *testing.T) {
	for name, c := range map[string]struct {
		deploy   func(*bank)
		repeat   scripted.Turn
		attempts string
		question string
	}{
		"a failing hook": {repeat: payOut("60"), attempts: "aa", deploy: func(b *bank) {
			faults := []error{errors.New("no database"), nil}
			b.options.Hooks = []corral.Hook{func(context.Context, corral.Call) (_ corral.HookResult, err error) {
				err, faults = faults[0], faults[1:]
				return corral.HookResult{}, err
			}}
		}},
		"a changed schema": {repeat: scripted.Use("refund", `{"cents":6000}`), attempts: "a", question: "was cut off", deploy: func(b *bank) {
			b.spec.AllowedCalls, b.spec.AllowedTools = nil, []string{"refund"}
			b.options.Tools[0] = corral.NewTool(corral.ToolInfo{Name: "refund", Idempotent: true}, func(ctx context.Context, _ struct {
				Cents int `json:"cents"`
			}) (string, error) {
				return "paid", b.attempt(ctx)
			})
		}},
		"another input": {repeat: scripted.Say("Sorry."), attempts: "a", question: "already started", deploy: func(b *bank) {
			b.options.Hooks = []corral.Hook{func(context.Context, corral.Call) (corral.HookResult, error) {
				return corral.HookResult{Input: []byte(`{"amount":900}`)}, nil
			}}
		}},
	} {
		t.Run(name, func(t *testing.T) {
			b := newBank(t, true)
			b.crashDuring(payOut("60"), c.repeat)
			c.deploy(b)
			got := b.goOn()
			first := got.of(corral.ToolResult)[0]
			holds(t, first.Text, "outcome is unknown")
			lacks(t, first.Text, "Denied", "call again")
			holds(t, got.text(corral.Warning), "keeps it from running again")
			same(t, "denials on record", strings.Count(b.stored(), `"decision":"deny"`), strings.Count(got.verdicts(), "repeat"))
			same(t, "attempts", b.attempts(), c.attempts)
			if same(t, "asked", len(b.asked) > 0, c.question != ""); len(b.asked) > 0 {
				holds(t, b.asked[0].Text, c.question)
			}
		})
	}
}

func TestTheSameCallAsksWhileItsOutcomeIsUnknown(t *testing.T) {
	for name, cut := range map[string]scripted.Turn{"the agent's": payOut("5"), "a subagent's": delegate("helper", "pay", payOut("5"))} {
		b := newBank(t, false)
		b.crashDuring(cut, payOut("5"), payOut("6"), payOut("5"), payOut("5"))
		b.session.Approver = answering(&b.asked, no, yes)
		same(t, name, b.goOn().verdicts(), "repeat allow allow allow")
		same(t, "attempts", b.attempts(), "abcd")
		same(t, "questions", len(b.asked), 2)
	}
}

func TestOnlyATimeoutLeavesAFailedCallInDoubt(t *testing.T) {
	b := newBank(t, false, payOut("5"), payOut("5"), payOut("5"), payOut("5"))
	b.faults = []func() error{failing(errors.New("declined")), failing(context.DeadlineExceeded), failing(context.DeadlineExceeded)}
	b.session.Approver = answering(&b.asked, corral.Answer{Reply: corral.YesForSession})
	same(t, "verdicts", b.run("go").verdicts(), "allow allow allow repeat")
	same(t, "attempts", b.attempts(), "abc")
}

func TestAnIdempotentCallThatFailsKeepsItsKeyAndIsCountedOnce(t *testing.T) {
	b := newBank(t, true, payOut("40"), payOut("40"), payOut("40"), payOut("40"), payOut("40"))
	b.faults = []func() error{failing(context.DeadlineExceeded), failing(errors.New("connection reset"))}
	same(t, "verdicts", b.run("go").verdicts(), "allow allow allow allow untrusted-content")
	same(t, "attempts", b.attempts(), "aaab")

	b = newBank(t, true, payOut("500"), payOut("500"))
	b.faults, b.session.Approver = []func() error{failing(context.DeadlineExceeded)}, answering(&b.asked, yes)
	b.run("go")
	same(t, "attempts of a call that needs approval", b.attempts(), "a")
}

func TestATemporaryErrorLeavesTheCallOpenForARetryWithItsKey(t *testing.T) {
	once := func() func() error {
		err := errDown
		return func() (first error) { first, err = err, nil; return first }
	}
	for name, c := range map[string]struct {
		arrange  func(*bank)
		attempts string
	}{
		"a tool": {func(b *bank) { b.faults = []func() error{once()} }, "aa"},
		"a hook": {func(b *bank) {
			fail := once()
			b.options.Hooks = []corral.Hook{func(_ context.Context, call corral.Call) (result corral.HookResult, err error) {
				if call.Tool == "refund" {
					err = fail()
				}
				return result, err
			}}
		}, "a"},
		"a meter": {func(b *bank) {
			fail := once()
			b.options.Meters = []corral.Meter{{Before: func(context.Context, corral.ModelRequest) error {
				if len(b.keys) == 0 {
					return nil
				}
				return fail()
			}}}
		}, "a"},
	} {
		for _, turn := range []scripted.Turn{payOut("60"), delegate("helper", "pay", payOut("60"))} {
			b := newBank(t, false, turn)
			c.arrange(b)
			first := b.run("go")
			same(t, name+": the error is temporary", errors.Is(first.err, corral.ErrTemporary), true)
			same(t, name+": status", first.last().Status, corral.Paused)
			second := b.goOn()
			same(t, name+": status after the retry", second.last().Status, corral.Finished)
			same(t, name+": attempts", b.attempts(), c.attempts)
			same(t, name+": questions", len(b.asked), 0)
			lacks(t, b.model.Text(), "the service is down")
			lacks(t, b.stored(), `"decision":"deny"`)
		}
	}
}

func TestARetryThatIsInterruptedBeforeItRunsStaysOpen(t *testing.T) {
	b := newBank(t, true)
	b.crashDuring(payOut("60"))
	session := b.start()
	for event := range session.Continue(t.Context()) { //nolint:errcheck // the test looks at what the run leaves behind
		if event.Type == corral.ToolDecision {
			break
		}
	}
	b.must(session.Close())
	same(t, "attempts before", b.attempts(), "a")
	b.goOn()
	same(t, "attempts", b.attempts(), "aa")
	lacks(t, b.stored(), "did not run")
}

func TestACallThatNeverRanOrThatReturnedIsNotInDoubt(t *testing.T) {
	b := newBank(t, false, payOut("5"))
	session := b.start()
	for event := range session.Send(t.Context(), "go") { //nolint:errcheck // the test looks at what the run leaves behind
		if event.Type == corral.ToolDecision {
			break
		}
	}
	b.must(session.Close())
	b.model = scripted.New(payOut("5"))
	same(t, "verdicts after a call that never ran", b.goOn().verdicts(), "allow")

	b = newBank(t, false, payOut("5"), payOut("5"), payOut("5"))
	b.spec.AskTools, b.session.Approver = []string{"refund"}, answering(&b.asked, no, yes, yes)
	b.run("go")
	lacks(t, b.asked[1].Text+b.asked[2].Text, "cut off", "already started")
}

func TestAHostWithItsOwnLoopRetriesATemporaryErrorByItsID(t *testing.T) {
	b := newBank(t, false)
	b.session.NoModel, b.faults = true, []func() error{failing(errDown)}
	session, call := b.start(), corral.Call{ID: "call-1", Tool: "refund", Input: []byte(`{"amount":60}`)}
	_, err := session.Call(t.Context(), call)
	same(t, "the error is temporary", errors.Is(err, corral.ErrTemporary), true)
	_, err = session.Call(t.Context(), call)
	b.must(err)
	same(t, "attempts", b.attempts(), "aa")
	same(t, "questions", len(b.asked), 0)
}
