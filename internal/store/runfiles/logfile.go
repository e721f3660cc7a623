package runfiles

import (
	"errors"
	"fmt"
	"os"

	"github.com/corral/corral/runstore"
)

// runFile is one of the files that a writer changes. It is opened when it is needed.
type runFile struct {
	path  string
	file  *os.File
	dirty bool // it has changed since it was last synced
}

func (f *runFile) open(flags int) (err error) {
	if f.file == nil {
		f.file, err = os.OpenFile(f.path, os.O_WRONLY|flags, 0o600)
	}
	return err
}

func (f *runFile) writeAt(data []byte, offset int64) error {
	if err := f.open(0); err != nil {
		return err
	}
	f.dirty = true
	_, err := f.file.WriteAt(data, offset)
	return err
}

func (f *runFile) sync() error {
	if !f.dirty {
		return nil
	}
	if err := f.open(0); err != nil {
		return err
	}
	err := f.file.Sync()
	f.dirty = err != nil
	return err
}

func (f *runFile) close() error {
	file := f.file
	if file == nil {
		return nil
	}
	f.file = nil
	return file.Close()
}

// logFile is a file of lines.
type logFile struct {
	runFile
	end  logEnd
	size int64 // as this writer left it; past the end if the last line is torn
}

// findEnd prepares a log that exists for appends, and changes nothing.
func (l *logFile) findEnd() error {
	info, err := statRegular(l.path)
	if err != nil {
		return missingIsDamage(l.path, err)
	}
	l.size, l.dirty = info.Size(), true
	l.end, err = readLines(l.path, func([]byte) bool { return true })
	if errors.Is(err, ErrTorn) {
		return nil
	}
	return err
}

func (l *logFile) append(line []byte) error {
	// Going by the name, not the descriptor, also shows a file that was removed.
	info, err := statRegular(l.path)
	if err != nil {
		return err
	}
	if info.Size() != l.size {
		return fmt.Errorf("%s has changed: %w", l.path, runstore.ErrBusy)
	}
	if err := l.cutTo(l.end); err != nil {
		return err
	}
	data := make([]byte, 0, len(line)+2)
	if l.end.unended {
		data = append(data, '\n')
	}
	data = append(append(data, line...), '\n')
	l.size += int64(len(data))
	if err := l.writeAt(data, l.end.offset); err != nil {
		return errors.Join(err, l.cutTo(l.end))
	}
	l.end = logEnd{offset: l.size}
	return nil
}

// cutTo removes whatever follows an earlier end.
func (l *logFile) cutTo(earlier logEnd) error {
	if l.size > earlier.offset {
		if err := os.Truncate(l.path, earlier.offset); err != nil {
			return err
		}
	}
	l.end, l.size = earlier, earlier.offset
	return nil
}
