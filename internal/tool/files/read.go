package files

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/corral/corral/internal/confine/realpath"
	"github.com/corral/corral/internal/confine/scope"
	"github.com/corral/corral/internal/content/document"
	"github.com/corral/corral/internal/content/imagefile"
	"github.com/corral/corral/internal/content/notebook"
	"github.com/corral/corral/internal/tool"
	"github.com/corral/corral/internal/tool/media"
)

type readInput struct {
	FilePath   string `json:"file_path" jsonschema:"The file's path, exactly as the user or a tool gave it. A relative path starts at the project folder"`
	Offset     int    `json:"offset,omitempty" jsonschema:"The number of the first line to show, counting from 1"`
	Limit      int    `json:"limit,omitempty" jsonschema:"The most lines to show; 2000 by default"`
	Pages      string `json:"pages,omitempty" jsonschema:"The pages of a PDF, or the slides, sheets, cells or blocks of another document, such as 3 or 1-5"`
	Encoding   string `json:"encoding,omitempty" jsonschema:"For text that is not UTF-8, such as windows-1252. With utf-8, a notebook comes as its JSON"`
	AllowLarge bool   `json:"allow_large,omitempty" jsonschema:"Show as many lines, and as much of a long line, as a result can hold"`
}

func readTool() *tool.Tool {
	return tool.New(tool.Def[readInput]{
		Name: "Read",
		Description: "Read a file. Text comes with a number and a tab before each line, which are not part of the file. " +
			"A long file comes a page at a time, with a note on how to get the next. " +
			"PDF, Word, PowerPoint, Excel and OpenDocument files and notebooks come as Markdown. " +
			"PNG, JPEG, GIF and WebP images are shown to you as they are. To list a folder, use Glob. " +
			"You can read several files at once by making several calls in one turn.",
		Refine: func(schema *jsonschema.Schema) { notNegative(schema, "offset", "limit") },
		Claim: func(in readInput) (tool.Claims, error) {
			if _, err := media.ParseRange(in.Pages); err != nil {
				return tool.Claims{}, err
			}
			return claimFile(in.FilePath, in.Encoding, scope.Read)
		},
		Run: read,
	})
}

func notNegative(schema *jsonschema.Schema, names ...string) {
	for _, name := range names {
		schema.Properties[name].Minimum = new(0.0)
	}
}

func read(ctx context.Context, call *tool.Call, in readInput) (tool.Result, error) {
	file, err := open(call)
	if errors.Is(err, realpath.ErrFolder) {
		return tool.Result{}, fmt.Errorf("%w; use Glob to list it", err)
	} else if err != nil {
		return tool.Result{}, err
	}
	defer file.Close()
	result, err := readFile(ctx, call, file, in)
	if err != nil {
		return tool.Result{}, fmt.Errorf("%s: %w", shown(call, call.Paths[0]), err)
	}
	return result, nil
}

var sniffers = sync.Pool{New: func() any { return bufio.NewReaderSize(nil, sniffBytes) }}

func readFile(ctx context.Context, call *tool.Call, file *os.File, in readInput) (tool.Result, error) {
	name := call.Paths[0].Named
	source := sniffers.Get().(*bufio.Reader)
	defer sniffers.Put(source)
	source.Reset(file)
	head, err := source.Peek(sniffBytes)
	switch {
	case err != nil && !errors.Is(err, io.EOF):
		return tool.Result{}, err
	case len(head) == 0:
		return tool.Result{Text: "[The file is empty.]"}, nil
	case media.IsImage(head) && (isBinary(head) || hasImageName(name)):
		data, err := io.ReadAll(io.LimitReader(source, imagefile.MaxBytes+1))
		if err != nil {
			return tool.Result{}, err
		}
		return media.Image(data, call.Mask)
	case document.Is(name, head) && (in.Encoding == "" || !document.IsSource(head)):
		if result, err := readDocument(ctx, call, file, in); !errors.Is(err, notebook.ErrNotNotebook) {
			return result, err
		}
	case hasImageName(name):
		return tool.Result{}, errors.New("its content is not an image that can be shown: a PNG, JPEG, GIF or WebP")
	}
	text, err := readText(ctx, call, source, head, in)
	return tool.Result{Text: text}, err
}

func hasImageName(name string) bool {
	return slices.Contains([]string{".png", ".jpg", ".jpeg", ".gif", ".webp"}, strings.ToLower(filepath.Ext(name)))
}

func readText(ctx context.Context, call *tool.Call, source *bufio.Reader, head []byte, in readInput) (string, error) {
	if isBinary(head) && isWideText(head) {
		return "", errWideText
	} else if isBinary(head) {
		return "", errors.New("it has NUL bytes, so it is not read as text; ask for a copy as text, or as a PDF, PNG or JPEG")
	}
	codec, err := codecOf(head, in.Encoding)
	if err != nil {
		return "", err
	}
	if bytes.HasPrefix(head, []byte(utf8Mark)) {
		_, _ = source.Discard(len(utf8Mark)) // they have been peeked at
	}
	// A wrong encoding could respell a secret, so the bytes are masked as well as the text.
	var text io.Reader = source
	if codec.Encoding != nil {
		text = codec.NewDecoder().Reader(call.Mask.Reader(source))
	}
	shown, err := page(ctx, call.Mask.Reader(withLineFeeds(text, head)), in, call.Room())
	switch {
	case shown.notUTF8:
		shown.note("[This file is not UTF-8: U+FFFD (\uFFFD) stands for bytes that cannot be read. Read it again, and " + nameEncoding + ".]")
	case codec.Encoding != nil && strings.ContainsRune(shown.text, utf8.RuneError):
		shown.note("[U+FFFD (\uFFFD) stands for bytes that are not valid " + codec.name + ".]")
	}
	if in.Pages != "" {
		shown.note("[A text file has no pages. Use offset and limit.]")
	}
	return shown.text, err
}

func readDocument(ctx context.Context, call *tool.Call, file *os.File, in readInput) (tool.Result, error) {
	wanted, _ := media.ParseRange(in.Pages) // Claim has checked it
	source, err := media.Source(file, call.Paths[0].Named)
	if err != nil {
		return tool.Result{}, err
	}
	reading, err := media.Read(ctx, call, source, wanted)
	if err != nil {
		return tool.Result{}, err
	}
	if reading.Text == "" {
		return tool.Result{Text: "[The document holds no text.]"}, nil
	}
	shown, err := page(ctx, strings.NewReader(reading.Text), in, call.Room())
	heading := "[The text of " + reading.Extent() + ".]\n"
	if reading.Unit == "cell" {
		heading += "[Edit works on the notebook's JSON, where each line is a quoted string.]\n"
	}
	if !shown.more {
		shown.note(reading.Note("pages %d-%d"))
	}
	result := tool.Result{Text: heading + shown.text}
	if in.Offset <= 1 { // later parts of the same range need not repeat them
		result.Media = reading.Media
	}
	return result, err
}
