package markdown

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"

	"github.com/corral/corral/internal/content/formula"
)

// offScreen is how many pixels up or left an element must be moved to count as out of sight.
const offScreen = 999

// dropHidden removes what a user looking at the page would not see, and masks the rest.
func dropHidden(ctx context.Context, root *html.Node, mask Mask) error {
	p := pruner{ctx: ctx, sheet: readSheet(root), mask: mask}
	p.prune(root, ink{})
	return context.Cause(ctx)
}

type pruner struct {
	ctx   context.Context
	sheet sheet
	mask  Mask
}

func (p pruner) prune(parent *html.Node, inherited ink) {
	var text strings.Builder
	// Text on both sides of something dropped is joined, so that the mask sees it whole.
	flush := func(before *html.Node) {
		if text.Len() > 0 {
			parent.InsertBefore(&html.Node{Type: html.TextNode, Data: p.mask(Visible(text.String()))}, before)
			text.Reset()
		}
	}
	for _, node := range slices.Collect(parent.ChildNodes()) {
		if node.Type == html.TextNode && inherited == (ink{}) {
			text.WriteString(node.Data)
		}
		if node.Type == html.ElementNode && p.ctx.Err() == nil && p.keep(node, inherited) {
			flush(node)
		} else {
			parent.RemoveChild(node)
		}
	}
	flush(nil)
}

// keep prunes an element, and reports whether it stays.
func (p pruner) keep(node *html.Node, inherited ink) bool {
	// Pages hide themselves whole until their scripts have run.
	if node.DataAtom == atom.Html || node.DataAtom == atom.Body {
		p.prune(node, inherited)
		return true
	}
	style := p.sheet.styleOf(p.ctx, node)
	own := inherited.under(style)
	hidden := style.hides() || isMarkedHidden(node)
	if !hidden && own == (ink{}) {
		if text, found := p.standIn(node); found {
			p.replace(node, text)
			return true
		}
	}
	if hidden || neverShown(node) {
		// Without its place, the cells after it would slip under the wrong heading.
		node.FirstChild, node.LastChild = nil, nil
		return (node.DataAtom == atom.Td || node.DataAtom == atom.Th) && style["display"] != "none" && !hasAttribute(node, "hidden")
	}
	p.prune(node, own)
	if node.DataAtom == atom.Math { // only now, without what is hidden in it
		p.replace(node, formula.Inline(formula.FromMathML(mathElement(node))))
	} else if strings.Contains(style["text-decoration"]+style["text-decoration-line"], "line-through") {
		strike(node)
	}
	return own == ink{} || node.DataAtom != atom.Img
}

// standIn returns the text for an element that shows something other than the text in it.
func (p pruner) standIn(node *html.Node) (text string, found bool) {
	kind := strings.ToLower(attribute(node, "type"))
	switch {
	case node.DataAtom == atom.Input && (kind == "checkbox" || kind == "radio"):
		return Checkbox(hasAttribute(node, "checked")), true
	case node.DataAtom == atom.Iframe:
		return Placeholder("Embedded page", ""), true
	case node.DataAtom == atom.Video || node.DataAtom == atom.Audio || node.DataAtom == atom.Canvas || node.DataAtom == atom.Object:
		return Placeholder("Embedded "+node.Data, ""), true
	case node.DataAtom == atom.Svg && attribute(node, "role") == "img":
		return Placeholder("Image", attribute(node, "aria-label")), true
	case node.DataAtom == atom.Img && strings.HasPrefix(attribute(node, "src"), "data:") && attribute(node, "alt") != "":
		return Placeholder("Image", attribute(node, "alt")), true
	}
	tex, found := p.formulaIn(node)
	return formula.Inline(tex), found
}

// replace makes text all that an element holds. A cell or a paragraph stays one.
func (p pruner) replace(node *html.Node, text string) {
	node.FirstChild, node.LastChild = nil, nil
	if neverShown(node) || node.DataAtom == atom.Math || node.DataAtom == atom.Img {
		node.DataAtom, node.Data, node.Namespace = atom.Span, "span", ""
	}
	node.AppendChild(&html.Node{Type: html.TextNode, Data: p.mask(Visible(text))})
}

