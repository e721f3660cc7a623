package files

import (
	"context"
	"fmt"
	"io"

	"github.com/corral/corral/internal/confine/scope"
	"github.com/corral/corral/internal/tool"
)

const maxEditBytes = 32 << 20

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
			return call.Files.Diff(call.Paths[0], []byte(in.Content)), nil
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
	created, err := call.Files.ReplaceFile(path, []byte(in.Content))
	if err != nil {
		return tool.Result{}, err
	}
	verb := "Replaced"
	if created {
		verb = "Created"
	}
	return tool.Result{Text: fmt.Sprintf("%s %s (%s).", verb, shown(call, path), counted(len(in.Content), "byte"))}, nil
}

// load returns all of the call's file.
func load(call *tool.Call) ([]byte, error) {
	file, err := call.Files.Open(call.Paths[0])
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
