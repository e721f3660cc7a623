package cli

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/corral/corral"
	"github.com/corral/corral/internal/engine/engines"
	"github.com/corral/corral/internal/engine/scripted"
	"github.com/corral/corral/internal/text/printable"
)

// sessionFlags are the flags that run and chat share.
type sessionFlags struct {
	options    corral.SessionOptions
	approvals  string
	script     string
	limits     []*limitFlag
	schemaFile string
	asJSON     bool
	started    bool            // a session has begun
	endpoint   corral.Endpoint // of the script, once it plays
}

const (
	scriptedKey = "a-scripted-model-needs-no-key"
	slowStart   = 2 * time.Second
)

// The values of --approvals.
const (
	approveAtTerminal = "terminal"
	approveElsewhere  = "wait"
	approveLater      = "later"
	approveNothing    = "deny"
)

func (f *sessionFlags) register(command *cobra.Command) {
	f.registerAgent(command)
	flags := command.Flags()
	choice(command, &f.approvals, "approvals", "who answers questions (default: terminal if there is one, else deny)",
		approveAtTerminal, approveElsewhere, approveLater, approveNothing)
	flags.StringVar(&f.options.Resume, "resume", "", "resume the run that has this `id`")
	flags.BoolVarP(&f.options.Continue, "continue", "c", false, "resume this project's latest run")
	flags.BoolVar(&f.options.TakeOver, "take-over", false, "resume a run in the program's store even if another process, which may have died, has it open")
	flags.BoolVar(&f.asJSON, "json", false, "print JSON, one event per line")
}

// registerAgent leaves out the flags that choose a run, or say how it is shown and answered.
func (f *sessionFlags) registerAgent(command *cobra.Command) {
	flags := command.Flags()
	choice(command, (*string)(&f.options.Mode), "mode", "override the agent file's setting", "guided", "interactive", "plan", "autonomous")
	choice(command, (*string)(&f.options.Engine), "engine", "override the agent file's setting", engines.Names()...)
	flags.StringVar(&f.options.Model, "model", "", "use the model with this `name`, overriding the agent file")
	flags.BoolVar(&f.options.SharedFolders, "shared-folders", false, "let a --tenant write in folders that other tenants use too")
	flags.StringVar(&f.options.RunsDir, "runs-dir", "", "store the run in this `folder`")
	flags.StringVar(&f.options.EnvFile, "env-file", "", "load environment variables from this `file`")
	flags.StringVar(&f.script, "script", "", "play the scripted model in this `file`, with real tools")
	f.registerLimits(command)
}

func (f *sessionFlags) resuming() bool { return f.options.Continue || f.options.Resume != "" }

// loadAgent loads the agent, on a scripted model if there is a script. Call done afterwards.
func (a *app) loadAgent(f *sessionFlags) (agent *corral.Agent, done func(), err error) {
	if done, err = a.prepareSession(f); err != nil {
		return nil, nil, err
	}
	if agent, err = a.loadFor(f); err != nil {
		done()
	} else if file := a.agentFile(); a.agentFlag == "" && a.options().Project == "" && filepath.Dir(file) != "." && !f.asJSON {
		fmt.Fprintf(a.stderr, "Using %s.\n", printable.Line(file))
	}
	return agent, done, err
}

// prepareSession completes the flags' options, and starts the scripted model if there is a script. Call done afterwards.
func (a *app) prepareSession(f *sessionFlags) (done func(), err error) {
	if a.tenant != "" {
		f.options.Tenant, f.options.Project = a.tenant, a.projectFlag
	}
	f.options.WorkingDir, _ = os.Getwd() // without one, the model is told of none
	if f.script == "" {
		return func() {}, nil
	}
	turns, err := scripted.Load(f.script)
	if err != nil {
		return nil, exit{exitUsage, err}
	}
	model := scripted.New(turns...)
	model.Forget = true
	// The Claude Code CLI needs a real socket. The other engines use the client, which is cheaper.
	url, stop, err := model.Listen()
	f.endpoint = corral.Endpoint{URL: url, Key: scriptedKey, Client: model.Client()}
	return stop, err
}

// loadFor reads the agent file for flags that prepareSession has completed.
func (a *app) loadFor(f *sessionFlags) (*corral.Agent, error) {
	options := a.options()
	if f.script != "" {
		options.Endpoint = f.endpoint
	}
	return a.loadWith(options)
}

// explainWait tells a user why a start is slow, unless the function that it returns is called soon.
func (a *app) explainWait() (started func() bool) {
	return time.AfterFunc(slowStart, func() {
		if isTerminal(a.stderr) {
			fmt.Fprintln(a.stderr, "Still starting. A server may take a while, the first time most of all.")
		}
	}).Stop
}

// resumeCommand returns the command that goes on with a run as it was started.
func (a *app) resumeCommand(verb, id string, f *sessionFlags) string {
	var later string
	if f.approvals == approveLater {
		later = flagWords("approvals", approveLater)
	}
	if f.options.SharedFolders {
		later += " --shared-folders"
	}
	return a.commandLine(verb+" --resume "+id) + flagWords("runs-dir", f.options.RunsDir) + flagWords("env-file", f.options.EnvFile) +
		flagWords("engine", string(f.options.Engine)) + flagWords("model", f.options.Model) + flagWords("script", f.script) + f.limitWords() + later
}

// commandLine returns a command for this same agent, to paste into a shell.
func (a *app) commandLine(words string) string {
	return a.name + " " + words + flagWords("agent", a.agentFlag) + flagWords("project", a.projectFlag) + flagWords("tenant", a.tenant)
}

func flagWords(name, value string) string {
	const safe = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-./:"
	if value == "" {
		return ""
	}
	if strings.Trim(value, safe) != "" {
		value = "'" + strings.ReplaceAll(printable.Line(value), "'", `'\''`) + "'"
	}
	return " --" + name + " " + value
}
