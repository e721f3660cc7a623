package scenarios

import (
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"maps"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/corral/corral"
	"github.com/corral/corral/internal/engine/scripted"
	"github.com/corral/corral/test/testneed"
)

var oracleSeeds = flag.Uint64("oracle-seeds", 3, "how many random cases each landing oracle runs")

// plainShell runs a script outside Corral, as the user would.
func plainShell(t *testing.T, dir, script string) string {
	t.Helper()
	command := exec.Command("bash", "-c", script)
	command.Dir, command.Env = dir, []string{"PATH=" + os.Getenv("PATH"), "HOME=" + dir, "GIT_CONFIG_NOSYSTEM=1"}
	output, err := command.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", script, err, output)
	}
	return strings.TrimSpace(string(output))
}

// randomFileWork returns operations on few names below work, so that they often meet. Many fail, and change nothing.
// Before each, it touches a file in clock. A time can thus be told as the number of the operation that set it.
func randomFileWork(random *rand.Rand, round, steps int) string {
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	path := func() string {
		return pick("", "", "a/", "b/", "a/b/") + pick("a", "b", "f", "'g h'")
	}
	script := "umask 022; cd work; exec 2>/dev/null\n" +
		`attr() { python3 -Sc "import os, sys; os.$1xattr(sys.argv[1], 'user.note'$3)" "$2"; }` + "\n"
	for step := range steps {
		fill := strings.NewReplacer("@P", path(), "@Q", path(), "@N", fmt.Sprint(random.IntN(3)), "@M", fmt.Sprint(random.IntN(4)), "@L", pick("links", "moved"))
		script += fmt.Sprintf("sleep .02; touch ../clock/%d-%d\n", round, step) + fill.Replace(pick(
			"mkdir -p @P", "mkdir -p @P && echo @N > @P/f", "echo @N > @P", "echo @N > @P", "echo @N >> @P", "rm -rf @P", "rm @P",
			"rm -rf @P; mkdir @P", "mv -nT @P @Q", "mv -nT @P @Q", "[ -f @P -a -f @Q ] && mv @P @Q", "[ -e @Q -o -h @Q ] || cp -aT @P @Q",
			"ln -snT /nowhere/@N @P", "[ -d @P ] && chmod 7@N0 @P", "[ -f @P ] && chmod 6@N@M @P", "touch -ch @P", "touch -c -d @100@N @P",
			"sed -i s/@N/x/ @P", "truncate -s @N00K @P", "attr set @P \", b'@N'\"", "attr remove @P",
			// A write through one of several hard links does not reach the others, so these files are never written.
			"mkdir -p @L; [ -e @L/@N ] || echo @M > @L/@N; ln @L/@N @L/@M", "ln @L/@N @L/@M", "rm @L/@N", "mv -nT links moved",
		)) + "\n"
	}
	return script + "cd ..; true"
}

// fileFacts is what the oracle compares of one path.
type fileFacts struct {
	mode          fs.FileMode
	content, attr string
	firstLink     string // the first name of the same inode
	time          int64
}

