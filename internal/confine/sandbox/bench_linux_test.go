package sandbox

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/corral/corral/test/testneed"
)

func (s *stage) startTrue() {
	command := s.command
	command.Args, command.Env, command.ReadOnly = []string{"/bin/true"}, SystemEnv(), nil
	defer s.addScratch(&command)()
	process, err := Start(s.Context(), command)
	must(s, err)
	must(s, process.Wait())
}

// beside takes turns with a peer, so that both meet the same load, and reports the medians.
func beside(b *testing.B, s *stage, peer ...string) {
	s.confine()
	var ours, theirs []time.Duration
	for b.Loop() {
		began := time.Now()
		s.startTrue()
		ours = append(ours, time.Since(began))
		command := exec.Command(peer[0], peer[1:]...)
		command.Dir, began = s.project, time.Now()
		if output, err := command.CombinedOutput(); err != nil {
			b.Fatalf("%v: %s", err, output)
		}
		theirs = append(theirs, time.Since(began))
	}
	median := func(times []time.Duration) float64 {
		slices.Sort(times)
		return times[len(times)/2].Seconds() * 1000
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(median(ours), "corral-ms")
	b.ReportMetric(median(theirs), "peer-ms")
	b.ReportMetric(median(ours)/median(theirs), "ratio")
}

// BenchmarkStartBesideBubblewrap gives bubblewrap the same view, worked out beforehand.
func BenchmarkStartBesideBubblewrap(b *testing.B) {
	s := newStage(b, Full)
	args := strings.Fields("--unshare-all --die-with-parent --new-session --proc /proc --dev /dev --tmpfs /tmp")
	for _, path := range systemPaths() {
		if target, err := os.Readlink(path); err == nil {
			args = append(args, "--symlink", target, path)
		} else {
			args = append(args, "--ro-bind", path, path)
		}
	}
	args = append(args, strings.Fields(strings.ReplaceAll(`--bind @/w @/w --ro-bind @/r @/r --bind @/w/sub @/w/sub --tmpfs @/w/private
		--ro-bind /dev/null @/w/.env --ro-bind /dev/null @/w/sub/key --ro-bind /dev/null @/r/key /bin/true`, "@", s.project))...)
	beside(b, s, append([]string{testneed.Program(b, "bwrap")}, args...)...)
}

// BenchmarkStartBesideBareBubblewrap gives bubblewrap the least to do: the whole disk, read-only.
func BenchmarkStartBesideBareBubblewrap(b *testing.B) {
	beside(b, newStage(b, Full), testneed.Program(b, "bwrap"), "--unshare-all", "--ro-bind", "/", "/", "--proc", "/proc", "--dev", "/dev", "/bin/true")
}

// BenchmarkStartBesideSandboxRuntime needs srt, from npm's @anthropic-ai/sandbox-runtime, on PATH or in CORRAL_BENCH_SRT.
func BenchmarkStartBesideSandboxRuntime(b *testing.B) {
	srt := testneed.Program(b, cmp.Or(os.Getenv("CORRAL_BENCH_SRT"), "srt"))
	s := newStage(b, Full)
	s.write("../srt.json", `{"network": {"allowedDomains": [], "deniedDomains": []},
		"filesystem": {"allowWrite": ["w"], "denyWrite": [], "denyRead": ["w/.env", "w/sub/key", "w/private", "r/key"]}}`)
	beside(b, s, srt, "--settings", s.path("../srt.json"), "/bin/true")
}

// BenchmarkStartInALargeProject has 100,000 files in 10,000 folders.
func BenchmarkStartInALargeProject(b *testing.B) {
	s := newStage(b, Full)
	s.config.Denied = append(s.config.Denied, "**/*.key")
	for i := range 100_000 {
		s.write(fmt.Sprintf("w/tree/%d/%d/file%d.js", i/1000, i/10%100, i%10), "")
	}
	b.Run("first", func(b *testing.B) {
		for b.Loop() {
			s.command.Scope = nil
			s.confine()
			s.startTrue()
		}
	})
	b.Run("later", func(b *testing.B) {
		s.confine()
		s.startTrue()
		for b.Loop() {
			s.startTrue()
		}
	})
}

// BenchmarkStartWithManyDeniedFiles puts each denied file in a folder of its own, which must be pinned.
func BenchmarkStartWithManyDeniedFiles(b *testing.B) {
	for _, count := range []int{100, 1000} {
		b.Run(fmt.Sprint(count), func(b *testing.B) {
			s := newStage(b, Full)
			for i := range count {
				s.write(fmt.Sprintf("w/%d/.env", i), canary)
			}
			s.confine()
			for b.Loop() {
				s.startTrue()
			}
		})
	}
}
