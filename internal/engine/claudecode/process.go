package claudecode

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/corral/corral/internal/confine/sandbox"
)

const (
	maxLine   = 128 << 20 // bytes in one line from the CLI, which repeats a result twice in it
	maxStderr = 2000      // bytes of the CLI's complaints that go into an error
	// readAhead lets the CLI go on writing while a large answer is being written to it.
	readAhead = 256
	exitDelay = 2 * time.Second // for a CLI that has closed its output to say why
)

// process is a running CLI, and the lines that pass to and from it.
type process struct {
	home          home
	stdin, stdout *os.File
	lines         chan *line // closed at the end of the output
	readErr       error      // set before lines is closed
	cancel        context.CancelFunc
	exited        chan struct{}
	exitErr       error // set before exited is closed
}

// startProcess starts the command, and takes over its home if it succeeds.
func startProcess(command sandbox.Command, home home) (*process, error) {
	stderr, stderrErr := os.Create(home.path(stderrName))
	childIn, stdin, inErr := os.Pipe()
	stdout, childOut, outErr := os.Pipe()
	closeChildEnds := func() { closeAll(stderr, childIn, childOut) }
	if err := cmp.Or(stderrErr, inErr, outErr); err != nil {
		closeChildEnds()
		closeAll(stdin, stdout)
		return nil, err
	}
	ctx, cancel := context.WithCancel(context.Background())
	p := &process{home: home, stdin: stdin, stdout: stdout, cancel: cancel, lines: make(chan *line, readAhead), exited: make(chan struct{})}
	command.Stdin, command.Stdout, command.Stderr = childIn, childOut, stderr
	go func() {
		defer close(p.exited)
		p.exitErr = run(ctx, command, closeChildEnds)
	}()
	go func() {
		defer close(p.lines)
		p.readErr = readLines(stdout, func(l *line) { p.lines <- l })
	}()
	return p, nil
}

func closeAll(files ...*os.File) {
	for _, file := range files {
		file.Close()
	}
}

func readLines(from io.Reader, deliver func(*line)) error {
	scanner := bufio.NewScanner(from)
	scanner.Buffer(make([]byte, 64<<10), maxLine)
	for scanner.Scan() {
		if len(scanner.Bytes()) == 0 {
			continue
		}
		parsed, err := parseLine(scanner.Bytes())
		if err != nil {
			return err
		}
		deliver(parsed)
	}
	if errors.Is(scanner.Err(), bufio.ErrTooLong) {
		return fmt.Errorf("the Claude Code CLI wrote a line of more than %d MiB", maxLine>>20)
	}
	return nil
}

// send writes one line. If the CLI is gone, the next receive says why.
func (p *process) send(message object) { _ = json.NewEncoder(p.stdin).Encode(message) }

func (p *process) receive() (*line, error) {
	if next, ok := <-p.lines; ok {
		return next, nil
	}
	if p.readErr != nil {
		return nil, p.readErr
	}
	impatience := time.AfterFunc(exitDelay, p.kill)
	defer impatience.Stop()
	<-p.exited
	err := fmt.Errorf("the Claude Code CLI ended (%w)", cmp.Or(p.exitErr, errors.New("exit status 0")))
	if said := p.stderr(); said != "" {
		err = fmt.Errorf("%w: %s", err, said)
	}
	return nil, brokenError{err}
}

func (p *process) stderr() string {
	file, err := os.Open(p.home.path(stderrName))
	if err != nil {
		return ""
	}
	defer file.Close()
	said, _ := io.ReadAll(io.LimitReader(file, maxStderr))
	return strings.TrimSpace(string(said))
}

// kill may be called from any goroutine. It releases a blocked send or receive.
func (p *process) kill() {
	p.cancel()
	p.stdout.Close()
	// A CLI that outlived the end of its input would carry on by itself.
	_ = p.stdin.SetWriteDeadline(time.Now())
}

// close kills the CLI, which has nothing to save, and removes what it wrote.
func (p *process) close() error {
	p.kill()
	for range p.lines { // lets the reader finish
	}
	<-p.exited
	p.stdin.Close()
	return p.home.remove()
}
