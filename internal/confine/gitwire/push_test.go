package gitwire

import (
	"bytes"
	"compress/zlib"
	"crypto/sha1"
	"encoding/binary"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/corral/corral/test/testneed"
)

var zero, one = strings.Repeat("0", 40), strings.Repeat("1", 40)

func pushBody(pack []byte, lines ...string) []byte {
	var body string
	for _, line := range lines {
		body += packet(line)
	}
	return append([]byte(body+flushPacket), pack...)
}

func packOf(commits ...string) []byte {
	pack := bytes.NewBuffer(binary.BigEndian.AppendUint32([]byte("PACK\x00\x00\x00\x02"), uint32(len(commits))))
	for _, commit := range commits {
		pack.WriteByte(typeCommit << 4)
		stream := zlib.NewWriter(pack)
		_, _ = stream.Write([]byte(commit))
		_ = stream.Close()
	}
	return pack.Bytes()
}

func idOf(commit string) string {
	return fmt.Sprintf("%x", sha1.Sum(fmt.Appendf(nil, "commit %d\x00%s", len(commit), commit)))
}

func TestOnlyATrueParentProvesAFastForward(t *testing.T) {
	child := "tree " + zero + "\nparent " + one + "\nauthor a\n\nsubject\n"
	late := "tree " + zero + "\nauthor a\nparent " + one + "\n\nsubject\n"
	inMessage := "tree " + zero + "\n\nparent " + one + "\n"
	huge := child + strings.Repeat("x", maxInflatedBytes)
	for name, test := range map[string]struct {
		tip  string
		pack []byte
		want Kind
	}{
		"a child":                     {idOf(child), packOf(child), FastForward},
		"a parent line that is late":  {idOf(late), packOf(late), Unproven},
		"a parent line in a message":  {idOf(inMessage), packOf(inMessage), Unproven},
		"a child that is not the tip": {idOf(late), packOf(child, late), Unproven},
		"an empty pack":               {idOf(child), packOf(), Unproven},
		"a pack that is cut short":    {idOf(child), packOf(child)[:30], Unproven},
		"a commit past the limit":     {idOf(huge), packOf(huge), Unproven},
		"a deletion":                  {zero, nil, Delete},
	} {
		push, err := ReadPush(bytes.NewReader(pushBody(test.pack, one+" "+test.tip+" refs/heads/a\x00report-status")))
		if err != nil || push.Updates[0].Kind != test.want {
			t.Errorf("%s: got %+v, %v", name, push, err)
		}
	}
}

func TestPacksThatGitWritesProveAFastForward(t *testing.T) {
	testneed.Program(t, "git")
	for _, format := range []string{"sha1", "sha256"} {
		dir := t.TempDir()
		git := func(input string, args ...string) string {
			command := exec.Command("git", append([]string{"-c", "user.name=Test", "-c", "user.email=test@example.com"}, args...)...)
			command.Dir, command.Stdin = dir, strings.NewReader(input)
			command.Env = append(os.Environ(), "GIT_CONFIG_GLOBAL="+os.DevNull, "GIT_CONFIG_NOSYSTEM=1")
			output, err := command.Output()
			if err != nil {
				t.Fatalf("git %v: %v", args, err)
			}
			return string(output)
		}
		git("", "init", "--object-format="+format)
		// Long, similar messages make git store the commits as deltas.
		for i := range 11 {
			git("", "commit", "--allow-empty", "-m", fmt.Sprintf("step %d\n\n%s", i, strings.Repeat("A long explanation of the change. ", 60)))
		}
		ids := strings.Fields(git("", "rev-parse", "HEAD~10", "HEAD"))
		for _, flag := range []string{"--delta-base-offset", "--thin"} {
			pack := git(ids[1]+"\n^"+ids[0]+"\n", "pack-objects", "--revs", "--stdout", flag)
			push, err := ReadPush(bytes.NewReader(pushBody([]byte(pack), "shallow "+ids[0], ids[0]+" "+ids[1]+" refs/heads/a\x00 report-status")))
			if err != nil || push.Updates[0].Kind != FastForward || len(push.Updates[0].Commits) != 10 || push.Updates[0].Commits[0].Subject != "step 10" {
				t.Errorf("%s %s: got %+v, %v", format, flag, push, err)
			}
		}
	}
}

