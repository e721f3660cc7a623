package wrap

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"net"
	"os"
	"os/exec"
	"os/signal"
	"syscall"
	"time"

	"github.com/creack/pty"
	"golang.org/x/sys/unix"
	"golang.org/x/term"
)

// The client never holds the user's terminal. It gets a pseudo-terminal of the sandbox's own, and one
// connection carries the user's input in and the client's output out.

// drainTime bounds the wait for the last output, since a process that the client left behind may hold its terminal open.
const drainTime = time.Second

// terminalInput is one message into the sandbox. The first has the size.
type terminalInput struct {
	Keys []byte
	Size *pty.Winsize
}

// lendTerminal joins the user's terminal to the first connection, which InTerminal makes before the client starts.
// Call finish once the sandbox has ended.
func lendTerminal(listener net.Listener, keyboard *os.File, screen io.Writer, onEnter func()) (finish func(), err error) {
	state, err := term.MakeRaw(int(keyboard.Fd()))
	if err != nil {
		listener.Close()
		return nil, err
	}
	shown := make(chan struct{})
	go func() {
		defer close(shown)
		conn, err := listener.Accept()
		listener.Close()
		if err != nil {
			return
		}
		defer conn.Close()
		go sendInput(conn, keyboard, onEnter, shown)
		_, _ = io.Copy(screen, conn) // it ends with the client
	}()
	return func() {
		listener.Close()
		<-shown
		_ = term.Restore(int(keyboard.Fd()), state) // the terminal may be gone
	}, nil
}

func sendInput(conn net.Conn, keyboard *os.File, onEnter func(), ended <-chan struct{}) {
	resized := make(chan os.Signal, 1)
	resized <- syscall.SIGWINCH
	signal.Notify(resized, syscall.SIGWINCH)
	defer signal.Stop(resized)
	const checkMillis = 20 // a blocking read would take a key that was meant for whatever runs next
	waiting := []unix.PollFd{{Fd: int32(keyboard.Fd()), Events: unix.POLLIN}}
	for sender, keys := json.NewEncoder(conn), make([]byte, 32<<10); ; {
		var input terminalInput
		var err error
		select {
		case <-ended:
			return
		case <-resized:
			input.Size, err = pty.GetsizeFull(keyboard)
		default:
			if ready, _ := unix.Poll(waiting, checkMillis); ready < 1 {
				continue
			}
			var n int
			n, err = keyboard.Read(keys)
			if input.Keys = keys[:n]; bytes.ContainsRune(input.Keys, '\r') {
				onEnter()
			}
		}
		if err != nil || sender.Encode(input) != nil {
			return
		}
	}
}

// InTerminal runs inside the sandbox, as the leader of a session. It runs the client on a new pseudo-terminal.
func InTerminal(ctx context.Context, args []string) error {
	user, err := dialOut(terminalPort)
	if err != nil {
		return err
	}
	defer user.Close()
	outer, inner, err := pty.Open()
	if err != nil {
		return err
	}
	defer inner.Close()
	if err := unix.IoctlSetInt(int(inner.Fd()), unix.TIOCSCTTY, 0); err != nil {
		return err
	}
	receiver := json.NewDecoder(user)
	if err := receiveInput(receiver, outer); err != nil {
		return err
	}
	go func() {
		for receiveInput(receiver, outer) == nil {
			continue
		}
	}()
	shown := make(chan struct{})
	go func() {
		defer close(shown)
		_, _ = io.Copy(user, outer) // it ends with an error once the terminal is closed
	}()

	err = runInForeground(ctx, args, inner)
	inner.Close()
	select {
	case <-shown:
	case <-time.After(drainTime):
	}
	return err
}

func receiveInput(receiver *json.Decoder, terminal *os.File) error {
	var input terminalInput
	if err := receiver.Decode(&input); err != nil {
		return err
	}
	if input.Size != nil {
		return pty.Setsize(terminal, input.Size)
	}
	_, err := terminal.Write(input.Keys)
	return err
}

func runInForeground(ctx context.Context, args []string, terminal *os.File) error {
	client := exec.CommandContext(ctx, args[0], args[1:]...)
	client.Stdin, client.Stdout, client.Stderr = terminal, terminal, terminal
	client.SysProcAttr = &syscall.SysProcAttr{Foreground: true, Ctty: int(terminal.Fd())}
	client.Cancel = func() error { return client.Process.Signal(syscall.SIGTERM) }
	changed := make(chan os.Signal, 1)
	signal.Notify(changed, syscall.SIGCHLD)
	if err := client.Start(); err != nil {
		return err
	}
	go func() {
		for range changed { // there is no shell in here to resume a client that Ctrl+Z has suspended
			_ = syscall.Kill(-client.Process.Pid, syscall.SIGCONT)
		}
	}()
	return client.Wait()
}
