package dispatch

import (
	"context"
	"errors"
	"strings"
	"testing"

	"github.com/corral/corral/internal/engine/convo"
	"github.com/corral/corral/internal/guard"
	"github.com/corral/corral/internal/store/runlog"
	"github.com/corral/corral/internal/tool/ask"
)

func TestAVerdictBetweenTwoPromptsReachesTheNextListener(t *testing.T) {
	p := newPath(t, ask.No)
	p.Journal.Warn("a warning")
	if err := p.Authorize(p.ctx, "mcp__crm", &guard.Host{Address: "crm.test:443", Refusal: "it is not listed"}); err == nil {
		t.Error("the host was allowed")
	}
	if warnings := p.Journal.Backlog(); len(warnings) != 1 {
		t.Errorf("the warnings are %q", warnings)
	}
	var shown []Event
	p.Journal.Listen(func(event Event) { shown = append(shown, event) })
	if len(shown) != 1 || shown[0].Kind != runlog.Judged || shown[0].Tool != "mcp__crm" || shown[0].Target != "crm.test:443" || shown[0].Decision != "deny" {
		t.Errorf("got %+v", shown)
	}
}

func TestAQuestionNamesAnyActionButTheCallItself(t *testing.T) {
	p := newPath(t, ask.No)
	var asked []string
	p.Asker.Desk.Approver = func(_ context.Context, question ask.Question) (ask.Answer, error) {
		asked = append(asked, question.Tool+","+question.Action+","+question.Target)
		return ask.Answer{Reply: ask.No}, nil
	}
	_ = p.Authorize(p.ctx, "mcp__crm", &guard.Host{Address: "crm.test:443"})
	_, _ = p.Run(p.ctx, p.caller, []convo.Block{{Kind: convo.Call, ID: "1", Name: "pay"}})
	if got := strings.Join(asked, " "); got != "mcp__crm,host,crm.test:443 pay,," {
		t.Errorf("got %q", got)
	}
}

func TestAnActionThatIsNotInTheAuditLogIsDenied(t *testing.T) {
	p := newPath(t, ask.Yes)
	listed := &guard.Host{Address: "crm.test:443", Listed: true}
	if err := p.Authorize(p.ctx, "mcp__crm", listed); err != nil {
		t.Fatal(err)
	}
	p.store.failsAt = `"judged"`
	if err := p.Authorize(p.ctx, "mcp__crm", listed); err == nil || !errors.Is(context.Cause(p.ctx), ErrUnrecorded) {
		t.Errorf("got %v, and the run ended with %v", err, context.Cause(p.ctx))
	}
}

func TestAQuestionAboutAServersActionCannotWait(t *testing.T) {
	p := newPath(t, ask.Later)
	if err := p.Authorize(p.ctx, "mcp__crm", &guard.Host{Address: "crm.test:443"}); err == nil || errors.Is(err, ErrWaiting) {
		t.Errorf("got %v", err)
	}
}

// A question that was stored with its advice inside its text must keep its answer.
func TestADigestDoesNotDependOnWhereTheAdviceStands(t *testing.T) {
	p := newPath(t, ask.No)
	c := p.newCall()
	joined, apart := ask.Question{Text: "Why. How."}, ask.Question{Text: "Why.", Advice: "How."}
	if p.Asker.digest(c, joined) != p.Asker.digest(c, apart) || p.Asker.digest(c, apart) == p.Asker.digest(c, ask.Question{Text: "Why."}) {
		t.Error("the digest does not cover just the text and the advice")
	}
}

func TestOnlyARefusedTargetIsCutInTheAuditLog(t *testing.T) {
	p := newPath(t, ask.No)
	var recorded []int
	p.Journal.Written = func(event Event) { recorded = append(recorded, len(event.Target)) }
	address := strings.Repeat("a", 60_000)
	_ = p.Authorize(p.ctx, "mcp__crm", &guard.Host{Address: address, Refusal: "it is no host"})
	_ = p.Authorize(p.ctx, "mcp__crm", &guard.Host{Address: address, Listed: true})
	if len(recorded) != 2 || recorded[0] > 5000 || recorded[1] != len(address) {
		t.Errorf("the targets have the lengths %v", recorded)
	}
}