func TestAPushThatCouldBeMisreadIsAnError(t *testing.T) {
	update := zero + " " + one + " "
	for _, lines := range [][]string{
		{update + "refs/heads/agent/../main"}, {update + "main"}, {update + "refs/heads/a b"}, {update + "refs/heads/a\r"},
		{update + "refs/heads/a", update + "refs/heads/b\x00push-options"},
		{update + "refs/heads/a", update + "refs/heads/a"},
		{update + "refs/heads/a\x00push-options"},
		{"push-cert\x00report-status"}, {"1 2 refs/heads/a"},
	} {
		if push, err := ReadPush(bytes.NewReader(pushBody(nil, lines...))); err == nil {
			t.Errorf("%q: got %+v", lines, push)
		}
	}
}

func TestNothingHidesBetweenTheUpdatesAndThePack(t *testing.T) {
	first, second := packet(zero+" "+one+" refs/heads/a\x00push-options=1"), packet(zero+" "+one+" refs/heads/main")
	for _, body := range []string{first + flushPacket + packet("merge") + flushPacket, first + "0001" + second + flushPacket} {
		if push, err := ReadPush(strings.NewReader(body + string(packOf()))); err == nil {
			t.Errorf("%q: got %+v", body, push)
		}
	}
}

func TestPushOptionsAreRead(t *testing.T) {
	body := pushBody(pushBody(packOf(), "merge_request.create"), zero+" "+one+" refs/heads/a\x00push-options")
	if push, err := ReadPush(bytes.NewReader(body)); err != nil || !slices.Equal(push.Options, []string{"merge_request.create"}) {
		t.Errorf("got %+v, %v", push, err)
	}
}

func TestAFetchHoldsNothingButAFetch(t *testing.T) {
	fetch := packet("command=fetch") + packet("agent=git/2.39") + "0001" + packet("want "+one+"\n") + packet("done\n") + flushPacket
	for body, want := range map[string]bool{
		fetch: true, flushPacket: true, packet("want "+one+" multi_ack side-band-64k\n") + flushPacket: true,
		fetch + "data": false, packet("the source code"): false, fetch[:20]: false, `{"name":"package"}`: false, "0009": false,
	} {
		if IsFetch(strings.NewReader(body)) != want {
			t.Errorf("%q: want %v", body, want)
		}
	}
}

// FuzzReadPush checks that no input gives an update with an invalid ref, a proof without a commit, or a malformed refusal.
func FuzzReadPush(f *testing.F) {
	child := "tree " + zero + "\nparent " + one + "\n\nsubject\n"
	f.Add(pushBody(packOf(child), one+" "+idOf(child)+" refs/heads/a\x00side-band-64k"))
	f.Add(pushBody(append(packOf(child, child)[:40], typeOffsetDelta<<4, 28), zero+" "+one+" refs/tags/v1"))
	f.Fuzz(func(t *testing.T, body []byte) {
		IsFetch(bytes.NewReader(body))
		_, _ = applyDelta([]byte(child), body, 1<<16)
		push, err := ReadPush(bytes.NewReader(body))
		if err != nil {
			return
		}
		for _, update := range push.Updates {
			if !ValidRef(update.Ref) || update.Kind == FastForward && update.Old != update.New && len(update.Commits) == 0 {
				t.Fatalf("got %+v", update)
			}
		}
		report := strings.NewReader(push.Refusal(string(body)))
		if err := readSection(report, func(string) error { return nil }); err != nil || report.Len() > 0 {
			t.Fatalf("the refusal is malformed: %v", err)
		}
	})
}
