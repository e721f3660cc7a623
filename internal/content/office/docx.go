package office

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/corral/corral/internal/content/markdown"
	"github.com/corral/corral/internal/content/parts"
)

const maxColumns = 63 // Word's own limit

var blockNames = []string{"p", "tbl", "altChunk", "oMathPara"}

// word reads a Word document.
type word struct {
	drawings // of the part being read
	styles   styles
	lists    *lists
	cited    map[string]string // the label of each note that the text so far refers to
}

func readDocument(main part, out *parts.Collector) error {
	w := &word{drawings: drawings{main, out}, cited: map[string]string{}}
	var err error
	if w.styles, err = readStyles(main); err != nil {
		return err
	}
	if w.lists, err = readLists(main); err != nil {
		return err
	}
	err = main.each(main.name, func(n *node) error {
		text := w.block(n) // even if unwanted, as it may move a list's count on
		if text == "" {
			return nil
		}
		out.Next()
		return out.Write(text)
	}, blockNames...)
	if err != nil {
		return err
	}
	return w.writeMargins(main)
}

// writeMargins adds the notes that the wanted text refers to, and the headers and footers.
func (w *word) writeMargins(main part) error {
	shown := citedLabels(w.out)
	written := map[string]bool{}
	write := func(n *node) error {
		lead := map[string]string{"hdr": "Header: ", "ftr": "Footer: "}[n.name]
		if label := w.cited[n.name+n.attr("id")]; label != "" && shown[label] {
			lead = "[^" + label + "]: "
		}
		body := strings.TrimSpace(w.blocks(n))
		if lead == "" || body == "" || written[lead+body] {
			return nil
		}
		written[lead+body] = true
		return w.out.Add(0, lead+body)
	}
	for _, kind := range []string{"footnotes", "endnotes", "comments", "header", "footer"} {
		for _, name := range main.related(kind) {
			margin, err := main.part(name)
			if err != nil {
				return err
			}
			w.part = margin
			if err := main.each(name, write, "footnote", "endnote", "comment", "hdr", "ftr"); err != nil {
				return err
			}
		}
	}
	return nil
}

// citedLabels returns the labels of the notes that the wanted text refers to.
func citedLabels(out *parts.Collector) map[string]bool {
	labels := map[string]bool{}
	for _, wanted := range out.Parts {
		for piece := range strings.SplitSeq(wanted.Text, "[^") {
			label, _, _ := strings.Cut(piece, "]")
			labels[label] = true
		}
	}
	return labels
}

func (w *word) blocks(parent *node) string {
	var blocks []string
	for n := range parent.all(blockNames...) {
		if text := w.block(n); text != "" {
			blocks = append(blocks, text)
		}
	}
	return strings.Join(blocks, "\n\n")
}

func (w *word) block(n *node) string {
	switch n.name {
	case "tbl":
		return w.table(n)
	case "altChunk":
		return markdown.Placeholder("Embedded document", "")
	case "oMathPara":
		return officeMath(n)
	}
	var line markdown.Line
	var boxes strings.Builder
	w.inline(n, n, &line, &boxes)
	text := strings.TrimSpace(line.String())
	if text != "" || n.child("pPr", "rPr", "del") == nil {
		properties := w.styles.of(n.child("pPr"))
		marker := w.lists.marker(properties.list, properties.level)
		if text != "" && w.out.Afford(len(marker)) {
			text = lead(properties, marker) + text
		}
	}
	return strings.TrimLeft(text+boxes.String(), "\n")
}

func lead(properties paragraphStyle, marker string) string {
	switch {
	case properties.heading > 0:
		return strings.Repeat("#", min(properties.heading, 6)) + " " + marker
	case marker != "":
		return strings.Repeat("  ", properties.level) + marker
	}
	return ""
}

