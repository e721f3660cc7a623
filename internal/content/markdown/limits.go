package markdown

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
)

const (
	maxSourceBytes = 16 << 20
	maxElements    = 250_000
	maxIndents     = 32 // lists and quotations inside each other: each level copies all that it holds
)

func parse(ctx context.Context, source string) (*html.Node, error) {
	if len(source) > maxSourceBytes {
		return nil, fmt.Errorf("the page is larger than the limit of %d MiB", maxSourceBytes>>20)
	}
	if countElements(source) > maxElements {
		return nil, fmt.Errorf("the page has more than the limit of %d elements", maxElements)
	}
	root, err := html.Parse(cancellable{ctx, strings.NewReader(source)})
	if err != nil && ctx.Err() == nil {
		return nil, fmt.Errorf("the page is nested too deeply: %w", err)
	}
	return root, err
}

type cancellable struct {
	ctx    context.Context
	source io.Reader
}

func (c cancellable) Read(p []byte) (int, error) {
	if err := context.Cause(c.ctx); err != nil {
		return 0, err
	}
	return c.source.Read(p)
}

// countElements estimates the size of the tree before it is built. HTML opens every
// unclosed formatting element afresh in each later block, so a short page can make a huge one.
func countElements(source string) int {
	count := 0
	var unclosed []html.Token
	tokens := html.NewTokenizer(strings.NewReader(source))
	for count <= maxElements && tokens.Next() != html.ErrorToken {
		token := tokens.Token()
		sameName := func(open html.Token) bool { return open.DataAtom == token.DataAtom }
		same := func(open html.Token) bool { return sameName(open) && slices.Equal(open.Attr, token.Attr) }
		switch token.Type {
		case html.TextToken:
		case html.EndTagToken:
			if i := slices.IndexFunc(unclosed, sameName); i >= 0 {
				unclosed = slices.Delete(unclosed, i, i+1)
			}
		default:
			count += 1 + len(unclosed)/4
			if isFormatting(token.DataAtom) && !slices.ContainsFunc(unclosed, same) {
				unclosed = append(unclosed, token)
			}
		}
	}
	return count
}

func isFormatting(name atom.Atom) bool {
	switch name {
	case atom.B, atom.Big, atom.Code, atom.Em, atom.Font, atom.I, atom.S, atom.Small, atom.Strike, atom.Strong, atom.Tt, atom.U:
		return true
	}
	return false
}

func checkNesting(root *html.Node) error {
	if indents(root) > maxIndents {
		return fmt.Errorf("the page nests lists or quotations deeper than the limit of %d", maxIndents)
	}
	return nil
}

func indents(node *html.Node) int {
	deepest := 0
	for child := range node.ChildNodes() {
		deepest = max(deepest, indents(child))
	}
	if node.DataAtom == atom.Ul || node.DataAtom == atom.Ol || node.DataAtom == atom.Blockquote {
		deepest++
	}
	return deepest
}
