package launcher

import (
	"go/build"
	"reflect"
	"slices"
	"testing"
)

func FuzzJob(f *testing.F) {
	f.Add("/bin/sh", "3:a:b", uint64(1<<63))
	f.Add("", "\x00\xff", uint64(0))
	f.Fuzz(func(t *testing.T, a, b string, n uint64) {
		job := &Job{Program: a, Dir: b, Args: []string{b, a}, Env: []string{}, Steps: []Step{{Bind, a, b, n, n / 2}, {Op: Pivot}}}
		body := job.Encode()[headerSize:]
		if got, err := decode(body); err != nil || !reflect.DeepEqual(got, job) {
			t.Errorf("got %+v, %v", got, err)
		}
		if _, err := decode(body[:len(body)-1]); err == nil {
			t.Error("a job that was cut short was accepted")
		}
		_, _ = decode([]byte(b))
	})
}

// One more import could let the host's packages initialise before the launcher takes over.
func TestImportsStayFew(t *testing.T) {
	own, err := build.ImportDir(".", 0)
	if err != nil {
		t.Fatal(err)
	}
	for _, path := range own.Imports {
		if !slices.Contains([]string{"errors", "runtime", "slices", "strconv", "syscall", "time", "unsafe"}, path) {
			t.Errorf("the launcher imports %s", path)
		}
	}
}
