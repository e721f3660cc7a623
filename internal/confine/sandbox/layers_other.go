//go:build !linux

package sandbox

import (
	"io/fs"
	"math"
	"time"

	"github.com/corral/corral/internal/confine/scope"
)

// HoldsLayers is false: only Linux has layers.
func HoldsLayers(string, *scope.Scope) bool { return false }

// FreeSpace is measured only on Linux.
func FreeSpace(string) int64 { return math.MaxInt64 }

func roomSince(info fs.FileInfo, _ time.Time) int64 { return info.Size() }
