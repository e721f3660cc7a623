package files

import (
	"context"
	"os"

	"github.com/corral/corral/internal/tool"
)

// Show returns what Read would show of an open file, which is the call's one path.
func Show(ctx context.Context, call *tool.Call, file *os.File) (tool.Result, error) {
	return readFile(ctx, call, file, readInput{AllowLarge: true})
}
