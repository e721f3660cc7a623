// Package notebook reads a Jupyter notebook as Markdown, with marks in place of its plots.
package notebook

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/corral/corral/internal/content/markdown"
	"github.com/corral/corral/internal/content/parts"
)

// ErrNotNotebook says that a file is not the JSON of a notebook, of version 4 or later.
var ErrNotNotebook = errors.New("it is not a valid notebook; Read gives its text")

type cell struct {
	Type    string   `json:"cell_type"`
	Source  text     `json:"source"`
	Outputs []output `json:"outputs"`
}

type output struct {
	Text      text                       `json:"text"`
	Data      map[string]json.RawMessage `json:"data"`
	Name      string                     `json:"ename"`
	Value     string                     `json:"evalue"`
	Traceback []string                   `json:"traceback"`
}

// text is stored as a string or as a list of lines.
type text string

func (t *text) UnmarshalJSON(data []byte) error {
	var lines []string
	if json.Unmarshal(data, &lines) == nil {
		*t = text(strings.Join(lines, ""))
		return nil
	}
	return json.Unmarshal(data, (*string)(t))
}

// Read collects the cells of a notebook, holding one in memory at a time.
func Read(source io.Reader, out *parts.Collector) error {
	out.Unit = "cell"
	decoder := json.NewDecoder(source)
	if !findCells(decoder) {
		return ErrNotNotebook
	}
	for decoder.More() {
		var next cell
		if decoder.Decode(&next) != nil {
			return ErrNotNotebook
		}
		out.Next()
		blocks := []string{fmt.Sprintf("## Cell %d (%.20s)", out.Total, next.Type), withoutImageData(string(next.Source))}
		for _, result := range next.Outputs {
			blocks = append(blocks, "Output:\n"+strings.TrimRight(result.String(), "\n"))
		}
		if err := out.Write(blocks...); err != nil {
			return err
		}
	}
	if _, err := decoder.Token(); err != nil {
		return ErrNotNotebook
	}
	return nil
}

// findCells moves to the inside of the list of cells.
func findCells(decoder *json.Decoder) bool {
	if start, _ := decoder.Token(); start != json.Delim('{') {
		return false
	}
	for decoder.More() {
		key, err := decoder.Token()
		if key == "cells" {
			start, _ := decoder.Token()
			return start == json.Delim('[')
		}
		if err != nil || decoder.Decode(new(json.RawMessage)) != nil {
			break
		}
	}
	return false
}

func (o output) String() string {
	if o.Name != "" {
		return terminalColor().ReplaceAllString(cmp.Or(strings.Join(o.Traceback, "\n"), o.Name+": "+o.Value), "")
	}
	var lines []string
	if o.Text != "" {
		lines = append(lines, terminalColor().ReplaceAllString(string(o.Text), ""))
	}
	for _, mediaType := range []string{"text/markdown", "text/latex", "text/plain"} {
		var content text
		if json.Unmarshal(o.Data[mediaType], &content) == nil {
			lines = append(lines, withoutImageData(string(content)))
			break
		}
	}
	for _, mediaType := range slices.Sorted(maps.Keys(o.Data)) {
		if !slices.Contains([]string{"text/markdown", "text/latex", "text/plain"}, mediaType) {
			lines = append(lines, markdown.Placeholder("Not shown", mediaType))
		}
	}
	return strings.Join(lines, "\n")
}

func withoutImageData(source string) string {
	return imageData().ReplaceAllString(source, "data:image/…")
}

var (
	terminalColor = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile("\x1b\\[[0-9;]*m") })
	imageData     = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`data:image/[\w+.-]+;base64,[A-Za-z0-9+/=]+`) })
)
