package shell

import (
	"errors"
	"io"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/corral/corral/internal/confine/realpath"
)

// maxStateBytes bounds the environment that one command can leave to the next.
const maxStateBytes = 256 << 10

var variableName = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[A-Za-z_]\w*$`) })

// state is what lasts from one of the main agent's commands to the next: the working directory,
// and the environment variables that a command exported or unset.
//
// Commands choose these values, so Corral never acts on them. Bash applies them inside the sandbox,
// where they cannot change what the sandbox mounts.
type state struct {
	mutex     sync.Mutex
	dir       string             // "" for the project folder
	variables map[string]*string // nil for a variable that was unset
	// file keeps dir for a later session of the run. Variables are not kept, since they may hold secrets.
	file    string
	resumed bool // the model has yet to hear what the resume lost
}

// resume takes up the working directory of the run's last session, at the first command of this one.
// Without it, a command that waited for approval could run in another folder than it was written for.
func (s *state) resume(folder, run string) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.file != "" || run == "" {
		return
	}
	s.file = filepath.Join(folder, run)
	if dir, err := os.ReadFile(s.file); err == nil {
		s.dir, s.resumed = string(dir), true
	}
}

// resumeNote returns, once, what the model should know of a resumed run's shell.
func (s *state) resumeNote() string {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if !s.resumed {
		return ""
	}
	s.resumed = false
	return "The run was resumed. The working directory is as before, but earlier exported variables, background jobs, and files in $HOME and $TMPDIR are gone."
}

// writeStartup writes a script for BASH_ENV into dir, and returns its path. The script restores the state,
// and records the environment in dir: once as the sandbox gave it, and again when the command exits.
func (s *state) writeStartup(dir string) (string, error) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	record := func(name string) string {
		return "{ command -p env -0 PWD=\"$PWD\" >| " + quote(filepath.Join(dir, name)) + " || :; } 2>/dev/null"
	}
	lines := []string{"unset BASH_ENV", record("before"), "trap " + quote(record("after")) + " EXIT"}
	for _, name := range slices.Sorted(maps.Keys(s.variables)) {
		if value := s.variables[name]; value != nil {
			lines = append(lines, "export "+name+"="+quote(*value))
		} else {
			lines = append(lines, "unset "+name)
		}
	}
	if s.dir != "" {
		// A command that was written for one folder could do harm in another.
		gone := "[sandbox] The command did not run: the working directory " + s.dir + " no longer exists. The next one starts in the project folder."
		lines = append(lines, "cd -- "+quote(s.dir)+" 2>/dev/null || { printf '%s\\n' "+quote(gone)+"; exit 1; }")
	}
	if previous := s.variables["OLDPWD"]; previous != nil {
		lines = append(lines, "OLDPWD="+quote(*previous))
	}
	path := filepath.Join(dir, "startup")
	return path, os.WriteFile(path, []byte(strings.Join(lines, "\n")+"\n"), 0o600)
}

// update takes the state that a command left in dir. It keeps the old state if there is none,
// as after a command that was killed, used exec or set an EXIT trap of its own.
func (s *state) update(dir string) error {
	before, after := readEnvironment(filepath.Join(dir, "before")), readEnvironment(filepath.Join(dir, "after"))
	if before == nil || after == nil {
		return nil
	}
	changed := map[string]*string{}
	for name := range before {
		changed[name] = nil
	}
	for name, value := range after {
		if old, existed := before[name]; existed && old == value {
			delete(changed, name)
		} else {
			changed[name] = &value
		}
	}
	for _, name := range []string{"_", "PWD", "SHLVL", "SHELLOPTS", "BASHOPTS"} { // bash sets these itself
		delete(changed, name)
	}
	s.mutex.Lock()
	defer s.mutex.Unlock()
	moved := s.dir != after["PWD"]
	s.dir, s.variables = after["PWD"], changed
	if !moved || s.file == "" {
		return nil
	}
	return errors.Join(os.MkdirAll(filepath.Dir(s.file), 0o700), os.WriteFile(s.file, []byte(s.dir), 0o600))
}

// readEnvironment parses the output of `env -0`. It returns nil if the file is missing, empty or too large.
func readEnvironment(path string) map[string]string {
	file, err := realpath.OpenRegular(path)
	if err != nil {
		return nil
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, maxStateBytes+1))
	if err != nil || len(data) == 0 || len(data) > maxStateBytes {
		return nil
	}
	variables := map[string]string{}
	for entry := range strings.SplitSeq(string(data), "\x00") {
		if name, value, _ := strings.Cut(entry, "="); variableName().MatchString(name) {
			variables[name] = value
		}
	}
	return variables
}

// quote returns text as one word of a shell script.
func quote(text string) string { return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'" }
