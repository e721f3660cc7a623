package manual

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/corral/corral/corraltest"
	"github.com/corral/corral/internal/confine/sandbox"
	"github.com/corral/corral/test/testneed"
)

// step is a command and, in a console block, what it prints.
type step struct{ command, output string }

func (b block) steps() (steps []step) {
	for line := range strings.Lines(b.text) {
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
}

func arrive(t *testing.T, turns ...corraltest.Turn) *newcomer {
	model := corraltest.NewModel(turns...).Listen(t)
	return &newcomer{t, t.TempDir(), []string{
		"PATH=" + os.Getenv("PATH"), "HOME=" + t.TempDir(), "ANTHROPIC_BASE_URL=" + model.URL, "ANTHROPIC_API_KEY=" + model.Key,
	}}
}

// enter runs a command line, which must exit 0 unless it ends in a comment such as "# exit 3".
func (n *newcomer) enter(line string) (output string) {
	n.Helper()
	if dir, ok := strings.CutPrefix(line, "cd "); ok {
		n.dir = filepath.Join(n.dir, dir)
		return ""
	}
	shell := exec.CommandContext(n.Context(), testneed.Program(n, "sh"), "-c", line)
	shell.Dir, shell.Env = n.dir, n.env
	out, err := shell.CombinedOutput()
	_, code, _ := strings.Cut(line, "# exit ")
	if want, _ := strconv.Atoi(code); shell.ProcessState.ExitCode() != want {
		n.Fatalf("%s\nended with %v, want exit %d:\n%s", line, err, want, out)
	}
	return string(out)
}

func (n *newcomer) follow(b block) {
	for _, mark := range b.marks {
		if name, ok := strings.CutPrefix(mark, "file="); ok {
			writeFile(n.T, filepath.Join(n.dir, name), b.text)
		}
	}
	if !b.marked("run") {
		return
	}
	if b.marked("sandbox") {
		if err := sandbox.Probe(sandbox.Full); err != nil {
			testneed.Missing(n, err.Error())
		}
	}
	if b.marked("agent") {
		n.enter("{ test -e agent.yaml || corral init --yes; } && corral run Hello.")
	}
	for _, step := range b.steps() {
		if got := n.enter(step.command); b.language == "console" && !shows(step.output, got) {
			n.Errorf("%s: %s prints:\n%s\nand the page shows:\n%s", b.place, step.command, got, step.output)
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
