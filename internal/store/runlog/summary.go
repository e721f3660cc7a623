package runlog

import (
	"cmp"
	"errors"
	"strings"
	"time"

	"github.com/corral/corral/internal/engine/convo"
	"github.com/corral/corral/internal/store/runfiles"
	"github.com/corral/corral/runstore"
)

// The statuses of a run whose transcript does not end with Finished, or cannot be trusted.
const (
	Running    = runstore.Running
	Queued     = runstore.Queued // it has a prompt, and no session has begun it
	Unfinished = "unfinished"
	Damaged    = "damaged"
	Unverified = "unverified" // the key that signed it is not here
)

// Summary summarises a run, up to the last line of its transcript that verifies.
type Summary struct {
	ID    string `json:"id"`
	Dir   string `json:"dir,omitempty"`
	Agent string `json:"agent,omitempty"`
	Header
	Started time.Time   `json:"started"`
	Updated time.Time   `json:"updated"`
	Status  string      `json:"status"`
	Prompt  string      `json:"prompt"` // the first: its words, or its material if it has none
	Calls   int         `json:"calls"`
	Denied  int         `json:"denied"`
	Usage   convo.Usage `json:"usage"`
	Lines   int         `json:"lines"`
	Notes   []string    `json:"notes,omitempty"` // of lines that were lost, or why it is unverified
	Damage  *Damage     `json:"damage,omitempty"`

	// Recorded is the status that the transcript ends with, even while the run is Running.
	Recorded string `json:"-"`
	// Legacy says that the run's last session was of a release that had no runner, and that kept no
	// record of a tenant's folders.
	Legacy bool `json:"-"`

	earlier convo.Usage // before the last resumption
	err     error
}

// Of reports whether the run belongs to the project.
func (s *Summary) Of(project string) bool { return SameProject(s.Project, project) }

// Sweepable reports whether a runner may continue the run unasked. A legacy run does not say whose
// it is. It counts as a service's if the host chose its id, and no session has it open.
func (s *Summary) Sweepable() bool {
	if s.Status == Damaged || s.Status == Unverified {
		return false
	}
	return s.Status == Queued || s.Managed || (s.Legacy && s.Status != Running && !runfiles.IsGeneratedID(s.ID))
}

// CutOff reports whether a runner left the work on a prompt before its end.
func (s *Summary) CutOff() bool {
	status := cmp.Or(s.Recorded, s.Status)
	return s.Managed && s.Prompt != "" && (status == Unfinished || status == "paused" || status == "interrupted")
}

// Err says why the run was not read to its end: damage, its deletion, or a store that failed.
func (s *Summary) Err() error { return s.err }

// Fault is like Err, but also fails for a run that could not be checked.
func (s *Summary) Fault() error {
	if s.Status == Unverified {
		return &Damage{File: "run " + s.ID, Problem: "cannot be verified: " + s.Notes[len(s.Notes)-1]}
	}
	return s.err
}

// Read sums up the run of an id from Find or IDs, and gives visit each entry that verifies.
// Without the run's key, it gives every entry and the status Unverified. It changes nothing,
// and the run may be in use. If the run is deleted meanwhile, the summary's error is ErrNoRun.
func (s Store) Read(id string, visit func(Entry)) Summary { return s.inspect(id, visit, false) }

// Verify is like Read, but checks the conversation as well as the transcript.
func (s Store) Verify(id string) Summary { return s.inspect(id, func(Entry) {}, true) }

func (s Store) inspect(id string, visit func(Entry), conversationToo bool) Summary {
	p := s.preview(runstore.Listed{ID: id})
	keys, err := s.keysFor(p)
	unverified := errors.Is(err, ErrUnknownKey)
	logs := s.newLogs(id, keys)
	if p.empty {
		err = s.nothingRecorded(id)
	} else if err == nil || unverified {
		_, fault := logs.readTranscript(visit)
		if fault == nil && conversationToo && !unverified {
			fault = logs.readConversation(func([]byte) error { return nil })
			fault = cmp.Or(fault, logs.checkLength())
		}
		err = cmp.Or(fault, err)
	}
	summary := logs.summary
	summary.Dir, summary.Recorded = s.dirOf(id), summary.Status
	switch {
	case err != nil && s.isDeleted(id):
		return Summary{ID: id, err: s.missing(id)}
	case errors.Is(err, ErrUnknownKey):
		summary.Status = Unverified
		summary.Notes = append(summary.Notes, err.Error())
	case err != nil:
		summary.Status, summary.err = Damaged, err
		if !errors.As(err, &summary.Damage) {
			summary.Damage = &Damage{File: s.nameOf(id, ""), Problem: "cannot be checked: " + err.Error()}
		}
	case s.inUse(id):
		summary.Status = Running
	}
	return summary
}

// isDeleted tells a run that was deleted while it was read from one that is damaged.
func (s Store) isDeleted(id string) bool {
	if s.Backend == nil {
		return runfiles.IsDeleted(s.dirOf(id))
	}
	_, err := s.Backend.Stat(s.context(), s.run(id))
	return errors.Is(err, ErrNoRun)
}

func (s *Summary) add(entry Entry) {
	s.Lines++
	s.Updated = entry.Time
	if entry.Kind == Started || entry.Kind == Resumed {
		s.Legacy = !entry.Managed && !entry.Unmanaged
	}
	switch entry.Kind {
	case Started:
		s.Agent, s.Header, s.Started, s.Status = entry.Agent, entry.Header, entry.Time, Unfinished
	case Resumed:
		s.earlier, s.Managed = s.Usage, entry.Managed
	case Asked, Answered, Said:
		s.Status = Unfinished
	case Lost:
		s.Notes = append(s.Notes, entry.Text)
	case Prompt:
		s.Prompt, s.Status = cmp.Or(s.Prompt, strings.TrimSpace(entry.Words), entry.Text), Unfinished
	case Decided:
		s.Calls, s.Status = s.Calls+1, Unfinished
	case Finished:
		s.Status = entry.Status
	}
	if entry.CountsAsDenial() {
		s.Denied++
	}
	if entry.Usage != nil {
		s.Usage = s.earlier
		s.Usage.Add(*entry.Usage)
	}
}
