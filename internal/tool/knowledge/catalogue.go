package knowledge

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/corral/corral/internal/confine/scope"
	"github.com/corral/corral/internal/tool"
)

// batchSize is how many files one goroutine checks while the walk goes on.
const batchSize = 256

// catalogue is the wiki's files at one moment. It is never changed once made.
type catalogue struct {
	pages  []*page // in order of their files' names
	byKey  map[string]*page
	strays []stray
}

// stray is a Markdown file that does not count as a page.
type stray struct{ name, real, why string }

// file is a Markdown file that the walk came to, and its page if it is one.
type file struct {
	name  string
	entry scope.Entry
	page  *page
}

// refresh returns the catalogue as it is now, reading only the files that changed.
func (c *catalogue) refresh(ctx context.Context, call *tool.Call, dir string) (catalogue, error) {
	batches, err := scan(ctx, call.Files, dir, func(f *file) { f.page = c.page(call, f) })
	if err != nil {
		return catalogue{}, err
	}
	now := catalogue{pages: make([]*page, 0, len(c.pages)), byKey: c.byKey}
	for _, batch := range batches {
		for _, f := range batch {
			if f.page != nil {
				now.pages = append(now.pages, f.page)
			} else if !strings.EqualFold(f.name, indexFile) && !strings.EqualFold(f.name, logFile) {
				now.strays = append(now.strays, stray{f.name, f.entry.Real, "it is not directly in the folder of a type"})
			}
		}
	}
	if !slices.Equal(now.pages, c.pages) {
		now.assignKeys()
	}
	return now, nil
}

func (c *catalogue) page(call *tool.Call, f *file) *page {
	if known := c.byKey[key(trimExtension(f.name))]; known != nil && known.current(f.entry) {
		return known
	}
	id, err := parseID(f.name)
	if err != nil {
		return nil
	}
	p, _, _ := load(call, id, f.entry.Path)
	return p
}

func (c *catalogue) assignKeys() {
	c.byKey = make(map[string]*page, len(c.pages))
	c.pages = slices.DeleteFunc(c.pages, func(p *page) bool {
		if c.byKey[p.key] != nil {
			c.strays = append(c.strays, stray{p.id, p.path.Real, "another file has its name in other letter case"})
			return true
		}
		c.byKey[p.key] = p
		return false
	})
}

// scan returns the Markdown files that are not hidden or denied, in order, each after check has seen it.
func scan(ctx context.Context, files *tool.Files, dir string, check func(*file)) ([][]file, error) {
	root, err := files.Resolve(dir, scope.ReadKnowledge)
	if err != nil {
		return nil, err
	}
	var batches [][]file
	var batch []file
	var checking errgroup.Group
	checking.SetLimit(runtime.GOMAXPROCS(0))
	checkAll := func(batch []file) {
		batches = append(batches, batch)
		checking.Go(func() (err error) {
			// Dispatch cannot recover a panic on this goroutine.
			defer func() {
				if cause := recover(); cause != nil {
					err = fmt.Errorf("reading the wiki failed: %v", cause)
				}
			}()
			for i := range batch {
				check(&batch[i])
			}
			return nil
		})
	}
	err = files.Walk(ctx, root, func(entry scope.Entry) error {
		name := strings.TrimPrefix(filepath.ToSlash(entry.Named[len(root.Named):]), "/")
		hidden := name != "" && strings.HasPrefix(entry.Name(), ".")
		if hidden && entry.IsDir() {
			return fs.SkipDir
		}
		if !hidden && !entry.IsDir() && trimExtension(name) != name {
			batch = append(batch, file{name: name, entry: entry})
		}
		if len(batch) == batchSize {
			checkAll(batch)
			batch = make([]file, 0, batchSize)
		}
		return nil
	})
	if errors.Is(err, fs.ErrNotExist) {
		err = nil // a wiki with no folder has no pages
	}
	checkAll(batch)
	return batches, errors.Join(err, checking.Wait())
}
