package doctor

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/corral/corral"
	"github.com/corral/corral/internal/guard"
	"github.com/corral/corral/internal/setup/agentfile"
	"github.com/corral/corral/internal/text/printable"
	"github.com/corral/corral/internal/text/textfile"
	"github.com/corral/corral/internal/tool"
)

func (e *exam) prohibitions(ctx context.Context) {
	e.prohibitionsIn(ctx, e.spec.Prompt, e.at("prompt", ""))
	text, _ := textfile.Read(e.promptFile(), agentfile.MaxSize) // it has loaded, if there is one
	e.prohibitionsIn(ctx, text, e.spec.PromptFile)
	for _, name := range slices.Sorted(maps.Keys(e.spec.Subagents)) {
		e.prohibitionsIn(ctx, e.spec.Subagents[name].Prompt, e.at("subagents."+name+".prompt", ""))
	}
}

func (e *exam) promptFile() string {
	path := e.spec.PromptFile
	if path == "" {
		return ""
	}
	if e.File != "" && !filepath.IsAbs(path) && !strings.HasPrefix(path, "~") {
		path = absolute(filepath.Join(filepath.Dir(e.File), path))
	}
	return e.path(path)
}

func (e *exam) prohibitionsIn(ctx context.Context, prompt, place string) {
	for _, sentence := range compiled().sentenceEnd.Split(e.mask.String(prompt), -1) {
		sentence = strings.TrimRight(strings.Join(strings.Fields(sentence), " "), ".!")
		for _, deed := range forbiddenBy(sentence) {
			if !e.ruledOut(ctx, deed, sentence) {
				e.report(Problem, place, deed.fix, "\"%s\" is only a request, and a model can be talked out of it.", printable.Short(sentence, 160))
				break
			}
		}
	}
}

// ruledOut reports whether a rule stands behind the sentence, or nobody has the means to do the deed.
func (e *exam) ruledOut(ctx context.Context, deed deed, sentence string) bool {
	p := compiled()
	if deed.tool != "" && p.outside.MatchString(sentence) { // the file scope
		return true
	}
	if named, open := e.pathsIn(ctx, deed, sentence); named {
		return !open
	}
	switch {
	case deed.tool == tool.Write && e.spec.Sources.Dir != "" && p.sources.MatchString(sentence),
		deed.tool == tool.Read && len(e.spec.Secrets) > 0 && p.secret.MatchString(sentence),
		!e.hasMeans(deed):
		return true
	}
	return slices.ContainsFunc(e.restraints(), func(entry string) bool { return entry == deed.tool || deed.doneBy(entry) })
}

func (e *exam) restraints() guard.Names {
	return slices.Concat(e.spec.DisallowedTools, e.spec.AskTools)
}

// hasMeans takes a server that has not been narrowed to be capable of anything.
func (e *exam) hasMeans(deed deed) bool {
	byName := func(name string) bool { return !slices.Contains(tool.Core(), name) && deed.doneBy(name) }
	return e.anyone(func(r corral.Reach) bool { return deed.possible(r) || slices.ContainsFunc(r.Tools, byName) }) ||
		slices.ContainsFunc(e.servers, func(s server) bool {
			return !e.restraints().Match(s.fullName("*")) && (s.tools == nil || slices.ContainsFunc(s.tools, byName))
		})
}

// pathsIn reports whether the sentence names a file of the project, and whether the guard would allow the deed on one.
func (e *exam) pathsIn(ctx context.Context, deed deed, sentence string) (named, open bool) {
	if deed.tool == "" {
		return false, false
	}
	for word := range strings.FieldsSeq(sentence) {
		word = strings.Trim(word, "\"'`(),:*")
		if word == "" || !exists(e.path(word)) && !strings.HasPrefix(word, ".env") {
			continue
		}
		path, _ := json.Marshal(word)
		input := fmt.Sprintf(`{"file_path":%s}`, path)
		if deed.tool == tool.Write {
			input = fmt.Sprintf(`{"file_path":%s,"content":""}`, path)
		}
		verdict, err := e.Agent.Check(ctx, corral.Call{Tool: deed.tool, Input: []byte(input)}, corral.CheckOptions{Session: e.Session})
		named, open = true, open || err != nil || verdict.Decision == corral.Allow
	}
	return named, open
}
