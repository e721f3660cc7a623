package cli

import (
	"os"
	"path/filepath"
)

// nearestAgentFile looks in the current folder, and then in those above it, as far as the top of
// the repository. It never climbs into the user's home, or a folder where others could put a file.
func nearestAgentFile() string {
	for dir := "."; ; {
		if file := filepath.Join(dir, defaultAgentFile); exists(file) {
			return resolvedAbove(file)
		}
		parent := filepath.Join(dir, "..")
		atTop := exists(filepath.Join(dir, ".git")) || sameFile(dir, parent) || isUserHome(dir)
		if atTop || isUserHome(parent) || !isOwnFolder(parent) {
			return defaultAgentFile
		}
		dir = parent
	}
}

// resolvedAbove gives the real path of a file above the current folder. The current folder's name
// may hold a link, and then ".." as text leads somewhere other than it does on the disk.
func resolvedAbove(file string) string {
	if file == defaultAgentFile {
		return file
	}
	named, _ := os.Getwd()
	if actual, err := filepath.EvalSymlinks(named); err == nil && actual != named {
		return filepath.Join(actual, file)
	}
	return file
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

func isUserHome(dir string) bool {
	userHome, _ := os.UserHomeDir() // with none, no folder is it
	return sameFile(dir, userHome)
}

func sameFile(a, b string) bool {
	first, errFirst := os.Stat(a)
	second, errSecond := os.Stat(b)
	return errFirst == nil && errSecond == nil && os.SameFile(first, second)
}
