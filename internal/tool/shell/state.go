package shell

import (
	"cmp"
	"errors"
	"io"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/corral/corral/internal/confine/realpath"
)

const (
	// maxStateBytes bounds the environment that one command can leave to the next.
	maxStateBytes = 256 << 10
	// savedEnvironment is the file in which a command leaves its environment.
	savedEnvironment = "environment"
	// directoriesFolder has a file for each run, which holds the run's working directory.
	directoriesFolder = "directories"
	// directoryGrace is how long such a file is kept without asking whether its run still exists. The run may be in another runs folder.
	directoryGrace = 30 * 24 * time.Hour
)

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
	lost    bool // the last command left no state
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

// pruneDirectories removes the saved working directories of runs that were deleted. What it cannot remove waits for the next time.
func pruneDirectories(folder string, isDeleted func(run string) bool) {
	entries, _ := os.ReadDir(folder)
	for _, entry := range entries {
		path := filepath.Join(folder, entry.Name())
		switch info, err := entry.Info(); {
		case err != nil || time.Since(info.ModTime()) < directoryGrace:
		case isDeleted(entry.Name()):
			_ = os.Remove(path)
		default:
			_ = os.Chtimes(path, time.Time{}, time.Now()) // so that not every session asks the store
		}
	}
}

// takeNotes returns, once, what the model should know about the state that the next command starts with.
func (s *state) takeNotes() (notes []string) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.resumed {
		notes = append(notes, "The run was resumed. The working directory is as before, but earlier exported variables, background jobs, and files in $HOME and $TMPDIR are gone.")
	}
	if s.lost {
		notes = append(notes, "Any cd or export in this command did not last. The next command starts in "+cmp.Or(s.dir, "the project folder")+".")
	}
	s.resumed, s.lost = false, false
	return notes
}

// writeStartup writes a script for BASH_ENV into dir, and returns its path. The script restores the state.
// For a command that is not a job, it also saves the environment in dir when the command exits.
func (s *state) writeStartup(dir string, isJob bool) (string, error) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	path := filepath.Join(dir, "startup")
	// Bash has read the script whole before it runs it. Emptying it keeps the values off the disk, where a crash would leave them.
	lines := []string{"unset BASH_ENV", ": >| " + quote(path)}
	gone := "The job did not run: the working directory %s no longer exists. Run a command, which goes back to the project folder, and start the job again."
	if !isJob {
		save := "{ command -p env -0 PWD=\"$PWD\" >| " + quote(filepath.Join(dir, savedEnvironment)) + " || :; } 2>/dev/null"
		lines = append(lines, "trap "+quote(save)+" EXIT")
		gone = "The command did not run: the working directory %s no longer exists. The next one starts in the project folder."
	}
	for _, name := range slices.Sorted(maps.Keys(s.variables)) {
		if value := s.variables[name]; value != nil {
			// A read-only variable such as UID can be exported, but not assigned.
			lines = append(lines, "export "+name+"="+quote(*value)+" 2>/dev/null || export "+name)
		} else {
			lines = append(lines, "unset "+name+" 2>/dev/null")
		}
	}
	if s.dir != "" {
		// A command that was written for one folder could do harm in another.
		lines = append(lines, "cd -- "+quote(s.dir)+" 2>/dev/null || { printf "+quote("[sandbox] "+gone+`\n`)+" "+quote(s.dir)+"; exit 1; }")
	}
	if previous := s.variables["OLDPWD"]; previous != nil {
		lines = append(lines, "OLDPWD="+quote(*previous))
	}
	return path, os.WriteFile(path, []byte(strings.Join(lines, "\n")+"\n"), 0o600)
}

// update takes the state that a command left in dir, given the environment that the sandbox gave the command.
// It keeps the old state if there is none, as after a command that was killed, used exec or set an EXIT trap of its own.
func (s *state) update(dir string, given []string) error {
	before, after := variablesOf(given), readEnvironment(filepath.Join(dir, savedEnvironment))
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.lost = after == nil; s.lost {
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
	for _, name := range []string{"_", "PWD", "SHLVL", "SHELLOPTS", "BASHOPTS", "BASH_ENV"} { // bash or the startup script sets these
		delete(changed, name)
	}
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
	return variablesOf(strings.Split(string(data), "\x00"))
}

// variablesOf returns the KEY=value entries whose names a shell can assign.
func variablesOf(entries []string) map[string]string {
	variables := map[string]string{}
	for _, entry := range entries {
		if name, value, _ := strings.Cut(entry, "="); variableName().MatchString(name) {
			variables[name] = value
		}
	}
	return variables
}

// quote returns text as one word of a shell script.
func quote(text string) string { return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'" }
