package launcher

import (
	"errors"
	"strconv"
	"syscall"
)

// A holder is a launcher that starts no program. It keeps a user namespace and a network namespace
// alive, and does for the parent the two things that only a process inside them can do.
// Each request is one byte. The answer is Started and a number, or else the text of an error.
const (
	// OpenIPv4 and OpenIPv6 ask for a new TCP socket in the holder's network.
	OpenIPv4 = '4'
	OpenIPv6 = '6'
	// Launch asks for a launcher in the holder's network, and answers with its process id. The request
	// carries the launcher's three standard streams and its link.
	Launch = 'L'
)

// Namespaces are the clone flags of a launcher at the full level, less its network.
// For a user namespace Go copies the parent's memory map, so that the parent can write the id maps.
// The launcher writes its own, so it may borrow the memory until exec like any other child.
const Namespaces = syscall.CLONE_NEWUSER | syscall.CLONE_NEWNS | syscall.CLONE_NEWPID | syscall.CLONE_NEWIPC | syscall.CLONE_VM | syscall.CLONE_VFORK

// Capabilities returns those that a launcher needs, in its own user namespace, to take its steps.
func Capabilities() []uintptr {
	const chown, dacOverride, fowner, setpcap, netAdmin, sysAdmin = 0, 1, 3, 8, 12, 21
	return []uintptr{sysAdmin, netAdmin, setpcap, dacOverride, fowner, chown}
}

// hold takes the steps, and then answers requests until the parent closes the link or dies.
func hold(steps []Step) error {
	if err := new(builder).build(steps); err != nil {
		return err
	}
	if err := writeAll(link, []byte(Started)); err != nil {
		return err
	}
	for {
		request, files, err := nextRequest()
		if err != nil {
			syscall.Exit(0)
		}
		answer(request, files)
	}
}

func nextRequest() (request byte, files []int, err error) {
	const maxFiles = 4
	data, control := make([]byte, 1), make([]byte, syscall.CmsgSpace(maxFiles*4))
	n, size, _, _, err := syscall.Recvmsg(link, data, control, syscall.MSG_CMSG_CLOEXEC)
	switch {
	case errors.Is(err, syscall.EINTR):
		return nextRequest()
	case n <= 0:
		return 0, nil, errors.New("the parent has gone")
	}
	messages, err := syscall.ParseSocketControlMessage(control[:size])
	if err == nil && len(messages) > 0 {
		files, err = syscall.ParseUnixRights(&messages[0])
	}
	return data[0], files, err
}

func answer(request byte, files []int) {
	var number int
	var rights []byte
	var err error
	if request == Launch {
		number, err = launchSibling(files)
	} else {
		family := map[byte]int{OpenIPv4: syscall.AF_INET, OpenIPv6: syscall.AF_INET6}[request]
		if number, err = syscall.Socket(family, syscall.SOCK_STREAM|syscall.SOCK_CLOEXEC, 0); err == nil {
			rights = syscall.UnixRights(number)
			defer syscall.Close(number)
		}
	}
	for _, fd := range files {
		syscall.Close(fd)
	}
	text := Started + strconv.Itoa(number)
	if err != nil {
		text = err.Error()
	}
	_ = syscall.Sendmsg(link, []byte(text), rights, nil, 0) // if the parent has gone, the next read finds out
}

// launchSibling starts a launcher as a child of the holder's parent, which can then wait for it like any other.
// A Go program cannot join another user namespace, so the parent could not have started it in this network.
func launchSibling(files []int) (pid int, err error) {
	attributes := &syscall.ProcAttr{Env: Env(), Sys: &syscall.SysProcAttr{
		Setsid: true, Cloneflags: Namespaces | syscall.CLONE_PARENT, AmbientCaps: Capabilities(),
	}}
	for _, fd := range files {
		attributes.Files = append(attributes.Files, uintptr(fd))
	}
	if pid, err = syscall.ForkExec("/proc/self/exe", []string{Name}, attributes); err != nil {
		return 0, wrap("starting a launcher", err)
	}
	copyIDMap(pid, "uid_map")
	copyIDMap(pid, "gid_map")
	return pid, nil
}

// copyIDMap gives a new launcher all the ids that the holder has. If that fails, the launcher maps only its own.
func copyIDMap(pid int, name string) {
	own, err := syscall.Open("/proc/self/"+name, syscall.O_RDONLY|syscall.O_CLOEXEC, 0)
	if err != nil {
		return
	}
	defer syscall.Close(own)
	ranges := make([]byte, 4096)
	n, _ := syscall.Read(own, ranges)
	if theirs, err := syscall.Open("/proc/"+strconv.Itoa(pid)+"/"+name, syscall.O_WRONLY|syscall.O_CLOEXEC, 0); err == nil {
		_ = writeAll(theirs, ranges[:max(n, 0)])
		syscall.Close(theirs)
	}
}
