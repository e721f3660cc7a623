package sandbox

import (
	"encoding/binary"
	"fmt"
	"runtime"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/corral/corral/internal/confine/sandbox/launcher"
)

// Offsets in struct seccomp_data. An argument's is that of its low half, on a little-endian machine.
const (
	callOffset         = 0
	architectureOffset = 4
	argumentsOffset    = 16
)

type instructions = []unix.SockFilter

func load(offset uint32) unix.SockFilter {
	return unix.SockFilter{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, K: offset}
}

func answer(action uint32) unix.SockFilter {
	return unix.SockFilter{Code: unix.BPF_RET | unix.BPF_K, K: action}
}

func refusal(errno unix.Errno) unix.SockFilter { return answer(unix.SECCOMP_RET_ERRNO | uint32(errno)) }

// when runs body, which must end in an answer, if the loaded word passes the test.
func when(test uint16, value uint32, body ...unix.SockFilter) instructions {
	return append(instructions{{Code: unix.BPF_JMP | test | unix.BPF_K, K: value, Jf: uint8(len(body))}}, body...)
}

// whenAny gives one answer if the loaded word is any of the values.
func whenAny(result unix.SockFilter, values ...uint32) (code instructions) {
	for _, value := range values {
		code = append(code, when(unix.BPF_JEQ, value, result)...)
	}
	return code
}

// byArgument decides a call by the tests on one argument, or else gives the last answer.
func byArgument(call, argument uint32, tests instructions, otherwise unix.SockFilter) instructions {
	return when(unix.BPF_JEQ, call, slices.Concat(instructions{load(argumentsOffset + 8*argument)}, tests, instructions{otherwise})...)
}

func allowed() unix.SockFilter { return answer(unix.SECCOMP_RET_ALLOW) }

// fullFilter allows the sockets that a network namespace holds. It does not hold vsock, for one.
func fullFilter() instructions {
	families := whenAny(allowed(), unix.AF_UNIX, unix.AF_INET, unix.AF_INET6, unix.AF_NETLINK)
	return byArgument(unix.SYS_SOCKET, 0, families, refusal(unix.EAFNOSUPPORT))
}

// reducedFilter stands in for the network and IPC namespaces.
func reducedFilter(abi int) instructions {
	code := whenAny(refusal(unix.EPERM), unix.SYS_SHMGET, unix.SYS_SHMAT, unix.SYS_SHMCTL,
		unix.SYS_MSGGET, unix.SYS_MSGSND, unix.SYS_MSGRCV, unix.SYS_MSGCTL,
		unix.SYS_SEMGET, unix.SYS_SEMCTL, unix.SYS_MQ_OPEN, unix.SYS_MQ_UNLINK)
	if abi >= abiSockets {
		return append(code, byArgument(unix.SYS_SOCKET, 0, whenAny(allowed(), unix.AF_UNIX), refusal(unix.EACCES))...)
	}
	// One of a pair of datagram sockets can be sent to any address.
	pairs := slices.Concat(instructions{{Code: unix.BPF_ALU | unix.BPF_AND | unix.BPF_K, K: 0xf}}, whenAny(allowed(), unix.SOCK_STREAM, unix.SOCK_SEQPACKET))
	return slices.Concat(code, whenAny(refusal(unix.EACCES), unix.SYS_SOCKET), byArgument(unix.SYS_SOCKETPAIR, 1, pairs, refusal(unix.EACCES)))
}

// sharedFilter refuses new namespaces and mounts, typing into a terminal, the key rings,
// and the parts of the kernel that no build needs and attacks favour.
func sharedFilter() instructions {
	const namespaces = unix.CLONE_NEWUSER | unix.CLONE_NEWNS | unix.CLONE_NEWPID | unix.CLONE_NEWNET |
		unix.CLONE_NEWIPC | unix.CLONE_NEWUTS | unix.CLONE_NEWCGROUP
	refused := refusal(unix.EPERM)
	return slices.Concat(
		// A filter cannot see these calls' arguments. Told that they do not exist, programs use older ones.
		whenAny(refusal(unix.ENOSYS), unix.SYS_CLONE3, unix.SYS_IO_URING_SETUP, unix.SYS_IO_URING_ENTER, unix.SYS_IO_URING_REGISTER),
		byArgument(unix.SYS_CLONE, 0, when(unix.BPF_JSET, namespaces, refused), allowed()),
		byArgument(unix.SYS_UNSHARE, 0, when(unix.BPF_JSET, namespaces, refused), allowed()),
		byArgument(unix.SYS_IOCTL, 1, whenAny(refused, unix.TIOCSTI, unix.TIOCLINUX), allowed()),
		whenAny(refused, unix.SYS_SETNS, unix.SYS_MOUNT, unix.SYS_UMOUNT2, unix.SYS_PIVOT_ROOT, unix.SYS_OPEN_TREE,
			unix.SYS_MOVE_MOUNT, unix.SYS_FSOPEN, unix.SYS_FSPICK, unix.SYS_MOUNT_SETATTR, unix.SYS_OPEN_BY_HANDLE_AT,
			unix.SYS_KEYCTL, unix.SYS_ADD_KEY, unix.SYS_REQUEST_KEY,
			unix.SYS_BPF, unix.SYS_PERF_EVENT_OPEN, unix.SYS_USERFAULTFD, unix.SYS_SYSLOG),
	)
}

// seccompStep completes a level's filter. Calls have other numbers in another
// architecture's convention, so a program that uses one is killed.
func seccompStep(level instructions) (launcher.Step, error) {
	const x32Calls = 0x40000000
	architecture, ok := map[string]uint32{"amd64": unix.AUDIT_ARCH_X86_64, "arm64": unix.AUDIT_ARCH_AARCH64}[runtime.GOARCH]
	if !ok {
		return launcher.Step{}, fmt.Errorf("there is no sandbox for %s, only for amd64 and arm64", runtime.GOARCH)
	}
	kill := answer(unix.SECCOMP_RET_KILL_PROCESS)
	code := slices.Concat(
		instructions{load(architectureOffset), {Code: unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, K: architecture, Jt: 1}, kill, load(callOffset)},
		when(unix.BPF_JGE, x32Calls, refusal(unix.ENOSYS)),
		sharedFilter(), level, instructions{allowed()},
	)
	program, err := binary.Append(nil, binary.NativeEndian, code)
	return launcher.Step{Op: launcher.Filter, Text: string(program)}, err
}

// renameStep reports to the launcher each new hard link, and each rename but its own.
func renameStep() launcher.Step {
	calls, notify := launcher.Calls(), answer(unix.SECCOMP_RET_USER_NOTIF)
	code := slices.Concat(
		instructions{load(callOffset)}, whenAny(notify, calls.Rename, calls.RenameAt, calls.Link, calls.LinkAt),
		byArgument(calls.RenameAt2, 5, whenAny(allowed(), launcher.OwnRename), notify), instructions{allowed()},
	)
	program, _ := binary.Append(nil, binary.NativeEndian, code) // its size is fixed
	return launcher.Step{Op: launcher.HelpRenames, Text: string(program)}
}
