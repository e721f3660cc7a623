package office

import (
	"cmp"
	"slices"
	"strings"

	"github.com/corral/corral/internal/content/formula"
	"github.com/corral/corral/internal/content/markdown"
	"github.com/corral/corral/internal/content/parts"
)

// shapeNames are the elements that stand on a slide, or float over a sheet.
var shapeNames = []string{"sp", "graphicFrame", "pic", "contentPart"}

// drawings reads DrawingML, which Word, PowerPoint and Excel share: shapes, their text, and charts.
type drawings struct {
	part
	out *parts.Collector
}

func officeMath(n *node) string { return formula.Inline(formula.FromOMML(n.equation())) }

func (d drawings) shape(shape *node) string {
	properties := shape.first("cNvPr")
	if isTrue(properties.attr("hidden")) {
		return ""
	}
	description := properties.attr("descr")
	switch shape.name {
	case "sp":
		text := d.paragraphs(shape, placeholder(shape) == "body")
		if text == "" && shape.child("spPr", "blipFill") != nil {
			return markdown.Placeholder("Image", description)
		}
		return text
	case "pic":
		if shape.first("videoFile", "audioFile") != nil {
			return markdown.Placeholder("Video or sound", description)
		}
		return markdown.Placeholder("Image", description)
	}
	if inner := shape.first("tbl", "chart", "relIds", "oleObj"); inner != nil {
		return d.graphic(inner)
	}
	return markdown.Placeholder("Drawing", description)
}

// graphic gives what a frame holds. One that cannot be read is marked, and the text around it still counts.
func (d drawings) graphic(inner *node) string {
	var text string
	var err error
	switch inner.name {
	case "tbl":
		return d.table(inner)
	case "oleObj":
		return markdown.Placeholder("Embedded object", inner.attr("progId"))
	case "chart":
		text, err = d.chart(d.relations[inner.attr("r:id")].name)
	default:
		text, err = d.diagram(d.relations[inner.attr("r:dm")].name)
	}
	if err != nil {
		return markdown.Placeholder("Chart or diagram that cannot be read", err.Error())
	}
	if !d.out.Afford(len(text)) {
		return ""
	}
	return text
}

// paragraphs gives a line for each. Bulleted says what a paragraph is that does not say itself.
func (d drawings) paragraphs(parent *node, bulleted bool) string {
	var lines []string
	var counts [listLevels]int
	for paragraph := range parent.all("p") {
		text := d.runs(paragraph)
		if text == "" {
			continue
		}
		properties := paragraph.child("pPr")
		level := min(max(properties.number("lvl", 0), 0), listLevels-1)
		indent := strings.Repeat("  ", level)
		switch numbered := properties.child("buAutoNum"); {
		case numbered != nil:
			text = indent + numeral(numbered.number("startAt", 1)+counts[level], numberFormat(numbered.attr("type"))) + ". " + text
			counts[level]++
			level++
		case properties.child("buChar") != nil || bulleted && properties.child("buNone") == nil:
			text = indent + "- " + text
		}
		clear(counts[level:])
		lines = append(lines, text)
	}
	return strings.Join(lines, "\n")
}

// numberFormat returns Word's name for a scheme such as alphaLcPeriod.
func numberFormat(scheme string) string {
	names := map[string]string{"alphaLc": "lowerLetter", "alphaUc": "upperLetter", "romanLc": "lowerRoman", "romanUc": "upperRoman"}
	return names[scheme[:min(len(scheme), len("alphaLc"))]]
}

func (d drawings) runs(paragraph *node) string {
	var line markdown.Line
	for run := range paragraph.all("r", "fld", "br", "oMath", "oMathPara") {
		switch run.name {
		case "br":
			line.Write("\n")
		case "oMath", "oMathPara":
			line.Write(officeMath(run))
		default:
			properties := run.child("rPr")
			baseline := properties.number("baseline", 0)
			style := markdown.Style{Struck: slices.Contains([]string{"sngStrike", "dblStrike"}, properties.attr("strike")), Raised: baseline > 0, Lowered: baseline < 0}
			line.WriteStyled(link(d.out, runText(run), d.relations[properties.child("hlinkClick").attr("r:id")]), style)
		}
	}
	return strings.TrimSpace(line.String())
}

// runText reads a run in its fonts: one for private-use characters, and one for the rest.
func runText(run *node) string {
	latin := run.child("rPr", "latin").attr("typeface")
	symbols := cmp.Or(run.child("rPr", "sym").attr("typeface"), latin)
	if symbols == latin {
		return inFont(run.child("t").content(), latin)
	}
	var text strings.Builder
	for _, r := range run.child("t").content() {
		if r >= privateUse {
			text.WriteString(inFont(string(r), symbols))
		} else {
			text.WriteString(inFont(string(r), latin))
		}
	}
	return text.String()
}

func (d drawings) table(table *node) string {
	var rows [][]string
	for tr := range table.all("tr") {
		var row []string
		for cell := range tr.all("tc") {
			row = append(row, d.paragraphs(cell, false))
		}
		rows = append(rows, row)
	}
	return markdown.Table(rows, d.out.Mask)
}

// diagram gives the words of a SmartArt graphic.
func (d drawings) diagram(name string) (text string, err error) {
	err = d.each(name, func(points *node) error {
		text = d.paragraphs(points, true)
		return nil
	}, "ptLst")
	return cmp.Or(text, markdown.Placeholder("Diagram", "")), err
}
