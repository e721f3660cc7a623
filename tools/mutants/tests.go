package main

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
)

// test is one top-level test function of a compiled package.
type test struct {
	binary, suite, dir, name string

	// What it did with nothing switched off.
	took    time.Duration
	reached []string
}

// compile builds a package's tests from the instrumented source, beside the overlay file, and lists them.
// The suite is a package's folder, or FOLDER:PREFIX for only the tests whose names start with the prefix.
func compile(suite, overlay, only string) (tests []*test, err error) {
	dir, prefix, _ := strings.Cut(suite, ":")
	binary := filepath.Join(filepath.Dir(overlay), strings.ReplaceAll(dir, "/", "-")+".test")
	output, err := exec.Command("go", "test", "-c", "-vet=off", "-ldflags=-s -w", "-overlay", overlay, "-o", binary, "./"+dir).CombinedOutput()
	if err != nil {
		return nil, fmt.Errorf("compiling %s: %w\n%s", dir, err, output)
	}
	list := exec.Command(binary, "-test.list", only)
	list.Dir = dir
	if output, err = list.Output(); err != nil {
		return nil, fmt.Errorf("listing the tests of %s: %w", dir, err)
	}
	for name := range strings.FieldsSeq(string(output)) {
		if strings.HasPrefix(name, prefix) && !strings.HasPrefix(name, "Benchmark") {
			tests = append(tests, &test{binary: binary, suite: suite, dir: dir, name: name})
		}
	}
	return tests, nil
}

func writeOverlay(files map[string]string, scratch string) (string, error) {
	replace := map[string]string{}
	for path, text := range files {
		replace[path] = filepath.Join(scratch, strconv.Itoa(len(replace))+".go")
		if err := os.WriteFile(replace[path], []byte(text), 0o600); err != nil {
			return "", err
		}
	}
	overlay := filepath.Join(scratch, "overlay.json")
	data, _ := json.Marshal(map[string]map[string]string{"Replace": replace}) // strings always encode
	return overlay, os.WriteFile(overlay, data, 0o600)
}

// survey runs each test with nothing switched off, and sorts them from the cheapest.
// A test that fails already would seem to notice every mutant, so it is an error and reaches nothing.
func survey(tests []*test, with options) error {
	var group errgroup.Group
	group.SetLimit(runtime.NumCPU())
	failures := make([]error, len(tests))
	for i, t := range tests {
		group.Go(func() error {
			if failures[i] = t.survey(); with.verbose {
				log.Printf("%s of %s took %v", t.name, t.dir, t.took.Round(time.Millisecond))
			}
			return nil
		})
	}
	_ = group.Wait() // every failure is reported, not only the first
	slices.SortFunc(tests, func(a, b *test) int { return cmp.Compare(a.took, b.took) })
	return errors.Join(failures...)
}

func (t *test) survey() error {
	reached := t.binary + "." + t.name
	if err := os.WriteFile(reached, nil, 0o600); err != nil {
		return err
	}
	start := time.Now()
	if output, err := t.run("MUTANT_LOG="+reached, 10*time.Minute); err != nil {
		return fmt.Errorf("%s of %s fails with nothing switched off:\n%s", t.name, t.dir, output)
	}
	t.took = time.Since(start)
	ids, err := os.ReadFile(reached)
	t.reached = strings.Fields(string(ids))
	return err
}

// trial is a mutant and what the tests have made of it so far.
type trial struct {
	mutant
	tried  int
	killed atomic.Bool
}

// try runs each test, in order, for each mutant that it reaches and that no test has noticed yet.
func try(trials []*trial, tests []*test, with options) {
	var group errgroup.Group
	group.SetLimit(runtime.NumCPU())
	for _, t := range tests {
		for _, m := range trials {
			if m.killed.Load() || !slices.Contains(m.testedBy, t.suite) || !slices.Contains(t.reached, m.id) {
				continue
			}
			m.tried++
			group.Go(func() error {
				if !m.killed.Load() && t.notices(m.mutant, with) {
					m.killed.Store(true)
				}
				return nil
			})
		}
	}
	_ = group.Wait() // a survivor is a result
}

func (t *test) notices(m mutant, with options) bool {
	for i := range max(with.count, 1) {
		if !t.failsWithout(m) {
			if i > 0 {
				log.Printf("%s: %s fails only sometimes", m, t.name)
			}
			return false
		}
	}
	if with.verbose {
		log.Printf("%s: noticed by %s", m, t.name)
	}
	return true
}

// failsWithout reports whether the test fails when the mutant is switched off. A test that hangs has failed,
// but only after a second, longer run: on a busy machine, a test may be slow for other reasons.
func (t *test) failsWithout(m mutant) bool {
	limit := 3*time.Second + 3*t.took
	for _, timeout := range []time.Duration{limit, 4 * limit} {
		if output, err := t.run("MUTANT_OFF="+m.id, timeout); !strings.Contains(output, "panic: test timed out") {
			return err != nil
		}
	}
	log.Printf("%s: %s hung", m, t.name)
	return true
}

func (t *test) run(variable string, timeout time.Duration) (string, error) {
	command := exec.Command(t.binary, "-test.run", "^"+t.name+"$", "-test.failfast", "-test.timeout", timeout.String())
	command.Dir = t.dir
	// A test that panics leaves its temporary files, so they go in the scratch folder.
	command.Env = append(os.Environ(), variable, "TMPDIR="+filepath.Dir(t.binary))
	command.WaitDelay = time.Second
	output, err := command.CombinedOutput()
	if command.ProcessState != nil && command.ProcessState.Success() {
		err = nil // a program that the test started may have kept the output open
	}
	return string(output), err
}
