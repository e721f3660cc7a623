package cli

import (
	"os"
	"path/filepath"
)

// nearestAgentFile returns the first agent file in searchedFolders, or else the name that one would have in start.
func nearestAgentFile(start string) string {
	for _, dir := range searchedFolders(start) {
		if file := filepath.Join(dir, defaultAgentFile); exists(file) {
			return resolvedAbove(file)
		}
	}
	return filepath.Join(start, defaultAgentFile)
}

// searchedFolders returns start and the folders above it, as far as the top of the repository.
// It never climbs into the user's home, or a folder where others could put a file.
func searchedFolders(start string) (folders []string) {
	for dir := start; ; {
		folders = append(folders, dir)
		parent := filepath.Join(dir, "..")
		atTop := exists(filepath.Join(dir, ".git")) || sameFile(dir, parent) || isUserHome(dir)
		if atTop || isUserHome(parent) || !isOwnFolder(parent) {
			return folders
		}
		dir = parent
	}
}

// repositoryTop returns the top of the git repository around the current folder, or else the current folder.
func repositoryTop() string {
	folders := searchedFolders(".")
	if top := folders[len(folders)-1]; exists(filepath.Join(top, ".git")) {
		return filepath.Dir(resolvedAbove(filepath.Join(top, defaultAgentFile)))
	}
	return "."
}

// resolvedAbove gives the real path of a file above the current folder. The current folder's name
// may hold a symlink, and then ".." as text leads somewhere other than it does on the disk.
func resolvedAbove(file string) string {
	if file == defaultAgentFile || filepath.IsAbs(file) {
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
