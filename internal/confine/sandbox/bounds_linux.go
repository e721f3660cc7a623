package sandbox

import (
	"cmp"
	"fmt"
	"io"
	"io/fs"
	"math"
	"os"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/corral/corral/internal/confine/sandbox/launcher"
)

const (
	watchInterval = 100 * time.Millisecond
	// spareDisk, or half of what was free if that is less, is never a command's to take.
	spareDisk = 1 << 30
	// spareTasks lie between the bound and the kernel's refusal, so that the watch sees the cause and can name it.
	spareTasks = 64
)

func (b Bounds) orDefaults() Bounds {
	var machine unix.Sysinfo_t
	_ = unix.Sysinfo(&machine) // it fails only for a bad address
	return Bounds{
		Tasks:  cmp.Or(b.Tasks, max(4096, 256*int64(runtime.NumCPU()))),
		Memory: cmp.Or(b.Memory, int64(machine.Totalram)*int64(machine.Unit)/4*3),
		Disk:   cmp.Or(b.Disk, 32<<30),
	}
}

// taskSteps have the kernel refuse more processes, faster than any watch could. Before Linux 5.14 it
// would count those outside the sandbox too.
func (b Bounds) taskSteps() []launcher.Step {
	if !kernelAtLeast(5, 14) {
		return nil
	}
	step := launcher.Step{Op: launcher.MaxTasks, Count: uint64(b.Tasks + spareTasks)}
	if kernelAtLeast(6, 14) {
		step.Flags = 1
	}
	return []launcher.Step{step}
}

func kernelAtLeast(major, minor int) bool {
	var name unix.Utsname
	_ = unix.Uname(&name)
	version := make([]int, 2)
	_, _ = fmt.Sscanf(unix.ByteSliceToString(name.Release[:]), "%d.%d", &version[0], &version[1]) // what it cannot read counts as old
	return slices.Compare(version, []int{major, minor}) >= 0
}

// FreeSpace returns the bytes that can still be written where a folder lies. Each file counts as at least a block.
func FreeSpace(dir string) int64 {
	var system unix.Statfs_t
	if unix.Statfs(dir, &system) != nil || system.Blocks == 0 {
		return math.MaxInt64
	}
	if system.Files > 0 && system.Ffree < system.Files/100 {
		system.Bavail = min(system.Bavail, system.Ffree)
	}
	return int64(system.Bavail) * int64(system.Bsize) //nolint:unconvert // Bsize is narrower on some machines
}

func roomSince(info fs.FileInfo, since time.Time) int64 {
	status := info.Sys().(*syscall.Stat_t)
	if time.Unix(status.Ctim.Unix()).Before(since) {
		return 0
	}
	return status.Blocks * 512
}

// watch measures a running command from outside. An ordinary user has no cgroup that could bound it.
type watch struct {
	Bounds
	began     time.Time
	proc      *os.File // the sandbox's own /proc
	dirs      []string // where the command's writes go
	free      []int64  // for each of those, at the start
	taken     int64    // the most that one of their disks had lost at the last check
	measureAt int64    // how much of a disk must be gone before the folders are measured
}

func newWatch(command Command, began time.Time) *watch {
	w := &watch{Bounds: command.Bounds.orDefaults(), began: began}
	w.dirs, w.measureAt = append([]string{command.Scratch, command.Temp}, command.Writable...), w.Disk
	for _, cache := range command.Caches {
		w.dirs = append(w.dirs, cache.Upper)
	}
	for _, dir := range w.dirs {
		w.free = append(w.free, FreeSpace(dir))
	}
	return w
}

// start kills the launcher, and so the whole tree, once it is past a bound. stop says which that was.
func (w *watch) start(launcher *os.Process, proc *os.File) (stop func() error) {
	w.proc = proc
	ended, verdict := make(chan struct{}), make(chan error)
	go func() {
		defer proc.Close()
		for {
			select {
			case <-ended:
				verdict <- w.checkDisk()
				return
			case <-time.After(watchInterval):
			}
			if err := cmp.Or(w.checkProcesses(), w.checkDisk()); err != nil {
				_ = launcher.Kill()
				verdict <- err
				return
			}
		}
	}()
	return func() error {
		close(ended)
		return <-verdict
	}
}

func (w *watch) checkDisk() error {
	w.taken = 0
	for i, dir := range w.dirs {
		free := FreeSpace(dir)
		w.taken = max(w.taken, w.free[i]-free)
		if free < min(spareDisk, w.free[i]/2) {
			return fmt.Errorf("the command was about to fill the disk, which had %d MiB free", w.free[i]>>20)
		}
	}
	if w.taken <= w.measureAt {
		return nil
	}
	// Other programs write to the same disk.
	own := DiskUsed(w.began, w.dirs...)
	if own > w.Disk {
		return fmt.Errorf("the command wrote more than %d MiB", w.Disk>>20)
	}
	w.measureAt = w.taken + max(w.Disk-own, w.Disk/16)
	return nil
}

// tookLittle reports whether the command took a negligible share of its bound on the disk. The watch must have stopped.
func (w *watch) tookLittle() bool { return w.taken < min(w.Disk, slices.Min(w.free))/1024 }

func (w *watch) checkProcesses() error {
	_, _ = w.proc.Seek(0, io.SeekStart)
	names, _ := w.proc.Readdirnames(-1)
	var tasks, memory int64
	resident := map[string]int64{}
	for _, pid := range names {
		if pid[0] < '1' || pid[0] > '9' || pid == "1" {
			continue
		}
		status := w.read(pid + "/status")
		resident[pid] = sumOf(status, "RssAnon", "RssShmem", "VmSwap") << 10
		tasks, memory = tasks+sumOf(status, "Threads"), memory+resident[pid]
		if tasks > w.Tasks {
			return fmt.Errorf("the command had more than %d processes and threads", w.Tasks)
		}
	}
	if memory <= w.Memory {
		return nil
	}
	// That counted what processes share once for each. This is exact, and slow.
	for pid, size := range resident {
		if shares := w.read(pid + "/smaps_rollup"); shares != "" {
			memory += sumOf(shares, "Pss_Anon", "Pss_Shmem", "SwapPss")<<10 - size
		} else if w.read(pid+"/status") == "" {
			memory -= size // it has ended
		}
	}
	if memory > w.Memory {
		return fmt.Errorf("the command used more than %d MiB of memory", w.Memory>>20)
	}
	return nil
}

func (w *watch) read(name string) string {
	text, _ := os.ReadFile(through(int(w.proc.Fd()), name))
	return string(text)
}

// sumOf adds up some lines of the form "Name: 12 kB".
func sumOf(text string, names ...string) (sum int64) {
	for line := range strings.Lines(text) {
		if name, value, _ := strings.Cut(line, ":"); slices.Contains(names, name) {
			number, _ := strconv.ParseInt(strings.TrimSpace(strings.TrimSuffix(value, "kB\n")), 10, 64)
			sum += number
		}
	}
	return sum
}
