package sandbox

import (
	"fmt"
	"os"
	"strings"
	"sync"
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
		ranges := knownIDs(name)
		if last := len(ranges) - 1; name == "uid_map" && last >= 0 && ranges[last].count > 1 {
			ranges[last].count-- // see unmappedUser
		}
		var same []byte
		for _, ids := range ranges {
			same = fmt.Appendln(same, ids.first, ids.first, ids.count)
		}
		_ = os.WriteFile(fmt.Sprintf("/proc/%d/%s", pid, name), same, 0)
	}
}

type idRange struct{ first, count uint32 }

// knownIDs reads one of this process's id maps.
func knownIDs(name string) (ranges []idRange) {
	own, _ := os.ReadFile("/proc/self/" + name)
	for line := range strings.Lines(string(own)) {
		var ids idRange
		var outside uint32
		if _, err := fmt.Sscan(line, &ids.first, &outside, &ids.count); err == nil {
			ranges = append(ranges, ids)
		}
	}
	return ranges
}

// unmappedUser is the last user, whom mapEveryone leaves out. No capability in the sandbox opens that user's files.
var unmappedUser = sync.OnceValue(func() (id int) {
	for _, ids := range knownIDs("uid_map") {
		id = int(ids.first + ids.count - 1)
	}
	return id
})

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
