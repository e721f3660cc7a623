package wiring

import (
	"slices"

	"github.com/corral/corral/internal/dispatch"
	"github.com/corral/corral/internal/store/undo"
	"github.com/corral/corral/internal/text/pathname"
)

// NewRecord returns where a run keeps its changes.
func (s *Setup) NewRecord(id string, warn func(string)) dispatch.Record {
	run, folders := s.Undo(warn).Run(id), s.Policy.Scope.Granted()
	run.Mask = s.Mask.String
	inReach := func(path string) bool {
		return slices.ContainsFunc(folders, func(dir string) bool { return pathname.Within(path, dir) || pathname.Within(dir, path) })
	}
	return dispatch.Record{Undo: run, Seen: run.Seen(), Written: undo.Written(s.Home, inReach)}
}
