package knowledge

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v4"

	"github.com/corral/corral/internal/content/frontmatter"
)

const (
	version = 1
	maxPage = 1 << 20 // bytes
)

// The fields of the front matter that the tools keep.
const (
	versionField    = "corral"
	titleField      = "title"
	createdField    = "created"
	updatedField    = "updated"
	untrustedField  = "untrusted"
	retiredField    = "retired"
	supersededField = "supersededBy"
	reasonField     = "supersededReason"
)

func isReserved(name string) bool {
	reserved := []string{versionField, titleField, createdField, updatedField, untrustedField, retiredField, supersededField, reasonField}
	return slices.ContainsFunc(reserved, func(field string) bool { return strings.EqualFold(field, name) })
}

// document is a page's file. Its header stays a YAML tree, so that a user's fields and comments are kept.
type document struct {
	header *yaml.Node // a mapping
	body   string
}

func newDocument(body string) *document {
	return &document{header: &yaml.Node{Kind: yaml.MappingNode}, body: body}
}

// parseDocument quotes none of the text in its errors: the text may be untrusted or hold a secret.
func parseDocument(text string) (*document, error) {
	if !utf8.ValidString(text) || strings.ContainsRune(text, 0) {
		return nil, errors.New("it is not text in UTF-8")
	}
	header, body, found := frontmatter.Split(text)
	if _, _, opened := frontmatter.Split(text + "\n---"); !found && opened && strings.TrimSpace(text) != "" {
		return nil, errors.New("its front matter has no closing --- line")
	}
	doc := newDocument(body)
	var root yaml.Node
	if err := yaml.Unmarshal([]byte(header), &root); err != nil {
		return nil, errors.New("its front matter is not valid YAML (a value with a colon needs quotes)")
	}
	if len(root.Content) > 0 {
		if doc.header = root.Content[0]; doc.header.Kind != yaml.MappingNode {
			return nil, errors.New("its front matter is not a list of fields, such as title: Tides")
		}
		doc.header.HeadComment, doc.header.FootComment = root.HeadComment, root.FootComment
	}
	if written := doc.field(versionField); written != nil && written.Value != strconv.Itoa(version) {
		return nil, fmt.Errorf("its format is not version %d, which this Corral reads; a newer Corral may have written it", version)
	}
	return doc, nil
}

func (d *document) field(name string) *yaml.Node {
	for pair := range slices.Chunk(d.header.Content, 2) {
		if strings.EqualFold(pair[0].Value, name) {
			return pair[1]
		}
	}
	return nil
}

func (d *document) text(name string) string {
	if value := d.field(name); value != nil {
		return value.Value
	}
	return ""
}

// flagged reports whether a field is there with any value but false.
func (d *document) flagged(name string) bool {
	return d.field(name) != nil && !strings.EqualFold(d.text(name), "false")
}

func (d *document) set(name string, value *yaml.Node) {
	if old := d.field(name); old != nil {
		value.LineComment, value.Anchor = old.LineComment, old.Anchor
		*old = *value
		return
	}
	d.header.Content = append(d.header.Content, quoted(name), value)
}

// quoted is a string, in quotes if it would pass for something else.
func quoted(text string) *yaml.Node {
	return &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: text}
}

// bare is a number, a date or a truth value.
func bare(text string) *yaml.Node { return &yaml.Node{Kind: yaml.ScalarNode, Value: text} }

// title falls back on the first heading.
func (d *document) title() string {
	if title := d.text(titleField); title != "" {
		return title
	}
	for line := range strings.Lines(d.body) {
		if heading, ok := strings.CutPrefix(line, "# "); ok {
			return heading
		}
	}
	return ""
}

// ownFields returns the values of the fields that the agent or the user added, a line each.
func (d *document) ownFields() string {
	var text strings.Builder
	var add func(*yaml.Node)
	add = func(node *yaml.Node) {
		text.WriteString(node.Value + "\n")
		for _, child := range node.Content {
			add(child)
		}
	}
	for pair := range slices.Chunk(d.header.Content, 2) {
		if !isReserved(pair[0].Value) {
			add(pair[1])
		}
	}
	return text.String()
}

// render returns the file's text, having checked that it reads back the same.
func (d *document) render() (string, error) {
	header, err := yaml.Marshal(d.header)
	if err != nil {
		return "", err
	}
	text := "---\n" + string(header) + "---\n" + d.body
	if len(text) > maxPage {
		return "", fmt.Errorf("the page would be larger than the limit of %d MiB; split it", maxPage>>20)
	}
	back, err := parseDocument(text)
	if err != nil {
		return "", fmt.Errorf("the page would be damaged: %w", err)
	}
	if back.body != d.body || back.flagged(untrustedField) != d.flagged(untrustedField) {
		return "", errors.New("the page would be damaged: a field breaks its front matter")
	}
	return text, nil
}
