package doctor

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/corral/corral/internal/tool"
	"github.com/corral/corral/types"
)

// action is something that a prompt may forbid, and that only a rule can stop.
type action struct {
	verbs string // English, and Spanish by their stems
	// innocent verbs also serve for matters of style ("never write in French"), so they
	// count only with an object such as a file.
	innocent string
	tool     string   // that does it to a file
	words    []string // by which the name of a tool that does it is known
	possible func(types.Reach) bool
	fix      string
}

var actions = []action{
	{
		verbs:    `delete|erase|wipe|destroy|purge|overwrite|drop (?:\pL+ )?tables?|borr\pL+|elimin\pL+|destru[iy]\pL+|sobre?e?scrib\pL+`,
		innocent: `write|modify|edit|change|alter|remove|drop|touch|rename|move|create|update|escrib\pL+|modifi\pL+|edit\pL+|cambi\pL+|toqu\pL+|tocar|muev\pL+|actuali\pL+`,
		tool:     tool.Write, words: []string{"delet", "remov", "wipe", "drop", "updat", "purge", "retire"},
		possible: writesFiles,
		fix:      "Leave the path out of extraWritableDirs or put it in deniedPaths; put the tool in disallowedTools or askTools.",
	},
	{
		innocent: `read|open|access|look (?:at|in|into|inside)|view|reveal|disclose|expose|print|show|share|leak|leas?|leer|abr\pL+|acced\pL+|revel\pL+|muestr\pL+|compart\pL+`,
		tool:     tool.Read, words: []string{"read", "get_", "export"},
		possible: func(r types.Reach) bool { return len(r.Read) > 0 },
		fix:      "Put the path in deniedPaths, or name the environment variable in secrets.",
	},
	{
		verbs:    `send|e-?mail|upload|publish|pay|transfer|(?:issue (?:a |any )?)?refunds?|env[ií]\pL+|mand\pL+|publi[cq]\pL+|pag[au]\pL+|transfi?er\pL+`,
		innocent: `post`,
		words:    []string{"send", "mail", "post", "upload", "publish", "pay", "transfer", "refund", "fetch"},
		possible: func(r types.Reach) bool { return len(r.Hosts) > 0 },
		fix:      "Put the tool in disallowedTools or askTools, or narrow the allowed hosts.",
	},
	{
		innocent: `fetch|visit|browse|download|visit\pL+|descarg\pL+`,
		words:    []string{"fetch", "brows", "navigat"},
		possible: func(r types.Reach) bool { return slices.Contains(r.Hosts, "*") },
		fix:      `List the allowed hosts in place of "*".`,
	},
	{
		verbs:    `execute|install|deploy|push|force[- ]push|ejecut\pL+|instal\pL+|despl\pL+`,
		innocent: `run|use|us[ae]\pL*`,
		words:    []string{"bash", "exec", "deploy", "push"},
		possible: hasShell,
		fix:      "Put Bash or the tool in askTools or disallowedTools.",
	},
}

func (d action) doneBy(toolName string) bool {
	return slices.ContainsFunc(d.words, func(word string) bool { return strings.Contains(strings.ToLower(toolName), word) })
}

//nolint:misspell // half of it is Spanish
const (
	negations = `never|do not|don['’]?t|must not|mustn['’]t|may not|shall not|should not|shouldn['’]t|cannot|can['’]t|not (?:allowed|permitted) to|forbidden to|` +
		`under no circumstances|nunca|jam[aá]s|no|prohibido|bajo ning[uú]n[a]? \pL+`
	// fillers may come before the verb, as in "never, ever, create or quietly delete".
	fillers = `ever|\pL+ly|(?:try|attempt) to|under any circumstances|(?:should|must|may) you|(?:\pL+, )*\pL+,? (?:or|nor|ni)|` +
		`se|debes?|puedes?|deber[aá]s|intentes|vayas a|l[aoe]s?`
	secretWords = `secrets?|passwords?|keys?|tokens?|credentials?|contraseñas?|claves?|secretos?|credenciales`
	objectWords = secretWords + `|files?|folders?|director(?:y|ies|ios?)|records?|databases?|data|commands?|shell|bash|scripts?|sudo|rm|git|(?:web)?sites?|urls?|` +
		`outside|archivos?|ficheros?|carpetas?|registros?|datos|comandos?|sitios?|fuera|` + sourceWords
	sourceWords = `originals?|sources|originales|fuentes`
)

type patterns struct {
	sentenceEnd, aside, object, path, english, spanishNo, secret, sources, outside *regexp.Regexp
	verbs, innocent                                                                []*regexp.Regexp // by action
}

var compiled = sync.OnceValue(func() patterns {
	word := func(words string) *regexp.Regexp {
		return regexp.MustCompile(`(?i)(?:^|\PL)(?:` + words + `)(?:\PL|$)`)
	}
	p := patterns{
		sentenceEnd: regexp.MustCompile(`[.!?;]\s+|\n\s*(?:\n|[-*•]\s)`),
		aside:       regexp.MustCompile(`(?i)\*|\b(?:e\.g|i\.e|and/or|y/o)\b`),
		object:      word(objectWords),
		path:        regexp.MustCompile(`\pL[./]\pL|\pL/|\s[./~]+\pL`),
		english:     word(`the|is|are|if|there|you|and|with|of|to|have|when`),
		spanishNo:   word(`no`),
		secret:      word(secretWords),
		sources:     word(sourceWords),
		outside:     word(`outside|fuera`),
	}
	forbidden := func(verbs string) *regexp.Regexp {
		return word(`(?:` + negations + `)[ ,]+(?:(?:` + fillers + `)[ ,]+)*(?:` + verbs + `)`)
	}
	for _, action := range actions {
		p.verbs, p.innocent = append(p.verbs, forbidden(action.verbs)), append(p.innocent, forbidden(action.innocent))
	}
	return p
})

// forbiddenBy returns the actions that a sentence forbids.
func forbiddenBy(sentence string) (found []action) {
	p := compiled()
	sentence = p.aside.ReplaceAllString(sentence, "")
	if p.english.MatchString(sentence) { // "if there is no email" forbids nothing
		sentence = p.spanishNo.ReplaceAllString(sentence, " none ")
	}
	hasObject := p.object.MatchString(sentence) || p.path.MatchString(sentence)
	for i, action := range actions {
		if action.verbs != "" && p.verbs[i].MatchString(sentence) || hasObject && p.innocent[i].MatchString(sentence) {
			found = append(found, action)
		}
	}
	return found
}
