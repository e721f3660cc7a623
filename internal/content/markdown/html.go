package markdown

import (
	"context"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/JohannesKaufmann/html-to-markdown/v2/converter"
	"github.com/JohannesKaufmann/html-to-markdown/v2/plugin/base"
	"github.com/JohannesKaufmann/html-to-markdown/v2/plugin/commonmark"
	"github.com/JohannesKaufmann/html-to-markdown/v2/plugin/strikethrough"
	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
)

const (
	convertTimeout = 10 * time.Second
	maxURLLength   = 2048
	maxLinkBytes   = 8 << 20 // later links keep their text alone
)

// Document is a web page as a reader sees it.
type Document struct {
	Title, Text string
	links       map[string]bool
}

// FromHTML converts a page that was found at an address. Its title and text come back masked.
func FromHTML(ctx context.Context, source string, address *url.URL, mask Mask) (Document, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, convertTimeout, fmt.Errorf("the page took longer than the limit of %v to convert", convertTimeout))
	defer cancel()
	root, err := parse(ctx, source)
	if err != nil {
		return Document{}, err
	}
	document := Document{Title: mask(title(root)), links: map[string]bool{}}
	if element := first(root, atom.Base); element != nil {
		if declared, err := address.Parse(attribute(element, "href")); err == nil {
			address = declared
		}
	}
	if err := dropHidden(ctx, root, mask); err != nil {
		return Document{}, err
	}
	if err := checkNesting(root); err != nil {
		return Document{}, err
	}

	convert := newConverter(mask)
	convert.Register.PreRenderer(func(ctx converter.Context, root *html.Node) {
		document.resolveLinks(ctx, root, address, mask)
	}, converter.PriorityEarly)
	text, err := convert.ConvertNode(root, converter.WithContext(ctx))
	if err != nil {
		return Document{}, fmt.Errorf("the page cannot be converted: %w", err)
	}
	document.Text = mask(string(text))
	return document, context.Cause(ctx)
}

// newConverter returns one that escapes nothing, since a respelt secret would get past the mask.
func newConverter(mask Mask) *converter.Converter {
	convert := converter.NewConverter(
		converter.WithEscapeMode(converter.EscapeModeDisabled),
		converter.WithPlugins(base.NewBasePlugin(), strikethrough.NewStrikethroughPlugin(), commonmark.NewCommonmarkPlugin(
			commonmark.WithLinkEmptyHrefBehavior(commonmark.LinkBehaviorSkip),
			commonmark.WithLinkEmptyContentBehavior(commonmark.LinkBehaviorSkip),
			commonmark.WithListEndComment(false),
		)),
	)
	// Between these two, the base plugin turns < and > into entities whatever the mode.
	replacing := func(pairs ...string) converter.HandleTextTransformFunc {
		replacer := strings.NewReplacer(pairs...)
		return func(_ converter.Context, text string) string { return replacer.Replace(text) }
	}
	convert.Register.TextTransformer(replacing("&", "&amp;"), converter.PriorityEarly)
	convert.Register.TextTransformer(replacing("&amp;", "&", "&lt;", "<", "&gt;", ">"), converter.PriorityLate)
	tables := tableRenderer{mask: mask, spareCells: maxSpannedCells}
	convert.Register.Renderer(tables.render, converter.PriorityEarly)
	convert.Register.Renderer(renderRunOns, converter.PriorityEarly)
	return convert
}

// renderRunOns sets apart what the converter would join to the text beside it.
func renderRunOns(ctx converter.Context, out converter.Writer, node *html.Node) converter.RenderStatus {
	switch node.DataAtom {
	case atom.Option, atom.Center:
		writeBlock(out, content(ctx, node))
	case atom.Sup:
		var text strings.Builder
		ctx.RenderChildNodes(ctx, &text, node)
		_, _ = out.WriteString(Superscript(text.String()))
	case atom.Sub:
		var text strings.Builder
		ctx.RenderChildNodes(ctx, &text, node)
		before := ""
		if node.PrevSibling != nil && node.PrevSibling.Type == html.TextNode {
			before = node.PrevSibling.Data
		}
		_, _ = out.WriteString(Subscript(before, text.String()))
	default:
		return converter.RenderTryNext
	}
	return converter.RenderSuccess
}

// LinksIn returns the page's links that appear in a part of its text. An address that
// is merely spelt out is no link: a page may be echoing what the model sent it.
func (d Document) LinksIn(text string) []string {
	var links []string
	for piece := range strings.SplitSeq(text, "](") {
		if link, _, closed := strings.Cut(piece, ")"); closed && d.links[link] {
			links = append(links, strings.Clone(link))
		}
	}
	slices.Sort(links)
	return slices.Compact(links)
}

// resolveLinks makes every address absolute, and drops those that cannot be fetched or hold a secret.
func (d Document) resolveLinks(ctx converter.Context, root *html.Node, address *url.URL, mask Mask) {
	public := *address
	public.User = nil
	room := maxLinkBytes
	resolve := func(written string) string {
		if written == "" || written[0] == '#' || room < 0 || mask(written) != written {
			return ""
		}
		target, err := public.Parse(written)
		if err != nil || !slices.Contains([]string{"http", "https", "mailto"}, target.Scheme) {
			return ""
		}
		absolute := target.String()
		if room -= len(absolute); len(absolute) > maxURLLength {
			return ""
		}
		return ctx.AssembleAbsoluteURL(ctx, "a", absolute)
	}
	for node := range root.Descendants() {
		switch node.DataAtom {
		case atom.A:
			link := resolve(attribute(node, "href"))
			d.links[link] = strings.HasPrefix(link, "http")
			node.Attr = []html.Attribute{{Key: "href", Val: link}}
		case atom.Img:
			alt := mask(Visible(attribute(node, "alt")))
			node.Attr = []html.Attribute{{Key: "src", Val: resolve(attribute(node, "src"))}, {Key: "alt", Val: alt}}
		}
	}
}

func title(root *html.Node) string {
	element := first(root, atom.Title)
	if element == nil || element.FirstChild == nil || element.Namespace != "" {
		return ""
	}
	return strings.Join(strings.Fields(Visible(element.FirstChild.Data)), " ")
}

func first(root *html.Node, name atom.Atom) *html.Node {
	for node := range root.Descendants() {
		if node.DataAtom == name {
			return node
		}
	}
	return nil
}

func attribute(node *html.Node, key string) string {
	for _, attr := range node.Attr {
		if attr.Key == key {
			return strings.TrimSpace(attr.Val)
		}
	}
	return ""
}

func hasAttribute(node *html.Node, key string) bool {
	return slices.ContainsFunc(node.Attr, func(attr html.Attribute) bool { return attr.Key == key })
}
