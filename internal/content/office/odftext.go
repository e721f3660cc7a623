package office

import (
	"cmp"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/corral/corral/internal/content/formula"
	"github.com/corral/corral/internal/content/markdown"
)

// place is what a block inherits from those around it.
type place struct {
	look  look
	list  *counter
	depth int // of lists
}

func (d *openDocument) blocks(parent *node, at place) string {
	return strings.Join(d.children(parent, at), "\n")
}

func (d *openDocument) children(parent *node, at place) (blocks []string) {
	if parent == nil {
		return nil
	}
	for _, n := range parent.children {
		blocks = append(blocks, d.block(n, at)...)
	}
	return slices.DeleteFunc(blocks, func(text string) bool { return text == "" })
}

// block returns the paragraphs and tables that an element holds.
func (d *openDocument) block(n *node, at place) []string {
	isIndexTemplate := strings.HasSuffix(n.name, "-source")
	if n.attr("display") == "none" || n.attr("class") == "page-number" || isIndexTemplate {
		return nil
	}
	switch n.name {
	case "tracked-changes", "page-thumbnail":
		return nil
	case "p", "h":
		return d.paragraph(n, at)
	case "list":
		return d.list(n, at)
	case "table":
		return []string{d.table(n)}
	case "frame":
		return d.frame(n)
	case "annotation":
		return []string{"Comment: " + d.blocks(n, place{})}
	case "control":
		if ticked, isBox := d.boxes[n.attr("control")]; isBox {
			return []string{markdown.Checkbox(ticked)}
		}
		return []string{markdown.Placeholder("Form field", "")}
	}
	return d.children(n, at)
}

func (d *openDocument) paragraph(n *node, at place) []string {
	var line markdown.Line
	var floating []string
	d.inline(n, at.look, &line, &floating)
	text := strings.TrimSpace(line.String())
	if n.name == "h" && text != "" {
		rank := min(max(n.number("outline-level", 1), 1), listLevels)
		if at.list == nil && !isTrue(n.attr("is-list-header")) {
			if d.counters[outlineStyle] == nil {
				d.counters[outlineStyle] = d.styles.newCounter(outlineStyle)
			}
			text = strings.TrimPrefix(d.counters[outlineStyle].next(n, rank-1), "- ") + text
		}
		text = strings.Repeat("#", min(rank, 6)) + " " + text
	}
	return append([]string{text}, floating...)
}

// inline writes what an element within a paragraph says, and apart from that the text boxes anchored in it.
func (d *openDocument) inline(n *node, outer look, line *markdown.Line, floating *[]string) {
	own := d.styles.text.under(look{}, n.attr("style-name")).over(outer)
	from := 0
	textUpTo := func(end int) {
		if own.hidden != on {
			line.WriteStyled(inFont(collapseSpace(n.text[from:end]), own.font), own.style())
		}
		from = end
	}
	for _, child := range n.children {
		textUpTo(child.at)
		if own.hidden != on || child.name == "span" {
			d.inlineChild(child, own, line, floating)
		}
	}
	textUpTo(len(n.text))
}

func (d *openDocument) inlineChild(n *node, own look, line *markdown.Line, floating *[]string) {
	switch n.name {
	case "ruby-text", "hidden-text", "hidden-paragraph", "script", "number":
	case "s":
		line.WriteStyled(strings.Repeat(" ", min(max(n.number("c", 1), 1), maxMarkerLength)), own.style())
	case "tab":
		line.Write("\t")
	case "line-break":
		line.Write("\n")
	case "a":
		var label markdown.Line
		d.inline(n, own, &label, floating)
		address := n.attr("href")
		line.Write(link(d.out, label.String(), relation{name: address, external: strings.Contains(address, ":")}))
	case "note":
		line.Write(d.cite("", n.child("note-body")))
	case "annotation":
		line.Write(d.cite("comment-", n))
	case "fieldmark":
		line.Write(fieldmark(n))
	case "frame", "control", "custom-shape", "g", "rect", "ellipse", "circle", "caption":
		blocks := d.block(n, place{})
		if len(blocks) == 1 && n.first("text-box", "p") == nil && !strings.Contains(blocks[0], "\n") {
			line.Write(blocks[0])
		} else {
			*floating = append(*floating, blocks...)
		}
	default:
		d.inline(n, own, line, floating)
	}
}

// collapseSpace makes one space of the white space that only lays out the XML.
func collapseSpace(text string) string {
	if !strings.ContainsAny(text, "\n\t\r") {
		return text
	}
	words := strings.FieldsFunc("x"+text+"x", func(r rune) bool { return strings.ContainsRune(" \n\t\r", r) })
	text = strings.Join(words, " ")
	return text[1 : len(text)-1]
}

