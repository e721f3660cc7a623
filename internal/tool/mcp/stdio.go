package mcp

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"golang.org/x/time/rate"

	"github.com/corral/corral/internal/confine/sandbox"
)

// Each line on a server's stdout costs points, and a server that runs out of them floods.
const (
	floodBurst    = 100_000
	floodRate     = 1000 // regained each second
	bytesPerPoint = 4 << 10
	strayCost     = 10  // of a line that is no message
	requestCost   = 100 // of a request, which takes a goroutine to answer
)

// maxAnswerSearches bounds the work on one line of noise.
const maxAnswerSearches = 100

var errFlood = errors.New("it floods its output, and was stopped")

// launch starts the server's command.
func (c *client) launch(l *link) error {
	theirs, stdin, err := os.Pipe()
	if err != nil {
		return err
	}
	defer theirs.Close()
	stdout, stdoutEnd := io.Pipe()
	stderr, stderrEnd := io.Pipe()
	env := sandbox.SystemEnv()
	for _, name := range slices.Sorted(maps.Keys(c.Env)) {
		env = append(env, name+"="+c.Env[name])
	}
	process, err := sandbox.Start(l.ctx, sandbox.Command{
		Args: append([]string{c.Command}, c.Args...), Env: env, Dir: c.Cwd,
		Stdin: theirs, Stdout: stdoutEnd, Stderr: stderrEnd, Confinement: c.Confinement,
	})
	if err != nil {
		stdin.Close()
		return fmt.Errorf("its command could not be started: %w", err)
	}
	p := &pipes{
		client: c, link: l, stdin: stdin, stdout: stdout, lines: bufio.NewScanner(stdout),
		outgoing: make(chan []byte), exited: make(chan struct{}), budget: rate.NewLimiter(floodRate, floodBurst),
	}
	p.lines.Buffer(nil, maxMessage)
	l.conn, l.release = p, process.Stop
	go p.feed()
	go func() {
		p.status = process.Wait()
		stderrEnd.Close()
	}()
	go func() {
		l.stderr.follow(stderr, c.mask)
		close(p.exited)
		stdoutEnd.Close()
	}()
	return nil
}

// pipes is a connection over a program's standard streams. Unlike the SDK's, it
// passes over stray lines, and a server that stops reading cannot block a call.
type pipes struct {
	client   *client
	link     *link
	stdin    *os.File
	stdout   *io.PipeReader
	lines    *bufio.Scanner
	budget   *rate.Limiter
	strayed  bool
	outgoing chan []byte
	exited   chan struct{} // closed once status and the stderr lines are final
	status   error
}

func (p *pipes) Read(context.Context) (jsonrpc.Message, error) {
	message, err := p.next()
	if err != nil {
		p.link.end(err)
	}
	return message, err
}

func (p *pipes) next() (jsonrpc.Message, error) {
	for p.lines.Scan() {
		line := bytes.TrimSpace(p.lines.Bytes())
		message, err := jsonrpc.DecodeMessage(line)
		cost := 1 + len(line)/bytesPerPoint
		request, _ := message.(*jsonrpc.Request)
		switch {
		case err != nil:
			cost += strayCost
			var noise []byte
			noise, message = cutAnswer(line)
			p.stray(noise)
		case request != nil && request.IsCall():
			cost += requestCost
		case request != nil && request.Method == "notifications/tools/list_changed":
			p.client.stale.Store(true) // now, as the SDK may deliver the next answer before it
		}
		if !p.budget.AllowN(time.Now(), cost) {
			return nil, errFlood
		}
		if message != nil {
			wrap(message)
			return message, nil
		}
	}
	switch err := p.lines.Err(); {
	case errors.Is(err, bufio.ErrTooLong):
		return nil, errTooLarge
	case err != nil:
		return nil, errClosed
	case p.status != nil:
		return nil, fmt.Errorf("it ended: %w", p.status)
	}
	return nil, errors.New("it ended")
}

// cutAnswer finds an answer at the end of a line, after noise that had no line end of its own.
// It takes no request there, since that is how a server logs those that it receives.
func cutAnswer(line []byte) (noise []byte, answer jsonrpc.Message) {
	at := 0
	for range maxAnswerSearches {
		skip := bytes.Index(line[at:], []byte(`{"`))
		if skip < 0 {
			break
		}
		at += skip
		var value json.RawMessage
		if json.NewDecoder(bytes.NewReader(line[at:])).Decode(&value) != nil {
			at++
			continue
		}
		message, _ := jsonrpc.DecodeMessage(value)
		if _, isAnswer := message.(*jsonrpc.Response); isAnswer && at+len(value) == len(line) {
			return line[:at], message
		}
		at += len(value)
	}
	return line, nil
}

func (p *pipes) stray(line []byte) {
	if !p.strayed && len(line) > 0 {
		p.strayed = true
		p.client.warn("prints lines on stdout that are not MCP messages, and should use stderr. They are passed over; the first is %q",
			p.client.brief(string(line), maxLabel))
	}
}

func (p *pipes) Write(ctx context.Context, message jsonrpc.Message) error {
	line, err := jsonrpc.EncodeMessage(message)
	if err != nil {
		return err
	}
	select {
	case p.outgoing <- append(line, '\n'):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	case <-p.link.ctx.Done():
		return context.Cause(p.link.ctx)
	}
}

func (p *pipes) feed() {
	for {
		select {
		case line := <-p.outgoing:
			_, _ = p.stdin.Write(line) // if the server is gone, Read has the better account of it
		case <-p.link.ctx.Done():
			return
		}
	}
}

// Close asks the server to end, and waits until it has or the link's end stops it.
func (p *pipes) Close() error {
	p.stdin.Close()
	hurry := time.AfterFunc(grace, func() { p.link.end(errClosed) })
	defer hurry.Stop()
	select {
	case <-p.exited:
	case <-p.link.ctx.Done():
	}
	return p.stdout.Close()
}

func (*pipes) SessionID() string { return "" }
