package temporal_test

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime"
	"runtime/debug"
	"sync"
)

// workerVariable makes the test binary a worker, for the site that it holds as JSON.
const workerVariable = "CORRAL_TEST_WORKER"

// load is what a worker process holds.
type load struct{ Goroutines, HeapBytes int }

// beWorker answers each line of its input with its load, and ends with the test that started it.
func beWorker(encoded string) error {
	var s site
	if err := json.Unmarshal([]byte(encoded), &s); err != nil {
		return err
	}
	r, err := s.connect(context.Background())
	if err != nil {
		return err
	}
	if err := r.newWorker().Start(); err != nil {
		return err
	}
	for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
		runtime.GC() // twice, for what lies in pools
		debug.FreeOSMemory()
		var memory runtime.MemStats
		runtime.ReadMemStats(&memory)
		if err := json.NewEncoder(os.Stdout).Encode(load{runtime.NumGoroutine(), int(memory.HeapAlloc)}); err != nil {
			return err
		}
	}
	return nil
}

// process is a worker that can be killed.
type process struct {
	*exec.Cmd
	in   io.Writer
	out  *json.Decoder
	kill func()
}

func (r *rig) spawn() *process {
	r.Helper()
	self, err := os.Executable()
	r.must(err)
	encoded, err := json.Marshal(r.site)
	r.must(err)
	p := &process{Cmd: exec.Command(self)}
	p.Env = []string{workerVariable + "=" + string(encoded), "HOME=" + r.TempDir()}
	p.Stderr = r.Output()
	p.in, err = p.StdinPipe()
	r.must(err)
	out, err := p.StdoutPipe()
	r.must(err)
	p.out = json.NewDecoder(out)
	r.must(p.Start())
	p.kill = sync.OnceFunc(func() {
		_ = p.Process.Kill()
		_ = p.Wait()
	})
	r.Cleanup(p.kill)
	return p
}

// weigh also waits for the worker to have started.
func (r *rig) weigh(p *process) (held load) {
	r.Helper()
	fmt.Fprintln(p.in)
	r.must(p.out.Decode(&held))
	return held
}
