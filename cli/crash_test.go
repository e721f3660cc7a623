package cli_test

import (
	"bufio"
	"context"
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/corral/corral"
	"github.com/corral/corral/cli"
	"github.com/corral/corral/internal/engine/scripted"
	"github.com/corral/corral/internal/store/runlog"
)

const (
	crashModelVariable = "CORRAL_TEST_CRASH_MODEL"
	crashFileSize      = 16 << 10
)

// TestCrashVictim is the command that the tests below kill. Its tool leaves a mark each time it runs.
func TestCrashVictim(t *testing.T) {
	url := os.Getenv(crashModelVariable)
	if url == "" {
		return
	}
	type input struct {
		Call string `json:"call"`
	}
	tally := corral.NewTool(corral.ToolInfo{Name: "tally", Description: "Leaves a mark."}, func(_ context.Context, in input) (string, error) {
		file, err := os.OpenFile("tally", os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
		if err != nil {
			return "", err
		}
		_, err = file.WriteString(in.Call + "\n")
		time.Sleep(time.Millisecond) // so that some kills fall between the effect and its result
		return "done", errors.Join(err, file.Close())
	})
	os.Exit(cli.Run(t.Context(), cli.Config{
		Spec:    &corral.Spec{Name: "victim", Mode: "autonomous", Engine: "api", ExtraWritableDirs: []string{"drafts"}},
		Options: corral.Options{Home: "home", Tools: []corral.Tool{tally}, Endpoint: corral.Endpoint{URL: url, Key: "a-dummy-key"}},
	}, flag.Args()))
}

// crashSite is a project, with its home in it, and a model that calls tally and rewrites a file in each turn.
type crashSite struct {
	*testing.T
	dir, url string
	store    runlog.Store
}

func newCrashSite(t *testing.T, turns int) crashSite {
	var script []scripted.Turn
	for turn := range turns {
		id, content := fmt.Sprint("tally_", turn), strings.Repeat(string(rune('a'+turn%26)), crashFileSize)
		script = append(script, scripted.Turn{Calls: []scripted.Call{
			{ID: id, Name: "tally", Input: fmt.Sprintf(`{"call":%q}`, id)},
			{Name: "Write", Input: fmt.Sprintf(`{"file_path":"drafts/%d","content":%q}`, turn, content)},
		}})
	}
	model := scripted.New(script...)
	model.Forget = true
	url, stop, err := model.Listen()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(stop)
	dir := t.TempDir()
	return crashSite{t, dir, url, runlog.Store{Home: filepath.Join(dir, "home"), Agent: "victim"}}
}

// run starts or continues the run, and kills it a delay after that many events. It reports whether it finished first.
func (s crashSite) run(events int, delay time.Duration) (finished bool) {
	args := []string{"-test.run=^TestCrashVictim$", "--", "run", "--json", "go on"}
	if len(s.ids()) > 0 {
		args = append(args, "--continue")
	}
	self, _ := os.Executable()
	victim := exec.Command(self, args...)
	var stderr strings.Builder
	victim.Dir, victim.Stderr = s.dir, &stderr
	victim.Env = []string{crashModelVariable + "=" + s.url, "GORACE=atexit_sleep_ms=0", "GOCOVERDIR=" + s.TempDir()}
	stdout, err := victim.StdoutPipe()
	if err == nil {
		err = victim.Start()
	}
	if err != nil {
		s.Fatal(err)
	}
	for lines := bufio.NewReader(stdout); events > 0 && err == nil; events-- {
		_, err = lines.ReadString('\n')
	}
	if err == nil {
		time.Sleep(delay)
		_ = victim.Process.Kill() // it may have finished
	}
	finished = victim.Wait() == nil
	if stderr.Len() > 0 || err != nil && !finished {
		s.Fatalf("the command failed: %s", &stderr)
	}
	s.check()
	return finished
}

func (s crashSite) finish() {
	s.run(1<<30, 0)
	ids := s.ids()
	if len(ids) != 1 || s.store.Verify(ids[0]).Status != "finished" {
		s.Fatalf("not one finished run: %v", ids)
	}
}

func (s crashSite) ids() []string {
	ids, err := s.store.IDs()
	if err != nil {
		s.Fatal(err)
	}
	return ids
}

// check holds after any kill: the run verifies, no call ran twice or unrecorded, and no file is half written.
func (s crashSite) check() {
	allowed := map[string]int{}
	for _, id := range s.ids() {
		if run := s.store.Verify(id); run.Damage != nil || len(run.Notes) > 0 {
			s.Fatalf("%v %v", run.Damage, run.Notes)
		}
		s.store.Read(id, func(entry runlog.Entry) {
			if entry.Kind == runlog.Decided && entry.Decision == "allow" {
				if allowed[entry.Call]++; allowed[entry.Call] > 1 {
					s.Errorf("%s was allowed twice", entry.Call)
				}
			}
		})
	}
	for _, call := range s.tallied() {
		if allowed[call]--; allowed[call] < 0 {
			s.Fatalf("%s ran twice, or unrecorded", call)
		}
	}
	files, _ := filepath.Glob(filepath.Join(s.dir, "drafts", "[0-9]*"))
	for _, path := range files {
		if data, err := os.ReadFile(path); len(data) != crashFileSize {
			s.Fatalf("%s has %d bytes, %v", path, len(data), err)
		}
	}
}

func (s crashSite) tallied() []string {
	marks, err := os.ReadFile(filepath.Join(s.dir, "tally"))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		s.Fatal(err)
	}
	return strings.Fields(string(marks))
}

func TestARunKilledAgainAndAgainGoesOn(t *testing.T) {
	const turns = 12
	random := rand.New(rand.NewPCG(1, 2))
	for range 3 {
		site, kills := newCrashSite(t, turns), 0
		for kills < 2*turns && !site.run(1+random.IntN(4), time.Duration(random.IntN(1500))*time.Microsecond) {
			kills++
		}
		site.finish()
		t.Logf("killed %d times", kills)
		// A kill costs at most the calls of one turn.
		if ran := len(site.tallied()); kills == 0 || ran == 0 || ran < turns-kills {
			t.Errorf("%d of %d calls ran, with %d kills", ran, turns, kills)
		}
	}
}

func TestARunKilledAsItStartsGoesOn(t *testing.T) {
	start := time.Now()
	newCrashSite(t, 0).finish()
	whole := time.Since(start)
	const points = 25
	for point := range time.Duration(points) {
		site := newCrashSite(t, 1)
		site.run(0, whole*point/points)
		site.finish()
	}
}
