package clients

import (
	"bytes"
	"io"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/charmbracelet/x/ansi"
	"github.com/creack/pty"
	"golang.org/x/sys/unix"

	"github.com/corral/corral/internal/engine/scripted"
)

// step waits for a text on the screen, and then presses keys, one at a time.
type step struct {
	sees string
	keys []string
}

const enter, down, right, suspend = "\r", "\x1b[B", "\x1b[C", "\x1a"

// Each dialogue answers the first question with Enter alone, and picks Yes for the second.
var dialogues = map[string][]step{
	"claude": {
		{"I trust this folder", []string{down, enter}},
		{"for shortcuts", []string{"Fix it.", enter}},
		{"In full:", []string{enter, enter, enter, "\x1b"}},
		{"Edit app/a.txt", []string{right, down, " ", enter, enter, enter}},
		{"All done.", []string{"/exit", enter}},
	},
	"codex": {
		{"Trust and continue", []string{enter}},
		{"for shortcuts", []string{"Fix it.", enter}},
		{"+no", []string{enter, enter}},
		{"+two", []string{down, enter, enter}},
		{"All done.", []string{"/quit", enter}},
	},
}

func TestTheUserAnswersInTheClientsOwnTerminalInterface(t *testing.T) {
	eachClient(t, func(t *testing.T, c client) {
		unwanted := scripted.Use("mcp__corral__Write", `{"file_path":"app/new.txt","content":"no"}`)
		r := newTrial(t, "askTools: [Edit, Write]", unwanted, fix(), scripted.Say("All done."))
		r.needs(c.variable)
		terminal := r.atTerminal("wrap " + c.name)
		var resizing sync.WaitGroup
		t.Cleanup(resizing.Wait) // before the terminal is closed
		resizing.Go(func() {     // a client draws only the cells that have changed, unless its terminal is resized
			for i := uint16(0); ; i++ {
				select {
				case <-t.Context().Done():
					return
				case <-time.After(3 * time.Second):
					_ = pty.Setsize(terminal.keyboard, &pty.Winsize{Cols: 121 + i%2, Rows: 50}) // the client may have exited
				}
			}
		})
		terminal.play(append(dialogues[c.name], step{sees: "Changed: app/a.txt"})...).exits(0)
		if r.read("app/new.txt") != "" || r.read("app/a.txt") != "two\n" {
			t.Errorf("the wrong call ran:\n%s", r.results())
		}
	})
}

func TestTheClientsTerminalFollowsTheUsersAndIsRestored(t *testing.T) {
	r := newTrial(t, "")
	r.fakeClaude("2.1.358", `trap 'stty size' WINCH; stty size; while :; do sleep 0.1; done`)
	c := r.atTerminal("wrap claude").play(step{"50 120", []string{suspend}})
	r.must(pty.Setsize(c.keyboard, &pty.Winsize{Cols: 90, Rows: 30}))
	c.play(step{"30 90", []string{"\x03"}}, step{sees: "No file was changed."}).exits(130)
	if settings, err := unix.IoctlGetTermios(int(c.keyboard.Fd()), unix.TCGETS); err != nil || settings.Lflag&unix.ECHO == 0 {
		t.Error("the terminal was left in raw mode", err)
	}
}

// console is a command on a pseudo-terminal.
type console struct {
	*trial
	command  *exec.Cmd
	keyboard *os.File
	seen     int // how much of the screen play has passed

	mu    sync.Mutex
	drawn []byte
}

func (r *trial) atTerminal(command string) *console {
	c := &console{trial: r, command: r.corral(command)}
	var err error
	c.keyboard, err = pty.StartWithSize(c.command, &pty.Winsize{Cols: 120, Rows: 50})
	r.must(err)
	r.Cleanup(func() { c.keyboard.Close() })
	go io.Copy(c, c.keyboard) //nolint:errcheck // it ends with the terminal
	return c
}

func (c *console) Write(piece []byte) (int, error) {
	if bytes.Contains(piece, []byte("\x1b[6n")) { // a request for the cursor's position
		_, _ = c.keyboard.WriteString("\x1b[1;1R")
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.drawn = append(c.drawn, piece...)
	return len(piece), nil
}

func (c *console) unseen() string {
	c.mu.Lock()
	defer c.mu.Unlock()
	all := squeezed(string(c.drawn))
	return all[min(c.seen, len(all)):]
}

func (c *console) play(steps ...step) *console {
	c.Helper()
	for _, step := range steps {
		c.until(step.sees, c.unseen, func() bool { return strings.Contains(c.unseen(), squeezed(step.sees)) })
		c.seen += strings.Index(c.unseen(), squeezed(step.sees)) + len(squeezed(step.sees))
		for _, key := range step.keys {
			time.Sleep(time.Second) // a new dialog ignores keys at first, and keys that come faster are taken for a paste
			_, err := c.keyboard.WriteString(key)
			c.must(err)
		}
	}
	return c
}

func (c *console) exits(code int) {
	c.Helper()
	if err := c.command.Wait(); c.command.ProcessState.ExitCode() != code {
		c.Fatalf("%v, want exit %d:\n%s", err, code, c.unseen())
	}
}

// squeezed leaves out styles and white space, so that layout does not matter.
func squeezed(text string) string { return strings.Join(strings.Fields(ansi.Strip(text)), "") }
