package runlog

import (
	"cmp"
	"errors"
	"time"

	"github.com/corral/corral/internal/engine/convo"
)

// The statuses of a run whose transcript does not end with Finished, or cannot be trusted.
const (
	Running    = "running"
	Unfinished = "unfinished"
	Damaged    = "damaged"
)

// Summary is the gist of a run, as far as its transcript verifies.
type Summary struct {
	ID    string `json:"id"`
	Dir   string `json:"dir"`
	Agent string `json:"agent,omitempty"`
	Header
	Started time.Time   `json:"started"`
	Updated time.Time   `json:"updated"`
	Status  string      `json:"status"`
	Prompt  string      `json:"prompt"` // the first
	Calls   int         `json:"calls"`
	Denied  int         `json:"denied"`
	Usage   convo.Usage `json:"usage"`
	Lines   int         `json:"lines"`
	Notes   []string    `json:"notes,omitempty"` // of lines that were lost
	Damage  *Damage     `json:"damage,omitempty"`

	earlier convo.Usage // before the last resumption
}

// Of reports whether the run belongs to the project.
func (s *Summary) Of(project string) bool { return sameFolder(s.Project, project) }

// IDs returns the ids of the agent's runs, the last used first.
func (s Store) IDs() ([]string, error) {
	all, err := s.glances()
	var ids []string
	for _, g := range all {
		if !g.unborn {
			ids = append(ids, g.id)
		}
	}
	return ids, err
}

// Read sums up the run of an id from Find or IDs, and gives visit each entry that verifies.
// It changes nothing, and the run may be in use.
func (s Store) Read(id string, visit func(Entry)) Summary {
	return s.inspect(id, func(summary *Summary, k key) error { return summary.read(k, visit) })
}

// Verify is like Read, but checks the conversation as well as the transcript.
func (s Store) Verify(id string) Summary {
	return s.inspect(id, func(summary *Summary, k key) error {
		if err := summary.read(k, func(Entry) {}); err != nil {
			return err
		}
		conversation := newChain(summary.Dir, conversationFile, k)
		_, err := conversation.scan(func([]byte) error { return nil })
		return err
	})
}

func (s Store) inspect(id string, check func(*Summary, key) error) Summary {
	g := s.glance(id)
	summary := Summary{ID: id, Dir: g.dir, Updated: g.used.UTC()}
	summary.Started, _ = startOf(id)
	k, err := s.keyFor(g)
	if err == nil {
		err = check(&summary, k)
	}
	switch {
	case err != nil:
		summary.Status = Damaged
		if !errors.As(err, &summary.Damage) {
			summary.Damage = &Damage{File: g.dir, Problem: "cannot be checked: " + err.Error()}
		}
	case inUse(g.dir):
		summary.Status = Running
	}
	return summary
}

func (s *Summary) read(k key, visit func(Entry)) error {
	_, err := newTranscript(s.Dir, k).read(func(entry Entry) {
		s.add(entry)
		visit(entry)
	})
	return err
}

func (s *Summary) add(entry Entry) {
	s.Lines++
	s.Updated = entry.Time
	switch entry.Kind {
	case Started:
		s.Agent, s.Header, s.Started, s.Status = entry.Agent, entry.Header, entry.Time, Unfinished
	case Resumed:
		s.earlier, s.Status = s.Usage, Unfinished
	case Lost:
		s.Notes = append(s.Notes, entry.Text)
	case Prompt:
		s.Prompt, s.Status = cmp.Or(s.Prompt, entry.Text), Unfinished
	case Decided:
		s.Calls++
		if entry.Decision != "allow" {
			s.Denied++
		}
	case Finished:
		s.Status = entry.Status
	}
	if entry.Usage != nil {
		s.Usage = s.earlier
		s.Usage.Add(*entry.Usage)
	}
}
