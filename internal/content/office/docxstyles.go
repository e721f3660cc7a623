package office

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/corral/corral/internal/content/markdown"
)

const maxStyleChain = 20

// paragraphStyle is what matters here of a paragraph's look.
type paragraphStyle struct {
	heading int    // from 1; 0 for body text
	list    string // the id of its numbering
	level   int
}

// formatting is what one style or paragraph sets by itself. Unset numbers are -1.
type formatting struct {
	basedOn, list  string
	outline, level int
	look           look
}

// toggle is a switch that a style may leave to the one that it is based on.
type toggle int8

const (
	unset toggle = iota
	on
	off
)

func toggleOf(n *node) toggle {
	switch {
	case n == nil:
		return unset
	case n.on():
		return on
	}
	return off
}

// look is the formatting of a run that changes what it says. Its zero parts are unset.
type look struct {
	hidden, struck toggle
	position       string // superscript, subscript or baseline
	font           string
}

func lookIn(properties *node) look {
	struck := toggleOf(properties.child("strike"))
	if properties.child("dstrike").on() {
		struck = on
	}
	return look{
		hidden: toggleOf(properties.child("vanish")), struck: struck,
		position: properties.child("vertAlign").attr("val"),
		font:     cmp.Or(properties.child("rFonts").attr("ascii"), properties.child("rFonts").attr("asciiTheme")),
	}
}

// over fills in what l leaves unset.
func (l look) over(base look) look {
	return look{cmp.Or(l.hidden, base.hidden), cmp.Or(l.struck, base.struck), cmp.Or(l.position, base.position), cmp.Or(l.font, base.font)}
}

func (l look) style() markdown.Style {
	return markdown.Style{Struck: l.struck == on, Raised: l.position == "superscript", Lowered: l.position == "subscript"}
}

type styles map[string]formatting

func readStyles(main part) (styles, error) {
	found := styles{}
	return found, main.eachRelated("styles", func(n *node) error {
		style := formattingOf(n.child("pPr"))
		style.basedOn, style.look = n.child("basedOn").attr("val"), lookIn(n.child("rPr"))
		// Built-in styles have English names in every language, while their ids are translated.
		name := strings.ToLower(n.child("name").attr("val"))
		if rank, err := strconv.Atoi(strings.TrimPrefix(name, "heading ")); err == nil && strings.HasPrefix(name, "heading ") {
			style.outline = rank - 1
		} else if name == "title" {
			style.outline = 0
		}
		found[n.attr("styleId")] = style
		return nil
	}, "style")
}

func formattingOf(properties *node) formatting {
	return formatting{
		basedOn: properties.child("pStyle").attr("val"),
		list:    properties.child("numPr", "numId").attr("val"),
		outline: properties.child("outlineLvl").number("val", -1),
		level:   properties.child("numPr", "ilvl").number("val", -1),
	}
}

func (s styles) of(properties *node) paragraphStyle {
	own := formattingOf(properties)
	for range maxStyleChain {
		base, found := s[own.basedOn]
		if !found {
			break
		}
		own.basedOn, own.list = base.basedOn, cmp.Or(own.list, base.list)
		if own.outline < 0 {
			own.outline = base.outline
		}
		if own.level < 0 {
			own.level = base.level
		}
	}
	style := paragraphStyle{list: own.list, level: min(max(own.level, 0), listLevels-1)}
	if own.outline < listLevels {
		style.heading = own.outline + 1
	}
	return style
}

// lookOf returns how a run looks, by itself, its style or its paragraph's style.
func (s styles) lookOf(run, paragraph *node) look {
	own := s.under(lookIn(run.child("rPr")), run.child("rPr", "rStyle").attr("val"))
	return s.under(own, paragraph.child("pPr", "pStyle").attr("val"))
}

// under fills in a look from a style and those that it is based on.
func (s styles) under(own look, id string) look {
	for i := 0; i < maxStyleChain && id != ""; i++ {
		own, id = own.over(s[id].look), s[id].basedOn
	}
	return own
}
