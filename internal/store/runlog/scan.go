package runlog

import (
	"bufio"
	"bytes"
	"crypto/hmac"
	"encoding/json"
	"errors"
	"io/fs"
)

// scan reads a new chain's file, checks each line, moves the tip past it and gives it to
// visit, which fails if it cannot decode it. It reports whether a torn line came last.
func (c *chain) scan(visit func(line []byte) error) (torn bool, err error) {
	file, err := openRegular(c.path)
	if errors.Is(err, fs.ErrNotExist) {
		return false, &Damage{File: c.path, Problem: "is missing"}
	} else if err != nil {
		return false, err
	}
	defer file.Close()
	lines := bufio.NewScanner(file)
	lines.Buffer(make([]byte, 32<<10), maxLine)
	lines.Split(splitLines)
	for lines.Scan() {
		raw := lines.Bytes()
		line, ended := c.trim(raw)
		mac, ok := c.check(line)
		if !ok && !ended && c.lines > 0 {
			return true, nil
		}
		if err := c.checkFirst(line); err != nil {
			return false, err
		}
		if !ok {
			return false, c.damage(c.diagnose(line, lines))
		}
		c.tip = tip{lines: c.lines + 1, size: c.size + int64(len(raw)), mac: mac, unended: !ended}
		if visit(line) != nil {
			return false, &Damage{File: c.path, Line: c.lines, Problem: "cannot be read"}
		}
	}
	if errors.Is(lines.Err(), bufio.ErrTooLong) {
		return false, c.damage("is longer than any that Corral writes")
	}
	if lines.Err() == nil && c.lines == 0 {
		return false, c.damage("was cut: the file is empty")
	}
	return false, lines.Err()
}

// splitLines keeps the line feed, whose absence marks a torn line.
func splitLines(data []byte, atEnd bool) (int, []byte, error) {
	size := bytes.IndexByte(data, '\n') + 1
	if size == 0 && atEnd {
		size = len(data)
	}
	if size == 0 {
		return 0, nil, nil
	}
	return size, data[:size], nil
}

// trim takes off the line's ending, and what an editor adds on saving.
func (c *chain) trim(raw []byte) (line []byte, ended bool) {
	if c.lines == 0 {
		raw = bytes.TrimPrefix(raw, []byte(byteOrderMark))
	}
	line, ended = bytes.CutSuffix(raw, []byte("\n"))
	return bytes.TrimSuffix(line, []byte("\r")), ended
}

// check reports whether line is the one that comes next.
func (c *chain) check(line []byte) (mac string, ok bool) {
	body := len(line) - sealSize
	if body < 0 {
		return "", false
	}
	mac = c.key.sign(c.mac, line[:body])
	return mac, hmac.Equal(line[body:], []byte(macField+mac+`"}`))
}

func (c *chain) checkFirst(line []byte) error {
	if c.lines > 0 {
		return nil
	}
	first := frameOf(line)
	if err := checkVersion(c.path, first.Version); err != nil {
		return err
	}
	if first.Key != "" && first.Key != c.key.id() {
		return c.damage("was signed with another key: use the Corral home that recorded the run")
	}
	return nil
}

// diagnose says what happened to the line that should have come where line is.
func (c *chain) diagnose(line []byte, rest *bufio.Scanner) string {
	number := frameOf(line).N
	for rest.Scan() {
		later, _ := c.trim(rest.Bytes())
		if _, ok := c.check(later); ok {
			if number <= c.lines {
				return "was inserted"
			}
			return "was moved"
		}
	}
	if number > c.lines+1 {
		return "was cut"
	}
	return "was changed"
}

// frameOf gives zeros for a line that is not JSON.
func frameOf(line []byte) (found frame) {
	_ = json.Unmarshal(line, &found)
	return found
}

// damage blames the line after the tip.
func (c *chain) damage(problem string) *Damage {
	return &Damage{File: c.path, Line: c.lines + 1, Problem: problem}
}
