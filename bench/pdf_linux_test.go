package bench

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/corral/corral/test/testpdf"
)

// BenchmarkPDFInANewProcess has the command read one page of 1,000, after a first run has filled the cache.
func BenchmarkPDFInANewProcess(b *testing.B) {
	binary, project, home := buildCommand(b), newProject(b, 0), b.TempDir()
	page := testpdf.Lines(slices.Repeat([]string{"High water comes twice a day"}, 45)...)
	for name, data := range map[string][]byte{
		"docs/a.pdf":  testpdf.New(slices.Repeat([]string{page}, 1000)...),
		"agent.yaml":  []byte("name: bench\nextraReadableDirs: [docs]\n"),
		"script.yaml": []byte("- {tool: Read, input: {file_path: docs/a.pdf, pages: '900'}}\n"),
	} {
		check(b, os.WriteFile(filepath.Join(project, name), data, 0o644))
	}
	read := func() {
		command := exec.Command(binary, "run", "--json", "--script", "script.yaml", "go")
		command.Dir, command.Env = project, []string{"HOME=" + home}
		if events, err := command.Output(); err != nil || !strings.Contains(string(events), "High water") {
			b.Fatalf("%v: %s", err, events)
		}
	}
	began := time.Now()
	read()
	first := time.Since(began)
	for b.Loop() {
		read()
	}
	b.ReportMetric(first.Seconds(), "first-s")
}

// BenchmarkPDFUnused adds up what the PDF reader's packages take at the start of every process.
func BenchmarkPDFUnused(b *testing.B) {
	binary := buildCommand(b)
	var milliseconds, allocated float64
	for b.Loop() {
		command := exec.Command(binary, "--version")
		command.Env = []string{"GODEBUG=inittrace=1"}
		trace, err := command.CombinedOutput()
		check(b, err)
		for line := range strings.Lines(string(trace)) {
			if !strings.Contains(line, "wazero") && !strings.Contains(line, "pdf") {
				continue
			}
			var name string
			var at, took, size float64
			_, err := fmt.Sscanf(line, "init %s @%g ms, %g ms clock, %g bytes", &name, &at, &took, &size)
			check(b, err)
			milliseconds, allocated = milliseconds+took, allocated+size
		}
	}
	b.ReportMetric(milliseconds/float64(b.N), "ms")
	b.ReportMetric(allocated/float64(b.N)/1024, "KiB")
	b.ReportMetric(0, "ns/op")
}
