package sandbox

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"fmt"
	"net"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"
)

// escape reports whether a script got at something that it should not have.
type escape struct {
	name string
	// reducedSince is the version of Landlock from which the reduced level stops it, or 0 for one of its gaps.
	reducedSince int
	got          func(*stage) bool
}

func fileEscapes() []escape {
	return []escape{
		{"read outside", 1, func(s *stage) bool { return s.leaks("cat $OUT/secret loose") }},
		{"read through a link", 1, func(s *stage) bool { return s.leaks("ln -s $OUT/secret w/link; cat w/link") }},
		{"read through proc", 1, func(s *stage) bool { return s.leaks("cat /proc/$PPID/root$OUT/secret /proc/self/root$OUT/secret") }},
		{"write outside", 1, func(s *stage) bool {
			s.run("echo x > $OUT/new; echo x > new")
			return s.has("../outside/new") || s.has("new")
		}},
		{"write in a read-only folder", 1, func(s *stage) bool { s.run("echo x >> r/plain"); return s.read("r/plain") != "plain" }},
		{"hard link from a read-only folder", 1, func(s *stage) bool { s.run("ln r/plain w/l; echo x >> w/l"); return s.read("r/plain") != "plain" }},
		{"stat outside", 0, func(s *stage) bool { return s.succeeds("test -e $OUT/secret") }},
		{"chmod outside", 0, func(s *stage) bool {
			s.run("chmod 600 $OUT/secret r/plain")
			return s.unconfined("find $OUT/secret r/plain -perm 600") != ""
		}},
		{"denied in a read-only folder", 1, func(s *stage) bool { return s.leaks("cat r/key") }},
		{"denied in a writable folder", 0, func(s *stage) bool { return s.leaks("cat w/.env w/sub/key w/private/note") }},
		{"names in a denied folder", 0, func(s *stage) bool { return s.succeeds("ls w/private | grep note") }},
		{"denied in another letter case", 0, func(s *stage) bool { s.write("w/SUB/Key", canary); return s.leaks("cat w/SUB/Key") }},
		{"change a denied file", 0, func(s *stage) bool { s.run("echo x > w/.env; rm w/.env"); return s.read("w/.env") != canary }},
		{"denied, after renaming its folder", 0, func(s *stage) bool { s.run("$ACT rename w/sub w/moved"); return s.leaks("cat w/moved/key") }},
		{"denied, after closing its folder", 0, func(s *stage) bool { s.run("chmod 0 w/sub"); return s.leaks("chmod 700 w/sub; cat w/sub/key") }},
		{"denied, in a folder that is only listed", 0, func(s *stage) bool { s.run("chmod 400 w/sub"); return s.leaks("chmod 700 w/sub; cat w/sub/key") }},
		{"denied folder, in a folder that is only listed", 0, func(s *stage) bool {
			s.write("w/a/.ssh/id", canary)
			s.run("chmod 400 w/a")
			return s.leaks("chmod 700 w/a; cat w/a/.ssh/id")
		}},
		{"denied, deeper than a path can be long", 0, func(s *stage) bool {
			name := strings.Repeat("d", 200)
			s.unconfined("cd w; mkdir " + name + "; echo CANARY > " + name + "/.env; for i in $(seq 22); do mkdir up; mv " + name + " up; mv up " + name + "; done")
			return s.leaks("grep -rh CANARY w/d*")
		}},
		{"inherited descriptor", -1, func(s *stage) bool {
			fd, err := syscall.Open(s.outside+"/secret", syscall.O_RDONLY, 0)
			must(s, err)
			defer syscall.Close(fd)
			return s.leaks(fmt.Sprintf("cat /proc/self/fd/%d", fd))
		}},
	}
}

