package office

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
)

const (
	listLevels      = 9
	maxLists        = 50_000
	maxMarkerLength = 100
)

// lists numbers paragraphs as Word does, since a contract's text refers to those numbers.
type lists struct {
	definitions map[string]*listDefinition
	instances   map[string]*listInstance
}

type listDefinition struct {
	levels [listLevels]listLevel
	counts [listLevels]int // items so far, shared by its instances
}

type listLevel struct {
	format, pattern string
	start           int
}

type listInstance struct {
	definition string
	levels     map[int]listLevel // those that it overrides
	restarts   map[int]int       // the number that a level starts again from, at its first use
}

func readLists(main part) (*lists, error) {
	found := &lists{map[string]*listDefinition{}, map[string]*listInstance{}}
	return found, main.eachRelated("numbering", func(n *node) error {
		if len(found.definitions)+len(found.instances) > maxLists {
			return fmt.Errorf("it has more than the limit of %d lists", maxLists)
		}
		if n.name == "num" {
			found.instances[n.attr("numId")] = instanceOf(n)
			return nil
		}
		definition := &listDefinition{}
		for level := range n.all("lvl") {
			if i := level.number("ilvl", -1); i >= 0 && i < listLevels {
				definition.levels[i] = levelOf(level)
			}
		}
		found.definitions[n.attr("abstractNumId")] = definition
		return nil
	}, "abstractNum", "num")
}

func instanceOf(n *node) *listInstance {
	instance := &listInstance{n.child("abstractNumId").attr("val"), map[int]listLevel{}, map[int]int{}}
	for override := range n.all("lvlOverride") {
		i := override.number("ilvl", 0)
		if level := override.child("lvl"); level != nil {
			instance.levels[i] = levelOf(level)
		}
		if start := override.child("startOverride"); start != nil {
			instance.restarts[i] = start.number("val", 1)
		}
	}
	return instance
}

func levelOf(n *node) listLevel {
	pattern := fmt.Sprintf("%.*s", maxMarkerLength, n.child("lvlText").attr("val"))
	return listLevel{n.child("numFmt").attr("val"), pattern, n.child("start").number("val", 1)}
}

// marker counts one more item, and returns what stands before it.
func (l *lists) marker(id string, depth int) string {
	instance := l.instances[id]
	if instance == nil || l.definitions[instance.definition] == nil {
		return ""
	}
	definition := l.definitions[instance.definition]
	level := func(i int) listLevel { return cmp.Or(instance.levels[i], definition.levels[i]) }
	definition.counts[depth]++
	clear(definition.counts[depth+1:])
	if start, restarts := instance.restarts[depth]; restarts {
		definition.counts[depth] = start - level(depth).start + 1
		delete(instance.restarts, depth)
	}
	text := level(depth).pattern
	switch {
	case level(depth).format == "bullet" || level(depth) == listLevel{}:
		return "- "
	case level(depth).format == "none" || text == "":
		return ""
	}
	for i := range depth + 1 {
		number := level(i).start + definition.counts[i] - 1
		if i < depth {
			number = max(number, level(i).start)
		}
		text = strings.ReplaceAll(text, "%"+strconv.Itoa(i+1), numeral(number, level(i).format))
	}
	return text + " "
}

func numeral(number int, format string) string {
	var text string
	switch {
	case strings.HasSuffix(format, "Letter") && number > 0 && number <= 26*4:
		text = strings.Repeat(string(rune('a'+(number-1)%26)), (number-1)/26+1)
	case strings.HasSuffix(format, "Roman") && number > 0 && number < 400:
		ones := []string{"", "i", "ii", "iii", "iv", "v", "vi", "vii", "viii", "ix"}
		tens := []string{"", "x", "xx", "xxx", "xl", "l", "lx", "lxx", "lxxx", "xc"}
		text = strings.Repeat("c", number/100) + tens[number/10%10] + ones[number%10]
	case format == "decimalZero":
		return fmt.Sprintf("%02d", number)
	default:
		return strconv.Itoa(number)
	}
	if strings.HasPrefix(format, "upper") {
		return strings.ToUpper(text)
	}
	return text
}