// inline writes what a paragraph says, and apart from that the text boxes and charts anchored in it.
func (w *word) inline(paragraph, parent *node, line *markdown.Line, boxes *strings.Builder) {
	for _, n := range parent.children {
		switch n.name {
		case "pPr", "rPr", "del", "moveFrom", "rt":
		case "t":
			look := w.styles.lookOf(parent, paragraph)
			line.WriteStyled(inFont(n.text, look.font), look.style())
		case "sym":
			code, _ := strconv.ParseUint(n.attr("char"), 16, 16)
			line.WriteStyled(inFont(string(rune(code)), n.attr("font")), w.styles.lookOf(parent, paragraph).style())
		case "noBreakHyphen":
			line.WriteStyled("-", w.styles.lookOf(parent, paragraph).style())
		case "tab", "ptab":
			line.Write("\t")
		case "br", "cr":
			line.Write("\n")
		case "oMath", "oMathPara":
			line.Write(officeMath(n))
		case "ffData":
			line.Write(formField(n))
		case "footnoteReference", "endnoteReference", "commentReference":
			line.Write(w.cite(strings.TrimSuffix(n.name, "Reference"), n.attr("id")))
		case "drawing", "pict", "object", "contentPart":
			w.drawing(n, line, boxes)
		case "hyperlink":
			var label markdown.Line
			w.inline(paragraph, n, &label, boxes)
			line.Write(link(w.out, label.String(), w.relations[n.attr("r:id")]))
		default:
			if n.name != "r" || w.styles.lookOf(n, paragraph).hidden != on {
				w.inline(paragraph, n, line, boxes)
			}
		}
	}
}

func (w *word) drawing(n *node, line *markdown.Line, boxes *strings.Builder) {
	properties := n.first("docPr")
	if isTrue(properties.attr("hidden")) {
		return
	}
	description := cmp.Or(properties.attr("descr"), n.child("shape").attr("alt"))
	if n.name == "object" {
		line.Write(markdown.Placeholder("Embedded object", n.child("OLEObject").attr("ProgID")))
		return
	}
	before, pictured := boxes.Len(), false
	for inner := range n.all("txbxContent", "chart", "relIds", "textpath", "blip", "imagedata") {
		text := ""
		switch inner.name {
		case "txbxContent":
			text = w.blocks(inner)
		case "chart", "relIds":
			text = w.graphic(inner)
		case "textpath": // WordArt, as in a watermark
			text = inner.attr("string")
		default:
			pictured = true
		}
		if text != "" {
			boxes.WriteString("\n\n" + text)
		}
	}
	if pictured {
		line.Write(markdown.Placeholder("Image", description))
	} else if description != "" || boxes.Len() == before {
		line.Write(markdown.Placeholder("Drawing", description))
	}
}

// formField gives the state of a check box or a drop-down list. A text field's value follows it as text.
func formField(field *node) string {
	if box := field.child("checkBox"); box != nil {
		return markdown.Checkbox(cmp.Or(box.child("checked"), box.child("default")).on())
	}
	list := field.child("ddList")
	entries := slices.Collect(list.all("listEntry"))
	if chosen := cmp.Or(list.child("result"), list.child("default")).number("val", 0); chosen >= 0 && chosen < len(entries) {
		return entries[chosen].attr("val")
	}
	return ""
}

func (w *word) cite(kind, id string) string {
	if w.cited[kind+id] == "" {
		w.cited[kind+id] = strings.TrimPrefix(kind+"-", "footnote-") + strconv.Itoa(len(w.cited)+1)
	}
	return "[^" + w.cited[kind+id] + "]"
}

func (w *word) table(table *node) string {
	var rows [][]string
	for tr := range table.all("tr") {
		if tr.child("trPr", "del") != nil {
			continue
		}
		row := w.gap(tr.child("trPr", "gridBefore").number("val", 0))
		for cell := range tr.all("tc") {
			row = append(row, w.cell(cell))
			row = append(row, w.gap(cell.child("tcPr", "gridSpan").number("val", 1)-1)...)
		}
		rows = append(rows, row)
	}
	return markdown.Table(rows, w.out.Mask)
}

// cell gives a line for each paragraph, those of an inner table included: Markdown has no table within a table.
func (w *word) cell(cell *node) string {
	var lines []string
	for n := range cell.all("p", "tr", "altChunk", "oMathPara") {
		if n.name != "tr" {
			lines = append(lines, w.block(n))
			continue
		}
		var inner []string
		for tc := range n.all("tc") {
			inner = append(inner, w.cell(tc))
		}
		lines = append(lines, strings.Join(inner, "; "))
	}
	return strings.Join(slices.DeleteFunc(lines, func(line string) bool { return line == "" }), "\n")
}

// gap returns the empty cells that a span covers.
func (w *word) gap(cells int) []string {
	cells = min(max(cells, 0), maxColumns)
	if !w.out.Afford(cells * cellCost) {
		return nil
	}
	return make([]string, cells)
}
