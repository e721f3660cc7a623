package sandbox

import (
	"context"
	"fmt"
	"os"
)

func probe(level Level) error {
	wait, err := launch(context.Background(), "", Command{Confinement: Confinement{Level: level}})
	if err == nil {
		_, err = wait()
	}
	switch {
	case err == nil:
		return nil
	case level == Reduced:
		return fmt.Errorf("the reduced sandbox cannot start here (%w). It needs Linux 5.13 or later with Landlock switched on. "+
			"`sandbox: off` confines nothing, and asks before each command", err)
	}
	return fmt.Errorf("the full sandbox cannot start here (%w). %s Or set `sandbox: reduced` in the agent file, "+
		"which protects less and asks before each command. See docs/security/sandbox.md", err, namespaceFix())
}

func namespaceFix() string {
	setting := func(name string) string {
		value, _ := os.ReadFile("/proc/sys/" + name)
		return string(value)
	}
	switch {
	case setting("user/max_user_namespaces") == "0\n":
		return "User namespaces are switched off: raise the sysctl user.max_user_namespaces."
	case setting("kernel/unprivileged_userns_clone") == "0\n":
		return "User namespaces are switched off: set the sysctl kernel.unprivileged_userns_clone to 1."
	case exists("/.dockerenv") || exists("/run/.containerenv"):
		return "Start the container with --security-opt seccomp=unconfined --security-opt apparmor=unconfined --security-opt systempaths=unconfined."
	case setting("kernel/apparmor_restrict_unprivileged_userns") == "1\n":
		return "AppArmor restricts user namespaces: give this program a profile with the rule `userns,`."
	}
	return "It needs Linux 5.12 or later, with user namespaces allowed."
}

func kernelGaps() (gaps string) {
	abi := landlockABI()
	if abi < abiScopes {
		gaps += " On this kernel a command can also signal your other programs."
	}
	if abi < abiTruncate {
		gaps += " It can empty outside files."
	}
	return gaps
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
