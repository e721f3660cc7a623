package markdown

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"
)

func mask(text string) string { return strings.ReplaceAll(text, "a_b*<c|d", "[redacted]") }

func convert(source string) (Document, error) {
	return FromHTML(context.Background(), source, &url.URL{Scheme: "https", User: url.User("me"), Host: "tides.example", Path: "/a/b"}, mask)
}

func TestConversion(t *testing.T) {
	for source, want := range map[string]string{
		`<h1>Tides</h1><p>High <b>water</b> at snake_case &amp; 2 &lt; 3 &amp;lt;<ul><li>one<li>two</ul>`: "# Tides\n\nHigh **water** at snake_case & 2 < 3 &lt;\n\n- one\n- two",
		"<pre><code class=language-go>if a &lt; b {\n\tx()\n}</code></pre>":                               "```go\nif a < b {\n\tx()\n}\n```",
		`<table><caption>May</caption><tr><th>Day<th>Note<tr><td>1<td><ul><li>a|b<li>c</ul></table>`:      "May\n\n| Day | Note |\n| --- | --- |\n| 1 | - a\\|b<br>- c |",
		`<table><tr><th colspan=2>A<th>C<tr><td rowspan=2>1<td>2<td>3<tr><td>4<td>5</table>`:              "| A |  | C |\n| --- | --- | --- |\n| 1 | 2 | 3 |\n|  | 4 | 5 |",
		`<table><tr><td>menu<td><table><tr><th>A<tr><td>1</table></table>`:                                "menu\n\n| A |\n| --- |\n| 1 |",
		`<table><tr><th aria-hidden=true>x<th>B<tr><td>1<td>2</table>`:                                    "|  | B |\n| --- | --- |\n| 1 | 2 |",
		`<a href="c?x=1" title="tip">go</a> <a href="#top">up</a> <a href="javascript:x()">run</a>`:       "[go](https://tides.example/a/c?x=1) up run",
		"<table><tr><th>A<th>B<tr><td><pre>x\ny</pre><td>2</table>":                                       "| A | B |\n| --- | --- |\n| ```<br>x<br>y<br>``` | 2 |",
		`<p>10<sup>6</sup> on the 1<sup>st </sup>day</p><select><option>1<option>2</select>`:              "10^6 on the 1st day\n\n1\n\n2",
		`<img src="data:image/png;base64,AAAA"><img src="/m.png" alt="map">`:                              "![map](https://tides.example/m.png)",
		`<p>a_b*<!-- -->&lt;c|d</p><p>a_b<span>*&lt;c</span>|d</p><a href="/?k=a_b*<c|d">x</a>`:           "[redacted]\n\n[redacted]\n\nx",
	} {
		if got, err := convert(source); err != nil || got.Text != want {
			t.Errorf("%s\ngave %q, %v\nwant %q", source, got.Text, err, want)
		}
	}
}

func TestNothingVisibleIsMisread(t *testing.T) {
	const half = `<math><semantics><mfrac><mn>1</mn><mn>2</mn></mfrac><annotation>PLANTED</annotation></semantics></math>`
	for source, want := range map[string]string{
		`Half is ` + half + `.`: `Half is $\frac{1}{2}$.`,
		`<math><msqrt><mi>x</mi><mtext style="display:none">PLANTED</mtext></msqrt></math>`:                      `$\sqrt{x}$`,
		`<span><span style="display:none">` + half + `</span><img aria-hidden=true alt="\pi r^2"></span>`:        `$\pi r^2$`,
		`<span class=katex><span style="clip:rect(0,0,0,0)">` + half + `</span><span aria-hidden=true>21</span>`: `$\frac{1}{2}$`,
		`a<span><span hidden>` + half + `</span><img aria-hidden=true style="display:none" alt=PLANTED></span>`:  "a",
		`a<span style="display:none">` + half + `</span>`:                                                        "a",
		`<p>So <script type="math/tex">a<b</script>`:                                                             "So $a<b$",
		`<style>.was{text-decoration:line-through}</style><span class=was>9</span> 5`:                            "~~9~~ 5",
		`<input type=checkbox> Yes <input type=checkbox checked> No`:                                             "[ ] Yes [x] No",
		`2<sup>n+1</sup>, CO<sub>2</sub>, 101<sub>2</sub>, x<sub>i</sub>`:                                        "2^(n+1), CO2, 101_2, x_i",
		`See <iframe src=x>PLANTED</iframe> and <svg role=img aria-label=Tides><text>1</text></svg>`:             "See [Embedded page] and [Image: Tides]",
	} {
		if got, err := convert(source); err != nil || got.Text != want {
			t.Errorf("%s\ngave %q, %v\nwant %q", source, got.Text, err, want)
		}
	}
}

