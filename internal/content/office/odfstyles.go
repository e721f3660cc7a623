package office

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
)

// outlineStyle is the key of the style that numbers headings. No style can have this name.
const outlineStyle = " outline"

// odfStyles holds what matters here of an OpenDocument file's styles, by name.
type odfStyles struct {
	text        styles
	lists       map[string]*[listLevels]listLevel
	hiddenParts map[string]bool // the styles that hide a sheet or a slide
}

func newODFStyles() odfStyles {
	return odfStyles{styles{}, map[string]*[listLevels]listLevel{}, map[string]bool{}}
}

func (s odfStyles) add(n *node) error {
	if len(s.text)+len(s.lists) > maxFormats {
		return fmt.Errorf("it has more than the limit of %d styles", maxFormats)
	}
	switch name := n.attr("name"); n.name {
	case "style":
		s.text[name] = formatting{basedOn: n.attr("parent-style-name"), look: odfLook(n.child("text-properties"))}
		s.hiddenParts[name] = n.child("table-properties").attr("display") == "false" || n.child("drawing-page-properties").attr("visibility") == "hidden"
	case "outline-style":
		s.lists[outlineStyle] = odfLevels(n)
	default:
		s.lists[name] = odfLevels(n)
	}
	return nil
}

func odfLook(properties *node) (own look) {
	set := func(value string, isOn bool) toggle {
		switch {
		case value == "":
			return unset
		case isOn:
			return on
		}
		return off
	}
	display, line := properties.attr("display"), properties.attr("text-line-through-style")
	own.hidden, own.struck = set(display, display == "none"), set(line, line != "none")
	// LibreOffice numbers the fonts that it declares twice.
	own.font = strings.TrimSuffix(strings.Trim(cmp.Or(properties.attr("font-family"), properties.attr("font-name")), "'"), "1")
	switch shift, _, _ := strings.Cut(properties.attr("text-position"), " "); {
	case shift == "":
	case strings.Trim(shift, "0%") == "":
		own.position = "baseline"
	case shift == "sub" || shift[0] == '-':
		own.position = "subscript"
	default:
		own.position = "superscript"
	}
	return own
}

// odfLevels reads a list's style into the form that Word's lists have.
func odfLevels(style *node) *[listLevels]listLevel {
	formats := map[string]string{"": "none", "a": "lowerLetter", "A": "upperLetter", "i": "lowerRoman", "I": "upperRoman"}
	var levels [listLevels]listLevel
	for level := range style.all("list-level-style-number", "outline-level-style") {
		depth := level.number("level", 1)
		if depth < 1 || depth > listLevels {
			continue
		}
		var places []string
		for shown := max(depth-level.number("display-levels", 1), 0) + 1; shown <= depth; shown++ {
			places = append(places, "%"+strconv.Itoa(shown))
		}
		pattern := fmt.Sprintf("%.*s", maxMarkerLength, level.attr("num-prefix")+strings.Join(places, ".")+level.attr("num-suffix"))
		levels[depth-1] = listLevel{cmp.Or(formats[level.attr("num-format")], "decimal"), pattern, level.number("start-value", 1)}
	}
	return &levels
}

// counter numbers the items of one list.
type counter struct{ *lists }

func (s odfStyles) newCounter(style string) *counter {
	definition := &listDefinition{levels: *cmp.Or(s.lists[style], new([listLevels]listLevel))}
	return &counter{&lists{map[string]*listDefinition{"": definition}, map[string]*listInstance{"": {restarts: map[int]int{}}}}}
}

// next counts an item, which may say what its number is, and returns what stands before it.
func (c *counter) next(item *node, depth int) string {
	depth = min(max(depth, 0), listLevels-1)
	if start := item.number("start-value", -1); start >= 0 {
		c.instances[""].restarts[depth] = start
	}
	return c.marker("", depth)
}
