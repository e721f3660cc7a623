package doctor

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"

	"github.com/corral/corral/internal/guard"
	"github.com/corral/corral/internal/tool"
	"github.com/corral/corral/spec"
)

// These go by the words in a name, and can err either way.
var (
	recipientWords = strings.Fields("to cc bcc recipient recipients email emails address addresses participants attendees " +
		"url uri webhook channel phone iban payee destination destinatario destinatarios")
	linkWords    = strings.Fields("url uri")
	sendingWords = strings.Fields("send post publish share upload forward reply invite pay transfer refund push enviar")
	outwardWords = slices.Concat(sendingWords, strings.Fields("fetch navigate"))
	// sharedWords name records that others can add to.
	sharedWords = strings.Fields("mail mails email emails inbox message messages comment comments issue issues ticket tickets " +
		"event events calendar file files document documents page pages web review reviews post posts search")
)

// hasWord reports whether a name such as sendEmail or mcp__mail__send_draft has one of the words.
func hasWord(name string, words []string) bool {
	var spaced strings.Builder
	previous := ' '
	for _, r := range name {
		if unicode.IsUpper(r) && unicode.IsLower(previous) {
			spaced.WriteByte(' ')
		}
		spaced.WriteRune(unicode.ToLower(r))
		previous = r
	}
	own := strings.FieldsFunc(spaced.String(), func(r rune) bool { return !unicode.IsLetter(r) })
	return slices.ContainsFunc(own, func(word string) bool { return slices.Contains(words, word) })
}

// untrustedList finds the servers whose results the owner's own list has come to trust.
func (e *exam) untrustedList(context.Context) {
	if e.Spec.Untrusted.Tools == nil {
		return
	}
	for _, server := range e.Servers {
		listed := slices.ContainsFunc(e.Spec.Untrusted.Tools, func(entry string) bool { return guard.MayMatchServer(entry, server.Name) })
		if !listed && server.URL == "" {
			fix := fmt.Sprintf("Add %s%s to the list if others can write what it returns, or remove the list.", guard.ServerPrefix, server.Name)
			e.report(Problem, e.at("untrusted.tools", ""), fix, "untrusted.tools leaves out the server %s, so a prompt injection in its results goes unnoticed.", server.Name)
		}
	}
}

// approvals finds what is approved in advance too widely.
func (e *exam) approvals(context.Context) {
	for _, entry := range e.Spec.AllowedTools {
		if tool.Lookup(entry).Name == "" && e.maySend(entry) {
			e.report(Problem, e.at("allowedTools", entry), "Move it to allowedCalls, with a test for each argument, such as typed for the recipient.",
				"%q in allowedTools can send anything to anyone, even after untrusted content.", entry)
		}
	}
	for _, entry := range slices.Sorted(maps.Keys(e.Spec.AllowedCalls)) {
		for _, name := range slices.Sorted(maps.Keys(e.Spec.AllowedCalls[entry])) {
			e.argument(entry, name, e.Spec.AllowedCalls[entry][name])
		}
	}
}

// maySend reports whether an entry names an outward tool, or a whole server that may have one.
func (e *exam) maySend(entry string) bool {
	outward := func(name string) bool { return hasWord(name, outwardWords) }
	server, ofServer := strings.CutPrefix(strings.TrimSuffix(entry, "__*"), guard.ServerPrefix)
	if !ofServer || strings.Contains(server, "__") {
		return entry == "*" || outward(entry)
	}
	listed := e.Spec.MCPServers[server].Tools
	return len(listed) == 0 || slices.ContainsFunc(listed, func(name string) bool { return outward(name) || strings.Contains(name, "*") })
}

// isRecipient reports whether an argument names who gets something. A URL does so only for a tool
// that sends: following a link is what seen is for.
func isRecipient(entry, name string) bool {
	if hasWord(name, linkWords) && !hasWord(name, []string{"webhook"}) {
		return hasWord(entry, sendingWords)
	}
	return hasWord(name, recipientWords)
}

func (e *exam) argument(entry, name string, tests spec.Tests) {
	place := e.at("allowedCalls."+entry+"."+name, "")
	for _, test := range tests {
		if test.Any && hasWord(name, recipientWords) {
			e.report(Problem, place, "Use typed, is or from.", "%s of %s looks like a recipient, and any lets a prompt injection choose it.", name, entry)
		}
		if test.Seen != nil && isRecipient(entry, name) {
			e.report(Problem, place, "Use typed, is or from.",
				"%s of %s looks like a recipient, and seen lets whoever wrote a result of %s choose it.", name, entry, strings.Join(test.Seen, " or "))
		}
		shared := slices.IndexFunc(test.From, func(source string) bool { return hasWord(source, sharedWords) })
		if shared >= 0 && len(test.Where) == 0 {
			e.report(Problem, place, "Add a where that only your own records meet, such as {status: sent}.",
				"%s of %s takes its value from %s, to which outsiders may be able to add a record.", name, entry, test.From[shared])
		}
	}
}
