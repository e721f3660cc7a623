//go:build !linux

package sandbox

import (
	"fmt"
	"runtime"
)

func probe(Level) error {
	return fmt.Errorf("there is no sandbox on %s: only `sandbox: off` exists, which confines nothing and asks before each command", runtime.GOOS)
}

func kernelGaps() string { return "" }
