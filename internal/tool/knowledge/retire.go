package knowledge

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/corral/corral/internal/confine/scope"
	"github.com/corral/corral/internal/tool"
	"github.com/corral/corral/internal/tool/ask"
)

type supersedeInput struct {
	Page   string `json:"page" jsonschema:"the id of the page that is out of date"`
	By     string `json:"by" jsonschema:"the id of the page that takes its place"`
	Reason string `json:"reason,omitempty"`
}

func (w *Wiki) supersedeTool() *tool.Tool {
	return tool.New(writer(w, "Superseded", (*view).supersede, tool.Def[supersedeInput]{
		Name:        "knowledge_supersede",
		Description: "Mark a page of your wiki as out of date, pointing to the page that takes its place. It stays listed, and ranks lower.",
		Claim: func(in supersedeInput) (tool.Claims, error) {
			claims, err := w.claim(in.Page, scope.WriteKnowledge, in.Reason)
			by, errBy := w.claim(in.By, scope.ReadKnowledge)
			claims.Paths = append(claims.Paths, by.Paths...)
			return claims, errors.Join(err, errBy)
		},
	}))
}

func (v *view) supersede(in supersedeInput) (*draft, error) {
	d, err := v.revise(in.Page)
	if err != nil {
		return nil, err
	}
	by, _, _, err := v.open(in.By)
	if err != nil {
		return nil, err
	}
	if by.retired {
		return nil, fmt.Errorf("%s is retired, so it can take no page's place", by.id)
	}
	// The count ends the walk in a circle that a user made.
	for next, left := by, len(v.pages); next != nil && left > 0; next, left = v.follow(key(next.supersededBy)), left-1 {
		if next.key == key(d.id) {
			return nil, fmt.Errorf("%s would be superseded by itself, directly or through other pages", d.id)
		}
	}
	d.doc.set(supersededField, quoted(by.id))
	if in.Reason != "" || d.doc.field(reasonField) != nil {
		d.doc.set(reasonField, quoted(in.Reason))
	}
	return d, nil
}

type retireInput struct {
	Page   string `json:"page" jsonschema:"the page's id, type/slug"`
	Reason string `json:"reason"`
}

func (w *Wiki) retireTool() *tool.Tool {
	def := writer(w, "Retired", (*view).retire, tool.Def[retireInput]{
		Name:        "knowledge_retire",
		Description: "Take a page out of your wiki's index and search, if the user agrees. It is not deleted, and stays readable.",
		Claim: func(in retireInput) (tool.Claims, error) {
			if strings.TrimSpace(in.Reason) == "" {
				return tool.Claims{}, errors.New("the reason is empty")
			}
			return w.claim(in.Page, scope.WriteKnowledge, in.Reason)
		},
	})
	write := def.Run
	// The user is asked only about a change that can be made, and while the wiki is not locked.
	def.Run = func(ctx context.Context, call *tool.Call, in retireInput) (tool.Result, error) {
		if _, err := def.Preview(ctx, call, in); err != nil {
			return tool.Result{}, err
		}
		answer, err := call.Ask(ctx, ask.Question{Kind: ask.Confirm, Text: fmt.Sprintf(
			"Retire the wiki page %s? It would leave the index and search, and stay readable.\nThe agent's reason: %s", in.Page, in.Reason)})
		if err != nil {
			return tool.Result{}, err
		}
		if !answer.Agreed() {
			return tool.Result{}, errors.New(strings.TrimSpace("the user said no, so the page stays. " + answer.Text))
		}
		return write(ctx, call, in)
	}
	return tool.New(def)
}

func (v *view) retire(in retireInput) (*draft, error) {
	d, err := v.revise(in.Page)
	if err == nil {
		d.doc.set(retiredField, quoted(today()+", "+in.Reason))
	}
	return d, err
}
