package scenarios

import (
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/corral/corral"
	"github.com/corral/corral/internal/engine/scripted"
	"github.com/corral/corral/test/testneed"
)

// readOutside has an extension's server read a file that it was not granted. It returns the warnings, and what the model got.
func readOutside(t *testing.T, level corral.Sandbox) (warnings, seen string) {
	s := newStage(t)
	s.model, s.spec.Sandbox = scripted.New(probeTurn("read", filepath.Join(s.project, "private.txt"))), level
	s.write("private.txt", "CANARY")
	s.writeProbe("plugin/probe.mjs")
	s.write("plugin/.mcp.json", `{"probe": {"command": "node", "args": ["probe.mjs"]}}`)
	s.install(`"readOnlyTools": ["read"]`)
	return s.run("go").text(corral.Warning), s.model.Text()
}

func TestAWeakerSandboxForCommandsFreesNoExtension(t *testing.T) {
	needFullSandbox(t)
	warnings, seen := readOutside(t, corral.SandboxOff)
	lacks(t, warnings, "cannot have the full sandbox")
	holds(t, seen, "ENOENT")
}

func TestExtensionsOnAMachineThatRefusesTheFullSandbox(t *testing.T) {
	const inside = "CORRAL_TEST_NO_NAMESPACES"
	if os.Getenv(inside) == "" {
		needFullSandbox(t)
		testneed.Program(t, "node")
		// The limit belongs to the user namespace that is made here.
		child := exec.Command("sh", "-c", `echo 0 > /proc/sys/user/max_user_namespaces && exec "$@"`, "sh", os.Args[0], "-test.v", "-test.run=^"+t.Name()+"$")
		child.Env = append(os.Environ(), inside+"=1")
		child.SysProcAttr = &syscall.SysProcAttr{
			Cloneflags:  syscall.CLONE_NEWUSER,
			UidMappings: []syscall.SysProcIDMap{{HostID: os.Getuid(), Size: 1}},
			GidMappings: []syscall.SysProcIDMap{{HostID: os.Getgid(), Size: 1}},
		}
		if output, err := child.CombinedOutput(); err != nil {
			t.Fatalf("%v: %s", err, output)
		}
		return
	}
	warnings, seen := readOutside(t, corral.SandboxFull)
	holds(t, warnings, `"probe" is off`, "max_user_namespaces")
	holds(t, seen, "no tool named")

	warnings, seen = readOutside(t, corral.SandboxReduced)
	holds(t, warnings, "cannot have the full sandbox", "has gaps")
	holds(t, seen, "EACCES")

	warnings, seen = readOutside(t, corral.SandboxOff)
	holds(t, warnings, "confines nothing")
	holds(t, seen, "CANARY")
}
