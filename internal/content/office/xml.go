package office

import (
	"context"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"iter"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/corral/corral/internal/content/formula"
)

const (
	maxDepth      = 200
	maxNodes      = 1_000_000 // elements and attributes of one paragraph, table, row or slide
	maxTokenBytes = 4 << 20   // of one tag or run of text
)

// node is an element. Names are local, so that strict and transitional documents read alike.
type node struct {
	name     string
	attrs    []xml.Attr
	text     string
	children []*node
	at       int // where it stands in its parent's text
}

// each visits the outermost elements of the given names in a part, holding one in memory at a time.
func (a *archive) each(name string, visit func(*node) error, elements ...string) error {
	return a.scan(name, func(s *scanner, start xml.StartElement) error {
		if !slices.Contains(elements, start.Name.Local) {
			return nil
		}
		return s.visit(start, visit)
	})
}

// visit reads the rest of an element that has just started.
func (s *scanner) visit(start xml.StartElement, visit func(*node) error) error {
	s.nodes = 0
	tree, err := s.tree(start)
	if err != nil {
		return err
	}
	return visit(tree)
}

func (a *archive) rootName(name string) (root string, err error) {
	before := a.expanded
	err = a.scan(name, func(_ *scanner, start xml.StartElement) error {
		root = start.Name.Local
		return io.EOF
	})
	a.expanded = before
	return root, err
}

func (a *archive) scan(name string, visit func(*scanner, xml.StartElement) error) error {
	file, err := a.open(name)
	if err != nil {
		return err
	}
	defer file.Close()
	s := &scanner{ctx: a.ctx, source: transform.NewReader(file, unicode.BOMOverride(transform.Nop))}
	s.decoder = xml.NewDecoder(s)
	// A part is UTF-8, or UTF-16 with the mark that BOMOverride has acted on.
	s.decoder.CharsetReader = func(_ string, decoded io.Reader) (io.Reader, error) { return decoded, nil }
	for err == nil {
		var token xml.Token
		token, err = s.next()
		if start, ok := token.(xml.StartElement); ok && err == nil {
			err = visit(s, start)
		}
	}
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}

// scanner reads a part's tokens within the limits.
type scanner struct {
	ctx                      context.Context
	source                   io.Reader
	decoder                  *xml.Decoder
	tokenBytes, depth, nodes int
}

func (s *scanner) Read(p []byte) (int, error) {
	if s.tokenBytes > maxTokenBytes || s.ctx.Err() != nil {
		return 0, io.ErrUnexpectedEOF
	}
	n, err := s.source.Read(p)
	s.tokenBytes += n
	return n, err
}

func (s *scanner) next() (xml.Token, error) {
	s.tokenBytes = 0
	token, err := s.decoder.Token()
	switch token.(type) {
	case xml.StartElement:
		s.depth++
	case xml.EndElement:
		s.depth--
	}
	switch {
	case s.depth > maxDepth:
		return nil, fmt.Errorf("it is nested deeper than the limit of %d levels", maxDepth)
	case s.tokenBytes > maxTokenBytes:
		return nil, fmt.Errorf("it has a tag or run of text larger than the limit of %d MiB", maxTokenBytes>>20)
	case err == nil || errors.Is(err, io.EOF):
		return token, err
	case s.ctx.Err() != nil:
		return nil, context.Cause(s.ctx)
	}
	return nil, fmt.Errorf("it is damaged: %.200s", err.Error())
}

func (s *scanner) tree(start xml.StartElement) (*node, error) {
	if s.nodes += 1 + len(start.Attr); s.nodes > maxNodes {
		return nil, fmt.Errorf("it has a table, row or slide of more than the limit of %d elements", maxNodes)
	}
	built := &node{name: start.Name.Local, attrs: start.Attr}
	var text strings.Builder
	for {
		token, err := s.next()
		if err != nil {
			return nil, err
		}
		switch token := token.(type) {
		case xml.CharData:
			text.Write(token)
		case xml.StartElement:
			child, err := s.tree(token)
			if err != nil {
				return nil, err
			}
			child.at = text.Len()
			built.children = append(built.children, child)
		case xml.EndElement:
			built.text = text.String()
			if built.name == "AlternateContent" {
				// The alternatives say the same thing for readers of different ages.
				built.children = built.children[:min(len(built.children), 1)]
			}
			return built, nil
		}
	}
}

// child follows a path of names downward. Like attr, it works on nil.
func (n *node) child(names ...string) *node {
	for _, name := range names {
		if n == nil {
			return nil
		}
		at := slices.IndexFunc(n.children, func(c *node) bool { return c.name == name })
		if at < 0 {
			return nil
		}
		n = n.children[at]
	}
	return n
}

// all yields the outermost elements below n that have one of the names.
func (n *node) all(names ...string) iter.Seq[*node] {
	return func(yield func(*node) bool) { n.walk(names, yield) }
}

func (n *node) walk(names []string, yield func(*node) bool) bool {
	return n == nil || !slices.ContainsFunc(n.children, func(c *node) bool {
		if slices.Contains(names, c.name) {
			return !yield(c)
		}
		return !c.walk(names, yield)
	})
}

// attr returns an attribute. One that names a relation is asked for with the prefix "r:".
func (n *node) attr(name string) string {
	if n == nil {
		return ""
	}
	name, relational := strings.CutPrefix(name, "r:")
	for _, attr := range n.attrs {
		if attr.Name.Local == name && relational == strings.HasSuffix(attr.Name.Space, "/relationships") {
			return attr.Value
		}
	}
	return ""
}

// first returns the first element below n that has one of the names, or nil.
func (n *node) first(names ...string) *node {
	for found := range n.all(names...) {
		return found
	}
	return nil
}

// equation returns the element as the formula package takes it.
func (n *node) equation() formula.Element {
	element := formula.Element{Name: n.name, Text: n.text, Attributes: map[string]string{}}
	for _, attr := range n.attrs {
		element.Attributes[attr.Name.Local] = attr.Value
	}
	for _, child := range n.children {
		element.Children = append(element.Children, child.equation())
	}
	return element
}

func (n *node) content() string {
	if n == nil {
		return ""
	}
	return n.text
}

func (n *node) number(attr string, otherwise int) int {
	if number, err := strconv.ParseInt(n.attr(attr), 10, 32); err == nil {
		return int(number)
	}
	return otherwise
}

// on reports whether a switch such as <w:vanish/> is there and not turned off.
func (n *node) on() bool {
	return n != nil && !slices.Contains([]string{"0", "false", "off"}, n.attr("val"))
}

func isTrue(value string) bool { return value == "1" || value == "true" }
