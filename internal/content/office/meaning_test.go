package office

import (
	"strings"
	"testing"
)

func paragraph(inside string) []byte { return pack("<document><p>" + inside + "</p></document>") }

func oneSlide(shapes string, parts ...string) []byte {
	relations := `<Relationships><Relationship Id="c" Type="x/chart" Target="c.xml"/></Relationships>`
	files := []string{"ppt/presentation.xml", `<presentation xmlns:r="x/relationships"><sldIdLst><sldId r:id="s"/></sldIdLst></presentation>`,
		"ppt/_rels/presentation.xml.rels", `<Relationships><Relationship Id="s" Target="s.xml"/></Relationships>`,
		"ppt/s.xml", `<sld xmlns:r="x/relationships">` + shapes + "</sld>", "ppt/_rels/s.xml.rels", relations}
	return zipped(append(files, parts...)...)
}

func TestNothingIsMisreadInSilence(t *testing.T) {
	run := func(properties, text string) string { return "<r><rPr>" + properties + "</rPr><t>" + text + "</t></r>" }
	m := func(name, text string) string { return "<" + name + "><r><t>" + text + "</t></r></" + name + ">" }
	half := "<f>" + m("num", "1") + m("den", "2") + "</f>"
	box := func(state string) string {
		return "<r><fldChar><ffData><checkBox>" + state + "</checkBox></ffData></fldChar></r>"
	}
	point := func(index, value string) string { return `<pt idx="` + index + `"><v>` + value + "</v></pt>" }
	const frame = `<graphicFrame><graphic><graphicData><chart r:id="c"/></graphicData></graphic></graphicFrame>`
	for _, c := range []struct {
		document []byte
		want     string
	}{
		{paragraph("<oMath>" + half + "<sSup>" + m("e", "10") + m("sup", "3") + "</sSup><rad><deg/>" + m("e", "9") + "</rad></oMath>"), `$\frac{1}{2}{10}^{3}\sqrt{9}$`},
		{paragraph("<oMath><r><t>2</t></r><d>" + m("e", "x+1") + `</d><d><dPr><begChr val="{"/><endChr val=""/></dPr>` + m("e", "y") + "</d></oMath>"), `$2(x+1)\{y$`},
		{paragraph(`<oMath><nary><naryPr><chr val="∑"/></naryPr>` + m("sub", "i") + m("sup", "n") + m("e", "i") + "</nary><acc>" + m("e", "x") + "</acc></oMath>"), `$∑_{i}^{n}{i}\hat{x}$`},
		{paragraph("<oMath><m><mr>" + m("e", "1") + m("e", "2") + "</mr><mr>" + m("e", "3") + "</mr></m></oMath>"), `$\begin{matrix}1 & 2 \\ 3\end{matrix}$`},
		{oneSlide("<sp><p><r><t>Take </t></r><m><oMath>" + half + "</oMath></m></p></sp>"), `Take $\frac{1}{2}$`},

		{paragraph(run("<strike/>", "1") + run("", "2 on ") + run("<dstrike/>", "Mon") + run("<strike/>", "day ") + run(`<strike val="0"/>`, "Friday")), "~~1~~2 on ~~Monday~~ Friday"},
		{paragraph(run("<strike/>", "open|") + run("<strike/>", "sesame")), "~~[redacted]~~"},
		{pack(`<document><p><r><rPr><rStyle val="b"/></rPr><t>old</t></r></p></document>`, "styles",
			`<s><style styleId="a"><rPr><strike/></rPr></style><style styleId="b"><basedOn val="a"/></style></s>`), "~~old~~"},
		{oneSlide(`<sp><p><r><rPr strike="sngStrike"/><t>old</t></r></p></sp>`), "~~old~~"},
		{packSheet(`<row><c s="0"><v>9</v></c><c t="inlineStr"><is>`+run("", "m")+run(`<vertAlign val="superscript"/>`, "2")+`</is></c></row>`,
			"styles", `<s><fonts><font><strike/></font></fonts><cellXfs><xf/></cellXfs></s>`), "| ~~9~~ | m^2 |"},
		{paragraph(run("", "101") + run(`<vertAlign val="subscript"/>`, "2") + run("", " 2") + run(`<vertAlign val="superscript"/>`, "n")), "101_2 2^n"},

		{paragraph(run("", "5 ") + `<r><sym font="Symbol" char="F06D"/></r>` + run("", "g ") + run(`<rFonts ascii="Symbol"/>`, "\uf0a3 W\u00f2")), "5 μg ≤ Ω∫"},
		{paragraph(`<r><sym font="Wingdings" char="F0FE"/><sym font="Wingdings" char="F021"/></r>`), `☑[Symbol 21 of the font "Wingdings"]`},
		{oneSlide("<sp><p><r><rPr><sym typeface=\"Symbol\"/></rPr><t>5 \uf06dm</t></r></p></sp>"), "5 μm"},

		{paragraph(box(`<default val="1"/><checked val="0"/>`) + box(`<default val="0"/><checked/>`) + box(`<default val="1"/>`)), "[ ][x][x]"},
		{paragraph(`<r><ffData><ddList><result val="1"/><listEntry val="tea"/><listEntry val="milk"/></ddList></ffData></r>`), "milk"},
		{paragraph(`<r><drawing><docPr/><blip/></drawing><pict><imagedata/></pict><object><OLEObject ProgID="Equation.3"/></object></r>`), "[Image][Image][Embedded object: Equation.3]"},
		{pack(`<document><altChunk/></document>`), "[Embedded document]"},
		{oneSlide("<pic><nvPicPr/></pic>"), "[Image]"},

		{oneSlide(frame, "ppt/c.xml", "<ser><cat><lvl>"+point("0", "May")+point("1", "June")+point("2", "May")+"</lvl><lvl>"+point("0", "2030")+point("2", "2031")+
			"</lvl></cat><val>"+point("0", "7")+point("1", "8")+point("2", "9")+"</val></ser>"), "2030 / May = 7; 2030 / June = 8; 2031 / May = 9"},
		{pack(`<document><p><r><drawing><chart r:id="c"/></drawing></r></p></document>`,
			"c", "<ser><cat><formatCode>yyyy-mm-dd</formatCode>"+point("0", "45720")+"</cat><val>"+point("0", "7")+"</val></ser>"), "- 2025-03-04 = 7"},
		{oneSlide(frame), "[Chart or diagram that cannot be read"},
		{zipped("xl/workbook.xml", `<workbook xmlns:r="x/relationships"><sheet r:id="s"/></workbook>`,
			"xl/_rels/workbook.xml.rels", `<R><Relationship Id="s" Target="s.xml"/></R>`, "xl/s.xml", "<worksheet/>",
			"xl/_rels/s.xml.rels", `<R><Relationship Id="1" Type="x/comments" Target="c"/><Relationship Id="2" Type="x/drawing" Target="d"/><Relationship Id="3" Type="x/vmlDrawing" Target="v"/></R>`,
			"xl/c", `<comment ref="B2"><text><t>late</t></text></comment>`, "xl/d", "<pic/>",
			"xl/v", `<shape><font>Paid</font><ClientData ObjectType="Checkbox"><Anchor>1, 5, 2, 0</Anchor><Checked>1</Checked></ClientData></shape>`),
			"Comment on B2: late\n\nAt B3: [x] Paid\n\n[Image]"},

		{packODF(`<style name="s"><text-properties text-line-through-style="solid"/></style><style name="h"><text-properties display="none"/></style>`,
			`<text><tracked-changes><p>gone</p></tracked-changes><p>a<s c="2"/><span style-name="s">old</span><span style-name="h">unseen</span> new<frame><object href="./o"/><image/></frame></p></text>`,
			"o/content.xml", "<math><msqrt><mn>2</mn></msqrt></math>"), `a  ~~old~~ new$\sqrt{2}$`},
		{packODF("", `<text><forms><checkbox id="c" current-state="checked"/></forms><p><control control="c"/> Yes <frame><image/></frame></p></text>`), "[x] Yes [Image]"},
		{packODF("", `<spreadsheet><table><table-row number-rows-repeated="9"/><table-row number-rows-repeated="2"><table-cell number-columns-repeated="2"/>`+
			`<table-cell value="4.6"><p>5</p></table-cell><table-cell date-value="2025-03-04"><p>04/03/25</p></table-cell></table-row></table></spreadsheet>`),
			"|  | C | D |\n| --- | --- | --- |\n| 10 | 5 [=4.6] | 04/03/25 [=2025-03-04] |\n| 11 |"},

		{pack(`<workbook><sheet r:id="s"/></workbook>`, "s", `<worksheet><cols><col min="1" max="1"/><col min="2" max="3" hidden="1"/></cols>`+
			`<row><c><v>1</v></c><c r="C1"><v>2</v></c><c><v>3</v></c></row><row hidden="1"><c><v>4</v></c></row></worksheet>`),
			"|  | A | C (hidden) | D |\n| --- | --- | --- | --- |\n| 1 | 1 | 2 | 3 |\n| 2 (hidden) | 4 |"},
		{packODF("", `<spreadsheet><table><table-column number-columns-repeated="2"/><table-column visibility="collapse"/>`+
			`<table-row visibility="filter"><table-cell/><table-cell number-columns-repeated="3"><p>5</p></table-cell></table-row></table></spreadsheet>`),
			"|  | B | C (hidden) | D |\n| --- | --- | --- | --- |\n| 1 (hidden) | 5 |"},
	} {
		if text, err := extract(c.document, 0, 0); err != nil || !strings.Contains(text.Body, c.want) {
			t.Errorf("got %q, %v\nwant %q", text.Body, err, c.want)
		}
	}
}
