package knowledge

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"
	"go.yaml.in/yaml/v4"

	"github.com/corral/corral/internal/confine/scope"
	"github.com/corral/corral/internal/tool"
)

type createInput struct {
	Type    string         `json:"type" jsonschema:"summary (of one source), concept, entity (a person, place or thing), synthesis (across pages) or preference"`
	Slug    string         `json:"slug" jsonschema:"a short name, such as spring-tide"`
	Title   string         `json:"title"`
	Content string         `json:"content" jsonschema:"Markdown, without front matter"`
	Fields  map[string]any `json:"fields,omitempty" jsonschema:"more fields for the front matter, such as tags or sources"`
}

func (w *Wiki) createTool() *tool.Tool {
	return tool.New(writer(w, "Created", (*view).create, tool.Def[createInput]{
		Name: "knowledge_create",
		Description: "Add a page to your wiki, the notes that you keep between sessions. Its id is type/slug. " +
			"Link to other pages as [[type/slug]]; they must exist. Search first, so as not to write a page twice.",
		Refine: func(schema *jsonschema.Schema) { schema.Properties["title"].MaxLength = new(maxTitle) },
		Claim:  w.claimNew,
	}))
}

func (w *Wiki) claimNew(in createInput) (tool.Claims, error) {
	id, err := newID(in.Type, in.Slug)
	if err != nil {
		return tool.Claims{}, err
	}
	if strings.TrimSpace(in.Title) == "" {
		return tool.Claims{}, errors.New("the title is empty")
	}
	for name := range in.Fields {
		if isReserved(name) || !slugShape().MatchString(name) {
			return tool.Claims{}, fmt.Errorf("the field %q is one that the wiki sets itself, or its name is not a plain word", name)
		}
	}
	return w.claim(id, scope.WriteKnowledge, in.Title, in.Content, fmt.Sprint(in.Fields))
}

func (v *view) create(in createInput) (*draft, error) {
	id, err := newID(in.Type, in.Slug)
	if err != nil {
		return nil, err
	}
	if v.byKey[key(id)] != nil {
		return nil, errTaken(id)
	}
	doc := newDocument(asBody(in.Content))
	doc.set(versionField, bare(strconv.Itoa(version)))
	doc.set(titleField, quoted(strings.Join(strings.Fields(in.Title), " ")))
	for _, name := range slices.Sorted(maps.Keys(in.Fields)) {
		value := &yaml.Node{}
		if err := value.Encode(in.Fields[name]); err != nil {
			return nil, err
		}
		doc.set(name, value)
	}
	doc.set(createdField, bare(today()))
	return &draft{id: id, path: v.call.Paths[0], doc: doc, fresh: true}, nil
}

func lineFeeds(text string) string { return strings.ReplaceAll(text, "\r\n", "\n") }

// asBody drops front matter that was copied along with the text of a page.
func asBody(content string) string {
	content = lineFeeds(content)
	if copied, err := parseDocument(content); err == nil && copied.field(versionField) != nil {
		content = copied.body
	}
	return strings.TrimRight(content, "\n") + "\n"
}
