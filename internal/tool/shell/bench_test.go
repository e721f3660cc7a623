//go:build linux

package shell

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/corral/corral/test/testneed"
)

// BenchmarkWork runs a command in a tree of 10,000 files, in the sandbox and outside by turns. Each build follows an edit.
func BenchmarkWork(b *testing.B) {
	testneed.Program(b, "git")
	config := newConfig(b)
	grant(b, &config, ".")
	s := open(b, config)
	for i := range 10_000 {
		dir := filepath.Join(config.Project, fmt.Sprint("p", i/20))
		must(b, os.MkdirAll(dir, 0o755))
		must(b, os.WriteFile(filepath.Join(dir, fmt.Sprint("f", i, ".go")), fmt.Appendf(nil, "package p\n\nconst C%d = 1\n", i), 0o644))
	}
	s.outside("printf 'module m\ngo 1.22\n' > go.mod; rm work/.env; git init -q; git add .; git -c user.name=A -c user.email=a@example.com commit -qm first; sleep 1; git status")
	for name, script := range map[string]string{
		"git-status": "git status --short",
		"go-build":   "echo \"// $(date +%N)\" >> p1/f20.go; go build ./...",
	} {
		b.Run(name, func(b *testing.B) {
			var inside, outside []time.Duration
			both := func() {
				began := time.Now()
				_, err := s.call(input{Command: script, Timeout: 600_000})
				must(b, err)
				between := time.Now()
				s.outside(script)
				inside, outside = append(inside, between.Sub(began)), append(outside, time.Since(between))
			}
			both()
			inside, outside = nil, nil
			for b.Loop() {
				both()
			}
			median := func(times []time.Duration) float64 {
				return slices.Sorted(slices.Values(times))[len(times)/2].Seconds() * 1000
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(median(inside), "sandbox-ms")
			b.ReportMetric(median(outside), "outside-ms")
			b.ReportMetric(median(inside)/median(outside), "ratio")
		})
	}
}
