package numfmt

import "testing"

func TestShow(t *testing.T) {
	const accounting = `_("$"* #,##0.00_);_("$"* \(#,##0.00\);_("$"* "-"??_);_(@_)`
	for _, c := range []struct {
		code   string
		number float64
		want   string
	}{
		{"", 0.30000000000000004, "0.3"}, {"General", -12, "-12"}, {"General", 0.00001, "0.00001"}, {"", 1e21, "1E+21"}, {"@", 7, "7"},
		{`General" kg"`, 2.5, "2.5 kg"}, {"0", 2.5, "3"}, {"0.00", -0.001, "0.00"}, {"#.##", 0.5, ".5"}, {"0.0#", 3, "3.0"},
		{"#,##0", 1234567, "1,234,567"}, {"#,##0", 0, "0"}, {"#,##0,", 1234567, "1,235"}, {"000-0000", 5551234, "555-1234"},
		{"0%", 0.075, "8%"}, {`0"%"`, 7, "7%"}, {"$0.00", -3, "-$3.00"}, {"[$£-809]#,##0", 1200, "£1,200"}, {"0.0;[Red]-0.0", -2, "-2.0"},
		{accounting, 1234.5, "$1,234.50"}, {accounting, -1234.5, "$(1,234.50)"}, {accounting, 0, "$-"}, {";;;", 5, ""},
		{`[>=1000]0.0,"k";0`, 1500, "1.5k"}, {`[>=1000]0.0,"k";0`, -15, "-15"}, {`[=1]"yes";[=0]"no"`, 0, "no"},
		{"0.00E+00", 0.00012, "1.20E-04"}, {"0.0E+0", 99999, "1.0E+5"}, {"##0.0E+0", 12345, "12.3E+3"},
		{"# ??/??", 3.14159, "3 14/99"}, {"# ?/8", 0.5, "4/8"}, {"?/?", 1.5, "3/2"}, {"# ?/?", 2, "2"}, {"# ?/?", 0, "0"},
		{BuiltIn(14), 45351, "2024-02-29"}, {BuiltIn(14), 1, "1900-01-01"}, {BuiltIn(14), 61, "1900-03-01"}, {BuiltIn(14), 1e9, "1000000000"},
		{"DD.MM.YYYY", 45351, "29.02.2024"}, {"[$-409]mmm\\ d, yy;@", 45351, "Feb 29, 24"}, {"m/d/yy h:mm", 45351.75, "2/29/24 18:00"},
		{"h:mm AM/PM", 0, "12:00 AM"}, {"hh:mm", 0.354166666666667, "08:30"}, {"mm:ss.00", 61.25 / 86400, "01:01.25"},
		{"[mm]:ss", 0.05, "72:00"}, {"[h]:mm", -0.25, "-6:00"}, {`yyyy"年"m"月"`, 45351, "2024年2月"},
	} {
		if got := New(c.code).Show(c.number, false); got != c.want {
			t.Errorf("%v as %s = %q, want %q", c.number, c.code, got, c.want)
		}
	}
	if got := New(BuiltIn(14)).Show(0, true); got != "1904-01-01" {
		t.Errorf("day 0 from 1904 = %s", got)
	}
}

func TestDescribeAddsWhatTheFormatHides(t *testing.T) {
	for _, c := range []struct {
		code   string
		number float64
		want   string
	}{
		{"0", 4.6, "5 [=4.6]"}, {"0.00", 4.6, "4.60"}, {"0.0%", 0.256, "25.6%"}, {"#,##0,", 1000, "1 [=1000]"}, {";;;", 5, "[=5]"},
		{"0;[Red]0", -5, "5 [=-5]"}, {"$#,##0;($#,##0)", -1200, "($1,200)"}, {`"yes";;"no"`, 0, "no [=0]"}, {"General", 0.1, "0.1"},
		{"dd/mm/yyyy", 45720, "04/03/2025 [=2025-03-04]"}, {"yyyy-mm-dd", 45720, "2025-03-04"}, {"yyyy-mm-dd", 45720.5, "2025-03-04 [=2025-03-04 12:00]"},
		{"d mmmm yyyy", 45720, "4 March 2025"}, {"mmm", 45720, "Mar [=2025-03-04]"}, {`[$-411]ggge"年"m"月"d"日"`, 45418, "2024-05-06"},
		{"h:mm", 0.5, "12:00"}, {"h:mm", 1.5, "12:00 [=36:00:00]"}, {"[h]:mm", 1.5, "36:00"}, {"0 kg", 2, "2 kg"},
	} {
		if got := New(c.code).Describe(c.number, false); got != c.want {
			t.Errorf("%v as %s = %q, want %q", c.number, c.code, got, c.want)
		}
	}
}

func FuzzShow(f *testing.F) {
	for _, code := range []string{`[>1]#,##0.0,%;\(0\)`, "# ??/16", "##0.0E+0", `[h]:mm:ss.00 A/P "x"_)*-`, "[$€-407]General"} {
		f.Add(code, 1234.5678)
	}
	f.Fuzz(func(t *testing.T, code string, number float64) {
		if got := New(code).Describe(number, false); len(got) > 1000+10*len(code) {
			t.Errorf("%v as %q takes %d bytes", number, code, len(got))
		}
	})
}
