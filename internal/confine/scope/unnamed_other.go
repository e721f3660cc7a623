//go:build !linux

package scope

import (
	"io/fs"
	"os"
)

func createUnnamed(*os.Root, string, fs.FileMode) (*os.File, func() error) { return nil, nil }
