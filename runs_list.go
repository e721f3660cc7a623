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

// ListOptions select a page of runs or questions. The zero value selects the first 50.
type ListOptions struct {
	// Status, if set, selects only the runs with that status. It does not apply to questions.
	Status Status
	// Since (inclusive) and Before (exclusive) bound when a run was last used, or when a question
	// was stored. Either may be zero.
	Since, Before time.Time
	// Cursor is Page.Next from the previous page. Keep the other options the same from page to page.
	Cursor string
	// Limit is the size of the page: 50 by default, and at most 1,000.
	Limit int
}

// Page is one page of runs or questions.
type Page[T RunInfo | Question] struct {
	Items []T `json:"items"`
	// Next is the ListOptions.Cursor for the following page. It is "" on the last page.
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
			return query, setup.Invalid(errors.New("the cursor is not valid; pass the Next of the previous page"))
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

// List yields all the runs, including Queued ones, most recently used first. In a Store, List reads only each run's
// signed summary, so use Verify to detect damage to the logs.
func (r *Runs) List(ctx context.Context) iter.Seq2[RunInfo, error] {
	return func(yield func(RunInfo, error) bool) {
		for run, err := range r.store.WithContext(ctx).List(runstore.Query{}) {
			if !yield(runInfo(run.Summary), err) {
				return
			}
		}
	}
}

// Info returns the summary of one run, as List reports it. It fails with ErrNoRun if the run does not exist.
func (r *Runs) Info(ctx context.Context, id string) (RunInfo, error) {
	summary, err := r.store.WithContext(ctx).Summary(id)
	return runInfo(summary), err
}

// ListPage returns one page of the runs that List yields. A run that is used while you page moves to the first
// page, so you may miss that run, but you never get a run twice.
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

// QuestionsPage returns one page of the waiting questions of all runs, oldest first. If it had to omit a question
// that was signed with an unknown key, it returns the page together with ErrUnknownKey.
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
