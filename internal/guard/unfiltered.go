package guard

import "strings"

// UnfilteredSearch is the verdict on another program's search that would come to a denied
// file. Corral's own searches leave such files out. Like them, it does not name the file.
func UnfilteredSearch(p *Policy) Verdict {
	verdict := deny("This search would cover files that may not be read. Give it a narrower path, or a glob such as *.md. Readable: %s.",
		strings.Join(p.Scope.Readable(), ", "))
	verdict.Rule = "file-scope"
	return verdict
}
