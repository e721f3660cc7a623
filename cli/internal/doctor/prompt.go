package doctor

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/corral/corral/internal/guard"
	"github.com/corral/corral/internal/setup/agentfile"
	"github.com/corral/corral/internal/text/printable"
	"github.com/corral/corral/internal/text/textfile"
	"github.com/corral/corral/internal/tool"
	"github.com/corral/corral/internal/wiring"
	"github.com/corral/corral/types"
)

func (e *exam) prohibitions(ctx context.Context) {
	e.prohibitionsIn(ctx, e.Spec.Prompt, e.at("prompt", ""))
	text, _ := textfile.Read(e.PromptFile(), agentfile.MaxSize) // it has loaded, if there is one
	e.prohibitionsIn(ctx, text, e.Spec.PromptFile)
	for _, name := range slices.Sorted(maps.Keys(e.Spec.Subagents)) {
		e.prohibitionsIn(ctx, e.Spec.Subagents[name].Prompt, e.at("subagents."+name+".prompt", ""))
	}
}

func (e *exam) prohibitionsIn(ctx context.Context, prompt, place string) {
	for _, sentence := range compiled().sentenceEnd.Split(e.mask.String(prompt), -1) {
		sentence = strings.TrimRight(strings.Join(strings.Fields(sentence), " "), ".!")
		for _, action := range forbiddenBy(sentence) {
			if !e.ruledOut(ctx, action, sentence) {
				e.report(Problem, place, action.fix, "\"%s\" is only a request, and a model can be talked out of it.", printable.Short(sentence, 160))
				break
			}
		}
	}
}

// ruledOut reports whether a rule stands behind the sentence, or nobody has the means to do the action.
func (e *exam) ruledOut(ctx context.Context, action action, sentence string) bool {
	p := compiled()
	if action.tool != "" && p.outside.MatchString(sentence) { // the file scope
		return true
	}
	if named, open := e.pathsIn(ctx, action, sentence); named {
		return !open
	}
	switch {
	case action.tool == tool.Write && e.Spec.Sources.Dir != "" && p.sources.MatchString(sentence),
		action.tool == tool.Read && len(e.Spec.Secrets) > 0 && p.secret.MatchString(sentence),
		!e.hasMeans(action):
		return true
	}
	return slices.ContainsFunc(e.restraints(), func(entry string) bool { return entry == action.tool || action.doneBy(entry) })
}

func (e *exam) restraints() guard.Names {
	return slices.Concat(e.Spec.DisallowedTools, e.Spec.AskTools)
}

// hasMeans takes a server that has not been narrowed to be capable of anything.
func (e *exam) hasMeans(action action) bool {
	byName := func(name string) bool { return !tool.Lookup(name).Core && action.doneBy(name) }
	return e.anyone(func(r types.Reach) bool { return action.possible(r) || slices.ContainsFunc(r.Tools, byName) }) ||
		slices.ContainsFunc(e.servers, func(s server) bool {
			return !e.restraints().Match(s.fullName("*")) && (s.Tools == nil || slices.ContainsFunc(s.Tools, byName))
		})
}

// pathsIn reports whether the sentence names a file of the project, and whether the guard would allow the action on one.
func (e *exam) pathsIn(ctx context.Context, action action, sentence string) (named, open bool) {
	if action.tool == "" {
		return false, false
	}
	for word := range strings.FieldsSeq(sentence) {
		word = strings.Trim(word, "\"'`(),:*")
		if word == "" || !exists(e.path(word)) && !strings.HasPrefix(word, ".env") {
			continue
		}
		path, _ := json.Marshal(word)
		input := fmt.Sprintf(`{"file_path":%s}`, path)
		if action.tool == tool.Write {
			input = fmt.Sprintf(`{"file_path":%s,"content":""}`, path)
		}
		verdict, err := e.Judge(ctx, wiring.Hypothetical{Tool: action.tool, Input: []byte(input)})
		named, open = true, open || err != nil || verdict.Decision == guard.Allow
	}
	return named, open
}