// strike marks the text in an element as struck out.
func strike(node *html.Node) {
	for _, inner := range slices.Collect(node.Descendants()) {
		if inner.Type == html.TextNode && !isStrike(inner.Parent) && !isBlank(inner) {
			wrapper := &html.Node{Type: html.ElementNode, DataAtom: atom.Del, Data: "del"}
			inner.Parent.InsertBefore(wrapper, inner)
			inner.Parent.RemoveChild(inner)
			wrapper.AppendChild(inner)
		}
	}
}

func isStrike(node *html.Node) bool {
	return node.DataAtom == atom.Del || node.DataAtom == atom.S || node.DataAtom == atom.Strike
}

func neverShown(node *html.Node) bool {
	switch node.DataAtom {
	case atom.Head, atom.Title, atom.Script, atom.Style, atom.Template, atom.Noscript, atom.Noembed, atom.Noframes, atom.Iframe,
		atom.Object, atom.Canvas, atom.Audio, atom.Video, atom.Svg, atom.Datalist, atom.Input, atom.Textarea, atom.Link, atom.Meta:
		return true
	}
	return false
}

func isMarkedHidden(node *html.Node) bool {
	return hasAttribute(node, "hidden") || strings.EqualFold(attribute(node, "aria-hidden"), "true") ||
		node.DataAtom == atom.Dialog && !hasAttribute(node, "open")
}

// style holds the CSS properties that are set on one element.
type style map[string]string

// hides reports whether the element is out of sight with all that it holds.
func (s style) hides() bool {
	clipped := s["overflow"] == "hidden" || s["overflow"] == "clip"
	flat := s.atMost(1, "height", "width", "max-height", "max-width") && s["padding-bottom"]+s["padding-top"] == ""
	return s["display"] == "none" || s["content-visibility"] == "hidden" || s.atMost(0.02, "opacity") || clipped && flat ||
		s.atMost(-offScreen, "left", "top", "text-indent", "margin-left", "margin-top") ||
		strings.HasPrefix(s["clip"], "rect(") && strings.Trim(s["clip"], "rect(01px, )") == "" ||
		slices.Contains([]string{"inset(50%)", "inset(100%)", "circle(0)"}, s["clip-path"]) || s["transform"] == "scale(0)"
}

// atMost reports whether one of the properties is a length of no more than so many pixels.
func (s style) atMost(pixels float64, properties ...string) bool {
	return slices.ContainsFunc(properties, func(property string) bool {
		value, set := s[property]
		if !set {
			return false
		}
		digits := strings.TrimRight(value, "abcdefghijklmnopqrstuvwxyz%")
		number, err := strconv.ParseFloat(digits, 64)
		if unit := value[len(digits):]; strings.HasSuffix(unit, "em") || strings.HasPrefix(unit, "v") {
			number *= 16
		}
		return err == nil && number <= pixels
	})
}

// ink holds the inherited reasons why text cannot be read. An inner element may undo each.
type ink struct{ invisible, tiny, colorless bool }

func (i ink) under(s style) ink {
	if visibility := s["visibility"]; visibility != "" && visibility != "inherit" {
		i.invisible = visibility == "hidden" || visibility == "collapse"
	}
	if size := s["font-size"]; size != "" {
		relative := size == "inherit" || strings.HasSuffix(size, "%") || strings.HasSuffix(size, "em") && !strings.HasSuffix(size, "rem")
		i.tiny = s.atMost(1, "font-size") || i.tiny && relative
	}
	if color := s["color"]; color != "" && color != "inherit" {
		paintedByBackground := s["background-clip"] == "text" || s["-webkit-background-clip"] == "text"
		i.colorless = !paintedByBackground && (isTransparent(color) || color == cmp.Or(s["background-color"], s["background"]))
	}
	return i
}

func isTransparent(color string) bool {
	parts := strings.FieldsFunc(color, func(r rune) bool { return strings.ContainsRune("(), /", r) })
	noAlpha := len(parts) == 5 && strings.Trim(parts[4], "0.%") == "" // as in rgba(9, 9, 9, 0)
	inHex := strings.HasPrefix(color, "#") && (len(color) == 5 && color[4] == '0' || len(color) == 9 && color[7:] == "00")
	return color == "transparent" || noAlpha || inHex
}
