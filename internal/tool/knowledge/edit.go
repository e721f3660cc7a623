package knowledge

import (
	"errors"
	"fmt"
	"sort"
	"strings"

	"github.com/corral/corral/internal/confine/redact"
	"github.com/corral/corral/internal/confine/scope"
	"github.com/corral/corral/internal/tool"
)

type editInput struct {
	Page    string `json:"page" jsonschema:"the page's id, type/slug"`
	OldText string `json:"oldText" jsonschema:"text that occurs exactly once below the front matter"`
	NewText string `json:"newText"`
}

func (w *Wiki) editTool() *tool.Tool {
	return tool.New(writer(w, "Edited", (*view).edit, tool.Def[editInput]{
		Name:        "knowledge_edit",
		Description: "Replace one passage of a page of your wiki.",
		Claim: func(in editInput) (tool.Claims, error) {
			if in.OldText == "" {
				return tool.Claims{}, errors.New("oldText is empty")
			}
			return w.claim(in.Page, scope.WriteKnowledge, in.NewText)
		},
	}))
}

func (v *view) edit(in editInput) (*draft, error) {
	d, err := v.revise(in.Page)
	if err != nil {
		return nil, err
	}
	body, old := d.doc.body, lineFeeds(in.OldText)
	secrets := v.call.Mask.Spans([]byte(body))
	start := find(body, old, 0, secrets)
	if start < 0 {
		return nil, fmt.Errorf("oldText is not in %s; the front matter and masked secrets cannot be matched", d.id)
	}
	if find(body, old, start+1, secrets) >= 0 {
		return nil, fmt.Errorf("oldText is in %s more than once; give more of the text around it", d.id)
	}
	replacement := lineFeeds(in.NewText)
	d.doc.body = body[:start] + replacement + body[start+len(old):]

	// A token is known by its shape, which a letter put next to it can spoil.
	after := v.call.Mask.Spans([]byte(d.doc.body))
	for _, secret := range secrets {
		if secret.Start > start {
			shift := len(replacement) - len(old)
			secret.Start, secret.End = secret.Start+shift, secret.End+shift
		}
		if i := firstEndingAfter(after, secret.Start); i == len(after) || after[i].Start > secret.Start || after[i].End < secret.End {
			return nil, errors.New("the change would uncover a masked secret next to it")
		}
	}
	return d, nil
}

// find returns the next place of old that touches no secret, or -1. Otherwise
// a secret could be guessed, letter by letter, from which edits succeed.
func find(body, old string, from int, secrets []redact.Span) int {
	for _, secret := range secrets[firstEndingAfter(secrets, from):] {
		if i := strings.Index(body[from:max(from, secret.Start)], old); i >= 0 {
			return from + i
		}
		from = secret.End
	}
	if i := strings.Index(body[from:], old); i >= 0 {
		return from + i
	}
	return -1
}

func firstEndingAfter(spans []redact.Span, at int) int {
	return sort.Search(len(spans), func(i int) bool { return spans[i].End > at })
}

type rewriteInput struct {
	Page    string `json:"page" jsonschema:"the page's id, type/slug"`
	Content string `json:"content" jsonschema:"Markdown, without front matter"`
}

func (w *Wiki) rewriteTool() *tool.Tool {
	return tool.New(writer(w, "Rewrote", (*view).rewrite, tool.Def[rewriteInput]{
		Name:        "knowledge_rewrite",
		Description: "Replace the whole text of a page of your wiki. Its title and other fields stay.",
		Claim:       func(in rewriteInput) (tool.Claims, error) { return w.claim(in.Page, scope.WriteKnowledge, in.Content) },
	}))
}

func (v *view) rewrite(in rewriteInput) (*draft, error) {
	d, err := v.revise(in.Page)
	if err == nil {
		d.doc.body, d.rewrites = asBody(in.Content), true
	}
	return d, err
}
