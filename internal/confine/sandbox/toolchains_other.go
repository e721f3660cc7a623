//go:build !linux

package sandbox

import (
	"slices"

	"github.com/corral/corral/internal/confine/realpath"
	"github.com/corral/corral/internal/text/pathname"
)

// InToolchain returns a test for the real paths in a command's Toolchains.
func InToolchain(command Command) func(actual string) bool {
	return func(actual string) bool {
		return slices.ContainsFunc(command.Toolchains, func(dir string) bool { return pathname.Within(actual, realpath.Follow(dir)) })
	}
}
