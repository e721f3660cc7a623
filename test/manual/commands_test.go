package manual

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/corral/corral/corraltest"
	"github.com/corral/corral/internal/confine/sandbox"
	"github.com/corral/corral/test/testneed"
)

// step is a command and, in a console block, what it prints.
type step struct{ command, output string }

func (b block) steps() (steps []step) {
	for line := range strings.Lines(strings.ReplaceAll(b.text, "\\\n", "")) {
		command, prompted := strings.CutPrefix(line, "$ ")
		switch {
		case b.language == "sh", b.language == "console" && prompted:
			steps = append(steps, step{command: strings.TrimSpace(command)})
		case len(steps) > 0:
			steps[len(steps)-1].output += line
		}
	}
	return steps
}

// shows reports whether a page's output, in which … stands for any text, is the real one.
func shows(page, actual string) bool {
	pattern := strings.ReplaceAll(regexp.QuoteMeta(strings.TrimSpace(page)), "…", ".*")
	return regexp.MustCompile(`(?s)^` + pattern + `$`).MatchString(strings.TrimSpace(actual))
}

// newcomer is someone with an empty home, and a scripted model in place of a real one.
type newcomer struct {
	*testing.T
	dir string
	env []string
	// standIns are pairs of an address that a page names, and the loopback address that the test uses in its place.
	standIns []string
	job      *job // the last command that was started with &
}

func arrive(t *testing.T, turns ...corraltest.Turn) *newcomer {
	model := corraltest.NewModel(turns...).Listen(t)
	return &newcomer{T: t, dir: t.TempDir(), env: []string{
		"PATH=" + os.Getenv("PATH"), "HOME=" + t.TempDir(), "ANTHROPIC_BASE_URL=" + model.URL, "ANTHROPIC_API_KEY=" + model.Key,
	}}
}

// enter runs a command line, which must exit 0 unless it ends in a comment such as "# exit 3".
// Each line has a shell of its own, so the lines that would change a lasting shell are carried out here.
func (n *newcomer) enter(line string) (output string) {
	n.Helper()
	switch verb, rest, _ := strings.Cut(line, " "); {
	case verb == "cd":
		n.dir = filepath.Join(n.dir, rest)
	case verb == "export":
		name, _, _ := strings.Cut(rest, "=")
		n.env = append(n.env, name+"="+n.enter(rest+`; printf %s "$`+name+`"`))
	case strings.HasSuffix(line, " &"):
		n.job = startJob(n.T, n.shell("exec "+strings.TrimSuffix(line, " &")))
	case line == "kill $!":
		must(n.T, n.job.Process.Signal(syscall.SIGTERM))
	case line == "wait":
		return n.job.wait(n.T)
	default:
		shell := n.shell(line)
		out, err := shell.CombinedOutput()
		_, code, _ := strings.Cut(line, "# exit ")
		if want, _ := strconv.Atoi(code); shell.ProcessState.ExitCode() != want {
			n.Fatalf("%s\nended with %v, want exit %d:\n%s", line, err, want, out)
		}
		return string(out)
	}
	return ""
}

func (n *newcomer) shell(line string) *exec.Cmd {
	shell := exec.CommandContext(n.Context(), testneed.Program(n, "sh"), "-c", line)
	shell.Dir, shell.Env = n.dir, n.env
	return shell
}

// prepare does what a block's marks ask for before its commands run.
func (n *newcomer) prepare(b block) {
	for _, mark := range b.marks {
		switch word, value, _ := strings.Cut(mark, "="); word {
		case "file":
			writeFile(n.T, filepath.Join(n.dir, value), n.onLoopback(b.text))
		case "needs":
			testneed.Program(n, value)
		case "sandbox":
			if err := sandbox.Probe(sandbox.Full); err != nil {
				testneed.Missing(n, err.Error())
			}
		case "agent":
			n.enter("{ test -e agent.yaml || corral init --yes; } && corral run Hello.")
		case "forge":
			n.useForge()
		case "module":
			n.useModule()
		}
	}
}

func (n *newcomer) onLoopback(text string) string {
	return strings.NewReplacer(n.standIns...).Replace(text)
}

func (n *newcomer) follow(b block) {
	n.prepare(b)
	if !b.marked("run") {
		return
	}
	b.text = n.onLoopback(b.text)
	for _, step := range b.steps() {
		if b.marked("retry") {
			n.await(step)
		}
		if got := n.enter(step.command); b.language == "console" && !shows(step.output, got) {
			n.Errorf("%s: %s prints:\n%s\nand the page shows:\n%s", b.place, step.command, got, step.output)
		}
	}
}

// await repeats a command until it prints what the page shows, as a reader does who waits for a background job.
func (n *newcomer) await(s step) {
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(100 * time.Millisecond) {
		if got, err := n.shell(s.command).CombinedOutput(); err == nil && shows(s.output, string(got)) {
			return
		}
	}
}

func TestCommandsDoWhatThePagesSay(t *testing.T) {
	for _, p := range pages(t) {
		if !slices.ContainsFunc(p.blocks, func(b block) bool { return b.marked("run") }) {
			continue
		}
		t.Run(p.name, func(t *testing.T) {
			t.Parallel()
			n := arrive(t)
			must(t, os.CopyFS(filepath.Join(n.dir, "examples"), os.DirFS(filepath.Join(root, "examples"))))
			for _, b := range p.blocks {
				n.follow(b)
			}
		})
	}
}
