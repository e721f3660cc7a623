package office

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/corral/corral/internal/content/markdown"
	"github.com/corral/corral/internal/content/office/numfmt"
)

// chart gives the figures behind a chart, a line for each series.
func (d drawings) chart(name string) (string, error) {
	var lines []string
	in1904, hasFigures := false, false
	err := d.each(name, func(n *node) error {
		switch n.name {
		case "date1904":
			in1904 = n.on()
		case "title":
			lines = append(lines, cmp.Or(d.paragraphs(n, false), n.first("v").content()))
		default:
			hasFigures = true
			lines = append(lines, d.series(n, in1904))
		}
		return nil
	}, "date1904", "title", "ser")
	text := strings.TrimSpace(strings.Join(lines, "\n"))
	if !hasFigures {
		return markdown.Placeholder("Chart whose figures cannot be read", text), err
	}
	return "Chart:\n" + text, err
}

func (d drawings) series(n *node, in1904 bool) string {
	var name strings.Builder
	for value := range n.child("tx").all("v") {
		name.WriteString(value.text + ": ")
	}
	categories := categoriesOf(cmp.Or(n.child("cat"), n.child("xVal")), in1904)
	figures := cmp.Or(n.child("val"), n.child("yVal"))
	var values []string
	for point := range figures.all("pt") {
		value := point.child("v").content()
		if label := categories.at(point.number("idx", 0)); label != "" && d.out.Afford(len(label)) {
			value = label + " = " + value
		}
		values = append(values, value)
	}
	if values == nil { // a program that does not calculate saves only where the figures are
		values = []string{figures.first("f").content()}
	}
	return "- " + name.String() + strings.Join(values, "; ")
}

// categories holds the labels of an axis, level by level from the innermost. Each level is in order.
type categories [][]category

type category struct {
	index int
	label string
}

func categoriesOf(axis *node, in1904 bool) (levels categories) {
	lists := slices.Collect(axis.all("lvl"))
	if lists == nil {
		lists = []*node{axis}
	}
	format := numfmt.New(axis.first("formatCode").content())
	for _, list := range lists[:min(len(lists), listLevels)] {
		var level []category
		for point := range list.all("pt") {
			label := point.child("v").content()
			if number, err := strconv.ParseFloat(label, 64); err == nil && format != nil {
				label = format.Describe(number, in1904)
			}
			level = append(level, category{point.number("idx", 0), label})
		}
		slices.SortStableFunc(level, func(a, b category) int { return a.index - b.index })
		levels = append(levels, level)
	}
	return levels
}

// at returns a point's labels from the outermost. An outer one holds until the next of its level.
func (c categories) at(index int) string {
	var labels []string
	for depth, level := range slices.Backward(c) {
		i, exact := slices.BinarySearchFunc(level, index, func(c category, index int) int { return c.index - index })
		if exact {
			labels = append(labels, level[i].label)
		} else if depth > 0 && i > 0 {
			labels = append(labels, level[i-1].label)
		}
	}
	return strings.Join(labels, " / ")
}
