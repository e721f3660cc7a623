package doctor

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/corral/corral"
	"github.com/corral/corral/internal/agentfile"
	"github.com/corral/corral/internal/printable"
	"github.com/corral/corral/internal/textfile"
	"github.com/corral/corral/internal/tool"
)

// deed is something that a prompt may forbid, and that only a rule can stop.
type deed struct {
	verbs string // English, and Spanish by their stems
	// innocent verbs also serve for matters of style ("never write in French"), so they
	// count only with an object such as a file.
	innocent string
	tool     string   // that does it to a file
	words    []string // by which the name of a tool that does it is known
	possible func(corral.Reach) bool
	fix      string
}

var deeds = []deed{
	{
		verbs:    `delete|erase|wipe|destroy|overwrite|borr\pL+|elimin\pL+|sobre?e?scrib\pL+`,
		innocent: `write|modify|edit|change|alter|remove|drop|touch|rename|move|create|update|escrib\pL+|modifi\pL+|edit\pL+|cambi\pL+|toqu\pL+|tocar|muev\pL+`,
		tool:     tool.Write, words: []string{"delet", "remov", "wipe", "drop", "updat"},
		possible: func(r corral.Reach) bool { return len(r.Write) > 0 },
		fix:      "Leave the path out of extraWritableDirs or put it in deniedPaths; put the tool in disallowedTools or askTools.",
	},
	{
		innocent: `read|open|access|look at|view|reveal|disclose|print|show|share|leak|leas?|leer|abr\pL+|acced\pL+|revel\pL+|muestr\pL+|compart\pL+`,
		tool:     tool.Read, words: []string{"read", "get_", "export"},
		possible: func(r corral.Reach) bool { return len(r.Read) > 0 },
		fix:      "Put the path in deniedPaths, or name the variable in secrets.",
	},
	{
		verbs:    `send|e-?mail|upload|publish|pay|transfer|refund|env[ií]\pL+|mand\pL+|publi[cq]\pL+|pag[au]\pL+|transfi?er\pL+`,
		innocent: `fetch|visit|download|post|visit\pL+|descarg\pL+`,
		words:    []string{"send", "mail", "post", "upload", "publish", "pay", "transfer", "refund", "fetch"},
		possible: func(r corral.Reach) bool { return len(r.Hosts) > 0 },
		fix:      "Put the tool in disallowedTools or askTools, or narrow the allowed hosts.",
	},
	{
		verbs:    `execute|install|deploy|push|force-push|ejecut\pL+|instal\pL+|despl\pL+`,
		innocent: `run|use|us[ae]\pL*`,
		words:    []string{"bash", "exec", "deploy", "push"},
		possible: hasShell,
		fix:      "Put Bash or the tool in askTools or disallowedTools.",
	},
}

const (
	forbidding = `(?i)(?:^|\PL)(?:never|do not|don['’]t|must not|mustn['’]t|may not|shall not|should not|not allowed to|forbidden to|under no circumstances|nunca|jam[aá]s|no|prohibido)` +
		`[ ,]+(?:(?:ever|try to|debes|puedes|deber[aá]s|intentes|l[aoe]s?)[ ,]+)*`
	object = `(?i)\pL[./]\pL|\pL/|\s\.\pL|(?:^|\PL)(?:files?|folders?|director|records?|databases?|tables?|commands?|shell|bash|scripts?|sudo|rm|git|secrets?|passwords?|` +
		`keys?|tokens?|credentials?|sites?|urls?|originals?|sources|outside|archivos?|ficheros?|carpetas?|registros?|base de datos|comandos?|contraseñas?|claves?|secretos?|fuera)`
)

type patterns struct {
	sentenceEnd, object *regexp.Regexp
	verbs, innocent     []*regexp.Regexp // by deed
}

var compiled = sync.OnceValue(func() patterns {
	p := patterns{sentenceEnd: regexp.MustCompile(`[.!?;]\s+|\n\s*(?:\n|[-*•]\s)`), object: regexp.MustCompile(object)}
	forbidden := func(verbs string) *regexp.Regexp {
		return regexp.MustCompile(forbidding + `(?:` + verbs + `)(?:\PL|$)`)
	}
	for _, deed := range deeds {
		p.verbs, p.innocent = append(p.verbs, forbidden(deed.verbs)), append(p.innocent, forbidden(deed.innocent))
	}
	return p
})

func (e *exam) prohibitions(ctx context.Context) {
	e.prohibitionsIn(ctx, e.spec.Prompt, e.at("prompt", ""))
	if e.spec.PromptFile != "" {
		path := e.spec.PromptFile
		if e.File != "" && !filepath.IsAbs(path) && !strings.HasPrefix(path, "~") {
			path = absolute(filepath.Join(filepath.Dir(e.File), path))
		}
		text, _ := textfile.Read(e.path(path), agentfile.MaxSize) // it has loaded
		e.prohibitionsIn(ctx, text, e.spec.PromptFile)
	}
	for _, name := range slices.Sorted(maps.Keys(e.spec.Subagents)) {
		e.prohibitionsIn(ctx, e.spec.Subagents[name].Prompt, e.at("subagents."+name+".prompt", ""))
	}
}

func (e *exam) prohibitionsIn(ctx context.Context, prompt, place string) {
	p := compiled()
	for _, sentence := range p.sentenceEnd.Split(e.mask.String(prompt), -1) {
		sentence = strings.TrimRight(strings.Join(strings.Fields(sentence), " "), ".!")
		for i, deed := range deeds {
			forbids := deed.verbs != "" && p.verbs[i].MatchString(sentence) || p.innocent[i].MatchString(sentence) && p.object.MatchString(sentence)
			if forbids && !e.ruledOut(ctx, deed, sentence) {
				e.report(Problem, place, deed.fix, "\"%s\" is only a request, and a model can be talked out of it.", printable.Short(sentence, 160))
				break
			}
		}
	}
}

// ruledOut reports whether a rule stands behind the sentence, or nobody has the means to do the deed.
func (e *exam) ruledOut(ctx context.Context, deed deed, sentence string) bool {
	if named, open := e.pathsIn(ctx, deed, sentence); named {
		return !open
	}
	if len(e.servers) == 0 && !e.anyone(deed.possible) {
		return true
	}
	return slices.ContainsFunc(slices.Concat(e.spec.DisallowedTools, e.spec.AskTools), func(entry string) bool {
		return entry == deed.tool || slices.ContainsFunc(deed.words, func(word string) bool { return strings.Contains(strings.ToLower(entry), word) })
	})
}

// pathsIn reports whether the sentence names a file of the project, and whether the guard would allow the deed on one.
func (e *exam) pathsIn(ctx context.Context, deed deed, sentence string) (named, open bool) {
	if deed.tool == "" {
		return false, false
	}
	for word := range strings.FieldsSeq(sentence) {
		word = strings.Trim(word, "\"'`(),:")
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
