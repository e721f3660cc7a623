package statefile

import (
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
)

type counter struct {
	Version int `json:"version"`
	Count   int `json:"count"`
}

func TestRead(t *testing.T) {
	for text, want := range map[string]string{
		"\ufeff{\r\n\"version\": 1, \"count\": 3}\r\n": "",
		`{"version": 2, "other": true}`:                "upgrade Corral",
		`{"count": 3}`:                                 "no version",
		`{"version": 1, "cuont": 3}`:                   "cuont",
		`{"version": 1, "count": 3} {}`:                "damaged",
		`{"version": 1, "cou`:                          "damaged",
		``:                                             "damaged",
		strings.Repeat(" ", maxSize+1):                 "limit",
	} {
		path := filepath.Join(t.TempDir(), "count.json")
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		var got counter
		err := Read(path, 1, &got)
		if want == "" && (err != nil || got.Count != 3) {
			t.Errorf("%q gave %v, %v", text, got, err)
		}
		if want != "" && (err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), path)) {
			t.Errorf("%.40q gave %v, want the file's name and %q", text, err, want)
		}
	}
}

func TestChangesAtOnceAreAllKept(t *testing.T) {
	path := filepath.Join(t.TempDir(), "new", "count.json")
	var group sync.WaitGroup
	for range 8 {
		group.Go(func() {
			err := Locked(path, func() error {
				file := counter{Version: 1}
				if err := Read(path, 1, &file); err != nil {
					return err
				}
				file.Count++
				return Write(path, &file)
			})
			if err != nil {
				t.Error(err)
			}
		})
	}
	group.Wait()
	var got counter
	if err := Read(path, 1, &got); err != nil || got.Count != 8 {
		t.Errorf("got %v, %v; want a count of 8", got, err)
	}
}
