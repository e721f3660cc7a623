package undo

import (
	"context"
	"errors"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/corral/corral/internal/confine/changes"
	"github.com/corral/corral/types"
)

// maxDiffBytes is where the diff of a run is cut.
const maxDiffBytes = 64 << 20

// ErrNothing is the error when there is no change to undo, or no undo to take back.
var ErrNothing = errors.New("there is nothing to undo")

// Summary is changes as the user sees them. The diff is masked.
type Summary = types.Diff

// Selection says which of a run's changes are meant. The zero value is the latest prompt that has any in force.
type Selection struct {
	All  bool
	Call string
}

// Changes sums up what a run changed.
func (r *Run) Changes(selected Selection) (Summary, error) {
	h, err := r.history()
	if err != nil {
		return Summary{}, err
	}
	records := h.records
	switch {
	case selected.Call != "":
		records = slices.DeleteFunc(slices.Clone(records), func(rec *record) bool { return rec.Call != selected.Call })
	case !selected.All:
		records = h.latestPrompt()
	}
	return r.summary(net(records), r.contents(h.records), maskOf(h.records...)), nil
}

func (r *Run) summary(list []changes.Change, all contents, mask *strings.Replacer) Summary {
	shown := changes.Unignored(slices.Clone(list))
	for _, c := range shown {
		c.Before, c.After = all.withText(c.Before), all.withText(c.After)
	}
	ignored := slices.DeleteFunc(changes.Visible(list), func(c *changes.Change) bool { return c.Ignored == 0 })
	return Summary{
		Paths: r.shownNames(changes.Paths(changes.Visible(list)), mask), Unshown: r.shownNames(changes.Paths(ignored), mask),
		Text: mask.Replace(changes.Diff(shown, r.Name, maxDiffBytes)),
	}
}

// maskOf hides the names that held a secret when they landed, which may be known no longer.
func maskOf(records ...*record) *strings.Replacer {
	masked := map[string]string{}
	for _, rec := range records {
		maps.Copy(masked, rec.Masked)
	}
	var pairs []string
	for _, name := range slices.Backward(slices.Sorted(maps.Keys(masked))) { // a name goes before its own start
		pairs = append(pairs, name, masked[name])
	}
	return strings.NewReplacer(pairs...)
}

func (s Store) shownNames(paths []string, mask *strings.Replacer) (names []string) {
	for _, path := range paths {
		names = append(names, mask.Replace(s.Name(path)))
	}
	return names
}

func net(records []*record) []changes.Change {
	var all []changes.Change
	for _, rec := range records {
		all = append(all, rec.Changes...)
	}
	return changes.Net(all)
}

// history is all of a run's records, and which of them stand.
type history struct {
	records []*record
	inForce []*record // changes that are not undone
	undos   []*record // that are not redone
	prompt  int       // the number at which the latest prompt began
}

func (r *Run) history() (h history, err error) {
	all, err := r.list()
	if err == nil {
		h.records, err = r.load(all, func(entry) bool { return true })
	}
	h.prompt = all.prompt
	reversed := map[int]bool{}
	for _, rec := range slices.Backward(h.records) {
		if reversed[rec.Number] {
			continue
		}
		for _, number := range rec.Reverses {
			reversed[number] = true
		}
		switch rec.Kind {
		case change:
			h.inForce = append(h.inForce, rec)
		case undone:
			h.undos = append(h.undos, rec)
		}
	}
	slices.Reverse(h.inForce)
	slices.Reverse(h.undos)
	return h, err
}

// latestPrompt returns the changes of the last prompt that has any to show.
func (h history) latestPrompt() []*record {
	for rest := h.inForce; len(rest) > 0; {
		last := rest[len(rest)-1].prompt
		start := slices.IndexFunc(rest, func(rec *record) bool { return rec.prompt == last })
		if len(changes.Visible(net(rest[start:]))) > 0 {
			return rest[start:]
		}
		rest = rest[:start]
	}
	return nil
}

