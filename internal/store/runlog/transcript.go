package runlog

import (
	"cmp"
	"crypto/hmac"
	"encoding/json"
	"fmt"
	"iter"
	"slices"

	"github.com/corral/corral/internal/store/runfiles"
	"github.com/corral/corral/runstore"
)

// logs are a run's two chains. Each line of one says how many the other had, and the head, a
// signed note, says how far the transcript goes. So a cut tail shows.
type logs struct {
	store                    Store
	id                       string
	transcript, conversation chain
	promised                 int            // the most lines that the transcript says the conversation had
	summary                  Summary        // of the transcript so far
	asked                    map[string]int // how often it has each question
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

func (s Store) newLogs(id string, keys keyring) logs {
	return logs{
		store: s, id: id, summary: Summary{ID: id},
		transcript:   s.newChain(id, runfiles.TranscriptFile, keys),
		conversation: s.newChain(id, runfiles.ConversationFile, keys),
	}
}

func (l *logs) signHead(k key, lines int, last string) string {
	return k.sign(last, fmt.Appendf(nil, "head of %s at %d", l.id, lines))
}

// withHead adds to a change the head, and what a store needs to list the run.
func (l *logs) withHead(change runstore.Change) runstore.Change {
	lines, last, keys := l.transcript.lines, l.transcript.mac, l.transcript.keys
	change.Status, change.Unfinished = l.summary.Status, l.summary.CutOff()
	if l.store.Backend != nil { // the files keep none
		change.Summary = l.store.signSummary(keys, l.summary)
	}
	change.Head = fmt.Appendf(nil, `{"version":%d,"lines":%d,"last":%q,"mac":%q}`, version, lines, last, l.signHead(keys[0], lines, last))
	return change
}

func (l *logs) noteQuestion(entry Entry) {
	if entry.Kind != Asked {
		return
	}
	if l.asked == nil {
		l.asked = map[string]int{}
	}
	l.asked[entry.Question]++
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
		signed := func(k key) bool { return hmac.Equal([]byte(h.MAC), []byte(l.signHead(k, h.Lines, h.Last))) }
		if err == nil && !slices.ContainsFunc(l.transcript.keys, signed) {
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
	if t.keys != nil {
		h, headErr = l.readHead() // first, as a run in use goes on writing
	}
	if headErr != nil {
		h = head{}
	}
	lost, err = l.scanTranscript(l.store.lines(l.id, runstore.Transcript), h, visit)
	if err == nil {
		err = headErr
	}
	return lost, err
}

// scanTranscript checks the lines that follow the transcript's last, and that they reach the head.
func (l *logs) scanTranscript(lines iter.Seq2[[]byte, error], h head, visit func(Entry)) (lost bool, err error) {
	t := &l.transcript
	forked := false
	torn, err := t.scan(lines, func(line []byte) error {
		if t.lines == h.Lines {
			forked = t.mac != h.Last
		}
		var stored storedEntry
		if err := json.Unmarshal(line, &stored); err != nil {
			return err
		}
		l.promised = max(l.promised, stored.After)
		stored.Seq = int64(t.lines)
		l.summary.add(stored.Entry)
		l.noteQuestion(stored.Entry)
		visit(stored.Entry)
		return nil
	})
	switch {
	case err != nil:
		return false, err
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

// ReadAfter gives visit the entries whose Seq is above after. If there are none it reads only the
// head, and otherwise one line more than it gives. Only Read checks the lines before those.
func (s Store) ReadAfter(id string, after int64, visit func(Entry)) error {
	if after > 0 && s.Dir == "" { // in a runs folder, only the first line tells whose run it is
		var entries []Entry
		err := s.readTail(id, after, func(entry Entry) { entries = append(entries, entry) })
		// Earlier releases stored no Asking, and only the whole transcript can supply it.
		if err == nil && !slices.ContainsFunc(entries, func(entry Entry) bool { return entry.Kind == Asked && entry.Asking == 0 }) {
			for _, entry := range entries {
				visit(entry)
			}
			return nil
		}
	}
	// Reading from the start also tells best what is wrong.
	if err := s.Check(id); err != nil {
		return err
	}
	asked := map[string]int{}
	summary := s.Read(id, func(entry Entry) {
		if entry.Kind == Asked {
			asked[entry.Question]++
			entry.Asking = asked[entry.Question]
		}
		if entry.Seq > after {
			visit(entry)
		}
	})
	return summary.Fault()
}

func (s Store) readTail(id string, after int64, visit func(Entry)) error {
	keys, err := s.loadKeys()
	if err := cmp.Or(err, CheckID(id)); err != nil {
		return err
	}
	l := s.newLogs(id, keys)
	h, err := l.readHead()
	if err != nil || int64(h.Lines) <= after {
		return err
	}
	// Line number after gives the mac that the next line was signed with.
	lines := func(yield func([]byte, error) bool) {
		for line, err := range s.backend().Lines(s.context(), s.run(id), runstore.Transcript, after-1) {
			if err == nil && l.transcript.lines == 0 && len(line) > sealSize {
				l.transcript.lines, l.transcript.mac = int(after), string(line[len(line)-sealSize+len(macField):][:macSize])
			} else if !yield(line, err) {
				return
			}
		}
	}
	_, err = l.scanTranscript(lines, h, visit)
	return err
}
