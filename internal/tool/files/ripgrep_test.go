package files

import (
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/corral/corral/internal/confine/scope"
	"github.com/corral/corral/test/testneed"
)

// goSource is a project that may read a folder of the Go distribution's source.
func goSource(t testing.TB, folder string) *project {
	root, err := exec.Command(testneed.Program(t, "go"), "env", "GOROOT").Output()
	must(t, err)
	p := &project{TB: t, dir: filepath.Join(strings.TrimSpace(string(root)), "src", folder)}
	p.grant(scope.Config{Readable: []string{p.dir}})
	return p
}

func (p *project) ripgrep(flags ...string) string {
	command := exec.Command(testneed.Program(p, "rg"), append([]string{"--no-config", "--hidden", "--no-heading", "--path-separator=/"}, flags...)...)
	command.Dir = p.dir
	out, err := command.Output()
	must(p, err)
	return string(out)
}

// allPages follows Grep's notes to the end.
func (p *project) allPages(input args) (lines []string) {
	for more := true; more; {
		input["offset"], input["head_limit"] = len(lines), 0
		var page string
		page, _, more = strings.Cut(p.ok("Grep", input), "[There is more.")
		page, _, _ = strings.Cut(page, "[Not fully searched")
		lines = slices.AppendSeq(lines, strings.Lines(page))
	}
	return lines
}

func (p *project) compare(input args, flags ...string) {
	p.Helper()
	got, want := p.allPages(input), slices.Collect(strings.Lines(p.ripgrep(append(flags, "-e", input["pattern"].(string))...)))
	for _, lines := range []*[]string{&got, &want} {
		*lines = slices.DeleteFunc(*lines, func(line string) bool { return line == "--\n" })
		slices.Sort(*lines)
	}
	if !slices.Equal(got, want) {
		at := 0
		for at < min(len(got), len(want)) && got[at] == want[at] {
			at++
		}
		p.Errorf("%v: %d lines and ripgrep %d; first %q against %q", input, len(got), len(want), append(got, "")[at], append(want, "")[at])
	}
}

func TestGrepMatchesRipgrep(t *testing.T) {
	p := goSource(t, "text")
	for _, pattern := range []string{`Errorf`, `func \w+\(\w+ string\)`, `^import|^package`, `\bnil\b.*\{$`, `[A-Z]{4,}`, `[^\x00-\x7f]`, `(?i)parse(files|glob)`, `\d{3}`, `[0-9a-f]{6}`, `.{120}`, `(?x) func \s+ \u{50}arse # any`} {
		p.compare(args{"pattern": pattern}, "-l")
		p.compare(args{"pattern": pattern, "output_mode": "count"}, "-c")
		p.compare(args{"pattern": pattern, "output_mode": "content"}, "-n")
		p.compare(args{"pattern": pattern, "output_mode": "content", "-o": true}, "-no")
	}
	p.compare(args{"pattern": "mutex", "output_mode": "content", "-i": true, "-A": 3, "-B": 2}, "-ni", "-A3", "-B2")
	p.compare(args{"pattern": "template", "type": "go", "glob": "!*_test.go"}, "-l", "-tgo", "-g!*_test.go")
	p.compare(args{"pattern": `^type \w+ struct \{.*?^\}`, "output_mode": "content", "multiline": true}, "-nU", "--multiline-dotall")
}

// BenchmarkGrep searches the whole Go source, in turns with ripgrep, once both give the same output.
func BenchmarkGrep(b *testing.B) {
	for _, test := range []struct{ name, pattern, mode, flag string }{
		{"literal", `ErrDeadlineExceeded`, "content", "-n"},
		{"any case", `(?i)deadline exceeded`, "content", "-n"},
		{"alternatives", `FIXME|XXX|HACK`, "count", "-c"},
		{"expression", `func \w+Handler\(`, "content", "-n"},
		{"common word", `sync\.Mutex`, "files_with_matches", "-l"},
		{"no literal", `^[A-Z]{12,}\s`, "count", "-c"},
		{"nothing to skip by", `^\w+\s+\w+\s+\d+$`, "count", "-c"},
	} {
		b.Run(test.name, func(b *testing.B) {
			p, input := goSource(b, ""), args{"pattern": test.pattern, "output_mode": test.mode}
			p.compare(input, test.flag)
			input["offset"] = 0
			var ours, theirs time.Duration
			for b.Loop() {
				start := time.Now()
				p.ok("Grep", input)
				middle := time.Now()
				p.ripgrep(test.flag, "-e", test.pattern)
				ours, theirs = ours+middle.Sub(start), theirs+time.Since(middle)
			}
			b.ReportMetric(float64(ours.Nanoseconds())/float64(b.N), "ns/op")
			b.ReportMetric(float64(theirs.Nanoseconds())/float64(b.N), "ripgrep-ns/op")
			b.ReportMetric(float64(ours)/float64(theirs), "times-ripgrep")
		})
	}
}
