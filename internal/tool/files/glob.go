package files

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/corral/corral/internal/confine/scope"
	"github.com/corral/corral/internal/tool"
)

const maxListed = 1000

type globInput struct {
	Pattern string `json:"pattern" jsonschema:"A glob such as src/**/*.{go,md}, or * for every file. With no slash, it matches names at any depth"`
	Path    string `json:"path,omitempty" jsonschema:"The folder to search. Omit it to search every folder that you may read"`
}

func globTool() *tool.Tool {
	return tool.New(tool.Def[globInput]{
		Name: "Glob",
		Description: "Find files by name, the most recently changed first. * matches within a name and ** across folders; " +
			"? [abc] and {a,b} work too. The pattern starts at path, or else at the project folder. " +
			"What git ignores is left out, unless the pattern or path names it. To see what there is, use **/* with no path. To search inside files, use Grep.",
		Claim: func(in globInput) (tool.Claims, error) {
			root, _, err := in.split()
			return claimSearch(root), err
		},
		Run: glob,
	})
}

// split returns the folder to search and the glob for names in it. A pattern that is absolute
// or goes up has a fixed start of its own, and that is the folder to be judged.
func (in globInput) split() (root string, names nameGlob, err error) {
	if in.Pattern == "" {
		return "", nil, errors.New("pattern is empty; **/* matches every file")
	}
	parts := strings.Split(filepath.ToSlash(in.Pattern), "/")
	absolute := filepath.IsAbs(in.Pattern) || len(parts) > 1 && (parts[0] == "" || parts[0] == "~")
	if !absolute && !slices.Contains(parts, "..") {
		names, err = parseGlob(in.Pattern, true)
		return in.Path, names, err
	}
	fixed := 0
	for fixed < len(parts)-1 && !strings.ContainsAny(parts[fixed], "*?{") {
		fixed++
	}
	if slices.Contains(parts[fixed:], "..") {
		return "", nil, errors.New(`".." works only in the fixed start of a pattern, as in ../notes/*.md`)
	}
	if root = strings.Join(parts[:fixed], "/") + "/"; !absolute && in.Path != "" {
		root = in.Path + "/" + root
	}
	names, err = parseGlob(cmp.Or(strings.Join(parts[fixed:], "/"), "**"), false)
	return root, names, err
}

type listed struct {
	name, real string
	changed    time.Time
}

func glob(ctx context.Context, call *tool.Call, in globInput) (tool.Result, error) {
	_, wanted, err := in.split()
	if err != nil {
		return tool.Result{}, err
	}
	var newest []listed
	total, namer := 0, newNamer(call)
	files := walker{
		call: call,
		takes: func(entry scope.Entry) bool {
			if !entry.IsDir() {
				return wanted.match(namer.names(entry)...)
			}
			unasked := isVersionControl(entry) && !wanted.spellsOut(entry.Name(), "")
			return !unasked && wanted.mayReach(namer.names(entry)...)
		},
		asksFor: func(entry scope.Entry, rule string) bool {
			return wanted.spellsOut(call.Mask.String(entry.Name()), rule)
		},
	}
	err = files.walk(ctx, func(entry scope.Entry) error {
		if entry.Real == call.Paths[0].Real && !files.takes(entry) {
			return nil
		}
		if info, err := entry.Info(); err == nil {
			total++
			if newest = append(newest, listed{shown(call, entry.Path), entry.Real, info.ModTime()}); len(newest) > 2*maxListed {
				newest = keepNewest(newest)
			}
		}
		return nil
	})
	if err != nil {
		return tool.Result{}, err
	}
	text := listing(call, keepNewest(newest), total)
	if files.skipped.ignored > 0 {
		text = strings.TrimSuffix(text, "\n") + "\n[What git ignores is left out. To list it, name its folder in the pattern or as path.]"
	}
	return tool.Result{Text: text, NothingFound: total == 0}, nil
}

func keepNewest(files []listed) []listed {
	slices.SortFunc(files, func(a, b listed) int {
		return cmp.Or(b.changed.Compare(a.changed), strings.Compare(a.name, b.name))
	})
	return files[:min(len(files), maxListed)]
}

func listing(call *tool.Call, files []listed, total int) string {
	if total == 0 {
		return "No files match."
	}
	var out strings.Builder
	for _, file := range files {
		if out.Len()+len(file.name) > call.Room() {
			break
		}
		out.WriteString(file.name + "\n")
		call.Files.Cite(file.real)
		total--
	}
	if total > 0 {
		fmt.Fprintf(&out, "[And %d more, changed earlier. Narrow the pattern or the path to see them.]", total)
	}
	return out.String()
}
