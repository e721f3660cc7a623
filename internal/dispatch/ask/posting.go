package ask

import (
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
)

// posting is the asker's side of a question in an inbox.
type posting struct {
	dir  string
	lock *flock.Flock
}

func (in Inbox) post(question Question) (*posting, error) {
	dir := filepath.Join(string(in), question.ID)
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	posted := &posting{dir, flock.New(filepath.Join(dir, lockFile))}
	err := posted.lock.Lock()
	if err == nil {
		err = createOnce(filepath.Join(dir, questionFile), Waiting{formatVersion, time.Now(), question})
	}
	if err != nil {
		posted.remove()
		return nil, err
	}
	return posted, nil
}

func (p *posting) answered() bool { return exists(filepath.Join(p.dir, answerFile)) }

// close takes the answer's place, so that no later answer can, and returns one that came first.
func (p *posting) close() (earlier Answer, found bool) {
	path := filepath.Join(p.dir, answerFile)
	if err := createOnce(path, Answer{}); !errors.Is(err, fs.ErrExist) {
		return Answer{}, false
	}
	data, err := os.ReadFile(path)
	if err != nil || json.Unmarshal(data, &earlier) != nil {
		return Answer{}, false
	}
	return earlier, true
}

// remove renames the folder first: while it is being emptied, a late answer could take the free name.
func (p *posting) remove() {
	_ = p.lock.Close()
	if gone := p.dir + ".done"; os.Rename(p.dir, gone) == nil {
		p.dir = gone
	}
	_ = os.RemoveAll(p.dir) // List sweeps up what is left
}
