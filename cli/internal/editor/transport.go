package editor

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"time"

	acp "github.com/coder/acp-go-sdk"
)

const (
	// maxMessage is just under the size at which the SDK drops the connection without a word.
	maxMessage = 10<<20 - 2
	// maxUnanswered bounds the requests that are held in memory, since the SDK starts a goroutine for each.
	maxUnanswered = 64
	// floodTimeout is how long one more request may wait for room.
	floodTimeout = 10 * time.Second
	// lastReplies is how long an editor that has closed its output can still get its replies.
	lastReplies = 2 * time.Second

	parseError = `{"jsonrpc":"2.0","id":null,"error":{"code":-32700,"message":"the line is not a JSON-RPC message"}}` + "\n"
)

var errFlood = errors.New("the editor sends messages faster than they can be answered")

// transport stands between the editor's streams and the SDK. It bounds what the editor can make Corral
// hold, and since the SDK only sees pipes, closing those frees a writer whose editor has stopped reading.
type transport struct {
	sdkIn      *io.PipeReader
	toSDK      *io.PipeWriter
	fromSDK    *io.PipeReader
	sdkOut     *io.PipeWriter
	unanswered chan struct{} // holds a token for each request
}

// envelope is the part of a message that tells requests, notifications and responses apart.
type envelope struct {
	JSONRPC string            `json:"jsonrpc"`
	ID      *json.RawMessage  `json:"id"`
	Method  string            `json:"method"`
	Error   *acp.RequestError `json:"error"`
}

func newTransport() *transport {
	t := &transport{unanswered: make(chan struct{}, maxUnanswered)}
	t.sdkIn, t.toSDK = io.Pipe()
	t.fromSDK, t.sdkOut = io.Pipe()
	return t
}

// receive passes the editor's messages to the SDK, until the input ends.
func (t *transport) receive(in io.Reader) error {
	lines := bufio.NewScanner(in)
	lines.Buffer(nil, maxMessage)
	for lines.Scan() {
		line := bytes.TrimSpace(bytes.TrimPrefix(lines.Bytes(), []byte("\ufeff")))
		if len(line) == 0 {
			continue
		}
		var message envelope
		if json.Unmarshal(line, &message) != nil || message.ID == nil && message.Method == "" {
			if _, err := io.WriteString(t.sdkOut, parseError); err != nil {
				return err
			}
			continue
		}
		if message.ID != nil && message.Method != "" {
			select {
			case t.unanswered <- struct{}{}:
			case <-time.After(floodTimeout):
				return errFlood
			}
		}
		if _, err := fmt.Fprintf(t.toSDK, "%s\n", line); err != nil {
			return err
		}
	}
	if errors.Is(lines.Err(), bufio.ErrTooLong) {
		return errors.New("the editor sent a message of 10 MiB or more; attach less at a time")
	}
	return lines.Err()
}

// send passes the SDK's messages to the editor, until the transport is closed.
func (t *transport) send(out io.Writer) error {
	for lines := bufio.NewReader(t.fromSDK); ; {
		line, err := lines.ReadBytes('\n')
		if err == nil {
			_, err = out.Write(line)
		}
		if err != nil {
			return err
		}
		var message envelope
		if json.Unmarshal(line, &message) == nil && message.ID != nil && message.Method == "" {
			select {
			case <-t.unanswered:
			default:
			}
		}
	}
}

// close cancels every request, and gives their replies a moment to go out.
func (t *transport) close() {
	_ = t.toSDK.Close() // closing a pipe never fails
	ctx, cancel := context.WithTimeout(context.Background(), lastReplies)
	defer cancel()
	for len(t.unanswered) > 0 && ctx.Err() == nil {
		time.Sleep(time.Millisecond)
	}
	_ = t.fromSDK.Close()
}
