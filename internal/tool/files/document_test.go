package files

import (
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/corral/corral/internal/engine"
	"github.com/corral/corral/test/testpdf"
)

func officeSample(t testing.TB, name string) string {
	data, err := os.ReadFile("../../content/office/testdata/" + name)
	must(t, err)
	return string(data)
}

func TestReadAndGrepLookInsideDocuments(t *testing.T) {
	p := newProject(t, map[string]string{
		"sources/a.pdf":   string(testpdf.New(testpdf.Lines("Cover"), testpdf.Lines("Skagen, key "+secret), testpdf.Scan)),
		"sources/b.pptx":  officeSample(t, "pptxgenjs.pptx"),
		"sources/c.ipynb": `{"cells": [{"source": "x"}, {"source": "Sk\u0061gen"}]}`,
		"sources/d.ipynb": "<<<<<<< Skagen",
		"sources/e.doc":   "\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1\x00",
		"sources/f.bin":   "\x00",
	})
	found := p.ok("Grep", args{"pattern": "Skagen", "output_mode": "content"})
	for _, want := range []string{
		"sources/a.pdf:page 2:Skagen, key [redacted:TOKEN]\n", "sources/b.pptx:slide 2:", "sources/c.ipynb:cell 2:Skagen\n", "sources/d.ipynb:1:<<<",
		"[Not fully searched: sources/a.pdf: page 3 is a scan", "[Not fully searched: sources/e.doc: its format is not",
	} {
		if !strings.Contains(found, want) {
			t.Errorf("%q is not in:\n%s", want, found)
		}
	}
	p.says("Grep", args{"pattern": secret[:6]}, "No matches in what could be searched. Skipped as binary: 1 file.")

	p.says("Read", args{"file_path": "sources/b.pptx", "pages": "2"}, "[The text of slides 2 to 2 of 11.]\n1\t## Slide 2")
	p.says("Read", args{"file_path": "sources/c.ipynb", "pages": "2-"}, "3\tSkagen\n")
	p.says("Read", args{"file_path": "sources/c.ipynb", "encoding": "utf-8"}, `1	{"cells"`)
	p.gives("Read", args{"file_path": "sources/d.ipynb"}, "1\t<<<<<<< Skagen\n")
	p.fails("Read", args{"file_path": "sources/e.doc"}, "--convert-to docx")
	for _, pages := range []string{"0", "3-2", "1,3", "-2", "2-0"} {
		p.fails("Read", args{"file_path": "sources/a.pdf", "pages": pages}, "one page or one range")
	}
	if result, err := p.call("Read", args{"file_path": "sources/a.pdf", "pages": "2-9"}); err != nil || len(result.Media) != 1 || strings.Contains(result.Text, "Cover") {
		t.Errorf("%d images, %v: %s", len(result.Media), err, result.Text)
	}
}

func TestASmallModelGetsPagesThatFitAndANoteForAScan(t *testing.T) {
	lines := slices.Repeat([]string{"High water comes twice a day."}, 45)
	p := newProject(t, map[string]string{
		"sources/a.pdf": string(testpdf.New(append([]string{testpdf.Scan}, slices.Repeat([]string{testpdf.Lines(lines...)}, 9)...)...)),
		"sources/a.txt": strings.Repeat("High water\n", 1000),
	})
	p.model = engine.Abilities{ResultBytes: 4000}
	for _, c := range []struct {
		tool  string
		input args
		want  string
	}{
		{"Read", args{"file_path": "sources/a.pdf"}, "takes no images"},
		{"Read", args{"file_path": "sources/a.txt"}, "Read on with offset"},
		{"Grep", args{"pattern": "water", "output_mode": "content"}, "Go on with offset"},
	} {
		result, err := p.call(c.tool, c.input)
		if err != nil || result.Media != nil || len(result.Text) > 4200 || !strings.Contains(result.Text, c.want) {
			t.Errorf("%v: %d images and %d bytes, %v", c.input, len(result.Media), len(result.Text), err)
		}
	}
}

func TestALongPDFIsReadToItsEndByFollowingTheNotes(t *testing.T) {
	const pages, lines = 60, 45
	page := testpdf.Lines(slices.Repeat([]string{"High water comes twice a day."}, lines)...)
	p := newProject(t, map[string]string{"sources/a.pdf": string(testpdf.New(slices.Repeat([]string{page}, pages)...))})
	seen := 0
	for input, more := (args{"file_path": "sources/a.pdf", "limit": 1000}), true; more; {
		var text, next string
		text, next, more = strings.Cut(p.ok("Read", input), "[There is more. Read on with ")
		seen += strings.Count(text, "High water")
		key, value, _ := strings.Cut(strings.TrimSuffix(next, ".]"), " ")
		if offset, _ := strconv.Atoi(value); key == "offset" {
			input["offset"] = offset
		} else {
			input["pages"], input["offset"] = value, 0
		}
	}
	if seen != pages*lines {
		t.Errorf("saw %d lines of %d", seen, pages*lines)
	}
}

func TestNoPlainTextGoesIntoADocument(t *testing.T) {
	lease := officeSample(t, "libreoffice.docx")
	p := newProject(t, map[string]string{"drafts/f": lease})
	p.fails("Write", args{"file_path": "drafts/new.DOCX", "content": "text"}, "not plain text")
	p.fails("Edit", args{"file_path": "drafts/new.xlsx", "old_string": "", "new_string": "text"}, "not plain text")
	p.fails("Edit", editOf("word/document.xml", "x"), "not plain text")
	if p.read("drafts/f") != lease {
		t.Error("the document was changed")
	}
}

// BenchmarkSecondGrepOverDocuments searches 200 documents of four formats, each with content of its own.
func BenchmarkSecondGrepOverDocuments(b *testing.B) {
	p := newProject(b, nil)
	for i := range 50 {
		for _, name := range []string{"libreoffice.docx", "pptxgenjs.pptx", "libreoffice.ods"} {
			p.write(fmt.Sprint("sources/", i, name), officeSample(b, name)+fmt.Sprint(i)) // a ZIP file may have bytes after its end
		}
		page := testpdf.Lines(slices.Repeat([]string{fmt.Sprint("High water comes twice a day at port ", i)}, 45)...)
		p.write(fmt.Sprint("sources/", i, ".pdf"), string(testpdf.New(slices.Repeat([]string{page}, 10)...)))
	}
	input := args{"pattern": "Skagen|port 7$", "output_mode": "count"}
	began := time.Now()
	if found := p.ok("Grep", input); strings.Contains(found, "Not fully") || !strings.Contains(found, "7.pdf:450") {
		b.Fatal(found)
	}
	first := time.Since(began)
	for b.Loop() {
		p.ok("Grep", input)
	}
	b.ReportMetric(first.Seconds(), "first-s")
}
