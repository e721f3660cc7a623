package gitquery

import (
	"crypto/sha256"
	"encoding/hex"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/corral/corral/internal/store/statefile"
)

// Cache is a folder that keeps the History of each repository between sessions, since searching
// a long one takes seconds. The empty Cache keeps nothing. Losing such a file only costs a new search.
// The folder also keeps what is [Hidden] in each repository.
type Cache string

const (
	cacheVersion = 1
	cacheLife    = 30 * 24 * time.Hour
)

type cacheFile struct {
	Version int      `json:"version"`
	Refs    string   `json:"refs"`
	Tips    []string `json:"tips"`
	Paths   []byte   `json:"paths"`             // with a NUL between them, since a JSON string cannot hold a name that is not UTF-8
	InTrees []byte   `json:"inTrees,omitempty"` // likewise
}

// Load returns the last History that was saved for a git directory, and the state of the refs at that time.
func (c Cache) Load(gitDir string) (history History, refs string) {
	var file cacheFile
	if c == "" || statefile.Read(c.file(gitDir), cacheVersion, &file) != nil {
		return History{}, ""
	}
	split := func(paths []byte) []string {
		return strings.FieldsFunc(string(paths), func(r rune) bool { return r == 0 })
	}
	return History{Tips: file.Tips, Paths: split(file.Paths), InTrees: split(file.InTrees)}, file.Refs
}

// Save keeps a History, and removes the files that have not been written for a month.
func (c Cache) Save(gitDir string, history History, refs string) {
	if c == "" {
		return
	}
	entries, _ := os.ReadDir(string(c))
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && time.Since(info.ModTime()) > cacheLife {
			_ = os.Remove(filepath.Join(string(c), entry.Name()))
		}
	}
	join := func(paths []string) []byte { return []byte(strings.Join(paths, "\x00")) }
	_ = statefile.Write(c.file(gitDir), &cacheFile{cacheVersion, refs, history.Tips, join(history.Paths), join(history.InTrees)})
}

// Hidden has the loose objects that were hidden from commands, and for each the denied file that it is a copy of.
type Hidden map[string]string

type hiddenFile struct {
	Version int    `json:"version"`
	Objects Hidden `json:"objects"`
}

// LoadHidden returns what was last saved for a git directory. The map is never nil.
func (c Cache) LoadHidden(gitDir string) Hidden {
	var file hiddenFile
	if c == "" || statefile.Read(c.hidden().file(gitDir), cacheVersion, &file) != nil || file.Objects == nil {
		return Hidden{}
	}
	maps.DeleteFunc(file.Objects, func(object, _ string) bool { return !isObjectName(object) })
	return file.Objects
}

// SaveHidden replaces what is saved for a git directory.
func (c Cache) SaveHidden(gitDir string, objects Hidden) {
	if c != "" {
		_ = statefile.Write(c.hidden().file(gitDir), &hiddenFile{cacheVersion, objects})
	}
}

// hidden is a folder of its own, so that its files do not expire.
func (c Cache) hidden() Cache { return Cache(filepath.Join(string(c), "hidden")) }

func (c Cache) file(gitDir string) string {
	sum := sha256.Sum256([]byte(gitDir))
	return filepath.Join(string(c), hex.EncodeToString(sum[:16])+".json")
}
