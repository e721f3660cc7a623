package bench

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/corral/corral/test/testneed"
)

const callsInARun = 100

// BenchmarkOverhead runs Corral, the TypeScript Agent SDK and an unguarded Go agent in turns, and
// reports medians: a run with no call, each of 100 calls, and the peak memory of those.
func BenchmarkOverhead(b *testing.B) {
	modules := os.Getenv("CORRAL_TEST_NODE_MODULES")
	if modules == "" || os.Getenv("CORRAL_CLAUDE") == "" {
		testneed.Missing(b, "the peer is not installed; use bench/run")
	}
	binary := buildCommand(b)
	peer, err := filepath.Abs("peer.mjs")
	check(b, err)

	compare(b, map[string][]string{
		"sdk":         {testneed.Program(b, "node"), peer, modules},
		"fantasy":     {build(b, "fantasy")},
		"api":         {binary, "run", "--engine", "api", "go"},
		"claude-code": {binary, "run", "--engine", "claude-code", "go"},
	})
}

// BenchmarkEngines takes the same figures for the three engines that speak HTTP.
func BenchmarkEngines(b *testing.B) {
	binary, commands := buildCommand(b), map[string][]string{}
	for _, engine := range []string{"api", "openai", "openai-chat"} {
		commands[engine] = []string{binary, "run", "--engine", engine, "go"}
	}
	compare(b, commands)
}

func buildCommand(b *testing.B) string { return build(b, "../cmd/corral") }

func build(b *testing.B, dir string) string {
	binary := filepath.Join(b.TempDir(), "program")
	command := exec.Command("go", "build", "-o", binary, ".")
	command.Dir, command.Env = dir, append(os.Environ(), "CGO_ENABLED=0")
	check(b, command.Run())
	return binary
}

func compare(b *testing.B, commands map[string][]string) {
	samples := map[[2]string][]float64{}
	for b.Loop() {
		for name, command := range commands {
			for unit, value := range map[string]float64{
				"ms/run": measure(b, command, 0, false).run, "ms/call": measure(b, command, callsInARun, false).call,
				"MiB": measure(b, command, callsInARun, true).peak,
			} {
				samples[[2]string{name, unit}] = append(samples[[2]string{name, unit}], value)
			}
		}
	}
	for key, values := range samples {
		b.ReportMetric(slices.Sorted(slices.Values(values))[len(values)/2], key[0]+"-"+key[1])
	}
	b.ReportMetric(0, "ns/op")
}

type figures struct{ run, call, peak float64 }

// measure runs a command with a new home. Weighing takes time, so such a run is not timed.
func measure(b *testing.B, args []string, calls int, weigh bool) (got figures) {
	project, home := newProject(b, calls), b.TempDir()
	agent := "name: bench\nmode: autonomous\ntools: [Read]\nextraReadableDirs: [docs]\n"
	check(b, os.WriteFile(filepath.Join(project, "agent.yaml"), []byte(agent), 0o644))
	command := exec.Command(args[0], args[1:]...)
	var mu sync.Mutex
	var requests []time.Time
	model := instantModel(b, project, calls, reading, func() {
		mu.Lock()
		defer mu.Unlock()
		if requests = append(requests, time.Now()); weigh {
			got.peak = max(got.peak, residentMiB(strconv.Itoa(command.Process.Pid)))
		}
	})
	command.Dir = project
	command.Env = []string{
		"PATH=" + os.Getenv("PATH"), "CORRAL_CLAUDE=" + os.Getenv("CORRAL_CLAUDE"), "HOME=" + home, "TMPDIR=" + home, "CLAUDE_CODE_TMPDIR=" + home,
		"ANTHROPIC_API_KEY=a-dummy-key", "ANTHROPIC_BASE_URL=" + model.URL, "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1",
		"OPENAI_API_KEY=a-dummy-key", "OPENAI_BASE_URL=" + model.URL + "/v1",
	}
	start := time.Now()
	check(b, command.Run())
	took := time.Since(start)

	mu.Lock()
	defer mu.Unlock()
	if len(requests) != calls+1 {
		b.Fatalf("%q made %d requests, want %d", args, len(requests), calls+1)
	}
	got.run, got.call = took.Seconds()*1000, requests[calls].Sub(requests[0]).Seconds()*1000/float64(max(calls, 1))
	return got
}
