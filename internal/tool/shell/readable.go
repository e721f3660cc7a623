package shell

import (
	"path/filepath"
	"sync"

	"github.com/corral/corral/internal/confine/realpath"
	"github.com/corral/corral/internal/confine/sandbox"
	"github.com/corral/corral/internal/confine/scope"
)

// ShowToolchains lets the file tools read the sources of the toolchains and packages that commands can read,
// so that the model can follow a stack trace into them. Those are looked for only when a call names a path outside the granted folders.
func (s *Shell) ShowToolchains() {
	test := sync.OnceValue(func() func(string) bool {
		own := &ownFolders{shared: stillShared(s.folders.user())}
		command := sandbox.Command{Env: s.env(own), Confinement: s.confinement(own, false)}
		command.ReadOnly, command.Writable = nil, nil
		for _, folder := range own.shared {
			command.Caches = append(command.Caches, sandbox.Cache{Dir: folder.Path})
		}
		return sandbox.InToolchain(command)
	})
	s.config.Scope.CommandPlaces().ShowToolchains(func(actual string) bool { return test()(actual) })
}

// showOwn lets the file tools read the saved output, and what commands leave in their private folders.
func (f *folders) showOwn(own *ownFolders) {
	temp := scope.CommandFolder{Dir: realpath.Follow(own.temp)}
	if f.config.Level == sandbox.Full {
		temp.As = "/tmp"
	}
	list := []scope.CommandFolder{temp, {Dir: realpath.Follow(own.logs)}, {Dir: realpath.Follow(own.home)}, {Dir: realpath.Follow(own.cache)}}
	for _, folder := range own.shared {
		if folder.Layer != "" {
			list = append(list, scope.CommandFolder{Dir: realpath.Follow(filepath.Join(f.downloads, folder.Layer)), As: folder.Path, Overlaid: true})
		}
	}
	f.config.Scope.CommandPlaces().ShowFolders(list)
}
