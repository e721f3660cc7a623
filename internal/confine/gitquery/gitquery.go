// Package gitquery asks the real git about a repository: which paths its history holds, and what
// its split index or its branches contain. Git reads its own formats better than any parser of ours could.
//
// The repository may come from a stranger, so git runs in a read-only sandbox that the caller provides.
package gitquery

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/corral/corral/internal/confine/gitcontrol"
	"github.com/corral/corral/internal/confine/realpath"
)

const (
	// timeout bounds each question, since a command waits for the answer.
	timeout = 15 * time.Second
	// maxOutputBytes bounds the output that is held in memory.
	maxOutputBytes = 256 << 20
)

// Call is one run of git.
type Call struct {
	Args, Env []string
	Stdin     *os.File
	Stdout    io.Writer
	ReadOnly  []string // the git directories, or their folders of objects
	Temp      string   // the only folder that git may write
}

// Git runs a Call in a sandbox with no network, and returns once git has ended.
type Git func(context.Context, Call) error

// query is one question to git, which may take several calls.
type query struct {
	ctx  context.Context
	git  Git
	tree gitcontrol.WorkTree
	temp string

	gitDir  string        // the tree's, or that of a scratch repository
	objects []string      // the folders whose objects a scratch repository borrows
	future  realpath.Disk // from which a scratch repository takes its format
}

func (g Git) ask(ctx context.Context, tree gitcontrol.WorkTree, question func(query) error) error {
	ctx, cancel := context.WithTimeoutCause(ctx, timeout, fmt.Errorf("git took longer than %v", timeout))
	defer cancel()
	temp, err := os.MkdirTemp("", "corral-git-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(temp)
	return question(query{ctx: ctx, git: g, tree: tree, temp: realpath.Follow(temp), gitDir: tree.GitDir})
}

// stream runs git with the given lines as its input.
func (q query) stream(output io.Writer, input []string, args ...string) error {
	stdin, err := os.CreateTemp(q.temp, "input")
	if err != nil {
		return err
	}
	defer stdin.Close()
	if len(input) > 0 {
		if _, err := stdin.WriteAt([]byte(strings.Join(input, "\n")+"\n"), 0); err != nil {
			return err
		}
	}
	env := []string{
		"GIT_DIR=" + q.gitDir, "GIT_WORK_TREE=" + q.temp, "GIT_INDEX_FILE=" + q.indexCopy(), "GIT_CONFIG_NOSYSTEM=1",
		// Replacements and grafts would hide commits that a command can still read.
		"GIT_NO_REPLACE_OBJECTS=1", "GIT_GRAFT_FILE=" + os.DevNull,
		// A partial clone must not start a program to fetch what it lacks.
		"GIT_NO_LAZY_FETCH=1", "GIT_ALLOW_PROTOCOL=none",
	}
	settings := []string{"-c", "core.fsmonitor=false", "-c", "core.hooksPath=" + os.DevNull, "-c", "core.splitIndex=false", "-c", "log.showSignature=false"}
	readOnly := q.objects
	if q.gitDir == q.tree.GitDir {
		readOnly = []string{q.tree.Common, q.tree.GitDir}
	}
	return q.git(q.ctx, Call{
		Args: append(settings, args...), Env: env, Stdin: stdin, Stdout: output,
		ReadOnly: readOnly, Temp: q.temp,
	})
}

// output is stream for a call whose whole output is needed.
func (q query) output(input []string, args ...string) (string, error) {
	var output boundedBuffer
	err := q.stream(&output, input, args...)
	return output.text.String(), err
}

// into returns a call of output for together.
func (q query) into(output *string, input []string, args ...string) func() error {
	return func() (err error) {
		*output, err = q.output(input, args...)
		return err
	}
}

// together makes calls side by side, since starting each sandbox takes longer than most answers.
func together(calls ...func() error) error {
	errs := make([]error, len(calls))
	var group sync.WaitGroup
	for i, call := range calls {
		group.Go(func() { errs[i] = call() })
	}
	group.Wait()
	return cmp.Or(errs...)
}

func (q query) indexCopy() string { return filepath.Join(q.temp, "index") }

// WholeIndex returns a split index, whose entries lie in two files, as the content of one ordinary index file.
func (g Git) WholeIndex(ctx context.Context, tree gitcontrol.WorkTree, split []byte) (whole []byte, err error) {
	err = g.ask(ctx, tree, func(q query) error {
		if err := os.WriteFile(q.indexCopy(), split, 0o600); err != nil {
			return err
		}
		if err := q.stream(io.Discard, nil, "update-index", "--no-split-index"); err != nil {
			return err
		}
		whole = tree.ReadIndex(q.indexCopy()).Data
		return nil
	})
	return whole, err
}

var errTooLong = fmt.Errorf("git's answer is longer than %d MiB", maxOutputBytes>>20)

type boundedBuffer struct{ text bytes.Buffer }

func (b *boundedBuffer) Write(data []byte) (int, error) {
	if b.text.Len()+len(data) > maxOutputBytes {
		return 0, errTooLong
	}
	return b.text.Write(data)
}
