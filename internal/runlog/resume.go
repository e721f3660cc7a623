package runlog

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"

	"github.com/corral/corral/internal/convo"
)

// Past is the main thread of a run, as it was left.
type Past struct {
	Prefix   *convo.Prefix
	Messages []*convo.Message
	Facts    Facts
	// Open has a key for each call of the last assistant message that has no result in
	// Messages, with what the transcript says of that call.
	Open map[string][]Entry

	since int // how many transcript lines came before the last assistant message
}

// Resume goes on with the run that id, or the start of one, names. A run that it refuses is left as it is.
func (s Store) Resume(id, project string) (*Run, *Past, error) {
	id, err := s.Find(id)
	if err != nil {
		return nil, nil, err
	}
	g := s.glance(id)
	k, err := s.keyFor(g)
	if err != nil {
		return nil, nil, fmt.Errorf("cannot resume run %s: %w", id, err)
	}
	run, err := openRun(g.dir, k)
	if err != nil {
		return nil, nil, err
	}
	past, err := run.resume(s.Agent, project)
	if err != nil {
		return nil, nil, errors.Join(fmt.Errorf("cannot resume run %s: %w", id, err), run.Close())
	}
	return run, past, nil
}

// keyFor returns the key to check a run with, if there is anything to check.
func (s Store) keyFor(g glance) (key, error) {
	if g.unborn {
		return nil, &Damage{File: g.dir, Problem: "holds no run: nothing was recorded there"}
	}
	k, err := loadKey(s.Home)
	if errors.Is(err, fs.ErrNotExist) {
		err = &Damage{File: filepath.Join(s.Home, keyFile), Problem: "is missing: restore it, or use the Corral home that recorded the run"}
	}
	return k, err
}

func (r *Run) resume(agent, project string) (*Past, error) {
	past := &Past{}
	if _, err := r.conversation.scan(past.add); err != nil {
		return nil, err
	}
	past.findOpenCalls()
	var first Entry
	lost, err := r.transcript.read(func(entry Entry) {
		if r.transcript.lines == 1 {
			first = entry
		}
		past.note(entry, r.transcript.lines, agent)
	})
	switch {
	case err != nil && !lost:
		return nil, err
	case first.Agent != agent:
		return nil, fmt.Errorf("it belongs to the agent %s, not %s", first.Agent, agent)
	case !sameFolder(first.Project, project):
		return nil, fmt.Errorf("it belongs to another project, %s: resume it there", first.Project)
	}
	return past, r.goOn(lost)
}

// goOn drops torn lines, and records the resumption.
func (r *Run) goOn(lost bool) error {
	if err := r.transcript.writeHead(); err != nil {
		return err
	}
	for _, c := range []*chain{&r.transcript.chain, &r.conversation} {
		if err := c.cutTo(c.tip); err != nil {
			return err
		}
	}
	if lost {
		text := fmt.Sprintf("line %d was found torn on resuming, and what it said is lost", r.transcript.lines+1)
		if err := r.Record(Entry{Kind: Lost, Text: text}); err != nil {
			return err
		}
	}
	return r.Record(Entry{Kind: Resumed})
}

// add applies the conversation's next line.
func (p *Past) add(data []byte) error {
	var line storedLine
	if err := json.Unmarshal(data, &line); err != nil {
		return err
	}
	if line.Thread != "" {
		return nil
	}
	if line.Facts != nil {
		p.Facts.add(line.Facts)
	}
	p.Prefix = cmp.Or(line.Prefix, p.Prefix)
	if line.Restart {
		p.Messages = nil
	}
	if line.DropThinking {
		p.Messages = convo.WithoutThinking(p.Messages)
	}
	if line.Message != nil {
		p.Messages = append(p.Messages, line.Message)
		if line.Message.Role == convo.Assistant {
			p.since = line.After
		}
	}
	return nil
}

func (p *Past) findOpenCalls() {
	p.Open = map[string][]Entry{}
	answered := map[string]bool{}
	for _, message := range slices.Backward(p.Messages) {
		for _, block := range message.Blocks {
			if block.Kind == convo.Result {
				answered[block.ID] = true
			} else if block.Kind == convo.Call && !answered[block.ID] {
				p.Open[block.ID] = nil
			}
		}
		if message.Role == convo.Assistant {
			return
		}
	}
}

// note takes what the transcript's line of that number adds to the conversation.
func (p *Past) note(entry Entry, number int, agent string) {
	if entries, open := p.Open[entry.Call]; open && number > p.since && cmp.Or(entry.Agent, agent) == agent {
		p.Open[entry.Call] = append(entries, entry)
	}
	// A session stays exposed even if it was killed before the conversation said so.
	if entry.Kind == Exposed {
		p.Facts.Exposure = cmp.Or(p.Facts.Exposure, entry.Reason, entry.Text, "untrusted content")
	}
}
