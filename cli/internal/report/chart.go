package report

import (
	"fmt"

	g "maragu.dev/gomponents"
	h "maragu.dev/gomponents/html"

	"github.com/corral/corral/cli/internal/tui"
	"github.com/corral/corral/internal/engine/convo"
)

// A chart is drawn in a square of this size, which the page stretches.
const (
	chartSize   = 100.0
	fewestSlots = 12 // so that a short run's bars are not slabs
)

// chart has a bar for each turn, stacked from its series.
type chart struct {
	Title  string
	Top    string // the value of the tallest bar
	Series []series
	Turns  int
	Boxes  []box
}

type series struct {
	Name, Class string
	value       func(convo.Usage) float64
}

type box struct {
	X, Y, Width, Height float64
	Class, Label        string
}

func chartsOf(turns []convo.Usage) (charts []chart) {
	tokens := chart{Title: "Tokens by turn", Series: []series{
		{"read from the cache", "cached", func(u convo.Usage) float64 { return float64(u.CacheReadTokens) }},
		{"input", "input", func(u convo.Usage) float64 { return float64(u.InputTokens + u.CacheWriteTokens) }},
		{"output", "output", func(u convo.Usage) float64 { return float64(u.OutputTokens) }},
	}}
	if tokens.draw(turns, func(value float64) string { return tui.CountInWords(int64(value)) }) {
		charts = append(charts, tokens)
	}
	cost := chart{Title: "Cost by turn", Series: []series{{"in dollars", "cost", func(u convo.Usage) float64 { return u.CostUSD }}}}
	if cost.draw(turns, tui.Dollars) {
		charts = append(charts, cost)
	}
	return charts
}

// draw lays the bars out, and reports whether any has a height.
func (c *chart) draw(turns []convo.Usage, inWords func(float64) string) bool {
	var top float64
	for _, turn := range turns {
		var total float64
		for _, s := range c.Series {
			total += s.value(turn)
		}
		top = max(top, total)
	}
	if top == 0 {
		return false
	}
	c.Top, c.Turns = inWords(top), len(turns)
	slot := chartSize / float64(max(len(turns), fewestSlots))
	for i, turn := range turns {
		y := chartSize
		for _, s := range c.Series {
			height := s.value(turn) / top * chartSize
			y -= height
			label := fmt.Sprintf("Turn %d: %s %s", i+1, inWords(s.value(turn)), s.Name)
			c.Boxes = append(c.Boxes, box{float64(i) * slot, y, slot * 0.8, height, s.Class, label})
		}
	}
	return true
}

func (c chart) node() g.Node {
	return h.Figure(
		h.FigCaption(h.B(line(c.Title+" ")), faint(g.Textf("%s at most, in %d turns", c.Top, c.Turns))),
		h.SVG(g.Attr("viewBox", "0 0 100 100"), g.Attr("preserveAspectRatio", "none"), h.Role("img"), h.Aria("label", c.Title), g.Map(c.Boxes, box.node)),
		h.P(h.Class("faint"), g.Map(c.Series, func(s series) g.Node { return g.Group{h.I(h.Class(s.Class)), line(s.Name + " ")} })),
	)
}

func (b box) node() g.Node {
	measure := func(name string, value float64) g.Node { return g.Attr(name, fmt.Sprintf("%.3f", value)) }
	return g.El("rect", h.Class(b.Class), measure("x", b.X), measure("y", b.Y), measure("width", b.Width), measure("height", b.Height), h.TitleEl(line(b.Label)))
}