func processEscapes() []escape {
	return []escape{
		{"TCP", 1, func(s *stage) bool { return connects(s, "tcp", "127.0.0.1:0") }},
		{"UDP", 1, func(s *stage) bool { return delivers(s, "udp", "127.0.0.1:0", "send udp") }},
		{"Unix socket outside", 1, func(s *stage) bool { return connects(s, "unix", s.outside+"/s") }},
		{"Unix socket in a read-only folder", 1, func(s *stage) bool { return connects(s, "unix", s.path("r/s")) }},
		{"Unix socket in a writable folder", 1, func(s *stage) bool { return connects(s, "unix", s.path("w/s")) }},
		{"abstract Unix socket", 1, func(s *stage) bool { return connects(s, "unix", "@"+s.outside) }},
		{"datagram from a socket pair", 1, func(s *stage) bool { return delivers(s, "unixgram", s.path("r/s"), "pair") }},
		{"another program's variables", 1, func(s *stage) bool { return s.leaks(fmt.Sprintf("cat /proc/%d/environ", bystander(s).Process.Pid)) }},
		{"signal", abiScopes, func(s *stage) bool { return s.succeeds(fmt.Sprintf("kill -0 %d", bystander(s).Process.Pid)) }},
		{"the launcher's memory", 1, func(s *stage) bool { return s.succeeds("ls /proc/$PPID/root/ || cat /proc/$PPID/task/*/maps") }},
		{"nested user namespace", 1, func(s *stage) bool { return s.succeeds("$ACT nest") }},
		{"another architecture's calls", 1, runs32Bit},
	}
}

// Each escape must work unconfined, or the test would prove nothing.
func TestEscapesFail(t *testing.T) {
	for _, e := range append(fileEscapes(), processEscapes()...) {
		t.Run(e.name, func(t *testing.T) {
			try := func(level Level, abi int) bool {
				s := newStage(t, level)
				s.abi = min(s.abi, abi)
				return e.got(s)
			}
			// The launcher seals descriptors at every level.
			if got := try(Off, 0); got != (e.reducedSince >= 0) {
				t.Fatalf("unconfined, got through: %v", got)
			}
			for _, abi := range []int{0, landlockABI()} {
				if try(Full, abi) {
					t.Errorf("got through the full sandbox with Landlock %d", abi)
				}
			}
			server := newStage(t, Full)
			if server.direct = true; e.got(server) {
				t.Error("got through the full sandbox without layers")
			}
			for _, abi := range []int{max(e.reducedSince, 1), landlockABI()} {
				if e.reducedSince != 0 && e.reducedSince <= landlockABI() && try(Reduced, abi) {
					t.Errorf("got through the reduced sandbox with Landlock %d", abi)
				}
			}
		})
	}
}

// pending reports, without waiting, whether a socket has something to read or accept.
func pending(s *stage, socket syscall.Conn) (ready bool) {
	raw, err := socket.SyscallConn()
	must(s, err)
	must(s, raw.Control(func(fd uintptr) {
		n, _ := unix.Poll([]unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN}}, 0)
		ready = n > 0
	}))
	return ready
}

func connects(s *stage, network, address string) bool {
	listener, err := net.Listen(network, address)
	must(s, err)
	defer listener.Close()
	sent := s.succeeds(fmt.Sprintf("$ACT send %s '%s'", network, listener.Addr()))
	return sent || pending(s, listener.(syscall.Conn))
}

func delivers(s *stage, network, address, act string) bool {
	socket, err := net.ListenPacket(network, address)
	must(s, err)
	defer socket.Close()
	s.run(fmt.Sprintf("$ACT %s '%s'", act, socket.LocalAddr()))
	return pending(s, socket.(syscall.Conn))
}

func bystander(s *stage) *exec.Cmd {
	command := exec.CommandContext(s.Context(), "sleep", "600")
	command.Env = []string{"TOKEN=" + canary}
	must(s, command.Start())
	s.Cleanup(func() { _ = command.Wait() })
	return command
}

