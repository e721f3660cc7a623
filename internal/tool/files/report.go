package files

import (
	"fmt"
	"strings"

	"github.com/corral/corral/internal/tool"
)

const maxProblems = 10 // named in one result

// found is what the search of one file gave.
type found struct {
	real    string
	lines   []string // of output
	problem error    // why some or all of it was not searched
	binary  bool
}

// report gathers one page of Grep's output.
type report struct {
	*query
	call               *tool.Call
	skip               int // lines still to pass over
	text               strings.Builder
	count              int // of the lines in text
	full               bool
	problems           []found // the first of them
	troubled, binaries int     // files with a problem, and binary ones
}

// add takes in the next files, and reports whether there is room for more.
func (r *report) add(files []found) bool {
	for _, file := range files {
		if !r.full {
			r.noteGaps(file)
		}
		skipped := min(r.skip, len(file.lines))
		r.skip -= skipped
		for i, line := range file.lines[skipped:] {
			overflows := r.count > 0 && r.text.Len()+len(line) > r.call.Room()
			if r.full = r.full || r.count == r.limit || overflows; r.full {
				return false
			}
			if i == 0 {
				r.call.Files.Cite(file.real)
			}
			r.text.WriteString(line + "\n")
			r.count++
		}
	}
	return !r.full
}

func (r *report) noteGaps(file found) {
	if file.binary {
		r.binaries++
	}
	if file.problem == nil {
		return
	}
	if r.troubled++; r.troubled <= maxProblems {
		r.problems = append(r.problems, file)
	}
}

func (r *report) result(left skipped) tool.Result {
	for _, folder := range left.unlisted {
		r.noteGaps(found{real: folder.Real, problem: fmt.Errorf("%s: you have no permission to list it", shown(r.call, folder))})
	}
	text := r.text.String()
	switch next := r.Offset + r.count; {
	case r.full && next <= maxGrepOffset:
		text += fmt.Sprintf("[There is more. Go on with offset %d, or narrow the search.]\n", next)
	case r.full:
		text += "[There is more. Narrow the search to see it.]\n"
	case r.count == 0 && r.skip < r.Offset:
		text = fmt.Sprintf("[The output has only %s.]\n", counted(r.Offset-r.skip, "line"))
	case r.count == 0:
		text = r.noMatches(left)
	}
	for _, file := range r.problems {
		r.call.Files.Cite(file.real)
		text += fmt.Sprintf("[Not fully searched: %.300s.]\n", r.call.Mask.String(file.problem.Error()))
	}
	if more := r.troubled - maxProblems; more > 0 {
		text += fmt.Sprintf("[And %s more. To see which, search one folder at a time.]\n", counted(more, "file"))
	}
	return tool.Result{Text: text, NothingFound: r.count == 0 && r.troubled == 0}
}

// noMatches says no more than the search has shown.
func (r *report) noMatches(left skipped) string {
	text := "No matches."
	if r.troubled > 0 {
		text = "No matches in what could be searched."
	}
	if r.binaries > 0 {
		text += fmt.Sprintf(" Skipped as binary: %s.", counted(r.binaries, "file"))
	}
	if left.ignored > 0 {
		text += " Some files were left out by .gitignore; to search one, name it or its folder as path."
	}
	return text + "\n"
}
