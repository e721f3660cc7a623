package files

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"github.com/corral/corral/internal/confine/scope"
	"github.com/corral/corral/internal/tool"
)

const (
	maxEditBytes = 32 << 20  // of a file that is edited, or compared with what replaces it
	maxDiffBytes = 256 << 10 // of a diff that is shown
)

var errTooLarge = fmt.Errorf("larger than %d MiB, the most that can be edited", maxEditBytes>>20)

type writeInput struct {
	FilePath string `json:"file_path" jsonschema:"The file: absolute, or relative to the project folder"`
	Content  string `json:"content" jsonschema:"All that the file is to hold"`
}

func writeTool() *tool.Tool {
	return tool.New(tool.Def[writeInput]{
		Name: "Write",
		Description: "Create a file, or replace all of one. Missing folders are made. " +
			"To change part of a file, use Edit, which leaves the rest exactly as it is.",
		Claim: func(in writeInput) (tool.Claims, error) { return claimFile(in.FilePath, scope.Write, in.Content) },
		Preview: func(_ context.Context, call *tool.Call, in writeInput) (string, error) {
			change, _ := compare(call, in.Content)
			return change, nil
		},
		Run: write,
	})
}

func write(ctx context.Context, call *tool.Call, in writeInput) (tool.Result, error) {
	path := call.Paths[0]
	unlock, err := call.Scope.Lock(ctx, path)
	if err != nil {
		return tool.Result{}, err
	}
	defer unlock()
	change, verb := compare(call, in.Content)
	if err := call.Scope.WriteFile(path, strings.NewReader(in.Content)); err != nil {
		return tool.Result{}, err
	}
	return tool.Result{Text: fmt.Sprintf("%s %s (%s).", verb, shown(call, path), counted(len(in.Content), "byte")), Diff: change}, nil
}

// compare returns the diff of writing content to the call's file, and the word for having done so.
func compare(call *tool.Call, content string) (change, verb string) {
	old, err := load(call)
	change = diff(call, old, []byte(content))
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return change, "Created"
	case err != nil:
		change = "[What the file holds now is replaced, and cannot be shown.]\n" + change
	}
	return change, "Replaced"
}

// load returns all of the call's file.
func load(call *tool.Call) ([]byte, error) {
	file, err := call.Scope.Open(call.Paths[0])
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

// diff compares two versions of the call's file, both masked.
func diff(call *tool.Call, before, after []byte) string {
	readable := func(data []byte) string {
		if isBinary(data) {
			return fmt.Sprintf("[binary, %s]\n", counted(len(data), "byte"))
		}
		return strings.ReplaceAll(valid(call.Mask.Bytes(decoded(data))), "\r\n", "\n")
	}
	name := shown(call, call.Paths[0])
	text := udiff.Unified(name, name, readable(before), readable(after))
	if len(text) > maxDiffBytes {
		return fmt.Sprintf("%s\n[%d more bytes of this diff are not shown.]\n",
			strings.ToValidUTF8(text[:maxDiffBytes], ""), len(text)-maxDiffBytes)
	}
	return text
}
