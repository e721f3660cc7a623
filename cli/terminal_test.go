//go:build unix

package cli_test

import (
	"cmp"
	"flag"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"strings"
	"syscall"
	"testing"

	"github.com/charmbracelet/x/ansi"
	"github.com/creack/pty"

	"github.com/corral/corral"
	"github.com/corral/corral/cli"
	"github.com/corral/corral/internal/engine/scripted"
	"github.com/corral/corral/test/testneed"
)

// console is a pseudo-terminal of 80 by 24, with a user at it.
type console struct {
	*studio
	keyboard, tty *os.File
	shown         tape
	child         *os.Process // the last that was spawned
	stdout        *os.File    // of a child, if not the terminal
	seen          int         // how much of the squeezed output sees has passed
}

func (s *studio) console() *console {
	keyboard, tty, err := pty.Open()
	if err != nil {
		testneed.Missing(s.T, "no pseudo-terminal: "+err.Error())
	}
	c := &console{studio: s, keyboard: keyboard, tty: tty}
	c.resize(80, 24)
	go io.Copy(&c.shown, keyboard) //nolint:errcheck // it ends with the terminal
	s.Cleanup(func() { _, _ = tty.Close(), keyboard.Close() })
	return c
}

func (c *console) resize(columns, rows uint16) {
	if err := pty.Setsize(c.keyboard, &pty.Winsize{Cols: columns, Rows: rows}); err != nil {
		c.Fatal(err)
	}
}

func (c *console) open(args ...string) (exits func(int)) {
	return c.start(c.tty, c.tty, c.tty, args...)
}

func (c *console) types(keys string) {
	if _, err := c.keyboard.WriteString(keys); err != nil {
		c.Fatal(err)
	}
}

// squeezed leaves out styles, white space and bars, so that layout does not matter.
func squeezed(text string) string {
	return strings.ReplaceAll(strings.Join(strings.Fields(ansi.Strip(text)), ""), "│", "")
}

// sees waits for each text in turn, after whatever it saw before.
func (c *console) sees(texts ...string) {
	c.Helper()
	for _, text := range texts {
		c.until(text, &c.shown, func() bool {
			all := squeezed(c.shown.String())
			at := strings.Index(all[min(c.seen, len(all)):], squeezed(text))
			if at >= 0 {
				c.seen += at + len(squeezed(text))
			}
			return at >= 0
		})
	}
}

const asksForYes = "Enter alone is no"

func TestAnswersAtTheTerminal(t *testing.T) {
	t.Setenv("NO_COLOR", "1") // or an unfinished line is drawn again and again
	t.Setenv("LC_ALL", "C")
	t.Setenv("LANGUAGE", "")
	for _, c := range []struct {
		keys, draft, told string
		code              int
	}{
		{"Y\n", "beta", "", 0},
		{"\n", "", "The user said no.", 0},
		{"n too long\n", "", "The user said no: too long", 0},
		{"y\x04\x04", "", "the terminal was closed", 0},
		{"s\n", "", "", 3},
	} {
		s := newStudio(t, "askTools: [Write]", drafting("b.md", "beta"), scripted.Say("The end.")).console()
		s.types("y\ny\n")
		s.sees("y y")
		exits := s.open("run", "go")
		s.sees("wants to call Write", "+beta", "corral approve", asksForYes)
		s.types("yes but\n")
		s.sees("not one of the answers", asksForYes)
		s.types(c.keys)
		exits(c.code)
		s.drafted("b.md", c.draft)
		s.contains(s.model.Text(), c.told)
		if s.sees("To go on"); strings.Count(s.shown.String(), "The end.") > 1 {
			t.Errorf("the answer is shown twice:\n%s", &s.shown)
		}
	}
}

func TestAlwaysCoversOneFile(t *testing.T) {
	s := newStudio(t, "askTools: [Write]", drafting("b.md", "one"), drafting("b.md", "two"), drafting("c.md", "three")).console()
	exits := s.open("run", "go")
	s.sees("in this session: Write on drafts/b.md")
	s.types("a\n")
	s.sees("in this session: Write on drafts/c.md")
	s.types("\n")
	exits(0)
	s.drafted("b.md", "two")
	s.drafted("c.md", "")
}

func TestALongInputIsShownWholeAndRunsExactly(t *testing.T) {
	filler := strings.Repeat("0123456789", 100)
	s := newStudio(t, "askTools: [Write]", drafting("b.md", filler+`\r\u001b[2K\u202e`+filler+"END")).console()
	exits := s.open("run", "go")
	s.sees("content:"+filler+`\r\x1b[2K\u202e`+filler+"END", asksForYes)
	s.lacks(s.shown.String(), "\x1b[2K", "\u202e", "9\r\x1b[2K")
	s.types("y\n")
	exits(0)
	s.drafted("b.md", filler+"\r\x1b[2K\u202e"+filler+"END")
}

func TestTwoQuestionsAtOnceGetTheirOwnAnswers(t *testing.T) {
	read := func(name string) scripted.Turn { return scripted.Use("Read", `{"file_path":"sources/`+name+`"}`) }
	s := newStudio(t, "askTools: [Read]", scripted.Together(read("a.md"), read("b.md"))).console()
	s.put("sources/b.md", "bravo\n")
	exits := s.open("run", "go")
	first := s.wordAfter(&s.shown, "in this session: Read on")
	s.types("y\n")
	s.sees(asksForYes, asksForYes)
	s.types("n\n")
	exits(0)
	told := s.model.Text()
	if strings.Contains(told, "alpha") != (first == "sources/a.md") || strings.Contains(told, "bravo") != (first == "sources/b.md") {
		t.Errorf("after a yes for %s the model got:\n%s", first, told)
	}
}

