// Mutants shows that the tests can fail. It switches off one thing at a time, and expects
// a test to fail for it: each if and case of the guard and of dispatch, and each function
// that safeguards.txt lists.
//
//	go run ./tools/mutants [-list] [-run TESTS] [FILE[:LINE]...]
//
// A branch that cannot change any effect is excused by a comment on its line:
//
//	if len(paths) == 0 { // no effect: the loop below would do nothing
//
// The tests are compiled once, from a copy of the source in which every such place consults
// a variable. One pass learns which tests reach which place, and only those are run for it.
package main

import (
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"

	"golang.org/x/sync/errgroup"
)

var (
	// branchPackages have each of their branches switched off.
	branchPackages = []string{"internal/guard", "internal/dispatch"}
	// branchTests are the packages whose tests must notice.
	branchTests = []string{"internal/guard", "internal/dispatch", "test/scenarios", "test/requests", "test/conformance"}
)

func main() {
	log.SetFlags(0)
	list := flag.Bool("list", false, "list the mutants, and try none")
	only := flag.String("run", ".", "use only the tests that match this `pattern`")
	flag.Parse()
	if err := run(*list, *only, flag.Args()); err != nil {
		log.Fatal(err)
	}
}

func run(list bool, only string, places []string) error {
	source, err := instrument(branchPackages, branchTests, safeguards)
	if err != nil {
		return err
	}
	mutants := slices.DeleteFunc(source.mutants, func(m mutant) bool { return !m.isAmong(places) })
	if len(mutants) == 0 {
		return errors.New("no mutant is in " + strings.Join(places, " or "))
	}
	if list {
		for _, m := range mutants {
			log.Print(m)
		}
		return nil
	}
	survivors, err := tryAll(source, mutants, only)
	if err != nil {
		return err
	}
	if survivors > 0 {
		return fmt.Errorf("%d of %d mutants survived: test each by its effect, or excuse it with a comment %q on its line",
			survivors, len(mutants), "// "+excuse+" REASON")
	}
	log.Printf("A test failed for each of %d mutants.", len(mutants))
	return nil
}

// tryAll reports each mutant that no test notices, and returns their number.
func tryAll(source *source, mutants []mutant, only string) (int, error) {
	scratch, err := os.MkdirTemp("", "mutants")
	if err != nil {
		return 0, err
	}
	defer os.RemoveAll(scratch)
	if err := os.Chmod(scratch, 0o755); err != nil { // some tests become another user
		return 0, err
	}

	var packages []string
	for _, m := range mutants {
		packages = append(packages, m.testedBy...)
	}
	slices.Sort(packages)
	tests, err := compile(source, slices.Compact(packages), only, scratch)
	if err != nil {
		return 0, err
	}
	failing := survey(tests) // the other tests still have something to tell

	var survivors atomic.Int64
	var group errgroup.Group
	group.SetLimit(runtime.NumCPU())
	for _, m := range mutants {
		group.Go(func() error {
			if killed, tried := try(m, tests); !killed {
				survivors.Add(1)
				log.Printf("%s: survived the %d tests that reach it", m, tried)
			}
			return nil
		})
	}
	_ = group.Wait() // a survivor is a result
	return int(survivors.Load()), failing
}
