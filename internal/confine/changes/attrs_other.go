//go:build !linux && !darwin

package changes

import (
	"io/fs"
	"os"
)

// On Windows a new file takes its folder's access list.

func ownerOf(fs.FileInfo) *Owner { return nil }

func readAttrs(*os.File) (map[string][]byte, error) { return nil, nil }

func setOwnerAndAttrs(*os.File, State) error { return nil }
