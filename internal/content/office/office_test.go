package office

import (
	"archive/zip"
	"bytes"
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/corral/corral/internal/content/parts"
)

var update = flag.Bool("update", false, "rewrite the expected texts in testdata")

func mask(text string) string { return strings.ReplaceAll(text, "open|sesame", "[redacted]") }

// reading is a document's wanted parts as one masked text.
type reading struct{ Body, Unit string }

func extract(data []byte, from, to int) (reading, error) {
	out := &parts.Collector{Range: parts.Range{From: from, To: to}, Mask: mask}
	err := Read(context.Background(), bytes.NewReader(data), int64(len(data)), out)
	var texts []string
	for _, part := range out.Parts {
		if part.Text != "" {
			texts = append(texts, part.Text)
		}
	}
	return reading{mask(strings.Join(texts, "\n\n")), out.Unit}, err
}

func sample(t testing.TB, name string) []byte {
	t.Helper()
	data, err := os.ReadFile("testdata/" + name)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

// pack makes a document whose main part refers to each other part by its name, as both id and kind.
func pack(main string, parts ...string) []byte {
	var archive bytes.Buffer
	writer := zip.NewWriter(&archive)
	add := func(name, content string) {
		file, _ := writer.Create(name)
		_, _ = io.WriteString(file, strings.ReplaceAll(content, " r:id", ` xmlns:r="x/relationships" r:id`))
	}
	add("_rels/.rels", `<Relationships><Relationship Id="1" Type="x/officeDocument" Target="/d/main.xml"/></Relationships>`)
	add("d/main.xml", main)
	var relations strings.Builder
	for i := 0; i < len(parts); i += 2 {
		fmt.Fprintf(&relations, `<Relationship Id="%[1]s" Type="x/%[1]s" Target="%[1]s.xml"/>`, parts[i])
		add("d/"+parts[i]+".xml", parts[i+1])
	}
	add("d/_rels/main.xml.rels", "<Relationships>"+relations.String()+"</Relationships>")
	_ = writer.Close()
	return archive.Bytes()
}

func packSheet(rows string, parts ...string) []byte {
	return pack(`<workbook><sheet name="S" r:id="s"/></workbook>`, append(parts, "s", "<worksheet>"+rows+"</worksheet>")...)
}

func zipped(namesAndContents ...string) []byte {
	var archive bytes.Buffer
	writer := zip.NewWriter(&archive)
	for pair := range slices.Chunk(namesAndContents, 2) {
		file, _ := writer.Create(pair[0])
		_, _ = io.WriteString(file, pair[1])
	}
	_ = writer.Close()
	return archive.Bytes()
}

func packODF(styles, body string, others ...string) []byte {
	return zipped(append(others, "META-INF/manifest.xml", "<manifest/>", contentPart, "<content>"+styles+"<body>"+body+"</body></content>")...)
}

// Each sample is named after the program that saved it.
func TestRealDocuments(t *testing.T) {
	for name, expected := range map[string]string{
		"libreoffice.docx": "libreoffice.docx.md", "python-docx.docx": "python-docx.docx.md",
		"libreoffice.pptx": "libreoffice.pptx.md", "pptxgenjs.pptx": "pptxgenjs.pptx.md",
		"libreoffice.xlsx": "libreoffice.xlsx.md", "openpyxl.xlsx": "openpyxl.xlsx.md", "openpyxl-1904.xlsx": "openpyxl.xlsx.md",
		"libreoffice.odt": "libreoffice.odt.md", "libreoffice.odp": "libreoffice.odp.md", "libreoffice.ods": "libreoffice.ods.md",
	} {
		text, err := extract(sample(t, name), 0, 0)
		if err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		if *update {
			if err := os.WriteFile("testdata/"+expected, []byte(text.Body+"\n"), 0o644); err != nil {
				t.Fatal(err)
			}
		}
		if want := strings.ReplaceAll(string(sample(t, expected)), "\r\n", "\n"); text.Body+"\n" != want {
			t.Errorf("%s reads:\n%s\nwant:\n%s", name, text.Body, want)
		}
	}
}

func TestRanges(t *testing.T) {
	for _, c := range []struct {
		name       string
		from, to   int
		has, lacks string
	}{
		{"pptxgenjs.pptx", 2, 2, "Skagen", "Stop 1"},
		{"pptxgenjs.pptx", 11, 99, "## Slide 11: Stop 11", "Stop 10"},
		{"libreoffice.xlsx", 2, 2, "## Sheet 2: Sums", "Tides"},
		{"libreoffice.ods", 2, 2, "## Sheet 2: Sums", "Tides"},
		{"libreoffice.odt", 6, 6, "2. The owner", "Counted from delivery"},
		{"libreoffice.docx", 0, 2, "Counted from delivery", "tenant"},
		{"libreoffice.docx", 6, 6, "2. The owner", "Counted from delivery"},
	} {
		text, err := extract(sample(t, c.name), c.from, c.to)
		if err != nil || !strings.Contains(text.Body, c.has) || strings.Contains(text.Body, c.lacks) {
			t.Errorf("%+v: %v\n%s", c, err, text.Body)
		}
	}
}

func TestDetails(t *testing.T) {
	slide := func(text string) string { return "<sld><sp><p><r><t>" + text + "</t></r></p></sp></sld>" }
	item := func(list string) string {
		return `<p><pPr><numPr><numId val="` + list + `"/></numPr></pPr><r><t>x</t></r></p>`
	}
	var diagonal strings.Builder
	for i := 1; i <= 5000; i++ {
		fmt.Fprintf(&diagonal, `<row><c r="%s%d"><v>1</v></c></row>`, columnName(i), i)
	}
	for name, c := range map[string]struct {
		document []byte
		want     string
	}{
		"slides follow the presentation's order": {
			pack(`<presentation><sldIdLst><sldId id="1" r:id="slide2"/><sldId id="2" r:id="slide1"/></sldIdLst></presentation>`,
				"slide1", slide("later"), "slide2", slide("sooner")),
			"## Slide 1\n\nsooner\n\n## Slide 2\n\nlater",
		},
		"moved text and deleted rows are left out": {
			pack(`<document><p><moveFrom><r><t>old</t></r></moveFrom><moveTo><r><t>new</t></r></moveTo></p>` +
				`<tbl><tr><trPr><del/></trPr><tc><p><r><t>gone</t></r></p></tc></tr><tr><tc><p><r><t>kept</t></r></p></tc></tr></tbl></document>`),
			"new\n\n| kept |\n| --- |",
		},
		"a list starts again": {
			pack("<document>"+item("1")+item("1")+item("2")+item("2")+"</document>", "numbering",
				`<n><abstractNum abstractNumId="0"><lvl ilvl="0"><start val="4"/><numFmt val="upperRoman"/><lvlText val="%1)"/></lvl></abstractNum>`+
					`<num numId="1"><abstractNumId val="0"/></num>`+
					`<num numId="2"><abstractNumId val="0"/><lvlOverride ilvl="0"><startOverride val="1"/></lvlOverride></num></n>`),
			"IV) x\n\nV) x\n\nI) x\n\nII) x",
		},
		"a secret is masked across runs and before escaping": {
			pack(`<document><tbl><tr><tc><p><r><t>open|</t></r><r><t>sesame</t></r></p></tc></tr></tbl></document>`), "| [redacted] |",
		},
		"inline strings, errors and cells with no reference": {
			packSheet(`<row><c t="inlineStr"><is><r><t>a_x000A_</t></r><r><t>b</t></r><rPh><t>aid</t></rPh></is></c><c t="e"><v>#DIV/0!</v></c></row>`),
			"| 1 | a<br>b | #DIV/0! |",
		},
		"a scattered sheet is listed":             {packSheet(diagonal.String()), "A1: 1\nB2: 1\n"},
		"a part may start with a byte order mark": {pack("\ufeff<document><p><r><t>é</t></r></p></document>"), "é"},
	} {
		if text, err := extract(c.document, 0, 0); err != nil || !strings.Contains(text.Body, c.want) {
			t.Errorf("%s: %v\n%.500s", name, err, text.Body)
		}
	}
}

func TestRefusalsNameTheCause(t *testing.T) {
	whole := sample(t, "libreoffice.docx")
	corrupt := bytes.Clone(whole)
	corrupt[bytes.Index(corrupt, []byte("word/document.xml"))+200] ^= 0xff
	var empty bytes.Buffer
	_ = zip.NewWriter(&empty).Close()
	for _, c := range []struct {
		document []byte
		want     string
	}{
		{whole[:len(whole)/2], "damaged"},
		{corrupt, "damaged"},
		{pack("<document><p>"), "damaged"},
		{pack(`<workbook><sheet r:id="lost"/></workbook>`), "missing"},
		{empty.Bytes(), "not a Word"},
		{zipped("META-INF/manifest.xml", "<manifest><file-entry><encryption-data/></file-entry></manifest>"), "encrypted"},
		{packODF("", `<spreadsheet><table><table-row number-rows-repeated="2000000000"><table-cell number-columns-repeated="2000000000"><p>x</p></table-cell></table-row></table></spreadsheet>`), "MiB of text"},
		{pack("<document>" + strings.Repeat(" ", smallPart) + "</document>"), "expands"},
		{pack("<document>" + strings.Repeat("<p>", maxDepth+1)), "nested"},
		{packSheet("<row>"+strings.Repeat(`<c t="s"><v>0</v></c>`, 20)+"</row>", "sharedStrings", "<si><t>"+strings.Repeat("x", 1<<20)+"</t></si>"), "MiB of text"},
	} {
		if _, err := extract(c.document, 0, 0); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("got %v, want %q", err, c.want)
		}
	}
}