// Plan is an undo or a redo that has been worked out, and not yet made.
type Plan struct {
	Summary
	Left []string // changed since, or not kept, and so left as they are
	// Earlier says that the run's latest prompt has no changes in force, so the undo goes back to a prompt before it.
	Earlier bool

	run    *Run
	record *record
	next   int // the number of the run's next record, when the plan was made
}

// Plan works out how to take back the latest prompt's changes or all of the run's, or with redo the latest undo.
func (r *Run) Plan(ctx context.Context, all, redo bool) (*Plan, error) {
	if err := r.Recover(ctx); err != nil {
		return nil, err
	}
	h, err := r.history()
	if err != nil {
		return nil, err
	}
	plan := &Plan{run: r, record: &record{Kind: undone, run: r}}
	reversed := h.inForce
	switch {
	case redo && all:
		plan.record.Kind, reversed = redone, h.undos
	case redo:
		plan.record.Kind, reversed = redone, h.undos[max(len(h.undos)-1, 0):]
	case !all:
		reversed = h.latestPrompt()
		plan.Earlier = len(reversed) > 0 && reversed[0].prompt != h.prompt
	}
	if len(reversed) == 0 {
		return nil, ErrNothing
	}
	for _, rec := range reversed {
		plan.record.Reverses = append(plan.record.Reverses, rec.Number)
	}
	kept := r.contents(h.records)
	list, left, err := r.reversal(ctx, reversed, kept)
	plan.record.Landing, plan.next = changes.NewLanding(list), h.records[len(h.records)-1].Number+1
	mask := maskOf(h.records...)
	plan.Summary, plan.Left = r.summary(list, kept, mask), r.shownNames(changes.Collapse(left), mask)
	return plan, err
}

// reversal works out how to take back the records, which must be in the order in which they landed.
func (r *Run) reversal(ctx context.Context, records []*record, kept contents) (list []changes.Change, left []string, err error) {
	return changes.Reversal{Changes: net(records), Kept: kept.find, Project: r.project, Landed: records[0].Time}.Plan(ctx)
}

// Apply carries out the plan, whole or not at all. It fails if a file has changed since the plan was made.
// What it leaves counts as dealt with, so that the next undo goes on to the prompt before.
func (p *Plan) Apply(ctx context.Context) error {
	if len(p.Paths) == 0 && len(p.Left) > 0 {
		return nil // it can be tried again
	}
	return p.run.journal().Land(ctx, p.record, func() error {
		now, err := p.run.list()
		if err == nil && now.next != p.next {
			err = errors.New("the run has changed more files meanwhile; try again")
		}
		if err == nil && p.record.Kind == undone && p.run.DropCache != nil {
			err = p.run.DropCache(p.run.id)
		}
		return err
	})
}

// BeginPrompt starts a new step of undo. It returns the paths that an undo or a redo changed since the last one began.
func (r *Run) BeginPrompt() (reversed []string, err error) {
	r.scratch.forget()
	all, err := r.list()
	if err != nil || len(all.entries) == 0 || all.prompt == all.next {
		return nil, err
	}
	reversed, err = r.paths(all, func(e entry) bool { return e.prompt == all.prompt && e.kind != change })
	return reversed, errors.Join(err, os.WriteFile(r.file(all.next, prompt), nil, 0o600))
}

// PromptPaths returns the paths that have been changed since the latest prompt began.
func (r *Run) PromptPaths() ([]string, error) {
	all, err := r.list()
	if err != nil {
		return nil, err
	}
	return r.paths(all, func(e entry) bool { return e.prompt == all.prompt })
}

func (r *Run) paths(all listing, wanted func(entry) bool) ([]string, error) {
	records, err := r.load(all, wanted)
	return r.shownNames(changes.Paths(changes.Visible(net(records))), maskOf(records...)), err
}
