// Package version says which Corral this is.
package version

import (
	"runtime/debug"
	"sync"
)

const module = "github.com/corral/corral"

// release is set by the linker in a release build.
var release string

// String returns Corral's version, whether it is the program or one of its modules.
var String = sync.OnceValue(func() string {
	if release != "" {
		return release
	}
	if info, ok := debug.ReadBuildInfo(); ok {
		for _, part := range append(info.Deps, &info.Main) {
			if part.Path == module && part.Version != "" {
				return part.Version
			}
		}
	}
	return "(devel)"
})
