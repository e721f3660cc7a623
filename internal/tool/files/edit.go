package files

import (
	"context"
	"errors"
	"fmt"
	"io/fs"

	"github.com/corral/corral/internal/confine/scope"
	"github.com/corral/corral/internal/tool"
)

type editInput struct {
	FilePath   string `json:"file_path" jsonschema:"The file's path, exactly as the user or a tool gave it. A relative path starts at the project folder"`
	OldString  string `json:"old_string" jsonschema:"The exact text to replace, without the line numbers that Read adds"`
	NewString  string `json:"new_string" jsonschema:"The text to put in its place"`
	ReplaceAll bool   `json:"replace_all,omitempty" jsonschema:"Replace every occurrence, not just a single one"`
	Encoding   string `json:"encoding,omitempty" jsonschema:"For text that is not UTF-8, such as windows-1252"`
}

func editTool() *tool.Tool {
	return tool.New(tool.Def[editInput]{
		Name: "Edit",
		Description: "Replace exact text in a file. old_string must match exactly once, white space included, so add " +
			"enough of the lines around it, or set replace_all. Write line ends as \\n: the file keeps its own, and its encoding. " +
			"Text shown as [redacted:...] cannot be matched or changed; edit around it.",
		Claim: func(in editInput) (tool.Claims, error) {
			if in.OldString == in.NewString {
				return tool.Claims{}, errors.New("old_string and new_string are the same")
			}
			return claimFile(in.FilePath, in.Encoding, scope.Write, in.NewString)
		},
		Preview: func(_ context.Context, call *tool.Call, in editInput) (string, error) {
			planned, err := planEdit(call, in)
			if err != nil {
				return "", err
			}
			return call.Files.Diff(call.Paths[0], planned.after), nil
		},
		Run: edit,
	})
}

func edit(ctx context.Context, call *tool.Call, in editInput) (tool.Result, error) {
	path := call.Paths[0]
	unlock, err := call.Files.Lock(ctx, path)
	if err != nil {
		return tool.Result{}, err
	}
	defer unlock()
	planned, err := planEdit(call, in)
	if err != nil {
		return tool.Result{}, err
	}
	note := splitNote(call)
	if err := call.Files.WriteFile(path, planned.after); err != nil {
		return tool.Result{}, err
	}
	return tool.Result{Text: fmt.Sprintf("Edited %s (%s).%s", shown(call, path), counted(planned.count, "replacement"), note)}, nil
}

// plannedEdit is a file's bytes after an edit.
type plannedEdit struct {
	after []byte
	count int
}

func planEdit(call *tool.Call, in editInput) (plannedEdit, error) {
	before, err := load(call)
	if in.OldString == "" && len(before) == 0 && (err == nil || errors.Is(err, fs.ErrNotExist)) {
		// This is how Claude models start a file with Edit.
		content, err := planWrite(call, writeInput{Content: in.NewString, Encoding: in.Encoding})
		return plannedEdit{after: content, count: 1}, err
	}
	if err != nil {
		return plannedEdit{}, err
	}
	planned, err := editBytes(call, before, in)
	if err != nil {
		return plannedEdit{}, fmt.Errorf("%s is unchanged: %w", shown(call, call.Paths[0]), err)
	}
	return planned, nil
}

// editBytes edits a file's text, and gives the result the file's encoding.
func editBytes(call *tool.Call, before []byte, in editInput) (planned plannedEdit, err error) {
	if err := checkPlainText(call, before); err != nil {
		return planned, err
	}
	if isBinary(before) && isWideText(before) {
		return planned, errWideText
	}
	codec, err := codecOf(before, in.Encoding)
	if err != nil {
		return planned, err
	}
	text, err := codec.decodeExactly(before, call.Mask)
	if err != nil {
		return planned, err
	}
	if codec.Encoding == nil {
		codec.name = "" // to call a file UTF-8 does not make it so
	}
	if err := checkNewText(in.NewString, text, codec); err != nil {
		return planned, err
	}
	usesCR := endsLinesInCR(text)
	if usesCR {
		text = swapped(text, "\r", "\n")
	}
	if text, planned.count, err = replace(text, in, call.Mask); err != nil {
		return planned, err
	}
	if usesCR {
		text = swapped(swapped(text, "\r\n", "\n"), "\n", "\r")
	}
	planned.after, err = codec.encode(text)
	return planned, err
}
