package markdown

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
)

// offScreen is how many pixels up or left an element must be moved to count as out of sight.
const offScreen = 999

// dropHidden removes what a person looking at the page would not see, and masks the rest.
func dropHidden(ctx context.Context, root *html.Node, mask Mask) error {
	p := pruner{sheet: readSheet(root), mask: mask}
	p.prune(ctx, root, ink{})
	return context.Cause(ctx)
}

type pruner struct {
	sheet sheet
	mask  Mask
}

func (p pruner) prune(ctx context.Context, parent *html.Node, inherited ink) {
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
		if node.Type == html.ElementNode && ctx.Err() == nil && p.keep(ctx, node, inherited) {
			flush(node)
		} else {
			parent.RemoveChild(node)
		}
	}
	flush(nil)
}

// keep prunes an element, and reports whether it stays.
func (p pruner) keep(ctx context.Context, node *html.Node, inherited ink) bool {
	// Pages hide themselves whole until their scripts have run.
	if node.DataAtom == atom.Html || node.DataAtom == atom.Body {
		p.prune(ctx, node, inherited)
		return true
	}
	style := p.sheet.styleOf(ctx, node)
	if neverShown(node) || style.hides() {
		// Without its place, the cells after it would slip under the wrong heading.
		node.FirstChild, node.LastChild = nil, nil
		return (node.DataAtom == atom.Td || node.DataAtom == atom.Th) && style["display"] != "none" && !hasAttribute(node, "hidden")
	}
	own := inherited.under(style)
	p.prune(ctx, node, own)
	return own == ink{} || node.DataAtom != atom.Img
}

func neverShown(node *html.Node) bool {
	switch node.DataAtom {
	case atom.Head, atom.Title, atom.Script, atom.Style, atom.Template, atom.Noscript, atom.Noembed, atom.Noframes, atom.Iframe,
		atom.Object, atom.Canvas, atom.Audio, atom.Video, atom.Svg, atom.Datalist, atom.Input, atom.Textarea, atom.Link, atom.Meta:
		return true
	}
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
