//go:build linux

package sandbox

import (
	"bufio"
	"io"
	"os"
	"testing"
)

func TestStopEndsDetachedChildren(t *testing.T) {
	r, w, _ := os.Pipe()
	p, err := Start(t.Context(), Command{Args: []string{"sh", "-c", `trap '' TERM; setsid sh -c 'echo up; sleep 600' & sleep 600`}, Env: SystemEnv(), Stdout: w, Confinement: Confinement{Level: Off}})
	if err != nil {
		t.Fatal(err)
	}
	w.Close()
	if line, _ := bufio.NewReader(r).ReadString('\n'); line != "up\n" {
		t.Fatalf("got %q", line)
	}
	p.Stop()
	if _, err := io.ReadAll(r); err != nil {
		t.Fatal(err)
	}
}
