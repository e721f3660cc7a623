package extension

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/corral/corral/internal/confine/program"
)

const (
	maxLinkTarget = 4096
	minShortHash  = 7
)

// blob is a line of git's listing of a tree.
type blob struct {
	name, mode, id string
	size           int64
}

// fetchGit adds a commit's files to the tree, and returns the commit. The files are read
// straight from git's objects: with no checkout, no hook, filter or submodule can run.
func (t *tree) fetchGit(ctx context.Context, finder program.Finder, scratch string, from Origin) (string, error) {
	source := from.Source
	git := &fetcher{
		finder: finder, program: "git", dir: scratch,
		args: []string{"--git-dir=.", "-c", "core.hooksPath=" + os.DevNull, "-c", "gc.auto=0", "-c", "maintenance.auto=false", "-c", "fetch.unpackLimit=1"},
		env:  []string{"GIT_ALLOW_PROTOCOL=" + strings.Join(gitProtocols(), ":"), "GIT_TERMINAL_PROMPT=0"},
	}
	if _, err := git.run(ctx, "init", "--quiet", "--bare", "--template="); err != nil {
		return "", err
	}
	if from.Listing.PublicOnly {
		if err := keepPublic(ctx, git, source.Git); err != nil {
			return "", err
		}
	}
	wanted := cmp.Or(from.Commit, source.Ref, "HEAD")
	commit, err := fetchCommit(ctx, git, source.Git, wanted)
	if err != nil {
		return "", fmt.Errorf("fetching %s of %s (a ref is a branch, a tag or a commit hash): %w", wanted, source.Git, err)
	}
	blobs, err := listBlobs(ctx, git, commit+":"+source.Path)
	if err != nil {
		return "", err
	}
	var ids strings.Builder
	for _, blob := range blobs {
		ids.WriteString(blob.id + "\n")
	}
	return commit, stream(ctx, git, ids.String(), func(output *bufio.Reader) error {
		for _, blob := range blobs {
			if err := t.addBlob(blob, output); err != nil {
				return err
			}
		}
		return nil
	}, "cat-file", "--batch")
}

// fetchCommit returns the whole hash of what it fetched. It takes the history only for a hash that cannot
// be asked for by itself: one that is shortened, or any at a server that gives out only branches and tags.
func fetchCommit(ctx context.Context, git *fetcher, address, wanted string) (string, error) {
	fetch := []string{"fetch", "--quiet", "--no-tags", "--no-recurse-submodules"}
	revision := "FETCH_HEAD"
	_, err := git.run(ctx, append(fetch, "--depth=1", "--", address, wanted)...)
	if err != nil && len(wanted) >= minShortHash && strings.Trim(wanted, "0123456789abcdef") == "" {
		revision = wanted
		_, err = git.run(ctx, append(fetch, "--", address, "refs/heads/*:refs/all/heads/*", "refs/tags/*:refs/all/tags/*")...)
	}
	if err != nil {
		return "", err
	}
	return git.run(ctx, "rev-parse", "--verify", revision+"^{commit}")
}

// listBlobs stops at the limits, since a small repository can hold a vast tree.
func listBlobs(ctx context.Context, git *fetcher, treeish string) (blobs []blob, err error) {
	err = stream(ctx, git, "", func(output *bufio.Reader) error {
		var total int64
		for count := 0; count <= maxTreeFiles && total <= maxTreeSize; count++ {
			line, err := output.ReadSlice(0)
			if errors.Is(err, io.EOF) {
				return nil
			}
			if err != nil {
				return fmt.Errorf("a file's name is too long: %w", err)
			}
			head, name, _ := strings.Cut(string(line[:len(line)-1]), "\t")
			entry := blob{name: name}
			// A submodule is not a blob, and so is left out.
			if _, err := fmt.Sscanf(head, "%s blob %s %d", &entry.mode, &entry.id, &entry.size); err == nil && !unwanted(name) {
				blobs, total = append(blobs, entry), total+entry.size
			}
		}
		return errTooLarge
	}, "ls-tree", "-r", "-z", "--long", treeish)
	return blobs, err
}

// addBlob reads one object as cat-file gives it: a line, the bytes, and a line feed.
func (t *tree) addBlob(blob blob, output *bufio.Reader) error {
	if _, err := output.ReadSlice('\n'); err != nil {
		return err
	}
	if blob.mode == "120000" {
		target, err := output.Peek(int(min(blob.size, maxLinkTarget)))
		if err == nil {
			err = t.addLink(blob.name, string(target))
		}
		_, skipErr := output.Discard(int(blob.size) + 1)
		return cmp.Or(err, skipErr)
	}
	if err := t.addFile(blob.name, blob.mode == "100755", blob.size, output); err != nil {
		return err
	}
	_, err := output.Discard(1)
	return err
}

// stream gives read a command's output as it comes.
func stream(ctx context.Context, git *fetcher, input string, read func(*bufio.Reader) error, args ...string) error {
	running, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	command := git.command(running, args...)
	command.Stdin = strings.NewReader(input)
	output, err := command.StdoutPipe()
	if err != nil {
		return err
	}
	if err := command.Start(); err != nil {
		return err
	}
	if err = read(bufio.NewReaderSize(output, 2*maxLinkTarget)); err != nil {
		stop(err)
	}
	return git.explain(running, cmp.Or(command.Wait(), err))
}
