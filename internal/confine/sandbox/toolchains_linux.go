package sandbox

import (
	"context"
	"slices"

	"github.com/corral/corral/internal/text/pathname"
)

// InToolchain returns a test for the real paths that a command could read as part of a toolchain: the system's
// programs and libraries, the languages on its PATH, its Toolchains and its Caches. The machine's settings are not among them.
func InToolchain(command Command) func(actual string) bool {
	v, err := newView(context.Background(), "", command)
	if err != nil { // then no command can run either
		return func(string) bool { return false }
	}
	for _, cache := range command.Caches {
		_ = v.show(cache.Dir, readOnly) // it may have gone
	}
	return func(actual string) bool {
		top := v.top(actual)
		_, inLayout := v.layout.Places[top]
		isListed := slices.ContainsFunc(command.Toolchains, func(dir string) bool { return pathname.Within(actual, realPath(dir)) })
		return v.places[top].kind == readOnly && (!inLayout || isListed) && !pathname.Within(actual, "/etc") && !pathname.Within(actual, "/sys")
	}
}
