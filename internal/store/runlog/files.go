package runlog

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
)

// The files of a run.
const (
	transcriptFile   = "transcript.jsonl"
	conversationFile = "conversation.jsonl"
	headFile         = "head.json"
	lockFile         = "lock"
	ignoreFile       = ".gitignore"
)

const byteOrderMark = "\ufeff"

// Damage says where and how a stored file differs from what was written, or why it cannot be checked.
type Damage struct {
	File    string `json:"file"`
	Line    int    `json:"line,omitempty"`
	Problem string `json:"problem"`
}

func (d *Damage) Error() string {
	if d.Line == 0 {
		return d.File + " " + d.Problem
	}
	return fmt.Sprintf("%s: line %d %s", d.File, d.Line, d.Problem)
}

func checkVersion(path string, found int) error {
	if found <= version {
		return nil
	}
	return &Damage{File: path, Problem: fmt.Sprintf("has version %d, newer than this Corral's %d: upgrade Corral", found, version)}
}

// openRegular refuses links, pipes and devices, which a cloned runs folder could hold.
func openRegular(path string) (*os.File, error) {
	info, err := os.Lstat(path)
	if err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() {
		return nil, &Damage{File: path, Problem: "is not a regular file"}
	}
	return os.Open(path)
}

// readSmall decodes a file that is one short JSON object with a version.
func readSmall[T storedKey | head](path string, into *T) error {
	file, err := openRegular(path)
	if err != nil {
		return err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, 4<<10))
	if err != nil {
		return err
	}
	data = bytes.TrimPrefix(data, []byte(byteOrderMark))
	var start struct{ Version int }
	if json.Unmarshal(data, &start) == nil && start.Version > version {
		return checkVersion(path, start.Version)
	}
	if start.Version != version || json.Unmarshal(data, into) != nil {
		return &Damage{File: path, Problem: "is damaged"}
	}
	return nil
}

// withFile opens a file for one change. So a run holds no descriptor but its lock, and a
// file that was removed under it fails the write rather than swallow it.
func withFile(path string, change func(*os.File) error) error {
	file, err := os.OpenFile(path, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	return errors.Join(change(file), file.Close())
}

func writeAt(path string, offset int64, data []byte) error {
	return withFile(path, func(file *os.File) error {
		_, err := file.WriteAt(data, offset)
		return err
	})
}

// create makes a private file, and never replaces one.
func create(path, text string) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	if text != "" {
		_, err = file.WriteString(text)
	}
	if err = errors.Join(err, file.Close()); err != nil {
		_ = os.Remove(path)
	}
	return err
}
