package runlog

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/corral/corral/internal/text/plainjson"
)

const (
	maxLine  = 256 << 20
	maxDepth = 10000 // of nesting, past which encoding/json reads nothing

	macField = `,"mac":"`
	macSize  = 64
	sealSize = len(macField) + macSize + len(`"}`)
)

// chain is a file of JSON lines, each numbered and signed together with the one before.
type chain struct {
	path string
	key  key
	tip
	broken error // set when a failed write could not be taken back
}

// tip is the end of the last whole line.
type tip struct {
	lines   int
	size    int64
	mac     string
	unended bool // the line lacks its line feed
}

// frame is what a line has besides its content and its mac. Only the first has a version and a key.
type frame struct {
	Version int    `json:"version"`
	Key     string `json:"key"`
	N       int    `json:"n"`
}

// newChain starts from the names of the run and the file, so that no line is valid in another.
func newChain(dir, name string, k key) chain {
	return chain{path: filepath.Join(dir, name), key: k, tip: tip{mac: filepath.Base(dir) + "/" + name}}
}

func encode[T Entry | storedLine](content T) ([]byte, error) {
	object, err := plainjson.Marshal(content)
	if err != nil {
		return nil, err
	}
	// What is written must be readable, or the run could not be resumed.
	if len(object) > maxLine-1024 {
		return nil, fmt.Errorf("a line of a run is at most %d MiB", maxLine>>20)
	}
	if bytes.Count(object, []byte("["))+bytes.Count(object, []byte("{")) > maxDepth && !json.Valid(object) {
		return nil, fmt.Errorf("a line of a run is nested at most %d deep", maxDepth)
	}
	return object, nil
}

// append adds an encoded object as a line: all of it, or none.
func (c *chain) append(object []byte) error {
	if c.broken != nil {
		return c.broken
	}
	line := make([]byte, 0, len(object)+sealSize+64)
	if c.unended {
		line = append(line, '\n')
	}
	start := len(line)
	line = append(line, '{')
	if c.lines == 0 {
		line = fmt.Appendf(line, `"version":%d,"key":%q,`, version, c.key.id())
	}
	line = fmt.Appendf(line, `"n":%d,`, c.lines+1)
	line = append(line, object[1:len(object)-1]...)
	mac := c.key.sign(c.mac, line[start:])
	line = append(line, macField+mac+"\"}\n"...)

	if err := writeAt(c.path, c.size, line); err != nil {
		return errors.Join(err, c.cutTo(c.tip))
	}
	c.tip = tip{lines: c.lines + 1, size: c.size + int64(len(line)), mac: mac}
	return nil
}

// cutTo removes whatever follows an earlier tip.
func (c *chain) cutTo(earlier tip) error {
	if info, err := os.Stat(c.path); err == nil && info.Size() > earlier.size {
		if c.broken = os.Truncate(c.path, earlier.size); c.broken != nil {
			return c.broken
		}
	}
	c.tip = earlier
	return nil
}
