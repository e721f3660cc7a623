package runlog

import (
	"bytes"
	"crypto/hmac"
	"encoding/json"
	"errors"
	"fmt"
	"iter"

	"github.com/corral/corral/internal/store/runfiles"
	"github.com/corral/corral/internal/text/plainjson"
	"github.com/corral/corral/runstore"
)

const (
	maxDepth = 10000 // of nesting, past which encoding/json reads nothing

	macField = `,"mac":"`
	macSize  = 64
	sealSize = len(macField) + macSize + len(`"}`)
)

// Damage says where and how what is stored differs from what was written.
type Damage = runstore.Damage

// chain is a list of JSON lines, each numbered and signed together with the one before.
type chain struct {
	name  string  // for messages
	keys  keyring // nil to read the lines unchecked
	key   int     // the index of the key that signed the last line
	lines int
	mac   string // of the last line; at first, the chain's own name in the store
}

// frame is what a line has besides its content and its mac. Only the first has a version.
// A line has a key if it is the first, or if the line before it was signed with another.
type frame struct {
	Version int    `json:"version"`
	Key     string `json:"key"`
	N       int    `json:"n"`
}

func encode[T any](content T) ([]byte, error) {
	object, err := plainjson.Marshal(content)
	if err != nil {
		return nil, err
	}
	// What is written must be readable, or the run could not be resumed.
	if len(object) > runfiles.MaxLine-1024 {
		return nil, fmt.Errorf("a line of a run is at most %d MiB", runfiles.MaxLine>>20)
	}
	if bytes.Count(object, []byte("["))+bytes.Count(object, []byte("{")) > maxDepth && !json.Valid(object) {
		return nil, fmt.Errorf("a line of a run is nested at most %d deep", maxDepth)
	}
	return object, nil
}

// add returns the next line, made of an encoded object, and moves the chain past it.
func (c *chain) add(object []byte) []byte {
	line := append(make([]byte, 0, len(object)+sealSize+64), '{')
	if c.lines == 0 {
		line = fmt.Appendf(line, `"version":%d,"key":%q,`, version, c.keys[0].id())
	} else if c.key != 0 {
		line = fmt.Appendf(line, `"key":%q,`, c.keys[0].id())
	}
	c.lines, c.key = c.lines+1, 0
	line = fmt.Appendf(line, `"n":%d,`, c.lines)
	line = append(line, object[1:len(object)-1]...)
	c.mac = c.keys[0].sign(c.mac, line)
	return append(line, macField+c.mac+`"}`...)
}

// scan checks each line of a new chain, moves past it and gives it to visit, which fails if it
// cannot decode it. It reports whether a torn line came last.
func (c *chain) scan(lines iter.Seq2[[]byte, error], visit func(line []byte) error) (torn bool, err error) {
	wrong := false // the next line is not where it should be, and the rest may tell why
	var found frame
	for line, err := range lines {
		if torn = errors.Is(err, runfiles.ErrTorn); torn {
			break
		}
		if err != nil {
			return false, err
		}
		mac, ok := c.check(line)
		switch {
		case wrong && ok && found.N <= c.lines:
			return false, c.damage("was inserted")
		case wrong && ok:
			return false, c.damage("was moved")
		case wrong:
			continue
		}
		if err := c.checkFirst(line); err != nil {
			return false, err
		}
		if !ok {
			wrong, found = true, frameOf(line)
			if c.keys.lacks(found.Key) {
				return false, errOtherKey
			}
			continue
		}
		c.lines, c.mac = c.lines+1, mac
		if visit(line) != nil {
			return false, &Damage{File: c.name, Line: c.lines, Problem: "cannot be read"}
		}
	}
	switch {
	case wrong && found.N > c.lines+1:
		return false, c.damage("was cut")
	case wrong:
		return false, c.damage("was changed")
	case c.lines == 0:
		return false, c.damage("was cut: there is no whole line")
	}
	return torn, nil
}

// check reports whether line is the one that comes next.
func (c *chain) check(line []byte) (mac string, ok bool) {
	body := len(line) - sealSize
	if body < 0 || c.keys == nil {
		return "", body >= 0
	}
	for i := range c.keys {
		index := (c.key + i) % len(c.keys) // most lines have the key of the line before
		if mac = c.keys[index].sign(c.mac, line[:body]); hmac.Equal(line[body:], []byte(macField+mac+`"}`)) {
			c.key = index
			return mac, true
		}
	}
	return "", false
}

func (c *chain) checkFirst(line []byte) error {
	if c.lines > 0 {
		return nil
	}
	return checkVersion(c.name, frameOf(line).Version)
}

func checkVersion(name string, found int) error {
	if found <= version {
		return nil
	}
	return &Damage{File: name, Problem: fmt.Sprintf("has version %d, newer than this Corral's %d: upgrade Corral", found, version)}
}

// decodeSmall decodes one short JSON object with a version.
func decodeSmall[T storedKey | head](name string, data []byte, into *T) error {
	found := frameOf(data).Version
	if err := checkVersion(name, found); err != nil {
		return err
	}
	if found != version || json.Unmarshal(data, into) != nil {
		return &Damage{File: name, Problem: "is damaged"}
	}
	return nil
}

// frameOf gives zeros for a line that is not JSON.
func frameOf(line []byte) (found frame) {
	_ = json.Unmarshal(line, &found)
	return found
}

// damage blames the line after the last good one.
func (c *chain) damage(problem string) *Damage {
	return &Damage{File: c.name, Line: c.lines + 1, Problem: problem}
}
