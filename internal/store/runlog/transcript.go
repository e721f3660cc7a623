package runlog

import (
	"crypto/hmac"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
)

// transcript is a chain with a head: a signed note, in a file of its own, of how far it goes.
// The head is written after the line, so a crash can leave it behind but never ahead.
type transcript struct{ chain }

type head struct {
	Version int    `json:"version"`
	Lines   int    `json:"lines"`
	Last    string `json:"last"` // the mac of that line
	MAC     string `json:"mac"`
}

// headSize never varies. So the head is replaced by one small write, which a kill cannot
// split and which needs no room on a full disk.
const headSize = 256

func newTranscript(dir string, k key) *transcript {
	return &transcript{newChain(dir, transcriptFile, k)}
}

func (t *transcript) headPath() string { return filepath.Join(filepath.Dir(t.path), headFile) }

func (t *transcript) signHead(lines int, last string) string {
	return t.key.sign(last, fmt.Appendf(nil, "head of %s at %d", filepath.Base(filepath.Dir(t.path)), lines))
}

func (t *transcript) writeHead() error {
	object := fmt.Sprintf(`{"version":%d,"lines":%d,"last":%q,"mac":%q}`, version, t.lines, t.mac, t.signHead(t.lines, t.mac))
	return writeAt(t.headPath(), 0, fmt.Appendf(nil, "%-*s\n", headSize-1, object))
}

func (t *transcript) readHead() (h head, err error) {
	// A second look gets past a write that was under way.
	for range 2 {
		err = readSmall(t.headPath(), &h)
		if errors.Is(err, fs.ErrNotExist) {
			return h, &Damage{File: t.headPath(), Problem: "is missing, so lines may have been cut"}
		}
		if err == nil && !hmac.Equal([]byte(h.MAC), []byte(t.signHead(h.Lines, h.Last))) {
			err = &Damage{File: t.headPath(), Problem: "was changed, so lines may have been cut"}
		}
		if err == nil {
			break
		}
	}
	return h, err
}

func (t *transcript) record(object []byte) error {
	before := t.tip
	if err := t.append(object); err != nil {
		return err
	}
	if err := t.writeHead(); err != nil {
		return errors.Join(err, t.cutTo(before))
	}
	return nil
}

// read checks the transcript and gives visit each entry up to the first damage. If the only
// damage is that the last recorded line is torn, lost is true beside the error.
func (t *transcript) read(visit func(Entry)) (lost bool, err error) {
	h, headErr := t.readHead() // first, as a run in use goes on writing
	forked := false
	torn, err := t.scan(func(line []byte) error {
		forked = forked || t.lines == h.Lines && t.mac != h.Last
		var entry Entry
		if err := json.Unmarshal(line, &entry); err != nil {
			return err
		}
		visit(entry)
		return nil
	})
	switch {
	case err != nil:
		return false, err
	case headErr != nil:
		return false, headErr
	case forked:
		return false, &Damage{File: t.path, Line: h.Lines, Problem: "was changed"}
	case t.lines < h.Lines:
		return torn && t.lines+1 == h.Lines, t.damage(fmt.Sprintf("was cut: %d lines were recorded", h.Lines))
	}
	return false, nil
}
