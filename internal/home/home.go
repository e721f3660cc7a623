// Package home says where Corral keeps its state.
package home

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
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
