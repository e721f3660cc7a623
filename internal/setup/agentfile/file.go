// Package agentfile decodes YAML strictly into a struct, and remembers the position of each key so that every error
// can name its line.
package agentfile

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"reflect"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/corral/corral/internal/text/plainjson"
	"github.com/corral/corral/internal/text/textfile"
)

// MaxSize bounds a file.
const MaxSize = 1 << 20

// File says where the keys of a decoded file are. A nil File stands for a value built in Go.
type File struct {
	Hash string // the SHA-256 of its text

	name  string
	lines map[spot]int
}

// spot is a dotted key such as subagents.builder.tools, or one value under it.
type spot struct{ key, value string }

// Read decodes the file at path into the struct that out points to. The error lists every fault.
func Read[T any](path string, out *T) (*File, error) {
	text, err := textfile.Read(path, MaxSize)
	if err != nil {
		return nil, err
	}
	file, err := Decode(path, text, out)
	// A stranger's symlink can lead to any of the user's files, and a fault quotes what it found.
	if target, notLink := os.Readlink(path); err != nil && notLink == nil {
		return nil, fmt.Errorf("%s is a symlink to %s, which is not valid; to see why, name that file itself", path, target)
	}
	return file, err
}

// Decode is Read for text that is already in memory.
func Decode[T any](name, text string, out *T) (*File, error) {
	var documents []yaml.Node
	if err := yaml.Load([]byte(plainjson.ForYAML(text)), &documents, yaml.WithAllDocuments()); err != nil {
		return nil, syntaxError(name, text, err)
	}
	d := decoder{File: &File{Hash: fmt.Sprintf("%x", sha256.Sum256([]byte(text))), name: name, lines: map[spot]int{}}}
	for i := range documents {
		root := &documents[i]
		if root.Kind == yaml.DocumentNode {
			root = root.Content[0]
		}
		switch {
		case isNull(root):
		case i > 0:
			d.fail(root, "a second YAML document starts here; remove the --- above it")
		default:
			d.decode(root, reflect.ValueOf(out).Elem(), "")
		}
	}
	return d.File, errors.Join(d.faults...)
}

func syntaxError(name, text string, err error) error {
	fault, ok := errors.AsType[*yaml.LoadError](err)
	if !ok {
		return fmt.Errorf("%s: %w", name, err)
	}
	hint := "check the indentation (spaces, not tabs), and put quotes around a value that holds \": \" or starts with *, ! or @"
	switch {
	case fault.Stage == yaml.ReaderStage:
		hint = "save the file as UTF-8"
	case strings.HasPrefix(strings.TrimSpace(text), "```"):
		hint = "remove the ``` lines around it"
	case strings.Contains(text, ":\u00a0") || strings.Contains(text, "\n\u00a0"):
		hint = "replace the no-break spaces (U+00A0) after colons and in the indentation with plain ones"
	}
	return fmt.Errorf("%s:%d: %s; %s", name, max(fault.Mark.Line, 1), fault.Message, hint)
}

// Has reports whether the file sets the dotted key.
func (f *File) Has(key string) bool { return f != nil && f.lines[spot{key: key}] > 0 }

// Place returns "file:line" for a value under a dotted key, else for the key or the
// nearest key above it. It returns "" if the file has none of them.
func (f *File) Place(key, value string) string {
	if f == nil {
		return ""
	}
	line := f.lines[spot{key, value}]
	for line == 0 && key != "" {
		line = f.lines[spot{key: key}]
		key = key[:max(strings.LastIndexByte(key, '.'), 0)]
	}
	if line == 0 {
		return ""
	}
	return fmt.Sprintf("%s:%d", f.name, line)
}

// Errorf returns a complaint about a value under a dotted key, led by its place.
func (f *File) Errorf(key, value, format string, args ...any) error {
	err := fmt.Errorf("%s: %w", key, fmt.Errorf(format, args...))
	if f == nil {
		return err
	}
	if place := f.Place(key, value); place != "" {
		return fmt.Errorf("%s: %w", place, err)
	}
	return fmt.Errorf("%s:1: %w", f.name, err)
}
