package tui

import (
	"os"

	"golang.org/x/sys/windows"
)

// discardInput drops what was typed and not yet read.
func discardInput(terminal *os.File) error {
	return windows.FlushConsoleInputBuffer(windows.Handle(terminal.Fd()))
}
