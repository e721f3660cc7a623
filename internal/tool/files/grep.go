package files

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"sync"
	"time"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/corral/corral/internal/confine/scope"
	"github.com/corral/corral/internal/content/linematch"
	"github.com/corral/corral/internal/tool"
)

const (
	defaultHeadLimit = 250
	maxGrepOffset    = 10_000
	maxContext       = 1000
	maxGrepTime      = time.Minute
	maxWorkers       = 8
	batchSize        = 16 // files that a worker takes at a time
)

// The output modes.
const (
	showFiles   = "files_with_matches"
	showContent = "content"
	showCounts  = "count"
)

type grepInput struct {
	Pattern      string `json:"pattern" jsonschema:"A regular expression"`
	Path         string `json:"path,omitempty" jsonschema:"The file or folder to search. Omit it to search every folder that you may read"`
	Glob         string `json:"glob,omitempty" jsonschema:"Search only files that match, such as *.{ts,tsx}; !*.min.js leaves files out"`
	Type         string `json:"type,omitempty" jsonschema:"Search only one type of file, such as go, js, py or rust"`
	OutputMode   string `json:"output_mode,omitempty" jsonschema:"files_with_matches (the default) lists files, content shows lines, count counts the matching lines of each file"`
	After        *int   `json:"-A,omitempty" jsonschema:"Lines to show after each match, for content"`
	Before       *int   `json:"-B,omitempty" jsonschema:"Lines to show before each match, for content"`
	Around       int    `json:"-C,omitempty" jsonschema:"Lines to show before and after each match, for content"`
	Context      int    `json:"context,omitempty" jsonschema:"The same as -C"`
	Numbers      *bool  `json:"-n,omitempty" jsonschema:"Show line numbers; true by default"`
	IgnoreCase   bool   `json:"-i,omitempty" jsonschema:"Ignore letter case"`
	OnlyMatching bool   `json:"-o,omitempty" jsonschema:"Show only the matching parts of lines, for content"`
	HeadLimit    *int   `json:"head_limit,omitempty" jsonschema:"The most lines of output; 250 by default, and 0 for as many as fit"`
	Offset       int    `json:"offset,omitempty" jsonschema:"Lines of output to skip first"`
	Multiline    bool   `json:"multiline,omitempty" jsonschema:"Let a match span lines, and a dot match a line end"`
	Encoding     string `json:"encoding,omitempty" jsonschema:"How to read the files that are not UTF-8, such as windows-1252"`
}

func grepTool() *tool.Tool {
	return tool.New(tool.Def[grepInput]{
		Name: "Grep",
		Description: "Search inside files with a regular expression, much as ripgrep does: no look-around or back-references, " +
			`and a backslash before a literal ( ) [ ] { } or dot. It lists the files that match unless output_mode says otherwise. ` +
			"It also searches the text of PDFs, office documents and notebooks, and gives the page or slide. " +
			"It skips binary files and what git ignores; to search an ignored file or folder, name it as path.",
		Refine: func(schema *jsonschema.Schema) {
			notNegative(schema, "-A", "-B", "-C", "context", "head_limit", "offset")
			schema.Properties["offset"].Maximum = new(float64(maxGrepOffset))
			schema.Properties["output_mode"].Enum = []any{showContent, showFiles, showCounts}
		},
		Claim: func(in grepInput) (tool.Claims, error) {
			_, err := newQuery(in)
			return claimSearch(in.Path), err
		},
		Run: grep,
	})
}

// query is a Grep call with its patterns compiled and its defaults filled in.
type query struct {
	grepInput
	selection
	pattern       *linematch.Pattern
	codec         codec
	before, after int
	limit         int
	numbered      bool
}

func newQuery(in grepInput) (q *query, err error) {
	if len(in.Pattern) > maxPatternBytes {
		return nil, fmt.Errorf("pattern is longer than %d bytes", maxPatternBytes)
	}
	in.OutputMode = cmp.Or(in.OutputMode, showFiles)
	q = &query{grepInput: in, numbered: *cmp.Or(in.Numbers, new(true))}
	q.limit = min(cmp.Or(*cmp.Or(in.HeadLimit, new(defaultHeadLimit)), tool.MaxText), tool.MaxText)
	if around := max(in.Around, in.Context); in.OutputMode == showContent && !in.OnlyMatching {
		q.before, q.after = min(*cmp.Or(in.Before, &around), maxContext), min(*cmp.Or(in.After, &around), maxContext)
	}
	q.pattern, err = linematch.Compile(in.Pattern, linematch.Options{IgnoreCase: in.IgnoreCase, DotAll: in.Multiline})
	if err != nil {
		return nil, fmt.Errorf("%w; put a backslash before a sign that you mean literally, and use no look-around or back-references", err)
	}
	if !in.Multiline && q.pattern.HasLineFeed() {
		return nil, errors.New(`a pattern with \n needs multiline set to true`)
	}
	if q.codec, err = namedCodec(in.Encoding); err != nil {
		return nil, err
	}
	q.selection, err = parseSelection(in.Glob, in.Type)
	return q, err
}

// batch is some files in the order of the walk, and, once done is closed, what they gave.
type batch struct {
	files []scope.Entry
	found []found
	done  chan struct{}
}

func grep(ctx context.Context, call *tool.Call, in grepInput) (tool.Result, error) {
	q, err := newQuery(in)
	if err != nil {
		return tool.Result{}, err
	}
	searching, stop := context.WithTimeout(ctx, maxGrepTime)
	defer stop()
	workers := min(runtime.GOMAXPROCS(0), maxWorkers)
	pending, ordered := make(chan *batch, 2*workers), make(chan *batch, 2*workers)
	out := report{query: q, call: call, skip: q.Offset}
	var running sync.WaitGroup
	for range workers {
		running.Go(func() { newSearcher(searching, call, q).work(pending) })
	}
	running.Go(func() {
		for b := range ordered {
			if <-b.done; !out.add(b.found) {
				stop()
			}
		}
	})
	left, err := feed(searching, call, q, pending, ordered)
	running.Wait()
	switch {
	case ctx.Err() != nil:
		return tool.Result{}, ctx.Err()
	case searching.Err() != nil && !out.full:
		return out.result(left), fmt.Errorf("the search stopped after %v; narrow the path or the pattern", maxGrepTime)
	case err != nil && !out.full:
		return tool.Result{}, err
	}
	return out.result(left), nil
}

// feed sends the selected files, in batches, to each of the queues, and closes them.
func feed(ctx context.Context, call *tool.Call, q *query, queues ...chan<- *batch) (skipped, error) {
	var files []scope.Entry
	send := func() {
		b := &batch{files: slices.Clone(files), done: make(chan struct{})}
		for _, queue := range queues {
			queue <- b
		}
		files = files[:0]
	}
	defer func() {
		for _, queue := range queues {
			close(queue)
		}
	}()
	namer := newNamer(call)
	selected := walker{call: call, takes: func(entry scope.Entry) bool { return !isVersionControl(entry) && q.takes(entry, namer) }}
	err := selected.walk(ctx, func(entry scope.Entry) error {
		if files = append(files, entry); len(files) == batchSize {
			send()
		}
		return nil
	})
	send()
	return selected.skipped, err
}
