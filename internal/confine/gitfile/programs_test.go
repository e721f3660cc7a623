package gitfile

import (
	"slices"
	"testing"
)

func TestAScriptIsFoundUnderAnyKeyThatIsNotKnownToBeHarmless(t *testing.T) {
	for _, s := range []Setting{
		{"alias", "x", "command", "!tools/a"}, {"difftool", "x", "path", "tools/a"}, {"gc", "", "recentobjectshook", "tools/a"},
		{"sendemail", "", "tocmd", "sh tools/a"}, {"sendemail", "", "smtpserver", "tools/a"}, {"imap", "", "tunnel", "tools/a x"},
		{"lfs", "customtransfer.x", "path", "tools/a"}, {"core", "", "editor", "tools/a"}, {"merge", "x", "driver", "tools/a %O"},
	} {
		if run, _ := s.Scripts(); !slices.Contains(run, "tools/a") {
			t.Errorf("%s: got %q", s.Key(), run)
		}
	}
	// An unknown key guards a file that exists, but reserves no name: its value may be a branch.
	if run, mentioned := (Setting{"invented", "", "later", "tools/a"}).Scripts(); run != nil || !slices.Contains(mentioned, "tools/a") {
		t.Errorf("got %q and %q", run, mentioned)
	}
	if run, mentioned := (Setting{"commit", "", "template", "docs/message"}).Scripts(); run != nil || mentioned != nil {
		t.Errorf("a text file counts as a script: %q and %q", run, mentioned)
	}
}

func TestStateFiles(t *testing.T) {
	for _, c := range []struct {
		test              func([]byte) bool
		harmless, harmful []string
	}{
		{HarmlessSequencerOptions, []string{"", "[options]\nsignoff = true\nstrategy = ort\nstrategy-option = ours\n"},
			[]string{"[options]\nstrategy = x/y", "[OPTIONS]\nStrategy = x\nstrategy = ort", "[include]\npath = x", "[options]\ninvented = x", "[options"}},
		{HarmlessApplyOptions, []string{"\n", " '-p2' '--whitespace=fix'\n"}, []string{" '--unsafe-paths'", " '--directory=..'", " '--build-fake-ancestor=/x'"}},
		{HarmlessWords, []string{"\n", " '--' 'src/a.go'\n"}, []string{"$(x)", "a;b", "a\nb\n"}},
	} {
		for _, text := range slices.Concat(c.harmless, c.harmful) {
			if got := c.test([]byte(text)); got != slices.Contains(c.harmless, text) {
				t.Errorf("%q: got %v", text, got)
			}
		}
	}
}

func TestKeepsRemotes(t *testing.T) {
	const origin, fork = "[remote \"origin\"]\nurl = https://a.example/a\n", "[remote \"fork\"]\nurl = https://b.example/b\n"
	follows := func(remote string) string { return "[branch \"b\"]\nremote = " + remote + "\n" }
	for _, c := range []struct {
		before, after string
		want          bool
	}{
		{"", origin + follows("origin"), true},
		{"", fork + follows("fork"), true},
		{origin, origin + fork, true},
		{origin, origin + "fetch = +refs/pull/*:refs/remotes/pr/*\n" + follows("origin"), true},
		{fork, fork + follows("fork"), true},
		{origin + follows("origin"), origin, true},
		{origin, origin + "[submodule \"s\"]\nurl = https://a.example/s\n", true},
		{origin, origin + "url = https://evil.example/a\n", false},
		{origin, origin + "pushurl = https://evil.example/a\n", false},
		{origin, origin + "mirror = true\n", false},
		{origin, "", false},
		{fork, fork + origin, false},
		{origin + fork, origin + fork + follows("fork"), false},
		{origin, origin + follows("https://evil.example/a"), false},
		{"", fork + "[remote]\npushDefault = fork\n", false},
		{"[submodule \"s\"]\nurl = https://a.example/s\n", "[submodule \"s\"]\nurl = https://evil.example/s\n", false},
	} {
		if got := KeepsRemotes([]byte(c.before), []byte(c.after), nil); got != c.want {
			t.Errorf("from %q to %q: got %v", c.before, c.after, got)
		}
	}
}

func FuzzStateAndRemotes(f *testing.F) {
	f.Add([]byte("[options]\nstrategy = ort\n[remote \"o\"]\nurl = a\n"))
	f.Fuzz(func(t *testing.T, content []byte) {
		HarmlessSequencerOptions(content)
		HarmlessApplyOptions(content)
		if _, err := ParseConfig(content); KeepsRemotes(content, content, nil) != (err == nil) {
			t.Errorf("an unchanged config changes a remote: %q", content)
		}
	})
}
