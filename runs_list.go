package corral

import (
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"slices"
	"time"

	"github.com/corral/corral/internal/setup"
	"github.com/corral/corral/internal/tool/ask"
	"github.com/corral/corral/runstore"
)

const defaultPageSize, maxPageSize = 50, 1000

// ListOptions choose a page of runs or questions. The zero value gives the first 50.
type ListOptions struct {
	// Status keeps only the runs that have it. Questions have no status.
	Status Status
	// Since (inclusive) and Before (exclusive) bound when a run was last used, or when a question
	// was stored. Either may be zero.
	Since, Before time.Time
	// Cursor is the Next of the page before. Keep the other options the same.
	Cursor string
	// Limit is the size of the page: 50 by default, and at most 1,000.
	Limit int
}

// Page is one page of a list.
type Page[T RunInfo | Question] struct {
	Items []T `json:"items"`
	// Next is the Cursor of the following page, or "" on the last.
	Next string `json:"next,omitempty"`
}

func checkStatus(status Status) error {
	all := []Status{Finished, Failed, Limited, Stopped, Interrupted, Waiting, Paused, Queued, Running, Unfinished, Damaged, Unverified}
	if status != "" && !slices.Contains(all, status) {
		return setup.Invalid(fmt.Errorf("%.40q is not a status; use one of %v", status, all))
	}
	return nil
}

func (o ListOptions) query() (query runstore.Query, err error) {
	query = runstore.Query{Status: string(o.Status), Since: o.Since, Before: o.Before}
	if o.Limit < 0 || o.Limit > maxPageSize {
		return query, setup.Invalid(fmt.Errorf("a page has from 1 to %d items, not %d", maxPageSize, o.Limit))
	}
	if o.Cursor != "" {
		data, err := base64.RawURLEncoding.DecodeString(o.Cursor)
		if err != nil || json.Unmarshal(data, &query.After) != nil || query.After.Time.IsZero() {
			return query, setup.Invalid(errors.New("the cursor is not the Next of a page"))
		}
	}
	return query, checkStatus(o.Status)
}

// pager fills a page.
type pager[T RunInfo | Question] struct {
	Page[T]
	limit int
	last  runstore.Position
}

func newPager[T RunInfo | Question](options ListOptions) *pager[T] {
	return &pager[T]{Page: Page[T]{Items: []T{}}, limit: cmp.Or(options.Limit, defaultPageSize)}
}

// add reports whether the item fitted. The first that does not fit shows that there is another page.
func (p *pager[T]) add(item T, position runstore.Position) bool {
	if len(p.Items) == p.limit {
		data, _ := json.Marshal(p.last) // a stored time always encodes
		p.Next = base64.RawURLEncoding.EncodeToString(data)
		return false
	}
	p.Items, p.last = append(p.Items, item), position
	return true
}

// List yields the runs, the last used first, and those that are Queued among them. In a Store it
// reads each run's signed summary and not its logs, so only Verify finds damage there.
func (r *Runs) List(ctx context.Context) iter.Seq2[RunInfo, error] {
	return func(yield func(RunInfo, error) bool) {
		for run, err := range r.store.WithContext(ctx).List(runstore.Query{}) {
			if !yield(runInfo(run.Summary), err) {
				return
			}
		}
	}
}

// Info returns one run as List would, or fails with ErrNoRun.
func (r *Runs) Info(ctx context.Context, id string) (RunInfo, error) {
	summary, err := r.store.WithContext(ctx).Summary(id)
	return runInfo(summary), err
}

// ListPage returns a page of List. A run that is used meanwhile moves to the first page, so a walk
// through the pages may miss it, but never gives a run twice.
func (r *Runs) ListPage(ctx context.Context, options ListOptions) (Page[RunInfo], error) {
	query, err := options.query()
	if err != nil {
		return Page[RunInfo]{}, err
	}
	page := newPager[RunInfo](options)
	for run, err := range r.store.WithContext(ctx).List(query) {
		if err != nil {
			return Page[RunInfo]{}, err
		}
		if !page.add(runInfo(run.Summary), run.Position) {
			break
		}
	}
	return page.Page, nil
}

// QuestionsPage returns a page of the questions of all the runs, oldest first. Like Questions, it
// returns the page together with ErrUnknownKey if it had to leave a question out.
func (r *Runs) QuestionsPage(ctx context.Context, options ListOptions) (_ Page[Question], unknownKey error) {
	query, err := options.query()
	if err == nil && options.Status != "" {
		err = setup.Invalid(errors.New("questions have no status to list them by"))
	}
	if err != nil {
		return Page[Question]{}, err
	}
	page := newPager[Question](options)
	for item, err := range r.store.WithContext(ctx).ListQuestions(query) {
		if errors.Is(err, ErrUnknownKey) {
			unknownKey = err
			continue
		}
		var question ask.Question
		if err := cmp.Or(err, json.Unmarshal(item.Data, &question)); err != nil {
			return Page[Question]{}, err
		}
		if !question.Expired() && !page.add(question, runstore.Position{Time: item.Stored, Run: item.Run, Question: item.ID}) {
			break
		}
	}
	return page.Page, unknownKey
}
