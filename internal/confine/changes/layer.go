package changes

import "time"

// Layer is a real folder, and the upper folder of the overlay that a command saw in its place.
type Layer struct{ Dir, Upper string }

// Command is what a command left behind, once its overlays are unmounted.
type Command struct {
	Layers []Layer
	Began  time.Time
	// Unseen reports whether a real path was out of the command's sight.
	Unseen func(path string) bool
}
