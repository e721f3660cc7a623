package main

import (
	"context"
	"sync"

	"github.com/corral/corral"
	"github.com/corral/corral/runner"
)

// live passes the events of this process's runs to their users' open pages. It may drop some:
// the pages also read the history, which has the work of other replicas too.
type live struct {
	pages sync.Map // the user, by each page's channel
}

func (l *live) subscribe(user string) (events <-chan corral.Event, leave func()) {
	page := make(chan corral.Event, 256)
	l.pages.Store(page, user)
	return page, func() { l.pages.Delete(page) }
}

func (l *live) publish(_ context.Context, run runner.Run, event corral.Event) {
	for page, user := range l.pages.Range {
		if user != run.Tenant {
			continue
		}
		select {
		case page.(chan corral.Event) <- event:
		default: // a slow page must not hold the run up
		}
	}
}
