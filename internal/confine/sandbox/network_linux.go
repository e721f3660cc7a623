package sandbox

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/netip"
	"os"
	"os/exec"
	"strconv"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/corral/corral/internal/confine/sandbox/launcher"
)

// firstProxyPort lies below the range from which the kernel picks a client's port.
const firstProxyPort = 31280

// Network is a network namespace that several programs share, so that they reach one another on localhost.
// It has only a loopback interface. The zero value is ready for use, and starts nothing until a program needs it.
// It is safe for concurrent use.
type Network struct {
	mutex  sync.Mutex
	holder *launched // the process that keeps the namespace alive
	closed bool
	ports  localPorts
}

// Close frees the namespace. Programs that still run in it keep their loopback interface, and lose the listed local ports.
func (n *Network) Close() {
	n.ports.close()
	n.mutex.Lock()
	defer n.mutex.Unlock()
	n.closed = true
	n.dropHolder()
}

func (n *Network) dropHolder() {
	if n.holder != nil {
		n.holder.link.Close()
		_ = n.holder.wait() // it exits when its link closes
		n.holder = nil
	}
}

func startHolder() (*launched, error) {
	holder, err := startLauncher(context.Background(), self, syscall.SysProcAttr{
		Cloneflags:  unix.CLONE_NEWUSER | unix.CLONE_NEWNET | unix.CLONE_VM | unix.CLONE_VFORK,
		AmbientCaps: []uintptr{unix.CAP_SYS_ADMIN, unix.CAP_NET_ADMIN, unix.CAP_SETUID, unix.CAP_SETGID, unix.CAP_SETFCAP},
	}, Command{})
	if err != nil {
		return nil, err
	}
	mapEveryone(holder.child.Process.Pid)
	steps := []launcher.Step{{Op: launcher.Hold}, identityStep(), {Op: launcher.Loopback}}
	return holder, holder.begin(context.Background(), &launcher.Job{Steps: steps})
}

// request sends the holder one request, and returns the number and the files of its answer.
func (n *Network) request(kind byte, files ...*os.File) (number int, received []*os.File, err error) {
	n.mutex.Lock()
	defer n.mutex.Unlock()
	if n.closed {
		return 0, nil, net.ErrClosed
	}
	if n.holder == nil {
		holder, err := startHolder()
		if err != nil {
			return 0, nil, err
		}
		n.holder = holder
	}
	var rights []byte
	if len(files) > 0 {
		descriptors := make([]int, len(files))
		for i, file := range files {
			descriptors[i] = int(file.Fd())
		}
		rights = syscall.UnixRights(descriptors...)
	}
	if _, _, err := n.holder.link.WriteMsgUnix([]byte{kind}, rights, nil); err != nil {
		n.dropHolder()
		return 0, nil, fmt.Errorf("the process that held the sandbox's network was killed (%w); try again, and restart any background job", err)
	}
	text, received, err := n.holder.receive()
	if err != nil {
		return 0, nil, err
	}
	number, err = strconv.Atoi(text)
	return number, received, err
}

// socket returns a TCP socket of this network, of an address's family, and the address as system calls take it.
func (n *Network) socket(address netip.AddrPort) (*os.File, unix.Sockaddr, error) {
	kind, port := byte(launcher.OpenIPv6), int(address.Port())
	var raw unix.Sockaddr = &unix.SockaddrInet6{Addr: address.Addr().As16(), Port: port}
	if address.Addr().Is4() {
		kind, raw = launcher.OpenIPv4, &unix.SockaddrInet4{Addr: address.Addr().As4(), Port: port}
	}
	_, files, err := n.request(kind)
	if err != nil {
		return nil, nil, err
	}
	if len(files) != 1 {
		return nil, nil, errors.New("no socket came from the sandbox's network; there may be too many open files")
	}
	return files[0], raw, nil
}

// listen returns a socket that listens inside the network.
func (n *Network) listen(address netip.AddrPort) (*os.File, error) {
	socket, raw, err := n.socket(address)
	if err != nil {
		return nil, err
	}
	fd := int(socket.Fd())
	if err = unix.Bind(fd, raw); err == nil {
		err = unix.Listen(fd, unix.SOMAXCONN)
	}
	if err != nil {
		socket.Close()
		return nil, fmt.Errorf("listening on %s in the sandbox: %w", address, err)
	}
	return socket, nil
}

// Listen takes the connections that programs make to a port on the network's loopback interface.
func (n *Network) Listen(port uint16) (net.Listener, error) {
	socket, err := n.listen(netip.AddrPortFrom(loopback4(), port))
	if err != nil {
		return nil, err
	}
	defer socket.Close()
	return net.FileListener(socket)
}

