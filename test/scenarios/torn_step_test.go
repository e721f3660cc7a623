package scenarios

import (
	"bytes"
	"context"
	"os"
	"path/filepath"
	"testing"

	"github.com/corral/corral"
	"github.com/corral/corral/internal/store/runfiles"
	"github.com/corral/corral/runstore"
)

// tearingStore is the file store, as it is left by a kill between the two appends of one step.
type tearingStore struct {
	runfiles.Store
	kind string // of the entry that never reaches the transcript
}

type tearingWriter struct {
	runstore.Writer
	kind   string
	killed bool
}

func (s tearingStore) Create(ctx context.Context, run runstore.Run, first runstore.Change) (runstore.Writer, error) {
	writer, err := s.Store.Create(ctx, run, first)
	return &tearingWriter{Writer: writer, kind: s.kind}, err
}

func (w *tearingWriter) Append(ctx context.Context, change runstore.Change) error {
	if !w.killed && bytes.Contains(change.Transcript, []byte(`"kind":"`+w.kind+`"`)) {
		w.killed = w.Writer.Append(ctx, runstore.Change{Conversation: change.Conversation}) == nil
	}
	if w.killed {
		return os.ErrClosed
	}
	return w.Writer.Append(ctx, change)
}

// tearAt posts a prompt, and kills the run in the step that records the first entry of a kind.
func (b *bank) tearAt(kind string) {
	files := runfiles.Store{Home: filepath.Join(b.home, "store")}
	b.options.Store, b.options.SigningKey = tearingStore{files, kind}, signingKey
	b.post(b.session.ID, "first", "go")
	session := b.start()
	var last error
	for _, err := range session.Continue(b.t.Context()) {
		last = err
	}
	if b.must(session.Close()); last == nil {
		b.t.Fatal("the run was not killed")
	}
	b.options.Store = files
}

func TestAKillInsideAStepCountsAnAmountOnce(t *testing.T) {
	b := newBank(t, true, payOut("60"), payOut("40"), payOut("1"))
	b.tearAt("decided")
	b.must(b.start().Close()) // a session that does nothing must not bring the count back
	same(t, "verdicts", b.goOn().verdicts(), "allow allow untrusted-content")
	same(t, "attempts", b.attempts(), "ab")
}

func TestAKillInsideAStepKeepsThePromptInTheAuditLog(t *testing.T) {
	b := newBank(t, true, payOut("60"))
	b.tearAt("prompt")
	same(t, "verdicts", b.goOn().verdicts(), "allow")
	events, err := b.runs().History(t.Context(), b.session.ID)
	b.must(err)
	same(t, "the first event", events[0].Type, corral.Prompted)
}
