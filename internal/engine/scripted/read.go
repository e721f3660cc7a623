package scripted

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"slices"
	"strings"
)

// Each request repeats the whole conversation. If the model decoded and checked all of it each time, a long
// script would spend nearly all its time here. So the model keeps its latest readings, and goes on from
// the last message that a new request shares with one of them, byte for byte.

// maxReadings allows for an agent and its subagents at work side by side.
const maxReadings = 16

// reading is a decoded request, with what is needed to go on from any of its messages.
type reading struct {
	request *Request
	body    []byte
	listEnd int   // the offset of the bracket that ends the list of messages
	starts  []int // the offset of each message
	// tallies has the state before each message, and then the state after the last.
	tallies []tally
	calls   map[string]int // the message that first has each call's id
}

// read decodes and checks a request. Only JSON that cannot be decoded is an error; other faults are in the last tally.
func (m *Model) read(protocol string, body []byte) (*reading, error) {
	r, shared := m.takeReading(protocol, body)
	if r != nil {
		defer m.keepSpare(r.body)
		if !r.goOn(body, shared) {
			r = nil
		}
	}
	if r == nil {
		r, shared = &reading{request: &Request{protocol: protocol}, body: body}, 0
		if err := r.decode(); err != nil {
			return nil, err
		}
	}
	r.request.shared = shared
	m.count(r, shared)
	return r, nil
}

// takeReading removes and returns the kept reading that shares the most messages with the body, and how many.
func (m *Model) takeReading(protocol string, body []byte) (best *reading, most int) {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	for _, r := range m.readings {
		// A message is known to be whole only if the start of the next is the same too.
		within, _ := slices.BinarySearch(r.starts, commonPrefix(r.body, body))
		if shared := within - 2; r.request.protocol == protocol && shared > most {
			best, most = r, shared
		}
	}
	m.readings = slices.DeleteFunc(m.readings, func(r *reading) bool { return r == best })
	return best, most
}

func (m *Model) keepReading(r *reading) {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	if m.readings = append(m.readings, r); len(m.readings) > maxReadings {
		m.readings = slices.Delete(m.readings, 0, 1)
	}
}

func (m *Model) keepSpare(body []byte) {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	m.spare = body[:0]
}

func (m *Model) takeSpare() (room []byte) {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	room, m.spare = m.spare, nil
	return room
}

func commonPrefix(a, b []byte) (length int) {
	end := min(len(a), len(b))
	for step := 4096; step > 0; step /= 64 {
		for length+step <= end && bytes.Equal(a[length:length+step], b[length:length+step]) {
			length += step
		}
	}
	return length
}

// decode reads a whole request: first its messages, and then its other members.
func (r *reading) decode() error {
	decoder := json.NewDecoder(bytes.NewReader(r.body))
	if _, err := decoder.Token(); err != nil {
		return err
	}
	for decoder.More() {
		key, err := decoder.Token()
		if err != nil {
			return err
		}
		if key != "messages" && key != "input" {
			if err := decoder.Decode(new(json.RawMessage)); err != nil {
				return err
			}
			continue
		}
		if open, err := decoder.Token(); err != nil || open != json.Delim('[') {
			return errors.Join(errors.New("the messages are not a list"), err)
		}
		listStart := int(decoder.InputOffset())
		if err := r.decodeMessages(listStart); err != nil {
			return err
		}
		return r.request.parse(slices.Concat(r.body[:listStart], r.body[r.listEnd:]))
	}
	return r.request.parse(r.body)
}

// goOn makes this the reading of a body that shares its first messages. It fails if the members after the list differ.
func (r *reading) goOn(body []byte, shared int) bool {
	request, tail, from := *r.request, r.body[r.listEnd:], r.starts[shared]
	request.Messages = request.Messages[:shared]
	r.request, r.body, r.starts = &request, body, r.starts[:shared]
	return r.decodeMessages(from) == nil && bytes.Equal(tail, body[r.listEnd:])
}

// decodeMessages reads from the start of an item to the end of the list.
func (r *reading) decodeMessages(from int) error {
	decoder := json.NewDecoder(io.MultiReader(strings.NewReader("["), bytes.NewReader(r.body[from:])))
	offset := func() int { return from + int(decoder.InputOffset()) - len("[") }
	if _, err := decoder.Token(); err != nil {
		return err
	}
	for decoder.More() {
		var item json.RawMessage
		if err := decoder.Decode(&item); err != nil {
			return err
		}
		if err := r.request.parseItem(item); err != nil {
			return err
		}
		if len(r.starts) < len(r.request.Messages) { // in OpenAI's protocols, several items can make one message
			r.starts = append(r.starts, offset()-len(item))
		}
	}
	_, err := decoder.Token()
	r.listEnd = offset() - len("]")
	return err
}

// tally is what the messages up to some point add up to.
type tally struct {
	position
	binding                        binding
	role                           string   // of the last message
	waiting                        []string // the calls that have no result yet
	cacheMarks, images, mediaBytes int
	fault                          error // the first reason for which the real API would answer 400
}

// count brings the tallies up to date, from the first message that is new.
func (m *Model) count(r *reading, from int) {
	request := r.request
	if start := m.scriptFor(request); from == 0 || start != r.tallies[0].script {
		first := tally{position: position{script: start}, binding: newBinding(request), fault: request.checkTools()}
		first.addBlocks(request.System)
		r.tallies, r.calls, from = []tally{first}, map[string]int{}, 0
	}
	r.tallies = r.tallies[:from+1]
	for i := from; i < len(request.Messages); i++ {
		next, message := r.tallies[i], request.Messages[i]
		next.position = m.advance(next.position, message)
		next.addBlocks(message.Content)
		next.fail(i, next.addRole(message))
		next.fail(i, r.addCalls(&next, i))
		next.fail(i, next.binding.addMessage(message))
		r.tallies = append(r.tallies, next)
	}
}

func (r *reading) total() tally { return r.tallies[len(r.tallies)-1] }

// tokens estimates the size of the prompt.
func (r *reading) tokens() int64 { return int64((len(r.body) - r.total().mediaBytes) / bytesPerToken) }