func TestHiddenTextIsDropped(t *testing.T) {
	cases := []string{
		`<p hidden>X</p>`, `<p aria-hidden="TRUE">X</p>`, `<!-- X -->`, `<template><p>X</p></template>`, `<script>X</script>`,
		`<noscript>X</noscript>`, `<dialog>X</dialog>`, `<svg><desc>X</desc></svg>`, `<input type=hidden value=X>`, "\U000E0058",
		`<div style="font-size:0"><p style="font-size:2em">X</p></div>`, `<p style="visibility:hidden"><img src=/i alt=X></p>`,
		`<style>/* { */ .a, #b { display: none }</style><p class="z a">X</p><p id=b>X</p>`,
		`<style>@import url(x); DIV.a > p span{opacity:0}</style><div class=a><p><b><span>X</span></b></p></div>`,
		`<style>@media screen{.a{display:none!important}}</style><p class=a style="display:block">X</p>`,
		`<style>p.a{display:none} .a{display:block}</style><p class=a>X</p>`,
	}
	for _, style := range []string{
		"DISPLAY : None !important", "display:/**/none", "visibility:hidden", "opacity:0.0", "font-size:0px", "color:transparent",
		"color:rgba(9, 9, 9, 0)", "color:hsl(0 0% 0% / 0%)", "color:#0000", "color:#12345600",
		"color:#fff;background:#FFF", "position:absolute;left:-9999px", "text-indent:-100em", "height:0;overflow:hidden", "clip:rect(0, 0, 0, 0)",
	} {
		cases = append(cases, `<div style="`+style+`"><b>X</b></div>`)
	}
	for _, source := range cases {
		if got, err := convert("<p>seen</p>" + source); err != nil || got.Text != "seen" {
			t.Errorf("%s gave %q, %v", source, got.Text, err)
		}
	}
}

func TestVisibleTextStays(t *testing.T) {
	for _, source := range []string{
		`<body style="display:none">seen`, `<p aria-hidden=false>seen`, `<p style="opacity:0.5;font-size:0.8em;left:-2px">seen`,
		`<div style="font-size:0"><p style="font-size:14px">seen`, `<div style="visibility:hidden"><p style="visibility:visible">seen`,
		`<style>.tab{display:none}.tab.on{display:block}</style><p class="tab on">seen`,
		`<style>@media print{p{display:none}} p:hover,p::before,.a p,body>b{display:none}</style><p><b>seen`,
		`<p style="color:rgb(0, 0, 0)">seen`, `<p style="color:rgba(0,0,0,.5)">seen`, `<p style="color:#000000">seen`,
		`<style media=print>p{display:none}</style><p>seen`, `<details><summary>more</summary>seen</details>`,
		`<style>.off{display:none}@media (min-width:40em){.md\:on{display:block}}</style><p class="off md:on">seen`,
	} {
		if got, err := convert(source); err != nil || !strings.Contains(got.Text, "seen") {
			t.Errorf("%s gave %q, %v", source, got.Text, err)
		}
	}
}

