package sandbox

import (
	"fmt"
	"os"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/corral/corral/internal/confine/scope"
)

// mapEveryone lets root's launcher see the files of all users as theirs, and so reach a project
// in another user's folder. Where root may not do that, the launcher maps only itself.
func mapEveryone(pid int) {
	if os.Geteuid() != 0 {
		return
	}
	for _, name := range []string{"uid_map", "gid_map"} {
		own, _ := os.ReadFile("/proc/self/" + name)
		var same []byte
		for line := range strings.Lines(string(own)) {
			first, count := strings.Fields(line)[0], strings.Fields(line)[2]
			same = fmt.Appendln(same, first, first, count)
		}
		_ = os.WriteFile(fmt.Sprintf("/proc/%d/%s", pid, name), same, 0)
	}
}

// keptCapabilities are none, unless root was granted a folder of another user's, as in many a
// container. It then needs its usual rights over files. The mounts and Landlock still bind it.
func keptCapabilities(granted *scope.Scope) uint64 {
	if os.Geteuid() != 0 || granted == nil {
		return 0
	}
	for _, dir := range granted.Readable() {
		var status syscall.Stat_t
		if syscall.Stat(dir, &status) == nil && status.Uid != 0 {
			return 1<<unix.CAP_DAC_OVERRIDE | 1<<unix.CAP_FOWNER | 1<<unix.CAP_CHOWN
		}
	}
	return 0
}