// factsOf describes everything below work. For two trees that were made apart, times are given as steps of the clock.
// Otherwise they are exact, and hard links are left out: an undo restores a removed link as a copy.
func factsOf(t *testing.T, dir string, madeApart bool) map[string]fileFacts {
	var ticks []int64
	clock, _ := os.ReadDir(filepath.Join(dir, "clock"))
	for _, entry := range clock {
		info, _ := entry.Info()
		ticks = append(ticks, info.ModTime().UnixNano())
	}
	slices.Sort(ticks)
	all, names := map[string]fileFacts{}, map[uint64]string{}
	err := filepath.Walk(filepath.Join(dir, "work"), func(path string, info fs.FileInfo, err error) error {
		if err != nil {
			return err
		}
		name, inode, attr := path[len(dir):], info.Sys().(*syscall.Stat_t).Ino, make([]byte, 8)
		size, _ := unix.Lgetxattr(path, "user.note", attr)
		data, _ := os.ReadFile(path)
		target, _ := os.Readlink(path)
		facts := fileFacts{mode: info.Mode(), attr: string(attr[:max(size, 0)]), time: info.ModTime().UnixNano()}
		facts.content = fmt.Sprint(target, len(data), strings.ReplaceAll(string(data), "\x00", ""))
		if _, seen := names[inode]; !seen {
			names[inode] = name
		}
		if madeApart {
			facts.firstLink = names[inode]
			if step, _ := slices.BinarySearch(ticks, facts.time+1); step > 0 {
				facts.time = int64(step)
			}
		}
		all[name] = facts
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	return all
}

func sameFacts(t *testing.T, when string, got, want map[string]fileFacts) {
	t.Helper()
	both := maps.Clone(got)
	maps.Copy(both, want)
	for name := range both {
		same(t, when+", "+name, got[name], want[name])
	}
	if t.Failed() {
		t.FailNow()
	}
}

// takeBack carries out an undo or a redo, if there is one.
func takeBack(t *testing.T, session *corral.Session, options corral.UndoOptions) (left []string, err error) {
	plan, err := session.Changes().PlanUndo(t.Context(), options)
	if errors.Is(err, corral.ErrNothingToUndo) {
		return nil, nil
	} else if err != nil {
		t.Fatal(err)
	}
	return plan.Left, plan.Apply(t.Context())
}

func TestCommandsLeaveTheSameTreeInCorralAsOutside(t *testing.T) {
	testneed.Program(t, "python3")
	for seed := range *oracleSeeds {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			random := rand.New(rand.NewPCG(seed, 24))
			setUp, scripts := "mkdir work clock\n"+randomFileWork(random, 0, 30), []string{randomFileWork(random, 1, 20), randomFileWork(random, 2, 20)}
			s, twin := newMainShellStage(t, bash(scripts[0]), scripted.Say("Done."), bash(scripts[1]), scripted.Say("Done.")), t.TempDir()
			plainShell(t, s.project, setUp+"; cp -a work clock "+twin)
			session := s.start()
			states := []map[string]fileFacts{factsOf(t, s.project, false)}
			for _, script := range scripts {
				t.Log(script)
				t.Log(send(t.Context(), session, "go").results("Bash"))
				plainShell(t, twin, script)
				sameFacts(t, "after landing", factsOf(t, s.project, true), factsOf(t, twin, true))
				states = append(states, factsOf(t, s.project, false))
			}
			for _, step := range []struct {
				options corral.UndoOptions
				state   int
			}{{corral.UndoOptions{}, 1}, {corral.UndoOptions{Redo: true}, 2}, {corral.UndoOptions{All: true}, 0}, {corral.UndoOptions{Redo: true}, 2}} {
				if left, err := takeBack(t, session, step.options); left != nil || err != nil {
					t.Fatal(step.options, left, err)
				}
				sameFacts(t, fmt.Sprintf("after %+v", step.options), factsOf(t, s.project, false), states[step.state])
			}
		})
	}
}

const gitSetUp = "git init -qb main; git config user.name Pat; git config user.email pat@x.example; git config maintenance.auto false; git config gc.auto 0\n"

// whileItWaits sends a prompt whose command ends in waitAtGate, and calls act while that command waits.
func (s *stage) whileItWaits(session *corral.Session, act func()) (o outcome) {
	for event, err := range session.Send(s.t.Context(), "go") {
		o.events, o.err = append(o.events, event), err
		if event.Type == corral.ToolOutput && strings.Contains(event.Text, "at-the-gate") {
			act()
			s.write("gate/open", "")
		}
	}
	_ = os.Remove(filepath.Join(s.project, "gate", "open"))
	return o
}

