package shell

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/corral/corral/internal/confine/changes"
	"github.com/corral/corral/internal/confine/realpath"
	"github.com/corral/corral/internal/confine/sandbox"
	"github.com/corral/corral/internal/tool"
)

// execution is one command or job, from its start until its changes are landed or dropped.
type execution struct {
	command  string
	own      *ownFolders
	stateDir string // "" for a subagent's command
	output   *output
	hosts    *hostGate
	process  *sandbox.Process
	stop     context.CancelCauseFunc
	allowed  []string // the unlisted hosts that the user allowed
}

// run is Bash.
func (s *Shell) run(ctx context.Context, call *tool.Call, in input) (tool.Result, error) {
	s.syncJobs() // so that a server in a job answers this command with the latest files
	if in.Background {
		return s.startJob(call, in)
	}
	limited, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	timer := newCommandTimer(in.timeout(), func() {
		stop(fmt.Errorf("the command timed out after %v and was stopped (the timeout can be up to %d ms; for longer work, set run_in_background)",
			in.timeout(), maxTimeout.Milliseconds()))
	})
	defer timer.stop()
	timed := *call
	timed.Request = timer.pausedBy(call.Request)
	e, err := s.start(limited, stop, &hostGate{ctx: ctx, reach: call.Reach}, &timed, in)
	if err != nil {
		return tool.Result{}, cmp.Or(context.Cause(limited), err) // the time can run out before the command has started
	}
	err = e.process.Wait()
	if e.stateDir != "" {
		if err := s.state.update(e.stateDir, e.process.Env()); err != nil {
			call.Warn("The shell's working directory could not be saved, so a resumed run may start in another: " + err.Error())
		}
	}
	e.close()
	return s.finish(ctx, call, e, err)
}

// start starts a command, which ends with ctx. The caller must close the execution, and then finish it or release its folders.
func (s *Shell) start(ctx context.Context, stop context.CancelCauseFunc, hosts *hostGate, call *tool.Call, in input) (*execution, error) {
	own, err := s.folders.acquire(call.Run, in.Background)
	if err != nil {
		return nil, fmt.Errorf("making the shell's own folders: %w", err)
	}
	e := &execution{command: in.Command, own: own, stop: stop, hosts: hosts}
	e.output = &output{mask: call.Mask.Stream(), stop: stop, openLog: func() (*os.File, error) { return s.logs.create(own.logs) }}
	if !in.Background {
		e.output.show = call.Output
	}
	command := sandbox.Command{
		Args: []string{"bash", "--norc", "-c", "--", in.Command}, Env: s.env(own), Dir: s.config.Project,
		Stdout: e.output, Stderr: e.output, Confinement: s.confinement(own, in.Background),
	}
	command.AllowHost, command.JudgeRequest = hosts.allow, call.Request
	if s.config.MainAgent != "" && call.Agent == s.config.MainAgent {
		s.state.resume(filepath.Join(s.folders.base, directoriesFolder), call.Run)
		err = e.restoreState(&s.state, &command, in.Background)
	}
	if err == nil {
		e.process, err = sandbox.Start(ctx, command)
	}
	if errors.Is(err, exec.ErrNotFound) {
		command.Args = []string{"sh", "-c", "--", in.Command}
		e.process, err = sandbox.Start(ctx, command)
	}
	if err != nil {
		e.close()
		s.folders.release(own)
		return nil, err
	}
	return e, nil
}

// restoreState makes a command start where the main agent's last one ended.
func (e *execution) restoreState(from *state, command *sandbox.Command, isJob bool) error {
	dir, err := os.MkdirTemp(filepath.Dir(e.own.logs), "state-")
	if err != nil {
		return err
	}
	e.stateDir = realpath.Follow(dir)
	startup, err := from.writeStartup(e.stateDir, isJob)
	command.Env, command.Writable = append(command.Env, "BASH_ENV="+startup), append(command.Writable, e.stateDir)
	return err
}

// close is called once the command has ended. Its changes are then still in its layers.
func (e *execution) close() {
	e.output.close()
	e.allowed = e.hosts.close()
	if e.stateDir != "" {
		_ = sandbox.RemoveAll(e.stateDir) // the session's end tries again
	}
}

// finish has a command's changes judged and landed as those of a call, and returns the call's result. Failure is the command's.
func (s *Shell) finish(ctx context.Context, call *tool.Call, e *execution, failure error) (tool.Result, error) {
	o := outcome{command: e.command, output: e.output.take(), failed: failure != nil, allowed: e.allowed, Report: e.process.Report()}
	if ctx.Err() == nil && len(o.Layers) > 0 {
		failure = errors.Join(failure, call.Files.LandLayers(o.Began, o.Layers))
	}
	notes := append(s.hints(o), s.folders.release(e.own))
	notes = append(notes, e.staleNote())
	if e.stateDir != "" {
		notes = append(notes, s.state.takeNotes()...)
	}
	if hint := s.historyHint(o); hint != "" {
		s.warnOfHistory.Do(func() { call.Warn(hint) })
	}
	if warning := s.envFileWarning(o.Hidden); warning != "" { // those that lie deeper than Warnings looks
		call.Warn(warning)
	}
	if o.output == "" && failure == nil {
		o.output = "(no output)"
	}
	return tool.Result{Text: withNotes(o.output, notes)}, failure
}

// staleNote names the files that could not be updated for a job since the last call. It is "" if there are none.
func (e *execution) staleNote() string {
	stale := e.process.Stale()
	if len(stale) == 0 {
		return ""
	}
	return "The job may have seen old versions of " + changes.List(stale) + ". Start it again if they matter."
}

// withNotes adds the sandbox's notes to a command's output.
func withNotes(text string, notes []string) string {
	for _, note := range notes {
		if note != "" {
			text = strings.TrimLeft(strings.TrimRight(text, "\n")+"\n[sandbox] "+note, "\n")
		}
	}
	return text
}

func (s *Shell) confinement(own *ownFolders, background bool) sandbox.Confinement {
	c := sandbox.Confinement{
		Level: s.config.Level, Scope: s.config.Scope, Hosts: s.config.Hosts, HTTP: s.config.HTTP, Toolchains: s.config.ToolchainDirs,
		ReadOnly: []string{own.logs}, Writable: []string{own.home, own.cache}, Temp: own.temp, Scratch: own.scratch, Bounds: s.config.Bounds,
		Network: &s.network, Survey: s.survey, LongRunning: background,
	}
	s.share(&c, own)
	return c
}
