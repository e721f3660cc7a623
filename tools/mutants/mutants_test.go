package main

import (
	"log"
	"os"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/corral/corral/test/testneed"
)

const gate = `package gate

func Open(key string, age int) bool {
	if key == "" { // no effect: the switch refuses it too
		return false
	}
	if age < 0 { // no effect:
		return false
	}
	switch short := key[:min(1, len(key))]; short {
	case "a", "b":
		return age > 1 && !banned(key)
	default:
		return false
	}
}

func banned(key string) bool { return key == "ab" }
`

const gateTest = `package gate

import "testing"

func TestOpens(t *testing.T) {
	Open("b", 2)
	if !Open("a", 2) || Open("", 2) || Open("ab", 2) {
		t.Fail()
	}
}
`

func writeModule(t *testing.T, test string) {
	testneed.Program(t, "go")
	t.Chdir(t.TempDir())
	err := os.CopyFS(".", fstest.MapFS{
		"go.mod":            {Data: []byte("module example\n\ngo 1.26\n")},
		"gate/gate.go":      {Data: []byte(gate)},
		"gate/gate_test.go": {Data: []byte(test)},
	})
	if err != nil {
		t.Fatal(err)
	}
}

func TestWhatNoTestNoticesSurvives(t *testing.T) {
	writeModule(t, gateTest)
	var report strings.Builder
	defer log.SetOutput(log.Writer())
	log.SetOutput(&report)

	source, err := instrument("gate *.go gate", "gate banned gate false")
	if err != nil {
		t.Fatal(err)
	}
	survivors, err := tryAll(source, source.mutants, options{only: "."})
	if err != nil || len(source.mutants) != 4 || survivors != 2 {
		t.Fatalf("%d of %v survived, want 2 of 4: %v\n%s", survivors, source.mutants, err, &report)
	}
	for _, want := range []string{"if age < 0: survived the 0 tests", `case "b": survived the 1 tests`} {
		if !strings.Contains(report.String(), want) {
			t.Errorf("the report lacks %q:\n%s", want, &report)
		}
	}
}

const slowTest = `package gate

import (
	"os"
	"testing"
	"time"
)

// It stalls once with a mutant switched off, as on a busy machine, and notices nothing.
func TestStalls(t *testing.T) {
	Open("a", 2)
	if os.Getenv("MUTANT_OFF") != "" && os.Mkdir("stalled", 0o755) == nil {
		time.Sleep(time.Hour)
	}
}
`

func TestATestThatIsSlowOnceHasNoticedNothing(t *testing.T) {
	writeModule(t, slowTest)
	source, err := instrument("", "gate banned gate false")
	if err != nil {
		t.Fatal(err)
	}
	if survivors, err := tryAll(source, source.mutants, options{only: "."}); err != nil || survivors != 1 {
		t.Errorf("%d mutants survived, want 1: %v", survivors, err)
	}
}

func TestAListedFileThatIsGoneIsAnError(t *testing.T) {
	writeModule(t, gateTest)
	if _, err := instrument("gate gate.go,renamed.go gate", ""); err == nil || !strings.Contains(err.Error(), "renamed.go") {
		t.Errorf("got %v", err)
	}
}
