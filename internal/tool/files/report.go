package files

import (
	"fmt"
	"strings"

	"github.com/corral/corral/internal/tool"
)

const maxProblems = 5 // named in one result

// found is what the search of one file gave.
type found struct {
	real    string
	lines   []string // of output
	problem error    // why some or all of it was not searched
}

// report gathers one page of Grep's output.
type report struct {
	*query
	files    *tool.Files
	skip     int // lines still to pass over
	text     strings.Builder
	count    int // of the lines in text
	full     bool
	problems []string
}

// add takes in the next files, and reports whether there is room for more.
func (r *report) add(files []found) bool {
	for _, file := range files {
		if file.problem != nil && !r.full {
			r.problems = append(r.problems, file.problem.Error())
		}
		skipped := min(r.skip, len(file.lines))
		r.skip -= skipped
		for i, line := range file.lines[skipped:] {
			if r.full = r.full || r.count == r.limit || r.text.Len()+len(line) > maxOutput; r.full {
				return false
			}
			if i == 0 {
				r.files.Cite(file.real)
			}
			r.text.WriteString(line + "\n")
			r.count++
		}
	}
	return !r.full
}

func (r *report) result(ignored int) tool.Result {
	text := r.text.String()
	switch next := r.Offset + r.count; {
	case r.full && next <= maxGrepOffset:
		text += fmt.Sprintf("[There is more. Go on with offset %d, or narrow the search.]\n", next)
	case r.full:
		text += "[There is more. Narrow the search to see it.]\n"
	case r.count == 0 && r.skip < r.Offset:
		text = fmt.Sprintf("[The output has only %s.]\n", counted(r.Offset-r.skip, "line"))
	case r.count == 0 && ignored > 0:
		text = "No matches. Some files were left out by .gitignore; to search one, name it or its folder as path.\n"
	case r.count == 0:
		text = "No matches.\n"
	}
	for _, problem := range r.problems[:min(len(r.problems), maxProblems)] {
		text += fmt.Sprintf("[Not fully searched: %.400s.]\n", problem)
	}
	if more := len(r.problems) - maxProblems; more > 0 {
		text += fmt.Sprintf("[And %s more.]\n", counted(more, "file"))
	}
	return tool.Result{Text: text}
}