func TestAQuestionAnsweredElsewhereIsWithdrawn(t *testing.T) {
	t.Setenv("NO_COLOR", "1")
	choose := scripted.Use("ask_human", `{"question":"Tone?","options":["formal","light","dry"],"multiple":true}`)
	s := newStudio(t, "askTools: [Write]", drafting("b.md", "beta"), choose).console()
	exits := s.open("run", "go")
	s.sees(asksForYes)
	s.types("y")
	s.sees("> y")
	s.command(0, "", "deny", s.wordAfter(&s.shown, "corral approve"))
	s.sees("no longer waits", "2. light", "declines")
	s.types("1, 3\n")
	exits(0)
	s.drafted("b.md", "")
	s.contains(s.model.Text(), "The user chose: formal; dry")
	s.lacks(s.shown.String(), "\x1b")
}

const childModelVariable = "CORRAL_TEST_TERMINAL_MODEL"

// TestTerminalChild is the command that the tests below run as a process.
func TestTerminalChild(*testing.T) {
	if url := os.Getenv(childModelVariable); url != "" {
		os.Args = append(os.Args[:1:1], flag.Args()...)
		cli.Main(cli.Config{Options: corral.Options{Endpoint: corral.Endpoint{URL: url, Key: "a-dummy-key"}}})
	}
}

// spawn starts a process whose controlling terminal is the console.
func (c *console) spawn(stdin io.Reader, args ...string) (exits func(int)) {
	url, stop, err := c.model.Listen()
	if err != nil {
		c.Fatal(err)
	}
	c.Cleanup(stop)
	self, _ := os.Executable()
	child := exec.CommandContext(c.Context(), self, append([]string{"-test.run=^TestTerminalChild$", "--"}, args...)...)
	child.Env = []string{childModelVariable + "=" + url, "CORRAL_HOME=" + c.home, "HOME=" + c.TempDir(), "TERM=xterm", "PATH=" + os.Getenv("PATH"),
		"NO_COLOR=" + os.Getenv("NO_COLOR"), "LANG=" + os.Getenv("LANG")}
	child.Dir, child.Stdin, child.Stdout, child.Stderr = c.project, stdin, cmp.Or(c.stdout, c.tty), c.tty
	child.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Setctty: true, Ctty: 2}
	if err := child.Start(); err != nil {
		c.Fatal(err)
	}
	c.child = child.Process
	return func(code int) {
		c.Helper()
		if err := child.Wait(); child.ProcessState.ExitCode() != code {
			c.Fatalf("%v, want exit %d:\n%s", err, code, &c.shown)
		}
	}
}

func TestPipedRunAsksAtTheTerminalAndEndsOnSIGINT(t *testing.T) {
	s := newStudio(t, "askTools: [Write]", drafting("b.md", "beta"), drafting("c.md", "gamma")).console()
	exits := s.spawn(strings.NewReader("y\ny\n"), "run", "go")
	s.sees("drafts/b.md", asksForYes)
	s.types("y\n")
	s.sees("drafts/c.md", asksForYes)
	s.types("\x03")
	s.sees("interrupted: 2 turns")
	exits(130)
	s.drafted("b.md", "beta")
	s.drafted("c.md", "")

	exits = s.spawn(s.tty, "chat", "--continue")
	s.sees("Press Enter to let it go on")
	s.types("\r")
	s.sees("drafts/c.md", asksForYes) // nobody had answered it
	s.types("y\r")
	s.sees(scripted.Final)
	s.types("\x04")
	exits(0)
	s.drafted("c.md", "gamma")
}

func TestAHangUpEndsTheRunCleanly(t *testing.T) {
	if signal.Ignored(syscall.SIGHUP) {
		t.Skip("SIGHUP is ignored here, and so it is in a child")
	}
	s := newStudio(t, "askTools: [Write]", drafting("b.md", "beta")).console()
	exits := s.spawn(s.tty, "chat")
	s.sees("guided")
	s.types("go\r")
	s.sees(asksForYes)
	if err := s.child.Signal(syscall.SIGHUP); err != nil {
		t.Fatal(err)
	}
	exits(130)
	s.drafted("b.md", "")
	listed, _ := s.command(0, "", "runs", "list")
	s.contains(listed, "interrupted")
}

func TestAClosedPipeEndsTheRunQuietly(t *testing.T) {
	s := newStudio(t, "", drafting("b.md", "beta"), drafting("c.md", "gamma")).console()
	reader, writer, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer writer.Close()
	_ = reader.Close()
	s.stdout = writer
	s.spawn(s.tty, "run", "--json", "go")(1)
	s.types("end")
	s.sees("end")
	s.lacks(s.shown.String(), "pipe")
	s.drafted("c.md", "")
	listed, _ := s.command(0, "", "runs", "list")
	s.contains(listed, "interrupted")
}

func TestASlowStartIsExplained(t *testing.T) {
	s := newStudio(t, "mcpServers: {slow: {command: '"+testneed.Program(t, "sleep")+"', args: ['600']}}").console()
	exits := s.spawn(s.tty, "chat", "--agent", "agent.yaml")
	s.sees("Still starting")
	s.types("\x03")
	exits(130)
}
