package limits

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/corral/corral/cli"
)

const (
	childVariable = "CORRAL_TEST_CAPPED"
	memoryCap     = 1 << 30
	secondsCap    = 30
	// vast is far more than the cap, so that reading such a file whole ends the process.
	vast = 8 << 30
)

// TestMain becomes the command, under the caps.
func TestMain(m *testing.M) {
	if os.Getenv(childVariable) == "" {
		os.Exit(m.Run())
	}
	for resource, limit := range map[int]uint64{syscall.RLIMIT_DATA: memoryCap, syscall.RLIMIT_CPU: secondsCap} {
		if err := syscall.Setrlimit(resource, &syscall.Rlimit{Cur: limit, Max: limit}); err != nil {
			panic(err)
		}
	}
	cli.Main(cli.Config{})
}

// trial is a project whose agent may write in docs.
type trial struct {
	*testing.T
	project, home string
	keys          string // more of the agent file
	env           []string
	stdin         string // a file
}

type limit struct {
	name, says string
	pass       func(*trial) string // returns all that the command printed
}

func try(t *testing.T, limits []limit) {
	if testing.Short() {
		t.Skip("the race detector needs more memory than the cap")
	}
	t.Parallel()
	for _, l := range limits {
		t.Run(l.name, func(t *testing.T) {
			t.Parallel()
			output := l.pass(&trial{T: t, project: t.TempDir(), home: t.TempDir()})
			if !strings.Contains(output, l.says) || strings.Contains(output, "goroutine ") {
				t.Errorf("no %q in:\n%.600s\n…\n%s", l.says, output, output[max(0, len(output)-900):])
			}
		})
	}
}

func (r *trial) must(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func (r *trial) write(name, text string) *trial {
	path := filepath.Join(r.project, name)
	r.must(os.MkdirAll(filepath.Dir(path), 0o700))
	r.must(os.WriteFile(path, []byte(text), 0o600))
	return r
}

// writeVast writes a file that starts with the text, and takes no room on the disk.
func (r *trial) writeVast(name, text string) *trial {
	r.write(name, text).must(os.Truncate(filepath.Join(r.project, name), vast))
	return r
}

// writeMany writes files whose names come from a format with a number.
func (r *trial) writeMany(count int, format, text string) *trial {
	for i := range count {
		r.write(fmt.Sprintf(format, i), text)
	}
	return r
}

// inHome names a file in Corral's home.
func (r *trial) inHome(name string) string {
	path, err := filepath.Rel(r.project, filepath.Join(r.home, name))
	r.must(err)
	return path
}

func (r *trial) with(keys string) *trial {
	r.keys += keys + "\n"
	return r
}

// serve returns the address of a server of the test's own.
func (r *trial) serve(handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	r.Cleanup(server.Close)
	return server.Listener.Addr().String()
}

// endless answers with a text, and then another until the client leaves.
func endless(contentType, first, rest string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", contentType)
		piece := strings.Repeat(rest, 1+(64<<10)/len(rest))
		for _, err := fmt.Fprint(w, first); err == nil; {
			_, err = fmt.Fprint(w, piece)
		}
	}
}

func (r *trial) command(args ...string) string {
	if _, err := os.Stat(filepath.Join(r.project, "agent.yaml")); err != nil {
		r.write("agent.yaml", "name: trial\nextraWritableDirs: [docs]\n"+r.keys)
	}
	self, _ := os.Executable()
	child := exec.CommandContext(r.Context(), self, append(args, "--agent", "agent.yaml")...)
	child.Dir = r.project
	child.Env = append([]string{childVariable + "=1", "CORRAL_HOME=" + r.home, "HOME=" + r.TempDir(), "PATH=" + os.Getenv("PATH"), "GOMAXPROCS=4"}, r.env...)
	if r.stdin != "" {
		file, err := os.Open(filepath.Join(r.project, r.stdin))
		r.must(err)
		defer file.Close()
		child.Stdin = file
	}
	output, _ := child.CombinedOutput()
	if !child.ProcessState.Exited() {
		r.Errorf("the command ended with %v", child.ProcessState)
	}
	return string(output)
}

// play runs a script, given as JSON.
func (r *trial) play(turns string, flags ...string) string {
	return r.write("script.yaml", "["+turns+"]").command(append([]string{"run", "go", "--json", "--script", "script.yaml"}, flags...)...)
}

func (r *trial) start(flags ...string) string { return r.play(`{"text":"Done."}`, flags...) }

func (r *trial) call(tool, input string) string { return r.play(use(tool, input)) }

func use(tool, input string) string { return fmt.Sprintf(`{"tool":%q,"input":%s}`, tool, input) }

// text returns a JSON string of a piece repeated.
func text(piece string, times int) string {
	quoted, _ := json.Marshal(strings.Repeat(piece, times))
	return string(quoted)
}

// list joins items that come from a format with a number.
func list(count int, format string) string {
	items := make([]string, count)
	for i := range items {
		items[i] = fmt.Sprintf(format, i)
	}
	return strings.Join(items, ",")
}
