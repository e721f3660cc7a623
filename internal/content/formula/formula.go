// Package formula writes the equations of documents and web pages as TeX. Signs such as π and ≤ stay as they are.
package formula

import (
	"strings"
	"unicode/utf8"
)

// Element is an XML element of an equation. Names have no prefix.
type Element struct {
	Name, Text string
	Attributes map[string]string
	Children   []Element
}

// Inline sets TeX apart from the text around it.
func Inline(tex string) string {
	if tex = strings.TrimSpace(tex); tex == "" {
		return ""
	}
	return "$" + tex + "$"
}

func (e Element) child(name string) Element {
	for _, child := range e.Children {
		if child.Name == name {
			return child
		}
	}
	return Element{}
}

func each(elements []Element, write func(Element) string) []string {
	texts := make([]string, len(elements))
	for i, element := range elements {
		texts[i] = write(element)
	}
	return texts
}

func command(name string, arguments ...string) string {
	return `\` + name + "{" + strings.Join(arguments, "}{") + "}"
}

// literal escapes the braces that a reader sees, which TeX would take for grouping.
func literal(text string) string {
	return strings.ReplaceAll(strings.ReplaceAll(text, "{", `\{`), "}", `\}`)
}

func fraction(above, below string, hasBar bool) string {
	if !hasBar {
		return "{" + above + ` \atop ` + below + "}"
	}
	return command("frac", above, below)
}

func root(degree, radicand string) string {
	if degree != "" {
		degree = "[" + degree + "]"
	}
	return command("sqrt"+degree, radicand)
}

func scripts(base, below, above string) string {
	if utf8.RuneCountInString(base) != 1 {
		base = "{" + base + "}"
	}
	if below != "" {
		base += "_{" + below + "}"
	}
	if above != "" {
		base += "^{" + above + "}"
	}
	return base
}

func matrix(rows []string) string {
	return `\begin{matrix}` + strings.Join(rows, ` \\ `) + `\end{matrix}`
}

// over puts an accent, or anything else, above a base.
func over(mark, base string) string {
	accents := map[string]string{
		"\u0302": "hat", "^": "hat", "\u0303": "tilde", "~": "tilde", "\u0307": "dot", "˙": "dot", "\u0308": "ddot", "¨": "ddot",
		"\u0304": "overline", "\u0305": "overline", "¯": "overline", "‾": "overline", "\u20d7": "vec", "→": "vec",
	}
	if name := accents[mark]; name != "" {
		return command(name, base)
	}
	return command("overset", mark, base)
}
