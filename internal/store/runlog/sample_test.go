package runlog

import (
	"bytes"
	"os"
	"slices"
	"testing"

	"github.com/corral/corral/internal/engine/convo"
	"github.com/corral/corral/internal/guard/fact"
)

// testdata/v1 is a home that version 1 wrote. Never write it anew: every later version must open it.
func TestARunOfVersion1StillOpens(t *testing.T) {
	s := newStore(t)
	must(t, os.CopyFS(s.Home, os.DirFS("testdata/v1")))
	id, err := s.Latest(project)
	must(t, err)

	got := s.Verify(id)
	usage := convo.Usage{Turns: 2, InputTokens: 1000, OutputTokens: 120, CacheReadTokens: 900}
	if got.Status != "interrupted" || got.Prompt != "Draft a quiz on fractions." || got.Calls != 3 || got.Denied != 1 || got.Usage != usage {
		t.Errorf("summary = %+v", got)
	}

	past := resume(t, s, id)
	if len(past.Messages) != 4 || past.Messages[1].Blocks[0].Signature != "c2lnbmVk" || past.Prefix.Tools[0].Name != "Read" {
		t.Errorf("conversation = %+v after %+v", past.Messages, past.Prefix)
	}
	mode := slices.ContainsFunc(past.Facts, func(f fact.Fact) bool { return f.Mode == "interactive" })
	exposed := slices.ContainsFunc(past.Facts, func(f fact.Fact) bool { return f.Exposure == "sources/unit.md" })
	if !mode || !exposed {
		t.Errorf("facts = %+v", past.Facts)
	}
	if open := past.Open["call_3"]; len(past.Open) != 1 || len(open) != 3 || open[2].By != "terminal" {
		t.Errorf("open = %+v", past.Open)
	}
	if damage := s.Verify(id).Damage; damage != nil {
		t.Error(damage)
	}
}

// testdata/rotated has a tenant's run that a runner paused after the key was rotated, and its cancellation.
func TestARunWithTwoKeysAndACancellationStillOpens(t *testing.T) {
	s := Store{Home: t.TempDir(), Agent: "desk", Key: bytes.Repeat([]byte("n"), KeySize), VerificationKeys: [][]byte{bytes.Repeat([]byte("o"), KeySize)}}
	must(t, os.CopyFS(s.Home, os.DirFS("testdata/rotated")))
	for run, err := range s.Active() {
		must(t, err)
		s.Tenant = run.Tenant
	}
	if summary := s.Verify("ticket-1"); s.Tenant != "acme" || summary.Fault() != nil || !summary.CutOff() {
		t.Fatalf("the tenant %q has %+v", s.Tenant, summary)
	}
	if queue, err := s.Queue("ticket-1"); len(queue) != 1 || !queue[0].Cancels() || queue[0].Fault != nil {
		t.Errorf("the queue is %+v: %v", queue, err)
	}
	if sender := resume(t, s, "ticket-1").Sender; sender.User != "user-88" || sender.Metadata["plan"] != "gold" {
		t.Errorf("the sender is %+v", sender)
	}
}
