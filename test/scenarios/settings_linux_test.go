package scenarios

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/corral/corral"
	"github.com/corral/corral/internal/engine/scripted"
)

func TestUndoDropsWhatTheRunAddedToTheCaches(t *testing.T) {
	const list = `echo "have $(cat $XDG_CACHE_HOME/*/a $PIP_CACHE_DIR/* | xargs)."`
	pipCache := t.TempDir()
	t.Setenv("PIP_CACHE_DIR", pipCache)
	if err := os.WriteFile(filepath.Join(pipCache, "wheel"), []byte("mine\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	s := newMainShellStage(t, bash("mkdir $XDG_CACHE_HOME/early; echo kept > $XDG_CACHE_HOME/early/a"), scripted.Say("Done."))
	s.run("first")
	time.Sleep(50 * time.Millisecond) // files' times are no finer than the kernel's tick
	s.model = scripted.New(
		bash("touch out.txt; cd $XDG_CACHE_HOME; mkdir late; echo added > late/a; touch -d 2001-01-01 late/a late; chmod a-w late; echo tampered > $PIP_CACHE_DIR/wheel"),
		bash(list), scripted.Say("Done."))
	second := s.start()
	holds(t, send(t.Context(), second, "second").text(corral.ToolResult), "have kept added tampered.")
	s.undo(second.Changes(), corral.UndoOptions{})
	s.model = scripted.New(bash(list), scripted.Say("Done."))
	holds(t, s.run("third").text(corral.ToolResult), "have kept mine.")
}

func TestTheUserIsToldOnceOfEachHiddenEnvFile(t *testing.T) {
	s := newMainShellStage(t, bash("true"), bash("true"), scripted.Say("Done."))
	for _, name := range []string{".env", ".env.sample", "api/.env.local", "node_modules/a/.env"} {
		s.write(name, "KEY=CANARY")
	}
	session := s.start()
	holds(t, strings.Join(session.Warnings(), "\n"), "Commands cannot read .env,", "shell.env", "--env-file .env")
	later := send(t.Context(), session, "go").text(corral.Warning)
	same(t, "the warnings of the deeper file", strings.Count(later, "Commands cannot read api/.env.local,"), 1)
	lacks(t, later, ".env.sample", "node_modules", "CANARY")
}
