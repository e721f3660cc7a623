// Package statefile reads and replaces small JSON files that carry a version.
package statefile

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/gofrs/flock"
	"github.com/natefinch/atomic"

	"github.com/corral/corral/internal/text/plainjson"
	"github.com/corral/corral/internal/text/textfile"
)

// maxSize is the size of the largest file that is read or written.
const maxSize = 8 << 20

// Read decodes a file of the given version. A missing file leaves into as it is.
func Read[T any](path string, version int, into *T) error {
	text, err := textfile.Read(path, maxSize)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	var head struct{ Version int }
	if err := json.Unmarshal([]byte(text), &head); err != nil {
		return Damaged(path, err)
	}
	if head.Version > version {
		return fmt.Errorf("%s has version %d, and this Corral reads version %d: upgrade Corral", path, head.Version, version)
	}
	if head.Version != version {
		return Damaged(path, errors.New("it has no version"))
	}
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(into); err != nil {
		return Damaged(path, err)
	}
	return nil
}

// Damaged returns the error for a file that cannot be understood.
func Damaged(path string, cause error) error {
	return fmt.Errorf("%s is damaged (%w) and was left as it is: repair it or delete it", path, cause)
}

// Write replaces a file in one step. A new file, and any folder made for it, is private.
func Write[T any](path string, value *T) error {
	compact, err := plainjson.Marshal(value)
	if err != nil {
		return err
	}
	var data bytes.Buffer
	_ = json.Indent(&data, append(compact, '\n'), "", "  ") // it is valid
	if data.Len() > maxSize {
		return fmt.Errorf("%s would be larger than the limit of %d MiB", path, maxSize>>20)
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	return atomic.WriteFile(path, &data)
}

// Locked runs change while no other process or goroutine holds the lock for path.
func Locked(path string, change func() error) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	lock := flock.New(path + ".flock")
	if err := lock.Lock(); err != nil {
		return fmt.Errorf("locking %s: %w", path, err)
	}
	defer lock.Close()
	return change()
}
