package variables

import (
	"os"
	"path/filepath"
	"testing"
)

func TestAValueIsReadWhole(t *testing.T) {
	for line, want := range map[string]string{
		`A=pass#word`:            `pass#word`,
		`A=#word`:                `#word`,
		`A=it's"a"\n$B`:          `it's"a"\n$B`,
		`A = café # the old one`: `café`,
		"A=b==\t# c":             `b==`,
		`A= # to come`:           ``,
		`export A="b # c" # d`:   `b # c`,
		`A='b\n'`:                `b\n`,
		"# A=it's\nA=b":          `b`,
	} {
		path := filepath.Join(t.TempDir(), "vars")
		if err := os.WriteFile(path, []byte(line), 0o600); err != nil {
			t.Fatal(err)
		}
		own, err := Load(path)
		if got := own["A"]; got != want || err != nil {
			t.Errorf("%s: got %q, %v", line, got, err)
		}
	}
}
