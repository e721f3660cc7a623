package files

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/corral/corral/internal/confine/scope"
	"github.com/corral/corral/internal/tool"
)

const (
	defaultLines   = 2000
	shownLineBytes = 10_000   // of one line, without allow_large
	maxLineBytes   = 16 << 20 // Read and Grep go no further than a line this long
	maxSkipBytes   = 1 << 30  // Read goes no further to reach an offset
)

type readInput struct {
	FilePath   string `json:"file_path" jsonschema:"The file: absolute, or relative to the project folder"`
	Offset     int    `json:"offset,omitempty" jsonschema:"The number of the first line to show, counting from 1"`
	Limit      int    `json:"limit,omitempty" jsonschema:"The most lines to show; 2000 by default"`
	Pages      string `json:"pages,omitempty" jsonschema:"The pages of a PDF that you want, such as 1-5. The whole PDF comes regardless"`
	AllowLarge bool   `json:"allow_large,omitempty" jsonschema:"Show as many lines, and as much of a long line, as a result can hold"`
}

func readTool() *tool.Tool {
	return tool.New(tool.Def[readInput]{
		Name: "Read",
		Description: "Read a file. Text comes with a number and a tab before each line, which are not part of the file. " +
			"A long file comes a page at a time, with a note on how to get the next. " +
			"PNG, JPEG, GIF and WebP images and PDFs are shown to you as they are. To list a folder, use Glob. " +
			"You can read several files at once by making several calls in one turn.",
		Refine: func(schema *jsonschema.Schema) { notNegative(schema, "offset", "limit") },
		Claim:  func(in readInput) (tool.Claims, error) { return claimFile(in.FilePath, scope.Read) },
		Run:    read,
	})
}

func notNegative(schema *jsonschema.Schema, names ...string) {
	for _, name := range names {
		schema.Properties[name].Minimum = new(0.0)
	}
}

func read(ctx context.Context, call *tool.Call, in readInput) (result tool.Result, err error) {
	path := call.Paths[0]
	file, err := call.Files.Open(path)
	if errors.Is(err, scope.ErrFolder) {
		return result, fmt.Errorf("%w; use Glob to list it", err)
	} else if err != nil {
		return result, err
	}
	defer file.Close()
	source := bufio.NewReaderSize(file, sniffBytes)
	head, err := source.Peek(sniffBytes)
	switch {
	case err != nil && !errors.Is(err, io.EOF):
	case len(head) == 0:
		result.Text, err = "[The file is empty.]", nil
	case isBinary(head) || hasMediaName(path.Named):
		result, err = readMedia(call, source, head, in.Pages)
	default:
		result.Text, err = page(ctx, call.Mask.Reader(decoding(source)), in)
	}
	if err != nil {
		return tool.Result{}, fmt.Errorf("%s: %w", shown(call, path), err)
	}
	return result, nil
}

// page numbers the lines that were asked for, as many as fit.
func page(ctx context.Context, masked io.Reader, in readInput) (string, error) {
	first, limit, width := max(in.Offset, 1), cmp.Or(in.Limit, defaultLines), shownLineBytes
	if in.AllowLarge {
		limit, width = cmp.Or(in.Limit, maxOutput), maxOutput
	}
	lines := lineReader{source: bufio.NewReader(masked)}
	if err := lines.skip(ctx, first-1); err != nil {
		return "", err
	}
	var out strings.Builder
	for {
		line, size, err := lines.next(width)
		switch {
		case errors.Is(err, io.EOF) && out.Len() == 0:
			return fmt.Sprintf("[The file has only %s.]", counted(lines.count, "line")), nil
		case errors.Is(err, io.EOF):
			return out.String(), nil
		case err != nil && !errors.Is(err, errLongLine):
			return "", err
		}
		text := clip(line, width, size)
		if lines.count-first >= limit || out.Len() > 0 && out.Len()+len(text) > maxOutput {
			return fmt.Sprintf("%s[There is more. Read on with offset %d.]", &out, lines.count), nil
		}
		fmt.Fprintf(&out, "%d\t%s\n", lines.count, text)
		if err != nil {
			return fmt.Sprintf("%s[Reading stopped here: %v.]", &out, err), nil
		}
	}
}

// clip returns at most width bytes of a line of the given size, with a note if that is not all.
func clip(line []byte, width, size int) string {
	text := valid(line)
	if len(text) <= width && size == len(line) {
		return text
	}
	advice := "set allow_large, or search it with Grep"
	if width == maxOutput {
		advice = "search it with Grep"
	}
	return fmt.Sprintf("%s… [line cut, of %d bytes; %s]", text[:runeStart([]byte(text), width)], size, advice)
}

var errLongLine = fmt.Errorf("a line is longer than %d MiB", maxLineBytes>>20)

// lineReader reads lines of any length in bounded memory.
type lineReader struct {
	source *bufio.Reader
	count  int // of the lines read
	kept   []byte
}

// next returns a little over keep bytes of the next line, and the size of all of it.
func (r *lineReader) next(keep int) (line []byte, size int, err error) {
	r.kept = r.kept[:0]
	for more := true; more; {
		var part []byte
		if part, more, err = r.source.ReadLine(); err != nil && (size == 0 || !errors.Is(err, io.EOF)) {
			return nil, 0, err
		}
		if len(r.kept) <= keep {
			r.kept = append(r.kept, part...)
		}
		if size += len(part); size > maxLineBytes {
			r.count++
			return r.kept, size, errLongLine
		}
	}
	r.count++
	return r.kept, size, nil
}

// skip passes over count lines, or all there are.
func (r *lineReader) skip(ctx context.Context, count int) error {
	for skipped := 0; r.count < count; {
		_, size, err := r.next(-1)
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err = cmp.Or(err, ctx.Err()); err != nil {
			return err
		}
		if skipped += size + 1; skipped > maxSkipBytes {
			return fmt.Errorf("that offset is beyond the first %d MiB, which is as far as Read goes; use Grep", maxSkipBytes>>20)
		}
	}
	return nil
}
