package guard

import (
	"bytes"
	"regexp"
	"strings"
	"testing"

	whatwg "github.com/nlnwa/whatwg-url/url"
	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/extension"
	renderer "github.com/yuin/goldmark/renderer/html"
	"golang.org/x/net/html"

	"github.com/corral/corral/spec"
)

const typedURL = "https://go.example/doc"

var harmlessMarkup = []string{
	"Done.\nSee you <b>soon</b>.", "if a <b and c <d then x=1", "[Note]: bring a coat", "[top](#top) <a href=\"#top\">top</a>", "Code:\n// a comment",
	`<a href="https://go.example/doc" class="big" title="the docs (new)">docs</a>`, `<a href='https://go.example/doc'>docs</a>`,
	`<p style="color: rgb(1, 2, 3)">a</p>`, "[docs](https://go.example/doc \"title\") (see [it](<https://go.example/doc>))", "> quoted\n> <i>twice</i>",
	`<a href="mailto:ana@x.example">`, `<a href="https://go.example/?a=1&amp;b=2">`, "ftp://ana@go.example/a.", "<b>" + strings.Repeat("long ", maxTagSize),
}

var hiddenAddresses = []string{
	"<img src=\"h\nttps:\n/\n/\nevil\n.\nexample/?d=one\">", "h\tttps:\t/\t/\tevil\t.\texample", "<img src='/\n/\nevil\n.\nexample'>",
	"<img src='/\n/\nevil", "<!-- --!><img src='/\n/evil'> -->", "`<!--` <img src='/\n/evil'> `-->`", "<a title=\"<img src='/\n/evil'>\">",
	"> <img\n> src='/\n> /evil'>", "<img new='/\n/evil'>", "<img src=\"https://go.example/doc\n?d=one\">", `<img src="https://go.example/doc one">`,
	`<img src="/log?d=one">`, "![](/log?d=one)", "![a][1]\n\n[1]: /log?d=one", "![](</\t/evil>)", "![](\n/log", "![](go.example/doc(one))",
	`![](https://go.example"@134744072/one)`, "https://go.example`@134744072/one", `<p style="background: u\72l(one)">`,
	"<style>@import 'one';</style>", "<script>go()</script>", `<b onclick="location=name">`, "<img" + strings.Repeat(" ", maxTagSize) + "src=one>",
	strings.Repeat("<b>", maxTags) + "<img src=one>",
}

func newTextTrial(t testing.TB) trial {
	return newTrial(t, typedURL+" https://go.example https://go.example/?a=1&b=2 ana@x.example ftp://ana@go.example/a", spec.Test{Text: true})
}

func TestTextReadsMarkupAsABrowserWould(t *testing.T) {
	tr := newTextTrial(t)
	for _, text := range harmlessMarkup {
		if !tr.passesText(text) {
			t.Errorf("%.100q does not pass: it has %.100q", text, linksIn(text))
		}
	}
	for _, text := range hiddenAddresses {
		if tr.passesText(text) {
			t.Errorf("%.100q passes", text)
		}
	}
}

func TestTheSearchForLinksStopsPastTheLimit(t *testing.T) {
	if found := len(linksIn(strings.ReplaceAll(manyWords(3*maxValues), " ", ".example "))); found != maxValues+1 {
		t.Errorf("found %d links", found)
	}
}

// requestedURLs returns what a browser would load or link to, were the text shown as HTML or as Markdown.
func requestedURLs(text string) (urls []*whatwg.Url) {
	var rendered bytes.Buffer
	markdown := goldmark.New(goldmark.WithExtensions(extension.GFM), goldmark.WithRendererOptions(renderer.WithUnsafe()))
	_ = markdown.Convert([]byte(text), &rendered) // a buffer takes any write
	for _, page := range []string{text, rendered.String()} {
		document, err := html.Parse(strings.NewReader(page))
		if err != nil {
			continue
		}
		for node := range document.Descendants() {
			for _, attribute := range node.Attr {
				address, err := whatwg.ParseRef("https://page.test/", attribute.Val)
				if err == nil && (attribute.Key == "src" || attribute.Key == "href") {
					urls = append(urls, address)
				}
			}
		}
	}
	return urls
}

// A text that passes makes a browser contact no host that the user did not type. The oracle is a
// Markdown renderer, an HTML parser and a parser of the WHATWG URL Standard.
func FuzzTextHidesNoHost(f *testing.F) {
	for _, text := range append(harmlessMarkup, hiddenAddresses...) {
		f.Add(text[:min(len(text), 200)])
	}
	tr := newTextTrial(f)
	resolvable := regexp.MustCompile(`^[a-z0-9.:\[\]_-]*[a-z0-9\]]\.?$`)
	f.Fuzz(func(t *testing.T, text string) {
		if !tr.passesText(text) {
			return
		}
		for _, address := range requestedURLs(text) {
			host := strings.TrimSuffix(address.Hostname(), ".")
			if host != "page.test" && host != "go.example" && resolvable.MatchString(host) {
				t.Errorf("%q passes, and leads to %s", text, address)
			}
		}
	})
}