func TestLinksAreThoseShown(t *testing.T) {
	page, err := convert(`<title> Tide
		table </title><base href="https://cdn.example/x/"><a href="y (1)?q=a,b">one</a><a href="mailto:a@b.example">mail</a>
		<a hidden href="https://hidden.example">two</a> [echo](https://echo.example) <img src="https://pixel.example">`)
	want := []string{"https://cdn.example/x/y%20%281%29?q=a%2Cb"}
	if got := page.LinksIn(page.Text); err != nil || page.Title != "Tide table" || !slices.Equal(got, want) {
		t.Errorf("%q links to %q, %v", page.Title, got, err)
	}
}

func TestPagesThatWouldExplode(t *testing.T) {
	var unclosed strings.Builder
	for i := range 400 {
		fmt.Fprintf(&unclosed, "<b id=%d>", i)
	}
	for source, want := range map[string]string{
		strings.Repeat("<div>", 1000):                               "nested too deeply",
		strings.Repeat("<blockquote>", maxIndents+1):                "deeper",
		strings.Repeat("<br>", maxElements+1):                       "elements",
		"<p>" + unclosed.String() + strings.Repeat("<p>x", 100_000): "elements",
	} {
		if _, err := convert(source); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.30s: got %v, want %q", source, err, want)
		}
	}
	page, err := convert("<table>" + strings.Repeat("<tr><td colspan=99999 rowspan=99999>x", 2000))
	if err != nil || len(page.Text) > 3<<20 || strings.Count(page.Text, "x") != 2000 {
		t.Errorf("spans gave %d bytes, %v", len(page.Text), err)
	}
	backtracking := "<style>p" + strings.Repeat(" div", 40) + "{display:none}</style>" + strings.Repeat("<div>", 200) + "seen"
	if page, err := convert(backtracking); err != nil || page.Text != "seen" {
		t.Errorf("a long selector gave %q, %v", page.Text, err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := FromHTML(ctx, "<p>x", &url.URL{}, mask); !errors.Is(err, context.Canceled) {
		t.Errorf("once cancelled: %v", err)
	}
}

func TestPagesAddUpToTheText(t *testing.T) {
	const pageSize = 1000
	text := "x" + strings.Repeat("é", pageSize) + strings.Repeat("a line\n", pageSize/3)
	var joined string
	for offset, more := 0, true; more; {
		page, err := Page(text, offset, pageSize)
		if err != nil || !utf8.ValidString(page) {
			t.Fatalf("at %d: %v", offset, err)
		}
		var note string
		page, note, more = strings.Cut(page, "\n[This is")
		joined += page
		_, _ = fmt.Sscanf(note[strings.LastIndex(note, " ")+1:], "%d", &offset)
	}
	if joined != text {
		t.Errorf("got %d bytes of %d", len(joined), len(text))
	}
	if _, err := Page("short", 5, pageSize); err == nil {
		t.Error("an offset past the end was taken")
	}
}

func FuzzFromHTML(f *testing.F) {
	f.Add(`<style>\\{a:b}</style>`)
	f.Add(`<style>\a9,.\0,\.,\9 a,.--{a:b}</style>`)
	f.Add(`<style>@media x{a>b .c#d{left:-1e9em;;}}}</style><table><td rowspan=2><a href=//x>y</a></table><ol start=-1><li><pre>z`)
	f.Fuzz(func(t *testing.T, source string) {
		page, err := convert(`<p hidden>PLANTED</p>` + source)
		if err == nil && strings.Count(page.Text, "PLANTED") > 0 && !strings.Contains(source, "PLAN") {
			t.Errorf("hidden text came through: %q", page.Text)
		}
	})
}

func BenchmarkFromHTML(b *testing.B) {
	for _, sections := range []int{500, 5000} {
		source := strings.Repeat(`<h2 class=a>Tides</h2><p>High <b>water</b> comes <a href="/twice">twice</a> a day.</p><table><tr><td>1<td>2</table>`, sections)
		b.Run(fmt.Sprint(len(source)>>10, " KiB"), func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				if _, err := convert(source); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
