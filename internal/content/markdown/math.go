package markdown

import (
	"slices"
	"strings"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"

	"github.com/corral/corral/internal/content/formula"
)

// formulaIn returns the TeX of an element that stands for one formula.
//
// Wikipedia, KaTeX and MathJax draw a formula with an image or with shapes that they mark aria-hidden,
// and keep its MathML out of sight beside them. What is drawn is visible, so this is no hidden text.
func (p pruner) formulaIn(node *html.Node) (tex string, found bool) {
	if node.DataAtom == atom.Script && strings.HasPrefix(attribute(node, "type"), "math/tex") && node.FirstChild != nil {
		return node.FirstChild.Data, true
	}
	var math, drawing *html.Node
	for child := range node.ChildNodes() {
		wrapped := onlyChild(child)
		switch {
		case isBlank(child):
		case drawing == nil && attribute(child, "aria-hidden") == "true":
			drawing = child
		case math == nil && wrapped != nil && wrapped.DataAtom == atom.Math:
			math = wrapped
		default:
			return "", false
		}
	}
	if math == nil || drawing == nil || hasAttribute(drawing, "hidden") || p.sheet.styleOf(p.ctx, drawing).hides() {
		return "", false
	}
	if alt := attribute(drawing, "alt"); alt != "" {
		return alt, true
	}
	return formula.FromMathML(mathElement(math)), true
}

func isBlank(node *html.Node) bool {
	return node.Type != html.ElementNode && (node.Type != html.TextNode || strings.TrimSpace(node.Data) == "")
}

func onlyChild(node *html.Node) *html.Node {
	if children := slices.DeleteFunc(slices.Collect(node.ChildNodes()), isBlank); len(children) == 1 {
		return children[0]
	}
	return nil
}

func mathElement(node *html.Node) formula.Element {
	element := formula.Element{Name: node.Data, Attributes: map[string]string{}}
	for _, attr := range node.Attr {
		element.Attributes[attr.Key] = attr.Val
	}
	var text strings.Builder
	for child := range node.ChildNodes() {
		switch child.Type {
		case html.TextNode:
			text.WriteString(child.Data)
		case html.ElementNode:
			element.Children = append(element.Children, mathElement(child))
		}
	}
	element.Text = text.String()
	return element
}