// waitAtGate needs an empty folder named gate.
const waitAtGate = "\necho at-the-gate; until [ \"$(ls gate)\" ]; do sleep .02; done"

// act does one random thing as the user, and returns a check that it has not been lost.
func act(t *testing.T, random *rand.Rand, dir, token string) (check func(when string)) {
	file := fmt.Sprint("work/", random.IntN(3))
	fill := strings.NewReplacer("FILE", file, "TOKEN", token).Replace
	actions := [][2]string{
		{"echo TOKEN >> FILE", "grep -q TOKEN FILE"},
		{"echo TOKEN > work/saving; mv work/saving FILE", "grep -q TOKEN FILE"},
		{"echo TOKEN > FILE; git add FILE", "git show :FILE | grep -q TOKEN && grep -q TOKEN FILE"},
		{"echo TOKEN > TOKEN; git add TOKEN; git commit -qm TOKEN", "git cat-file -e HEAD:TOKEN && git diff --cached --quiet -- TOKEN && test -e TOKEN"},
		{"git commit -q --allow-empty -m TOKEN", "git log -1 --format=%s | grep -q TOKEN && git diff --cached --quiet -- $(git show --format= --name-only) none"},
		{"touch -d yesterday steady; git status", "true"},
		{"echo TOKEN >> FILE; mv FILE work/TOKEN", "grep -q TOKEN work/TOKEN"},
	}
	if n := random.IntN(len(actions) + 2); n < len(actions) {
		t.Log("the user:", fill(actions[n][0]))
		plainShell(t, dir, fill(actions[n][0]))
		return func(when string) { plainShell(t, dir, ": "+when+"; "+fill(actions[n][1])+" && git fsck") }
	}
	t.Log("the user holds", file)
	held, err := os.OpenFile(filepath.Join(dir, file), os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o644)
	if err != nil {
		t.Fatal(err)
	}
	return func(when string) {
		fmt.Fprintln(held, token)
		held.Close()
		plainShell(t, dir, ": "+when+"; "+fill("grep -q TOKEN FILE"))
	}
}

func TestAUserWhoWorksMeanwhileLosesNothing(t *testing.T) {
	testneed.Program(t, "git")
	const rounds = 8
	for seed := range *oracleSeeds {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			random := rand.New(rand.NewPCG(seed, 25))
			var turns []scripted.Turn
			for round := range rounds {
				choices := []string{
					"echo N >> P", "echo N > P; git add P", "sed -i s/^/N/ P", "rm P", "mv P Q", "echo N >> P; git add P; git commit -qm N",
					"git checkout -qb bN; echo N > P; git add P; git commit -qm N", "touch steady; git status; echo N > P",
				}
				fill := strings.NewReplacer("N", fmt.Sprint(round), "P", fmt.Sprint("work/", random.IntN(3)), "Q", fmt.Sprint("work/", random.IntN(3)))
				turns = append(turns, bash(fill.Replace(choices[random.IntN(len(choices))])+waitAtGate), scripted.Say("Done."))
			}
			s := newMainShellStage(t, turns...)
			plainShell(t, s.project, gitSetUp+"mkdir work gate; echo gate > .gitignore; echo x | tee steady work/{0,1,2}; git add .; git commit -qm first")
			session := s.start()
			for round := range rounds {
				var check func(string)
				got := s.whileItWaits(session, func() { check = act(t, random, s.project, fmt.Sprint("during", round)) })
				t.Log(string(got.of(corral.ToolDecision)[0].Input), got.results("Bash"))
				check("after the landing")
				if strings.Contains(got.results("Bash")[0], "none of the command's changes") {
					continue
				}
				check = act(t, random, s.project, fmt.Sprint("after", round))
				t.Log(takeBack(t, session, corral.UndoOptions{}))
				if random.IntN(2) == 0 {
					t.Log(takeBack(t, session, corral.UndoOptions{Redo: true}))
				}
				check("after the undo")
			}
		})
	}
}