func TestCancelling(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	data := sample(t, "libreoffice.docx")
	if err := Read(ctx, bytes.NewReader(data), int64(len(data)), &parts.Collector{Mask: mask}); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

// The same XML serves as every part, since random bytes never get past the ZIP checksum.
func FuzzExtract(f *testing.F) {
	f.Add(`<document><style styleId="a"><basedOn val="a"/></style><p><pPr><pStyle val="a"/><numPr><numId val="1"/><ilvl val="2"/></numPr></pPr>` +
		`<r><t>x</t><footnoteReference id="1"/></r></p><abstractNum><lvl ilvl="2"><lvlText val="%1"/></lvl></abstractNum><num numId="1"/>` +
		`<tbl><tr><tc><tcPr><gridSpan val="2"/></tcPr></tc></tr></tbl></document>`)
	f.Add(`<workbook><sheet r:id="styles"/><cellXfs><xf numFmtId="14"/></cellXfs><si><t>a</t></si><row r="2"><c r="B2" s="0"><v>3</v></c><c t="s"><v>0</v></c></row></workbook>`)
	f.Add(`<presentation><sldIdLst><sldId r:id="styles"/></sldIdLst><sld><sp><p><pPr lvl="8"><buAutoNum/></pPr><r><t>a</t></r></p></sp></sld></presentation>`)
	f.Add(`<document><p><oMath><d><dPr><begChr/></dPr><e><f><num/></f></e></d></oMath><r><sym font="Symbol" char="F0FF"/><drawing><chart r:id="styles"/></drawing></r></p>` +
		`<ser><cat><lvl><pt idx="1"><v>a</v></pt></lvl></cat><val><pt idx="2"/></val></ser></document>`)
	f.Add(`<text><list-style name="l"><list-level-style-number level="2" display-levels="2"/></list-style><list style-name="l"><list-item><h outline-level="3">a<s c="2"/>` +
		`<frame><object href="o"/></frame></h></list-item></list><chart><frame><object href="o"/></frame></chart><math><mmultiscripts><mi/><mprescripts/><mn/></mmultiscripts></math></text>`)
	f.Add(`<spreadsheet><table><table-row number-rows-repeated="2"><table-cell value="1.5" number-columns-repeated="3"><p>2</p></table-cell></table-row></table></spreadsheet>`)
	f.Fuzz(func(t *testing.T, xml string) {
		for _, document := range [][]byte{pack(xml, "styles", xml, "numbering", xml, "sharedStrings", xml), packODF("", xml, "o/content.xml", xml)} {
			if text, err := extract(document, 0, 0); err == nil && (text.Unit == "" || len(text.Body) > 2*parts.MaxBytes) {
				t.Errorf("%d bytes of %q", len(text.Body), text.Unit)
			}
		}
	})
}

func BenchmarkSheet(b *testing.B) {
	for _, rows := range []int{5_000, 50_000} {
		var sheet strings.Builder
		for row := range rows {
			sheet.WriteString("<row>")
			for column := range 10 {
				fmt.Fprintf(&sheet, `<c s="0"><v>%d.5</v></c>`, row*column)
			}
			sheet.WriteString("</row>")
		}
		document := packSheet(sheet.String(), "styles", `<cellXfs><xf numFmtId="4"/></cellXfs>`)
		b.Run(fmt.Sprint(rows*10, " cells"), func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				if _, err := extract(document, 0, 0); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}

func TestADocumentOfOnePart(t *testing.T) {
	document := zipped("word/document.xml", "<document><body><p><r><t>High water</t></r></p></body></document>")
	if text, err := extract(document, 0, 0); err != nil || text.Body != "High water" {
		t.Errorf("got %q, %v", text.Body, err)
	}
}

func TestAParagraphStyleHidesText(t *testing.T) {
	document := pack(`<document><p><pPr><pStyle val="Note"/></pPr><r><t>hidden</t></r><r><rPr><vanish val="0"/></rPr><t>seen</t></r></p></document>`,
		"styles", `<styles><style styleId="Note"><rPr><vanish/></rPr></style></styles>`)
	if text, err := extract(document, 0, 0); err != nil || text.Body != "seen" {
		t.Errorf("got %q, %v", text.Body, err)
	}
}

func TestAPowerIsNotRunIntoItsNumber(t *testing.T) {
	for _, document := range [][]byte{
		pack(`<document><p><r><t>10</t></r><r><rPr><vertAlign val="superscript"/></rPr><t>6</t></r></p></document>`),
		pack(`<presentation><sldIdLst><sldId r:id="s"/></sldIdLst></presentation>`,
			"s", `<sld><sp><p><r><t>10</t></r><r><rPr baseline="30000"/><t>6</t></r></p></sp></sld>`),
	} {
		if text, err := extract(document, 0, 0); err != nil || !strings.HasSuffix(text.Body, "10^6") {
			t.Errorf("got %q, %v", text.Body, err)
		}
	}
}

func TestAnOldMacroModuleIsNoSheet(t *testing.T) {
	data := pack(`<workbook><sheet name="Module1" state="veryHidden" r:id=""/><sheet name="Totals" r:id="s"/></workbook>`,
		"s", `<worksheet><row><c><v>42</v></c></row></worksheet>`)
	got, err := extract(data, 0, 0)
	if err != nil || !strings.Contains(got.Body, "Sheet 1: Totals") || !strings.Contains(got.Body, "42") {
		t.Errorf("got %q, %v", got.Body, err)
	}
}