// listenForProxy finds a free port for one program's proxy. Each program has its own, so that
// a request is judged and recorded under the call that made it.
func (n *Network) listenForProxy() (socket *os.File, port uint16, err error) {
	const tries = 1000
	for port = firstProxyPort; port < firstProxyPort+tries; port++ {
		if socket, err = n.listen(netip.AddrPortFrom(loopback4(), port)); !errors.Is(err, unix.EADDRINUSE) {
			break
		}
	}
	return socket, port, err
}

func loopback4() netip.Addr { return netip.AddrFrom4([4]byte{127, 0, 0, 1}) }

// Dial connects to a port on the network's loopback interface, over IPv4 or else IPv6.
func (n *Network) Dial(port uint16) (net.Conn, error) {
	conn, err := n.dial(netip.AddrPortFrom(loopback4(), port))
	if err != nil {
		if conn, failure := n.dial(netip.AddrPortFrom(netip.IPv6Loopback(), port)); failure == nil {
			return conn, nil
		}
	}
	return conn, err
}

func (n *Network) dial(address netip.AddrPort) (net.Conn, error) {
	socket, raw, err := n.socket(address)
	if err != nil {
		return nil, err
	}
	defer socket.Close()
	fd := int(socket.Fd())
	// On loopback, connect waits only for a server whose backlog is full.
	if err := unix.SetsockoptTimeval(fd, unix.SOL_SOCKET, unix.SO_SNDTIMEO, &unix.Timeval{Sec: 10}); err != nil {
		return nil, err
	}
	for err = unix.EINTR; errors.Is(err, unix.EINTR); {
		err = unix.Connect(fd, raw)
	}
	if err != nil {
		return nil, fmt.Errorf("connecting to %s in the sandbox: %w", address, err)
	}
	return net.FileConn(socket)
}

// startLauncher leaves a launcher waiting for its job, in this network and in new namespaces of every other kind.
func (n *Network) startLauncher(ctx context.Context, command Command) (*launched, error) {
	link, theirs, err := socketPair()
	if err != nil {
		return nil, err
	}
	defer theirs.Close()
	streams, err := openStreams(command)
	var pid int
	if err == nil {
		pid, _, err = n.request(launcher.Launch, append(streams.given, theirs)...)
	}
	streams.closeGiven()
	if err != nil {
		link.Close()
		streams.drain()
		return nil, err
	}
	process, _ := os.FindProcess(pid) // it never fails on Linux
	stopWatching := context.AfterFunc(ctx, func() {
		link.Close()
		_ = process.Signal(syscall.SIGCONT)
		time.AfterFunc(killDelay, func() { _ = process.Kill() })
	})
	finish := func() {
		stopWatching()
		streams.drain()
	}
	return &launched{child: &exec.Cmd{Process: process}, link: link, finish: finish}, nil
}

// streams are the standard streams of a launcher that package exec did not start.
type streams struct {
	given   []*os.File // input, output and error
	opened  []*os.File // those of them that are ours to close
	readers []*os.File
	copying sync.WaitGroup
}

func openStreams(command Command) (*streams, error) {
	s := &streams{}
	null, err := os.OpenFile(os.DevNull, os.O_RDWR, 0)
	if err != nil {
		return s, err
	}
	s.opened, s.given = []*os.File{null}, []*os.File{null, null, null}
	if command.Stdin != nil {
		s.given[0] = command.Stdin
	}
	if command.Stdout != nil {
		s.given[1], err = s.fileFor(command.Stdout)
	}
	if command.Stderr == command.Stdout {
		s.given[2] = s.given[1] // one pipe keeps the order of the two
	} else if command.Stderr != nil && err == nil {
		s.given[2], err = s.fileFor(command.Stderr)
	}
	return s, err
}

func (s *streams) fileFor(output io.Writer) (*os.File, error) {
	if file, ok := output.(*os.File); ok {
		return file, nil
	}
	reader, writer, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	s.opened, s.readers = append(s.opened, writer), append(s.readers, reader)
	s.copying.Go(func() {
		defer reader.Close()
		_, _ = io.Copy(output, reader)
	})
	return writer, nil
}

func (s *streams) closeGiven() {
	for _, file := range s.opened {
		file.Close()
	}
}

// drain waits for the last output. A program may have passed its pipe to another that still runs, so the wait is bounded.
func (s *streams) drain() {
	for _, reader := range s.readers {
		_ = reader.SetReadDeadline(time.Now().Add(killDelay)) // it may be closed already
	}
	s.copying.Wait()
}
