package credential

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"time"

	"github.com/corral/corral/internal/confine/program"
)

// helperTimeout leaves the user time to unlock a keychain.
const helperTimeout = time.Minute

// GitLogin asks the user's own git credential helper for the login of a URL. It never prompts.
func GitLogin(ctx context.Context, programs program.Finder, url string) (Token, error) {
	ctx, cancel := context.WithTimeout(ctx, helperTimeout)
	defer cancel()
	git := programs.Command(ctx, "git", "credential", "fill")
	// A repository's configuration can name any program as the helper, so git must find no repository.
	git.Dir, git.WaitDelay = string(os.PathSeparator), time.Second
	git.Env = append(git.Env, "GIT_DIR="+os.DevNull, "GIT_TERMINAL_PROMPT=0", "GIT_ASKPASS=", "GCM_INTERACTIVE=never")
	git.Stdin = strings.NewReader("url=" + url + "\n\n")
	output, err := git.Output()
	if _, ran := errors.AsType[*exec.ExitError](err); err != nil && !ran {
		return Token{}, fmt.Errorf("running git: %w", err)
	}
	login := Token{Name: "git-login"}
	for line := range strings.Lines(string(output)) {
		switch key, value, _ := strings.Cut(strings.TrimRight(line, "\r\n"), "="); key {
		case "username":
			login.User = value
		case "password":
			login.Value = value
		}
	}
	if err != nil || login.Value == "" { // git's own message is not passed on, since a helper may print a secret
		return Token{}, errors.New("the user can store one with `gh auth setup-git`, or with a `git push` of their own")
	}
	return login, nil
}
