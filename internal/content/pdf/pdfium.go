// Package pdf reads the text of a PDF and draws its pages, with PDFium.
//
// PDFium runs as WebAssembly, in an instance of its own for each document, with bounded memory and
// no file system or network. It is compiled on first use, so a process that opens no PDF pays nothing.
package pdf

import (
	"context"
	"errors"
	"fmt"
	"io"
	"runtime"
	"sync"
	"time"

	"github.com/klippa-app/go-pdfium"
	pdferrors "github.com/klippa-app/go-pdfium/errors"
	"github.com/klippa-app/go-pdfium/references"
	"github.com/klippa-app/go-pdfium/requests"
	"github.com/klippa-app/go-pdfium/webassembly"
	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/api"
	"github.com/tetratelabs/wazero/experimental"

	"github.com/corral/corral/internal/content/parts"
)

const (
	maxMemoryBytes = 512 << 20 // of one instance
	wasmPageBytes  = 64 << 10
	maxInstances   = 4 // further documents wait
	quietWait      = time.Second
)

// Setup says how PDFium is made ready.
type Setup struct {
	// CacheDir keeps the compiled code between processes. No agent may be able to write
	// there, since the code is run. If it is empty or unusable, each process compiles.
	CacheDir string
	// Progress, if set, is told when the wait is long enough to notice.
	Progress func(text string)
}

// shared is the process's one compiled PDFium.
var shared struct {
	once  sync.Once
	ready chan struct{}
	pool  pdfium.Pool
	err   error
}

// Prepare waits until PDFium is compiled. If ctx ends first, the work goes on for the next caller.
func Prepare(ctx context.Context, setup Setup) error {
	var slow <-chan time.Time
	shared.once.Do(func() {
		shared.ready, slow = make(chan struct{}), time.After(quietWait)
		go func() {
			defer close(shared.ready)
			shared.pool, shared.err = compile(setup.CacheDir)
			if shared.err != nil && setup.CacheDir != "" { // the cache may be damaged, or the disk full
				shared.pool, shared.err = compile("")
			}
		}()
	})
	for {
		select {
		case <-shared.ready:
			return shared.err
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-slow:
			if setup.Progress != nil {
				setup.Progress("Preparing the PDF reader, which takes some seconds the first time.")
			}
		}
	}
}

func compile(cacheDir string) (pdfium.Pool, error) {
	config := wazero.NewRuntimeConfig().
		WithCoreFeatures(api.CoreFeaturesV2 | experimental.CoreFeaturesExceptionHandling).
		WithMemoryLimitPages(maxMemoryBytes / wasmPageBytes).
		WithCloseOnContextDone(true)
	if cacheDir != "" {
		cache, err := wazero.NewCompilationCacheWithDir(cacheDir)
		if err != nil {
			return nil, err
		}
		config = config.WithCompilationCache(cache)
	}
	return webassembly.Init(webassembly.Config{
		Context:       experimental.WithCompilationWorkers(context.Background(), runtime.GOMAXPROCS(0)),
		MaxTotal:      maxInstances,
		RuntimeConfig: config,
		FSConfig:      wazero.NewFSConfig(), // left out, it would be the whole disk
		Stdout:        io.Discard,
		Stderr:        io.Discard,
	})
}

// File is an open PDF. It is not safe for concurrent use.
type File struct {
	Pages int

	ctx      context.Context
	pdfium   pdfium.Pdfium
	document references.FPDF_DOCUMENT
	form     references.FPDF_FORMHANDLE // empty if it has no form
	detach   func() bool
}

// Open opens a PDF, once Prepare has succeeded. When ctx ends, so does whatever PDFium is doing.
// Permission flags ask a viewer not to copy or print, and do not keep the text from being read.
func Open(ctx context.Context, source io.ReaderAt, size int64) (*File, error) {
	instance, err := shared.pool.GetInstanceWithContext(ctx)
	if err != nil {
		return nil, errors.Join(context.Cause(ctx), err)
	}
	f := &File{ctx: ctx, pdfium: instance}
	f.detach = context.AfterFunc(ctx, func() { _ = instance.Kill() })
	if err := f.load(io.NewSectionReader(source, 0, size)); err != nil {
		f.Close()
		return nil, f.explain(err)
	}
	return f, nil
}

func (f *File) load(source *io.SectionReader) error {
	opened, err := f.pdfium.OpenDocument(&requests.OpenDocument{FileReader: source, FileReaderSize: source.Size()})
	if err != nil {
		return err
	}
	f.document = opened.Document
	count, err := f.pdfium.FPDF_GetPageCount(&requests.FPDF_GetPageCount{Document: f.document})
	if err != nil {
		return err
	}
	if f.Pages = count.PageCount; f.Pages == 0 {
		return pdferrors.ErrFormat
	}
	return f.openForm()
}

// Close frees the instance and all its memory.
func (f *File) Close() {
	if f.detach() {
		_ = f.pdfium.Close()
	}
}

func (f *File) page(number int) requests.Page {
	return requests.Page{ByIndex: &requests.PageByIndex{Document: f.document, Index: number - 1}}
}

// explain names the cause of a failure of PDFium, whose own words are a code or a stack trace.
func (f *File) explain(err error) error {
	switch {
	case err == nil:
		return nil
	case f.ctx.Err() != nil:
		return context.Cause(f.ctx)
	case errors.Is(err, pdferrors.ErrPassword) || errors.Is(err, pdferrors.ErrSecurity):
		return parts.ErrEncrypted
	case errors.Is(err, pdferrors.ErrFormat) || errors.Is(err, pdferrors.ErrFile) || errors.Is(err, pdferrors.ErrPage):
		return errors.New("it is damaged or cut short")
	}
	return fmt.Errorf("it is damaged, or needs more than the limit of %d MiB of memory", maxMemoryBytes>>20)
}
