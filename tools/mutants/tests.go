package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
)

// test is one top-level test function of a compiled package.
type test struct {
	binary, dir, name string

	// What it did with nothing switched off.
	took    time.Duration
	reached []string
}

// compile builds the packages' tests from the instrumented source, and lists them.
func compile(source *source, packages []string, only, scratch string) ([]*test, error) {
	overlay, err := writeOverlay(source.files(), scratch)
	if err != nil {
		return nil, err
	}
	var tests []*test
	for i, dir := range packages {
		binary := filepath.Join(scratch, strconv.Itoa(i)+".test")
		output, err := exec.Command("go", "test", "-c", "-vet=off", "-ldflags=-s -w", "-overlay", overlay, "-o", binary, "./"+dir).CombinedOutput()
		if err != nil {
			return nil, fmt.Errorf("compiling %s: %w\n%s", dir, err, output)
		}
		if _, err := os.Stat(binary); err != nil {
			continue // the package has no tests
		}
		list := exec.Command(binary, "-test.list", only)
		list.Dir = dir
		if output, err = list.Output(); err != nil {
			return nil, fmt.Errorf("listing the tests of %s: %w", dir, err)
		}
		for name := range strings.FieldsSeq(string(output)) {
			if !strings.HasPrefix(name, "Benchmark") {
				tests = append(tests, &test{binary: binary, dir: dir, name: name})
			}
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
func survey(tests []*test) error {
	var group errgroup.Group
	group.SetLimit(runtime.NumCPU())
	for _, t := range tests {
		group.Go(func() error {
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
		})
	}
	err := group.Wait()
	slices.SortFunc(tests, func(a, b *test) int { return cmp.Compare(a.took, b.took) })
	return err
}

// try runs the tests that reach a mutant until one fails. A test that hangs has failed.
func try(m mutant, tests []*test) (killed bool, tried int) {
	for _, t := range tests {
		if !slices.Contains(m.testedBy, t.dir) || !slices.Contains(t.reached, m.id) {
			continue
		}
		tried++
		output, err := t.run("MUTANT_OFF="+m.id, 3*time.Second+5*t.took)
		if strings.Contains(output, "panic: test timed out") {
			log.Printf("%s: %s hung", m, t.name)
		}
		if err != nil {
			return true, tried
		}
	}
	return false, tried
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
