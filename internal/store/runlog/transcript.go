package runlog

import (
	"crypto/hmac"
	"encoding/json"
	"fmt"

	"github.com/corral/corral/internal/store/runfiles"
	"github.com/corral/corral/runstore"
)

// logs are a run's two chains. Each line of one says how many the other had, and the head, a
// signed note, says how far the transcript goes. So a cut tail shows.
type logs struct {
	store                    Store
	id                       string
	transcript, conversation chain
	promised                 int // the most lines that the transcript says the conversation had
}

type head struct {
	Version int    `json:"version"`
	Lines   int    `json:"lines"`
	Last    string `json:"last"` // the mac of that line
	MAC     string `json:"mac"`
}

type storedEntry struct {
	After int `json:"after,omitempty"` // this many lines of the conversation
	Entry
}

func (s Store) newLogs(id string, k key) logs {
	return logs{
		store: s, id: id,
		transcript:   s.newChain(id, runfiles.TranscriptFile, k),
		conversation: s.newChain(id, runfiles.ConversationFile, k),
	}
}

func (l *logs) signHead(lines int, last string) string {
	return l.transcript.key.sign(last, fmt.Appendf(nil, "head of %s at %d", l.id, lines))
}

func (l *logs) head() []byte {
	lines, last := l.transcript.lines, l.transcript.mac
	return fmt.Appendf(nil, `{"version":%d,"lines":%d,"last":%q,"mac":%q}`, version, lines, last, l.signHead(lines, last))
}

func (l *logs) readHead() (h head, err error) {
	name := l.store.nameOf(l.id, runfiles.HeadFile)
	// A second look gets past a write that was under way.
	for range 2 {
		var state runstore.State
		if state, err = l.store.backend().Stat(l.store.context(), l.store.run(l.id)); err != nil {
			return h, err
		}
		if state.Head == nil {
			return h, &Damage{File: name, Problem: "is missing, so lines may have been cut"}
		}
		err = decodeSmall(name, state.Head, &h)
		if err == nil && !hmac.Equal([]byte(h.MAC), []byte(l.signHead(h.Lines, h.Last))) {
			err = &Damage{File: name, Problem: "was changed, so lines may have been cut"}
		}
		if err == nil {
			break
		}
	}
	return h, err
}

// readTranscript checks the transcript and gives visit each entry up to the first damage. If the
// only damage is that the last recorded line is torn, lost is true beside the error.
func (l *logs) readTranscript(visit func(Entry)) (lost bool, err error) {
	t := &l.transcript
	var h head
	var headErr error
	if t.key != nil {
		h, headErr = l.readHead() // first, as a run in use goes on writing
	}
	forked := false
	torn, err := t.scan(l.store.lines(l.id, runstore.Transcript), func(line []byte) error {
		if t.lines == h.Lines {
			forked = t.mac != h.Last
		}
		var stored storedEntry
		if err := json.Unmarshal(line, &stored); err != nil {
			return err
		}
		l.promised = max(l.promised, stored.After)
		visit(stored.Entry)
		return nil
	})
	switch {
	case err != nil:
		return false, err
	case headErr != nil:
		return false, headErr
	case forked:
		return false, &Damage{File: t.name, Line: h.Lines, Problem: "was changed"}
	case t.lines < h.Lines:
		return torn && t.lines+1 == h.Lines, t.damage(fmt.Sprintf("was cut: %d lines were recorded", h.Lines))
	}
	return false, nil
}

func (l *logs) readConversation(visit func(line []byte) error) error {
	_, err := l.conversation.scan(l.store.lines(l.id, runstore.Conversation), visit)
	return err
}

// checkLength refuses a conversation that was cut short: the model would repeat what it had done.
func (l *logs) checkLength() error {
	if l.conversation.lines < l.promised {
		return l.conversation.damage(fmt.Sprintf("was cut: %d lines were recorded", l.promised))
	}
	return nil
}
