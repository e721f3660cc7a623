package formula

import (
	"slices"
	"strings"
	"unicode/utf8"
)

// FromMathML converts what a reader sees of an equation. Annotations, which nobody sees, are left out.
func FromMathML(e Element) string {
	if e.Name == "annotation" || e.Name == "annotation-xml" || e.Name == "mphantom" {
		return ""
	}
	children := each(e.Children, FromMathML)
	all := literal(strings.TrimSpace(e.Text)) + strings.Join(children, "")
	at := append(slices.Clone(children), "", "", "") // a missing argument is empty
	switch e.Name {
	case "mi":
		if utf8.RuneCountInString(all) > 1 {
			return command("mathrm", all)
		}
	case "mtext", "ms":
		return command("text", literal(e.Text)+strings.Join(children, ""))
	case "mspace":
		return " "
	case "mfrac":
		thickness := e.Attributes["linethickness"]
		return fraction(at[0], at[1], thickness == "" || strings.Trim(thickness, "0.empxt") != "")
	case "msqrt":
		return root("", all)
	case "mroot":
		return root(at[1], at[0])
	case "msub", "munder":
		return scripts(at[0], at[1], "")
	case "msup":
		return scripts(at[0], "", at[1])
	case "msubsup", "munderover":
		return scripts(at[0], at[1], at[2])
	case "mover":
		return over(at[1], at[0])
	case "mmultiscripts":
		return multiscripts(e, at)
	case "mfenced":
		return literal(e.attribute("open", "(")) + strings.Join(children, ",") + literal(e.attribute("close", ")"))
	case "menclose":
		if strings.Contains(e.Attributes["notation"], "strike") {
			return command("cancel", all)
		}
		return command("enclose", e.attribute("notation", "longdiv"), all)
	case "mtable":
		return matrix(children)
	case "mtr", "mlabeledtr":
		return strings.Join(children, " & ")
	case "apply": // content markup: an operator and its arguments
		return at[0] + "(" + strings.Join(children[min(1, len(children)):], ", ") + ")"
	case "plus", "minus", "times", "divide", "power", "root", "eq", "neq", "lt", "gt", "leq", "geq", "sin", "cos", "tan", "ln", "log":
		return command("mathrm", e.Name)
	}
	return all
}

// multiscripts writes a base with pairs of scripts after it and, past <mprescripts>, before it.
func multiscripts(e Element, at []string) string {
	var before, after strings.Builder
	side := &after
	for i := 1; i < len(e.Children); i++ {
		if e.Children[i].Name == "mprescripts" {
			side = &before
			continue
		}
		side.WriteString(scripts("", at[i], at[i+1]))
		i++
	}
	return before.String() + at[0] + after.String()
}

func (e Element) attribute(name, otherwise string) string {
	if value, set := e.Attributes[name]; set {
		return value
	}
	return otherwise
}
