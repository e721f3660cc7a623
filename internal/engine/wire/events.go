package wire

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"io"
)

const maxEventBytes = 32 << 20

// Events reads a stream of server-sent events.
type Events struct {
	// Name and Data are the current event's, and are valid until the next.
	Name, Data []byte

	lines *bufio.Scanner
	alive func() // hears of each event that is not a ping
}

func newEvents(stream io.Reader, alive func()) *Events {
	lines := bufio.NewScanner(stream)
	lines.Buffer(make([]byte, 1<<10), maxEventBytes)
	return &Events{lines: lines, alive: alive}
}

// Next moves to the next event that has data. It skips pings and comments.
func (e *Events) Next() bool {
	for more := true; more; {
		more = e.scan()
		if len(e.Data) > 0 && !e.isPing() && e.lines.Err() == nil {
			e.alive()
			return true
		}
	}
	return false
}

// isPing reports whether the event only keeps the connection open. Its name may be in its data alone.
func (e *Events) isPing() bool {
	const maxPingBytes = 64
	for _, name := range []string{"ping", "keepalive"} {
		if string(e.Name) == name {
			return true
		}
		if len(e.Data) <= maxPingBytes && bytes.Contains(e.Data, []byte(name)) {
			var event struct{ Type string }
			return json.Unmarshal(e.Data, &event) == nil && event.Type == name
		}
	}
	return false
}

// scan reads up to a blank line, and reports whether there was one.
func (e *Events) scan() bool {
	e.Name, e.Data = e.Name[:0], e.Data[:0]
	for e.lines.Scan() {
		if len(e.lines.Bytes()) == 0 {
			return true
		}
		field, value, _ := bytes.Cut(e.lines.Bytes(), []byte(":"))
		switch value = bytes.TrimSpace(value); string(field) {
		case "event":
			e.Name = append(e.Name[:0], value...)
		case "data":
			e.Data = append(e.Data, value...) // JSON needs no line break between its lines
		}
	}
	return false
}

// Unfinished returns the error for a stream that has ended before its reply did.
func (e *Events) Unfinished() error {
	return cmp.Or(e.lines.Err(), errors.New("the stream ended early"))
}
