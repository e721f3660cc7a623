package files

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/corral/corral/internal/confine/scope"
	"github.com/corral/corral/internal/content/document"
	"github.com/corral/corral/internal/tool"
)

const maxEditBytes = 32 << 20

var errTooLarge = fmt.Errorf("larger than %d MiB, the most that can be edited", maxEditBytes>>20)

type writeInput struct {
	FilePath string `json:"file_path" jsonschema:"The file's path, exactly as the user or a tool gave it. A relative path starts at the project folder"`
	Content  string `json:"content" jsonschema:"All that the file is to hold"`
	Encoding string `json:"encoding,omitempty" jsonschema:"Such as windows-1252. A new file is UTF-8 by default"`
}

func writeTool() *tool.Tool {
	return tool.New(tool.Def[writeInput]{
		Name: "Write",
		Description: "Create a file, or replace all of one. Missing folders are made. A file that is replaced keeps its line ends and byte order mark. " +
			"To change part of a file, use Edit, which leaves the rest exactly as it is.",
		Claim: func(in writeInput) (tool.Claims, error) {
			return claimFile(in.FilePath, in.Encoding, scope.Write, in.Content)
		},
		Preview: func(_ context.Context, call *tool.Call, in writeInput) (string, error) {
			content, err := planWrite(call, in)
			if err != nil {
				return "", err
			}
			return call.Files.Diff(call.Paths[0], content), nil
		},
		Run: write,
	})
}

func write(ctx context.Context, call *tool.Call, in writeInput) (tool.Result, error) {
	path := call.Paths[0]
	unlock, err := call.Files.Lock(ctx, path)
	if err != nil {
		return tool.Result{}, err
	}
	defer unlock()
	content, err := planWrite(call, in)
	if err != nil {
		return tool.Result{}, err
	}
	note := splitNote(call)
	if hint := call.Files.Lookalike(path); hint != "" {
		note = " It is not the file that was there before: " + hint + "."
	}
	created, err := call.Files.ReplaceFile(path, content)
	if err != nil {
		return tool.Result{}, err
	}
	verb := "Replaced"
	if created {
		verb = "Created"
	}
	return tool.Result{Text: fmt.Sprintf("%s %s (%s).%s", verb, shown(call, path), counted(len(content), "byte"), note)}, nil
}

// planWrite returns the bytes to write.
func planWrite(call *tool.Call, in writeInput) ([]byte, error) {
	var old []byte
	if file, err := call.Files.Peek(call.Paths[0]); err == nil { // otherwise it is new, or the write says what is wrong
		old, _ = io.ReadAll(io.LimitReader(file, maxEditBytes))
		file.Close()
	}
	err := checkPlainText(call, old)
	var content []byte
	if err == nil {
		content, err = inFormOf(old, in)
	}
	if err != nil {
		return nil, fmt.Errorf("%s is not written: %w", shown(call, call.Paths[0]), err)
	}
	return content, nil
}

// checkPlainText refuses to put text where a document belongs, which no program could then open.
func checkPlainText(call *tool.Call, old []byte) error {
	name, head := call.Paths[0].Named, old[:min(len(old), sniffBytes)]
	if document.NamesBinary(name) || document.Is(name, head) && isBinary(head) {
		return errors.New("a file of this kind is not plain text, which is all that Write and Edit make; " +
			"write a .md, .csv or .html file, which an office program can open or convert")
	}
	return nil
}

// inFormOf gives new content what Read does not show of the old: its line ends, byte order mark and UTF-16.
func inFormOf(old []byte, in writeInput) ([]byte, error) {
	codec, _ := namedCodec(in.Encoding) // Claim has checked it
	if in.Encoding == "" && isUTF16(old) {
		codec = markedCodec(old)
	}
	oldText, content := decoded(old), in.Content
	if err := checkNewText(content, oldText, codec); err != nil {
		return nil, err
	}
	switch unix := strings.ReplaceAll(content, "\r\n", "\n"); {
	case isBinary(old):
	case endsLinesInCR(oldText):
		content = strings.ReplaceAll(unix, "\n", "\r")
	case 2*bytes.Count(oldText, []byte("\r\n")) > bytes.Count(oldText, []byte("\n")):
		content = strings.ReplaceAll(unix, "\n", "\r\n")
	}
	switch bare := strings.TrimPrefix(content, utf8Mark); {
	case codec.Encoding != nil:
		content = bare
	case bytes.HasPrefix(old, []byte(utf8Mark)):
		content = utf8Mark + bare
	}
	return codec.encode([]byte(content))
}

// load returns all of the call's file.
func load(call *tool.Call) ([]byte, error) {
	file, err := open(call)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, maxEditBytes+1))
	if len(data) > maxEditBytes {
		return nil, fmt.Errorf("%s is %w", shown(call, call.Paths[0]), errTooLarge)
	}
	return data, err
}
