package extension

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/corral/corral/internal/confine/program"
	"github.com/corral/corral/internal/engine/engines"
)

const (
	fetchTimeout  = 15 * time.Minute
	maxComplaint  = 2000 // bytes of a program's standard error that are kept
	sizeCheckTime = 500 * time.Millisecond
)

// fetcher runs the user's git or npm in a scratch folder. It keeps their own settings,
// for private repositories and registries, but not the model's credentials.
type fetcher struct {
	finder  program.Finder
	program string
	dir     string
	args    []string // before each command's own
	env     []string
	stderr  tail
}

func (f *fetcher) command(ctx context.Context, args ...string) *exec.Cmd {
	command := f.finder.Command(ctx, f.program, slices.Concat(f.args, args)...)
	command.Dir, command.Stderr, command.WaitDelay = f.dir, &f.stderr, time.Second
	command.Env = append(slices.DeleteFunc(command.Env, isWithheld), f.env...)
	f.stderr = nil
	return command
}

// isWithheld also knows the environment variables that git sets for a hook, which would aim it at another repository.
func isWithheld(variable string) bool {
	name, _, _ := strings.Cut(variable, "=")
	return slices.Contains(engines.CredentialVariables(), name) ||
		slices.Contains([]string{"GIT_WORK_TREE", "GIT_COMMON_DIR", "GIT_OBJECT_DIRECTORY", "GIT_QUARANTINE_PATH"}, name)
}

// run returns a command's output. It stops one that takes too long or fills its folder.
func (f *fetcher) run(ctx context.Context, args ...string) (string, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, fetchTimeout, fmt.Errorf("%s took longer than the limit of %s", f.program, fetchTimeout))
	defer cancel()
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	go watchSize(ctx, f.dir, maxTreeSize, stop)
	output, err := f.command(ctx, args...).Output()
	return strings.TrimSpace(string(output)), f.explain(ctx, err)
}

func (f *fetcher) explain(ctx context.Context, err error) error {
	switch {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case errors.Is(err, exec.ErrNotFound):
		return fmt.Errorf("this extension needs %s, which is not on PATH: install it (%w)", f.program, err)
	}
	return fmt.Errorf("%s failed (%w): %s", f.program, err, strings.TrimSpace(string(f.stderr)))
}

func watchSize(ctx context.Context, dir string, limit int64, stop context.CancelCauseFunc) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(sizeCheckTime):
		}
		var size int64
		// Files come and go meanwhile, so an error means nothing.
		_ = filepath.WalkDir(dir, func(_ string, entry fs.DirEntry, err error) error {
			if err == nil {
				if info, err := entry.Info(); err == nil {
					size += info.Size()
				}
			}
			return ctx.Err()
		})
		if size > limit {
			stop(errTooLarge)
		}
	}
}

// tail keeps the end of what is written to it.
type tail []byte

func (t *tail) Write(data []byte) (int, error) {
	*t = append(*t, data...)
	*t = (*t)[max(0, len(*t)-maxComplaint):]
	return len(data), nil
}
