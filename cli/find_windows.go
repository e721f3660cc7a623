package cli

import "path/filepath"

// isOwnFolder rules out a drive's root, where other users can create files.
func isOwnFolder(dir string) bool {
	return exists(dir) && !sameFile(dir, filepath.Join(dir, ".."))
}
