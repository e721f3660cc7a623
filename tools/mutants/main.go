// Mutants shows that the tests can fail. It switches off one thing at a time, and expects
// a test to fail for it: each if and case of the packages and files that branches.txt lists,
// and each function that safeguards.txt lists.
//
//	go run ./tools/mutants [-list] [-v] [-count N] [-run TESTS] [FILE[:LINE]...]
//
// A branch that cannot change any effect is excused by a comment on its line:
//
//	if len(paths) == 0 { // no effect: the loop below would do nothing
//
// The tests are compiled once, from a copy of the source in which every such place consults
// a variable. One pass over a package's tests learns which of them reach which place, and only
// those are run for it. A package's tests are not compiled or run if no remaining mutant needs them.
package main

import (
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"slices"
	"strings"
)

// options say how the tests are run.
type options struct {
	only    string // the pattern of the tests to use
	count   int    // how many times in a row a test must fail
	verbose bool
}

func main() {
	log.SetFlags(0)
	var with options
	list := flag.Bool("list", false, "list the mutants, and try none")
	flag.StringVar(&with.only, "run", ".", "use only the tests that match this `pattern`")
	flag.IntVar(&with.count, "count", 1, "require a test to fail `n` times in a row, which shows up mutants that are only noticed by chance")
	flag.BoolVar(&with.verbose, "v", false, "print the time of each test, and the test that notices each mutant")
	flag.Parse()
	if err := run(*list, with, flag.Args()); err != nil {
		log.Fatal(err)
	}
}

func run(list bool, with options, places []string) error {
	source, err := instrument(branches, safeguards)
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
	survivors, err := tryAll(source, mutants, with)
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
func tryAll(source *source, mutants []mutant, with options) (int, error) {
	scratch, err := os.MkdirTemp("", "mutants")
	if err != nil {
		return 0, err
	}
	defer os.RemoveAll(scratch)
	if err := os.Chmod(scratch, 0o755); err != nil { // some tests become another user
		return 0, err
	}
	overlay, err := writeOverlay(source.files(), scratch)
	if err != nil {
		return 0, err
	}

	var alive []*trial
	for _, m := range mutants {
		alive = append(alive, &trial{mutant: m})
	}
	var failing error
	for _, stage := range stages(mutants) {
		var tests []*test
		for _, suite := range stage {
			if !slices.ContainsFunc(alive, func(t *trial) bool { return slices.Contains(t.testedBy, suite) }) {
				continue
			}
			compiled, err := compile(suite, overlay, with.only)
			if err != nil {
				return 0, err
			}
			tests = append(tests, compiled...)
		}
		failing = errors.Join(failing, survey(tests, with)) // the other tests still have something to tell
		try(alive, tests, with)
		alive = slices.DeleteFunc(alive, func(t *trial) bool { return t.killed.Load() })
		log.Printf("%d of %d mutants are left after the tests of %s.", len(alive), len(mutants), strings.Join(stage, ", "))
	}
	for _, t := range alive {
		log.Printf("%s: survived the %d tests that reach it", t, t.tried)
	}
	return len(alive), failing
}

// stages returns the suites of tests that the mutants need, in the order in which to try them. Each package's own
// tests are a stage. The suites under test/ reach nearly every mutant and some of their tests are slow,
// so they make one last stage, in which the quickest tests of them all come first.
func stages(mutants []mutant) (all [][]string) {
	var last []string
	seen := map[string]bool{}
	for _, m := range mutants {
		for _, suite := range m.testedBy {
			switch {
			case seen[suite]:
			case strings.HasPrefix(suite, "test/"):
				last = append(last, suite)
			default:
				all = append(all, []string{suite})
			}
			seen[suite] = true
		}
	}
	if last != nil {
		all = append(all, last)
	}
	return all
}
