// Package home says where Corral keeps its state.
package home

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"unicode"
)

// Find returns Corral's home as an absolute path: given if it is set, else
// CORRAL_HOME, else a folder in the platform's place for a user's state.
func Find(given string) (string, error) {
	if given == "" {
		given = os.Getenv("CORRAL_HOME")
	}
	if given != "" {
		return filepath.Abs(given)
	}
	state, err := stateFolder()
	if err != nil {
		return "", fmt.Errorf("no place for Corral's home: %w; set CORRAL_HOME", err)
	}
	return filepath.Join(state, "corral"), nil
}

// Agent returns the folder of one agent's runs, trust, extensions and memory.
func Agent(home, name string) string { return filepath.Join(home, "agents", name) }

// CheckName returns an error unless the name is fit for an agent, and so for a folder.
func CheckName(name string) error {
	const maxName = 64
	unfit := func(r rune) bool {
		return r > unicode.MaxASCII || !unicode.IsLetter(r) && !unicode.IsDigit(r) && r != '-' && r != '_'
	}
	switch {
	case name == "":
		return errors.New("it is required; add one, such as name: helper")
	case len(name) > maxName || strings.ContainsFunc(name, unfit):
		return fmt.Errorf("%.80q is not a name; use up to %d letters (a to z), digits, - and _", name, maxName)
	}
	return nil
}

func stateFolder() (string, error) {
	switch runtime.GOOS {
	case "windows":
		return os.UserCacheDir() // %LocalAppData%, which does not roam
	case "darwin":
		return os.UserConfigDir()
	}
	if state := os.Getenv("XDG_STATE_HOME"); filepath.IsAbs(state) {
		return state, nil
	}
	user, err := os.UserHomeDir()
	return filepath.Join(user, ".local", "state"), err
}
