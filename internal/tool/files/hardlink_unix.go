//go:build unix

package files

import (
	"os"
	"syscall"
)

func countNames(file *os.File) int {
	info, err := file.Stat()
	if err != nil {
		return 1
	}
	return int(info.Sys().(*syscall.Stat_t).Nlink)
}
