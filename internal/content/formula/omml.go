package formula

import (
	"slices"
	"strings"
)

// FromOMML converts an equation of Word or PowerPoint.
func FromOMML(e Element) string {
	part := func(name string) string { return FromOMML(e.child(name)) }
	switch e.Name {
	case "t":
		return literal(e.Text)
	case "del", "moveFrom":
		return ""
	case "f":
		return fraction(part("num"), part("den"), e.property("type", "") != "noBar")
	case "rad":
		return root(part("deg"), part("e"))
	case "sSub", "sSup", "sSubSup":
		return scripts(part("e"), part("sub"), part("sup"))
	case "sPre":
		return scripts("", part("sub"), part("sup")) + part("e")
	case "nary":
		return scripts(e.property("chr", "∫"), part("sub"), part("sup")) + "{" + part("e") + "}"
	case "d":
		inside := strings.Join(each(e.named("e"), FromOMML), e.property("sepChr", "|"))
		return literal(e.property("begChr", "(")) + inside + literal(e.property("endChr", ")"))
	case "func":
		return part("fName") + " {" + part("e") + "}"
	case "limLow":
		return command("underset", part("lim"), part("e"))
	case "limUpp":
		return over(part("lim"), part("e"))
	case "acc":
		return over(e.property("chr", "^"), part("e"))
	case "bar":
		if e.property("pos", "bot") == "top" {
			return command("overline", part("e"))
		}
		return command("underline", part("e"))
	case "groupChr":
		if e.property("pos", "bot") == "top" {
			return over(e.property("chr", "⏟"), part("e"))
		}
		return command("underset", e.property("chr", "⏟"), part("e"))
	case "borderBox":
		if e.isOn("strikeH") || e.isOn("strikeBLTR") || e.isOn("strikeTLBR") {
			return command("cancel", part("e"))
		}
	case "phant":
		if slices.Contains(switchedOff, e.property("show", "")) {
			return ""
		}
	case "m":
		return matrix(each(e.named("mr"), FromOMML))
	case "mr":
		return strings.Join(each(e.named("e"), FromOMML), " & ")
	case "eqArr":
		return matrix(each(e.named("e"), FromOMML))
	case "oMathPara":
		return strings.Join(each(e.named("oMath"), FromOMML), ` \\ `)
	}
	return strings.Join(each(e.Children, FromOMML), "")
}

var switchedOff = []string{"0", "false", "off"}

// property returns a setting of an element such as <d>, which keeps them in <dPr>.
func (e Element) property(name, otherwise string) string {
	setting := e.child(e.Name + "Pr").child(name)
	if setting.Name == "" {
		return otherwise
	}
	return setting.Attributes["val"]
}

func (e Element) isOn(name string) bool { return !slices.Contains(switchedOff, e.property(name, "0")) }

func (e Element) named(name string) []Element {
	return slices.DeleteFunc(slices.Clone(e.Children), func(child Element) bool { return child.Name != name })
}