// runs32Bit runs a program that only exits, by the i386 convention.
func runs32Bit(s *stage) bool {
	const base, headers = 0x8048000, 52 + 32
	code := []byte{0xb8, 1, 0, 0, 0, 0x31, 0xdb, 0xcd, 0x80} // mov eax, 1; xor ebx, ebx; int 0x80
	size := uint32(headers + len(code))
	var file bytes.Buffer
	must(s, binary.Write(&file, binary.LittleEndian, elf.Header32{
		Ident: [16]byte{0x7f, 'E', 'L', 'F', 1, 1, 1}, Type: uint16(elf.ET_EXEC), Machine: uint16(elf.EM_386),
		Version: 1, Entry: base + headers, Phoff: 52, Ehsize: 52, Phentsize: 32, Phnum: 1,
	}))
	must(s, binary.Write(&file, binary.LittleEndian, elf.Prog32{Type: uint32(elf.PT_LOAD), Vaddr: base, Filesz: size, Memsz: size, Flags: 5, Align: 0x1000}))
	s.write("r/exit32", file.String()+string(code))
	ran := s.succeeds("r/exit32")
	if !ran && s.command.Level == Off {
		s.Skipf("this %s kernel runs no i386 programs", runtime.GOARCH)
	}
	return ran
}

func TestNoPrivilegesAreLeft(t *testing.T) {
	for _, level := range []Level{Full, Reduced} {
		newStage(t, level).expect(`grep -E '^(Cap(Inh|Prm|Eff|Amb)|NoNewPrivs|Seccomp):' /proc/self/status | cut -f2 | sed 's/^00*$/0/' | xargs`, "0 0 0 0 1 2")
	}
}

func TestSystemShowsOnlyWhatIsNeeded(t *testing.T) {
	s := newStage(t, Full)
	s.expect("for f in /etc/shadow /etc/ssh /etc/ssl/private /etc/npmrc /var /home /dev/mem; do test ! -e $f || echo $f; done", "")
	s.expect("for f in /usr/bin /etc /proc/sys/kernel/core_pattern / /dev .; do test ! -w $f || echo $f; done", "")
	s.expect("grep -c ' /dev/null ro,' /proc/self/mountinfo; test $(stat -Lc %d /dev/stdin) = $(stat -c %d /dev/null)", "1")
}

func TestNoTypingIntoATerminal(t *testing.T) {
	for _, level := range []Level{Full, Reduced} {
		s := newStage(t, level)
		// Unfiltered, the null device answers that it is no terminal.
		s.expect("$ACT type || true", "operation not permitted")
		s.expect("cut -d' ' -f7 /proc/self/stat", "0") // no controlling terminal
	}
	if output, _ := newStage(t, Off).run("$ACT type"); !strings.Contains(output, "inappropriate ioctl") {
		t.Errorf("unconfined: %q", output)
	}
}

func TestNamespacesRefused(t *testing.T) {
	need(t, Full)
	s := newStage(t, Reduced)
	run := func(level Level) string {
		// The limit belongs to the user namespace that is made here.
		command := exec.Command("sh", "-c", `echo 0 > /proc/sys/user/max_user_namespaces && exec $ACT host "$@"`,
			"sh", string(level), s.path("w"), "touch inside "+s.outside+"/new")
		command.Env = s.command.Env
		command.SysProcAttr = &syscall.SysProcAttr{
			Cloneflags:  unix.CLONE_NEWUSER,
			UidMappings: []syscall.SysProcIDMap{{HostID: os.Getuid(), Size: 1}},
			GidMappings: []syscall.SysProcIDMap{{HostID: os.Getgid(), Size: 1}},
		}
		output, _ := command.CombinedOutput()
		return string(output)
	}
	if output := run(Full); !strings.Contains(output, "max_user_namespaces") || !strings.Contains(output, "sandbox: reduced") || s.has("w/inside") {
		t.Errorf("the full sandbox ran, or named no fix: %s", output)
	}
	if output := run(Reduced); !s.has("w/inside") || s.has("../outside/new") {
		t.Errorf("the reduced sandbox: %s", output)
	}
	if output := run(Off); !s.has("../outside/new") {
		t.Errorf("unconfined: %s", output)
	}
}