func (d *openDocument) cite(kind string, body *node) string {
	text := d.blocks(body, place{})
	label := kind + strconv.Itoa(len(d.notes)+1)
	if d.out.Afford(len(label) + len(text)) {
		d.notes = append(d.notes, odfNote{label, text})
	}
	return "[^" + label + "]"
}

// fieldmark gives the state of a form field that came from Word.
func fieldmark(n *node) string {
	values := map[string][]string{}
	for parameter := range n.all("param") {
		values[parameter.attr("name")] = append(values[parameter.attr("name")], parameter.attr("value"))
	}
	if strings.HasSuffix(n.attr("type"), "CHECKBOX") {
		return markdown.Checkbox(slices.Contains(values["Checkbox_Checked"], "true"))
	}
	chosen, _ := strconv.Atoi(itemAt(values["Dropdown_Selected"], 0))
	return itemAt(values["Dropdown_ListEntry"], chosen)
}

func (d *openDocument) list(n *node, at place) (blocks []string) {
	if at.list == nil {
		at.list = d.counterFor(n)
	}
	indent := strings.Repeat("  ", at.depth)
	at.depth++
	for _, item := range n.children {
		lead := indent
		// An item that starts with a list only holds that list, and has no number of its own.
		if item.name == "list-item" && len(item.children) > 0 && item.children[0].name != "list" {
			lead += at.list.next(item, at.depth-1)
		}
		inner := d.children(item, at)
		if len(inner) > 0 && item.children[0].name != "list" && d.out.Afford(len(lead)) {
			if marks, title, found := strings.Cut(inner[0], "# "); found && item.children[0].name == "h" {
				inner[0] = marks + "# " + strings.TrimLeft(lead, "- ") + title
			} else {
				inner[0] = lead + inner[0]
			}
		}
		blocks = append(blocks, inner...)
	}
	return blocks
}

// counterFor returns a new counter for a list, or that of the list which it continues.
func (d *openDocument) counterFor(list *node) *counter {
	style := list.attr("style-name")
	found := d.counters["#"+list.attr("continue-list")]
	if found == nil && isTrue(list.attr("continue-numbering")) {
		found = d.counters[style]
	}
	if found == nil {
		found = d.styles.newCounter(style)
	}
	if len(d.counters) < maxLists {
		d.counters[style] = found
		if id := list.attr("id"); id != "" {
			d.counters["#"+id] = found
		}
	}
	return found
}

func (d *openDocument) table(table *node) string {
	var rows [][]string
	for tr := range table.all("table-row") {
		var row []string
		for tc := range tr.all("table-cell", "covered-table-cell") {
			var lines []string
			if tc.name == "table-cell" {
				lines = d.children(tc, place{})
			}
			text := strings.Join(lines, "\n")
			for range min(tc.number("number-columns-repeated", 1), maxColumns) {
				if d.out.Afford(len(text) + cellCost) {
					row = append(row, text)
				}
			}
		}
		rows = append(rows, row)
	}
	return markdown.Table(rows, d.out.Mask)
}

// frame gives the first of the forms in which a frame holds its content. The others stand in for it.
func (d *openDocument) frame(n *node) []string {
	description := cmp.Or(n.child("desc").content(), n.child("title").content())
	for _, content := range n.children {
		switch content.name {
		case "text-box":
			return d.children(content, place{})
		case "table":
			return []string{d.table(content)}
		case "image":
			return append([]string{markdown.Placeholder("Image", description)}, d.children(content, place{})...)
		case "object", "object-ole", "plugin", "applet", "floating-frame":
			return []string{cmp.Or(d.object(content), markdown.Placeholder("Embedded object", description))}
		}
	}
	return nil
}

// object gives an equation or the figures of a chart, which are documents of their own, or else "".
func (d *openDocument) object(n *node) string {
	text := ""
	take := func(root *node) error {
		if root.name == "math" {
			text = formula.Inline(formula.FromMathML(root.equation()))
			return nil
		}
		// With no archive, an object in the chart cannot lead back to it.
		inner := *d
		inner.archive = &archive{ctx: d.ctx}
		text = "Chart:\n" + strings.Join(inner.children(root, place{}), "\n")
		return nil
	}
	if math := n.child("math"); math != nil {
		_ = take(math)
	} else if d.each(path.Join(n.attr("href"), contentPart), take, "math", "chart") != nil || !d.out.Afford(len(text)) {
		return ""
	}
	return text
}
