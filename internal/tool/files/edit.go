package files

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"

	"golang.org/x/text/encoding/unicode"

	"github.com/corral/corral/internal/confine/scope"
	"github.com/corral/corral/internal/tool"
)

type editInput struct {
	FilePath   string `json:"file_path" jsonschema:"The file: absolute, or relative to the project folder"`
	OldString  string `json:"old_string" jsonschema:"The exact text to replace, without the line numbers that Read adds"`
	NewString  string `json:"new_string" jsonschema:"The text to put in its place"`
	ReplaceAll bool   `json:"replace_all,omitempty" jsonschema:"Replace every occurrence, not just a single one"`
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
			return claimFile(in.FilePath, scope.Write, in.NewString)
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
	if err := call.Files.WriteFile(path, planned.after); err != nil {
		return tool.Result{}, err
	}
	return tool.Result{Text: fmt.Sprintf("Edited %s (%s).", shown(call, path), counted(planned.count, "replacement"))}, nil
}

// plannedEdit is a file's bytes after an edit.
type plannedEdit struct {
	after []byte
	count int
}

func planEdit(call *tool.Call, in editInput) (plannedEdit, error) {
	before, err := load(call)
	if in.OldString == "" && len(before) == 0 && (err == nil || errors.Is(err, fs.ErrNotExist)) {
		return plannedEdit{after: []byte(in.NewString), count: 1}, nil // how Claude models start a file with Edit
	}
	if err != nil {
		return plannedEdit{}, err
	}
	var planned plannedEdit
	planned.after, err = throughEncoding(before, func(text []byte) (edited []byte, err error) {
		edited, planned.count, err = replace(text, in, call.Mask)
		return edited, err
	})
	if err != nil {
		return plannedEdit{}, fmt.Errorf("%s is unchanged: %w", shown(call, call.Paths[0]), err)
	}
	return planned, nil
}

// throughEncoding has change work on a file's text, and gives the result the file's encoding.
func throughEncoding(data []byte, change func([]byte) ([]byte, error)) ([]byte, error) {
	if !isUTF16(data) {
		return change(data)
	}
	codec := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM)
	if data[0] == 0xfe {
		codec = unicode.UTF16(unicode.BigEndian, unicode.UseBOM)
	}
	text := decoded(data)
	if again, err := codec.NewEncoder().Bytes(text); err != nil || !bytes.Equal(again, data) {
		return nil, errors.New("it is not valid UTF-16, so an edit would damage it")
	}
	text, err := change(text)
	if err != nil {
		return nil, err
	}
	return codec.NewEncoder().Bytes(text)
}
