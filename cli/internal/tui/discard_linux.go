package tui

import (
	"os"

	"golang.org/x/sys/unix"
)

// DiscardInput drops what was typed and not yet read.
func DiscardInput(terminal *os.File) error {
	return unix.IoctlSetInt(int(terminal.Fd()), unix.TCFLSH, unix.TCIFLUSH)
}
