package office

import (
	"cmp"
	"encoding/xml"
	"strconv"
	"strings"

	"github.com/corral/corral/internal/content/parts"
)

const contentPart = "content.xml"

// openDocument reads the text, sheets or slides of an OpenDocument file.
type openDocument struct {
	*archive
	out    *parts.Collector
	styles odfStyles
	boxes  map[string]bool // whether each check box is ticked, by its id

	counters map[string]*counter // of lists by their style and by their id, and of the headings
	notes    []odfNote
}

type odfNote struct{ label, text string }

func readOpenDocument(pkg *archive, out *parts.Collector) error {
	err := pkg.each("META-INF/manifest.xml", func(*node) error { return parts.ErrEncrypted }, "encryption-data")
	if err != nil {
		return err
	}
	if pkg.files[contentPart] == nil {
		return ErrOtherFormat
	}
	d := &openDocument{archive: pkg, out: out, styles: newODFStyles(), boxes: map[string]bool{}, counters: map[string]*counter{}}
	margins, err := d.readStyles()
	if err != nil {
		return err
	}
	if err := d.readBody(); err != nil {
		return err
	}
	cited := citedLabels(out)
	for _, note := range d.notes {
		if cited[note.label] {
			err = cmp.Or(err, out.Add(0, "[^"+note.label+"]: "+note.text))
		}
	}
	if out.Unit == "block" {
		err = cmp.Or(err, out.Add(0, margins...))
	}
	return err
}

// readStyles reads the named styles, and returns the headers and footers, which are kept with them.
func (d *openDocument) readStyles() (margins []string, err error) {
	if d.files["styles.xml"] == nil {
		return nil, nil
	}
	seen := map[string]bool{}
	err = d.each("styles.xml", func(n *node) error {
		if n.name != "master-page" {
			return d.styles.add(n)
		}
		for _, margin := range n.children {
			kind, _, _ := strings.Cut(margin.name, "-")
			lead := map[string]string{"header": "Header: ", "footer": "Footer: "}[kind]
			if lead == "" || margin.attr("display") == "false" {
				continue
			}
			if text := d.blocks(margin, place{}); text != "" && !seen[lead+text] {
				seen[lead+text] = true
				margins = append(margins, lead+text)
			}
		}
		return nil
	}, "style", "list-style", "outline-style", "master-page")
	return margins, err
}

// readBody holds one paragraph, row or slide in memory at a time.
func (d *openDocument) readBody() error {
	sheets := odfSheets{openDocument: d}
	units := map[string]string{"text": "block", "spreadsheet": "sheet", "presentation": "slide", "drawing": "page"}
	inBody := false
	err := d.scan(contentPart, func(s *scanner, start xml.StartElement) error {
		switch name := start.Name.Local; {
		case name == "style" || name == "list-style":
			return s.visit(start, d.styles.add)
		case !inBody:
			inBody = name == "body"
		case d.out.Unit == "":
			d.out.Unit = units[name]
		case name == "forms":
			return s.visit(start, d.readForms)
		case d.out.Unit == "sheet":
			return sheets.take(s, start)
		case name == "page":
			return s.visit(start, d.writeSlide)
		case d.out.Unit == "block" && !isOpenSection(&node{name: name, attrs: start.Attr}):
			return s.visit(start, d.writeBlocks)
		}
		return nil
	})
	if err == nil && d.out.Unit == "" {
		return ErrOtherFormat
	}
	return cmp.Or(err, sheets.finish())
}

func isOpenSection(n *node) bool { return n.name == "section" && n.attr("display") != "none" }

func (d *openDocument) readForms(forms *node) error {
	for control := range forms.all("checkbox", "radio") {
		state := cmp.Or(control.attr("current-state"), control.attr("state"))
		d.boxes[control.attr("id")] = state == "checked" || isTrue(control.attr("current-selected"))
	}
	return nil
}

func (d *openDocument) writeBlocks(n *node) error {
	for _, text := range d.block(n, place{}) {
		if strings.TrimSpace(text) == "" {
			continue
		}
		d.out.Next()
		if err := d.out.Write(text); err != nil {
			return err
		}
	}
	return nil
}

func (d *openDocument) writeSlide(page *node) error {
	if !d.out.Next() {
		return nil
	}
	if d.out.Total > maxSheetsOrSlides {
		return errTooManyParts
	}
	heading := "## Slide " + strconv.Itoa(d.out.Total)
	if d.styles.hiddenParts[page.attr("style-name")] {
		heading += " (hidden)"
	}
	var title string
	var blocks []string
	for _, shape := range page.children {
		text := strings.TrimSpace(strings.Join(d.block(shape, place{}), "\n"))
		switch role := shape.attr("class"); {
		case shape.name == "forms":
			_ = d.readForms(shape) // it cannot fail
		case text == "":
		case role == "title" && title == "":
			title = ": " + strings.Join(strings.Fields(text), " ")
		case shape.name == "notes":
			blocks = append(blocks, "Notes: "+text)
		default:
			blocks = append(blocks, text)
		}
	}
	return d.out.Write(append([]string{heading + title}, blocks...)...)
}
