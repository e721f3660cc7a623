package gitfile

import (
	"math/rand/v2"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/corral/corral/test/testneed"
)

var configs = []string{
	"[branch.main]\nremote = origin\n[core]\nhooksPath = h\n",
	"[user]\nname = Jos\xe9\n[core]hookspath=h",
	"\uFEFF[Core]\r\n\tBare\r\n\tx = a \\\r\n b ; note\r\n",
	"[a \"b \\\" \\x.c\"] k = \" q # \" r\\t\n",
	"[a.B \"C\"]\nk=\n#[x]\n;\nl = \"\" v",
	"[a]\nk = \"open\n", "[a]\nk = \\q\n", "[a]\nk # no\n", "[a b]\n", "[]\nk=v", "[a]\n1k = v\n", "[a \"b\" ]\n", "[a",
}

// The parser must agree with git on which files are valid, and on what they say.
func TestConfigIsReadAsGitReadsIt(t *testing.T) {
	git := testneed.Program(t, "git")
	random := rand.New(rand.NewPCG(1, 2))
	pieces := []string{"\n[a]", "\n[a.b]", "\n[c \"D\"]", "\nk", "\nK2=", "\nk = ", "v", "v", " ", "\"", "\\", "\\\n", "\\n", "#", ";", "\r\n", "\xe9", "]"}
	texts := slices.Clone(configs)
	for range 150 {
		text := "[s]\nk="
		for range random.IntN(8) {
			text += pieces[random.IntN(len(pieces))]
		}
		texts = append(texts, text)
	}
	for _, text := range texts {
		command := exec.Command(git, "config", "--file", "-", "--list", "-z")
		command.Stdin, command.Dir, command.Env = strings.NewReader(text), t.TempDir(), []string{}
		listed, refused := command.Output()
		settings, err := ParseConfig([]byte(text))
		if (err == nil) != (refused == nil) {
			t.Errorf("%q: we say %v, and git %v", text, err, refused)
		}
		var got, want []string
		for _, s := range settings {
			got = append(got, strings.Replace(s.Key(), "*", s.Subsection, 1)+"\n"+s.Value)
		}
		for _, item := range strings.FieldsFunc(string(listed), func(r rune) bool { return r == 0 }) {
			if !strings.Contains(item, "\n") {
				item += "\ntrue"
			}
			want = append(want, item)
		}
		if err == nil && !slices.Equal(got, want) {
			t.Errorf("%q: got %q, want %q", text, got, want)
		}
	}
}

func FuzzParseConfig(f *testing.F) {
	for _, text := range configs {
		f.Add([]byte(text))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		settings, _ := ParseConfig(data)
		for _, setting := range settings {
			setting.Scripts()
			if again, err := ParseConfig([]byte(setting.String())); setting.Section != "" && !slices.Equal(again, []Setting{setting}) {
				t.Errorf("%q came back as %q, %v", setting, again, err)
			}
		}
	})
}

func TestHarmlessChange(t *testing.T) {
	const before = "[core]\nbare = false\nfsmonitor = watch\n"
	for added, want := range map[string]bool{
		"[user]\nname = A\n[pull]\nrebase = true":                                     true,
		"[remote \"o\"]\nurl = git@x.example:a.git\nfetch = +refs/*:refs/*":           true,
		"[remote \"o\"]\nurl = https://[::1]/a\n[branch.main]\nremote = o\nmerge = m": true,
		"[remote \"o\"]\nurl = ext::sh -c x":                                          false,
		"[remote \"o\"]\nurl = helper://x":                                            false,
		"[remote \"o\"]\nuploadpack = x":                                              false,
		"[branch \"m\"]\nmergeoptions = -s x":                                         false,
		"[user]name = A\n[core]fsmonitor = x":                                         false,
		"[user \"x\"]\ny = z":                                                         false,
		"[core]\nworktree = /":                                                        false,
		"[include]\npath = x":                                                         false,
		"[user]\nname = a\x00":                                                        false,
		"[user":                                                                       false,
	} {
		if got := HarmlessChange([]byte(before), []byte(before+added)); got != want {
			t.Errorf("%q: got %v", added, got)
		}
	}
	if HarmlessChange([]byte(before), nil) {
		t.Error("a setting that runs a program may be dropped")
	}
}

func TestScripts(t *testing.T) {
	for line, want := range map[string]string{
		"tools/clean %f":                                    "tools/clean",
		"python3 -u strip.py --keep":                        "strip.py",
		`"my tools/a" | sh 'b c'`:                           "my tools/a,b c",
		`!f() { "$(git rev-parse --show-toplevel)/x"; }; f`: "./x",
		"git-lfs clean -- %f":                               "",
	} {
		if run, _ := (Setting{"filter", "x", "clean", line}).Scripts(); strings.Join(run, ",") != want {
			t.Errorf("%s: got %q", line, run)
		}
	}
}
