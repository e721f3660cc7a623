package manual

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/parser"
	"github.com/yuin/goldmark/text"

	"github.com/corral/corral/cli"
)

const root = "../.."

// TestMain puts this binary on PATH as corral.
func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"corral": func() { cli.Main(cli.Config{}) }})
}

type page struct {
	name                  string // from the root
	blocks                []block
	spans, links, anchors []string
}

// block is fenced code. Its marks are the words after its language.
type block struct {
	place, language, text string
	marks                 []string
}

func (b block) marked(word string) bool { return slices.Contains(b.marks, word) }

func pages(t *testing.T) (all []page) {
	for _, pattern := range []string{"*.md", "docs/*.md", "docs/*/*.md", "examples/*.md", "bench/*.md"} {
		paths, _ := filepath.Glob(filepath.Join(root, pattern))
		for _, path := range paths {
			all = append(all, readPage(t, strings.TrimPrefix(filepath.ToSlash(path), root+"/")))
		}
	}
	return all
}

func readPage(t *testing.T, name string) page {
	source := []byte(readFile(t, filepath.Join(root, name)))
	markdown := goldmark.New(goldmark.WithExtensions(extension.Table), goldmark.WithParserOptions(parser.WithAutoHeadingID()))
	p := page{name: name}
	_ = ast.Walk(markdown.Parser().Parse(text.NewReader(source)), func(node ast.Node, entering bool) (ast.WalkStatus, error) {
		if entering {
			p.add(node, source)
		}
		return ast.WalkContinue, nil
	})
	return p
}

func (p *page) add(node ast.Node, source []byte) {
	switch node := node.(type) {
	case *ast.Heading:
		id, _ := node.AttributeString("id")
		p.anchors = append(p.anchors, fmt.Sprintf("%s", id))
	case *ast.Link:
		p.links = append(p.links, string(node.Destination))
	case *ast.CodeSpan:
		var span []byte
		for part := node.FirstChild(); part != nil; part = part.NextSibling() {
			span = append(span, part.(*ast.Text).Value(source)...)
		}
		p.spans = append(p.spans, strings.ReplaceAll(string(span), "\n", " "))
	case *ast.FencedCodeBlock:
		if node.Info != nil {
			words := strings.Fields(string(node.Info.Value(source)))
			line := 2 + strings.Count(string(source[:node.Info.Segment.Start]), "\n")
			p.blocks = append(p.blocks, block{fmt.Sprintf("%s:%d", p.name, line), words[0], string(node.Lines().Value(source)), words[1:]})
		}
	}
}

// blocksIn returns the manual's blocks in one language.
func blocksIn(t *testing.T, language string) (found []block) {
	for _, p := range pages(t) {
		found = append(found, slices.DeleteFunc(p.blocks, func(b block) bool { return b.language != language })...)
	}
	if len(found) == 0 {
		t.Fatalf("the manual has no %s", language)
	}
	return found
}

func readFile(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	must(t, err)
	return strings.ReplaceAll(string(data), "\r\n", "\n")
}

func writeFile(t *testing.T, path, text string) {
	t.Helper()
	must(t, os.MkdirAll(filepath.Dir(path), 0o777))
	must(t, os.WriteFile(path, []byte(text), 0o666))
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
