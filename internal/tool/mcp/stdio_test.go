package mcp

import (
	"errors"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/corral/corral/spec"
)

func TestAServerGetsOnlyItsOwnVariables(t *testing.T) {
	t.Setenv("ANTHROPIC_API_KEY", "dummy")
	h := start(t, Options{}, stdioServer(t, "crm", "plain"))
	env := h.text("mcp__crm__env", `{}`)
	has(t, env, "ROLE=plain", "PATH=")
	lacks(t, env, "ANTHROPIC_API_KEY")
	if h.warned() != "" {
		t.Error(h.warned())
	}
}

func TestServersStartSideBySide(t *testing.T) {
	a, b := stdioServer(t, "a", "meet"), stdioServer(t, "b", "meet")
	a.Env["MINE"], b.Env["MINE"] = filepath.Join(a.Cwd, "here"), filepath.Join(b.Cwd, "here")
	a.Env["THEIRS"], b.Env["THEIRS"] = b.Env["MINE"], a.Env["MINE"]
	has(t, start(t, Options{}, a, b).names(), "mcp__a__env", "mcp__b__env")
}

func TestABrokenServerIsNamedAndTheOthersGoOn(t *testing.T) {
	for role, want := range map[string][]string{
		"missing": {"could not be started", "no-such-server"},
		"crash":   {"exit status 3", "login failed with [redacted:KEY]"},
		"babble":  {"floods", "not MCP messages"},
		"pings":   {"floods"},
		"endless": {"more than 32 MiB"},
	} {
		t.Run(role, func(t *testing.T) {
			broken := stdioServer(t, "broken", role)
			if role == "missing" {
				broken.Command = "no-such-server"
			}
			h := start(t, Options{}, broken, stdioServer(t, "crm", "plain"))
			has(t, h.warned(), append(want, `"broken" is off`)...)
			lacks(t, h.warned(), secret, strings.Repeat("earlier\n", maxStderrLines))
			has(t, h.text("mcp__crm__env", `{}`), "ROLE=plain")
		})
	}
}

func TestAServerThatHangsAtTheStart(t *testing.T) {
	h := start(t, Options{StartTimeout: 200 * time.Millisecond}, stdioServer(t, "slow", "hang"))
	has(t, h.warned(), `"slow" is off: it did not answer within 200ms`)
}

func TestStrayLinesAndMalformedRequestsArePassedOver(t *testing.T) {
	h := start(t, Options{}, stdioServer(t, "crm", "banner"))
	has(t, h.text("mcp__crm__env", `{}`), "ROLE=banner")
	has(t, h.warned(), `"crm" prints lines`, "Server ready, key [redacted:KEY]")
}

func TestAServerThatDiesInACall(t *testing.T) {
	h := start(t, Options{}, stdioServer(t, "crm", "plain"))
	for _, name := range []string{"mcp__crm__exit", "mcp__crm__env"} {
		has(t, h.text(name, `{}`), `"crm" failed`, "exit status 3", "login failed with [redacted:KEY]")
	}
}

func TestAServerThatStopsReadingBlocksNoCall(t *testing.T) {
	h := start(t, Options{CallTimeout: 100 * time.Millisecond}, stdioServer(t, "crm", "plain"))
	has(t, h.text("mcp__crm__deaf", `{}`), "timed out")
	for range 2 {
		has(t, h.text("mcp__crm__env", `{"text":"`+strings.Repeat("x", 1<<20)+`"}`), "timed out")
	}
}

func TestAToolThatACallUnlocksIsThereWhenItReturns(t *testing.T) {
	h := start(t, Options{}, stdioServer(t, "crm", "plain"))
	before := h.find("mcp__crm__env")
	h.text("mcp__crm__unlock", `{}`)
	has(t, h.names(), "mcp__crm__extra")
	if h.find("mcp__crm__env") != before {
		t.Error("a tool that did not change has another pointer")
	}
}

func TestCloseEndsATreeThatIgnoresSIGTERM(t *testing.T) {
	witness, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer witness.Close()
	server := stdioServer(t, "crm", "stubborn")
	server.Env["WITNESS"] = witness.Addr().String()
	h := start(t, Options{}, server)
	env := h.find("mcp__crm__env")
	var living [2]net.Conn
	for i := range living {
		if living[i], err = witness.Accept(); err != nil {
			t.Fatal(err)
		}
		defer living[i].Close()
	}
	h.Close()
	for _, conn := range living {
		_ = conn.SetReadDeadline(time.Now().Add(30 * time.Second))
		if _, err := conn.Read(make([]byte, 1)); errors.Is(err, os.ErrDeadlineExceeded) {
			t.Error("a process outlived Close")
		}
	}
	if _, err := h.run(t.Context(), env, `{}`); err == nil {
		t.Error("a call ran after Close")
	}
}

func TestOnlyACommandThatFetchesGetsLongerToStart(t *testing.T) {
	for command, fetches := range map[string]bool{"npx": true, "npx.cmd": true, "/opt/bin/uvx": true, "node": false, "": false} {
		if got := (Server{MCPServer: spec.MCPServer{Command: command}}).startLimit(); got > startTimeout != fetches {
			t.Errorf("%q gets %v", command, got)
		}
	}
}

func TestACallIsUnansweredOnlyIfItWasSentAndGotNoResult(t *testing.T) {
	h := start(t, Options{}, stdioServer(t, "crm", "plain"))
	for _, c := range []struct {
		name       string
		unanswered bool
	}{{"mcp__crm__env", false}, {"mcp__crm__exit", true}} {
		if result, err := h.run(t.Context(), h.find(c.name), `{}`); result.Unanswered != c.unanswered {
			t.Errorf("%s: unanswered is %v, with the error %v", c.name, result.Unanswered, err)
		}
	}
}
