package tui

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/corral/corral"
	"github.com/corral/corral/internal/text/printable"
	"github.com/corral/corral/internal/tool"
)

// jobs lists the background jobs, or stops one.
func (c *Chat) jobs(_ context.Context, in input) error {
	session, words := c.session(), strings.Fields(in.words)
	if len(words) == 2 && strings.EqualFold(words[0], "stop") {
		if err := session.StopJob(words[1]); err != nil {
			return err
		}
	} else if len(words) > 0 {
		return errors.New("/jobs lists the background jobs, and /jobs stop job-1 ends one")
	}
	var rows []string
	for _, job := range session.Jobs() {
		status := string(job.Status)
		switch job.Status {
		case corral.JobRunning:
			status += " for " + time.Since(job.Started).Truncate(time.Second).String()
		case corral.JobExited:
			status += "; its changes are judged at the agent's next step"
		}
		rows = append(rows, fmt.Sprintf("%-7s %s (%s)", job.ID, printable.Short(job.Command, maxTarget), status))
	}
	if len(rows) == 0 {
		rows = []string{"The agent has started no background jobs."}
	}
	in.out.Tell(strings.Join(rows, "\n"))
	return nil
}

// forward opens a port of the sandbox to the user's own programs.
func (c *Chat) forward(_ context.Context, in input) error {
	if c.fromProgram {
		return errors.New("/forward must be typed, not piped")
	}
	port, err := strconv.Atoi(strings.TrimPrefix(in.words, ":"))
	if err != nil {
		return errors.New("give the port on which the job listens, as in /forward 5173")
	}
	address, err := c.session().Forward(port)
	if err != nil {
		return err
	}
	in.out.Tell(fmt.Sprintf("Port %d of the sandbox is open at http://%s until this conversation ends.\n"+
		"A page there runs the agent's code in your browser, which can reach any host. Other users of this machine can connect too.", port, address))
	return nil
}

// startsJob reports whether a call is one of Bash that returns while its command runs.
func startsJob(event corral.Event) bool {
	var input struct {
		Background bool `json:"run_in_background"`
	}
	return event.Tool == tool.Bash && json.Unmarshal(event.Input, &input) == nil && input.Background
}

// jobsInWords counts the jobs that are running or have just exited, for the status line. It is "" if there are none.
func jobsInWords(session *corral.Session) string {
	count := map[corral.JobStatus]int{}
	for _, job := range session.Jobs() {
		count[job.Status]++
	}
	var parts []string
	for _, status := range []corral.JobStatus{corral.JobRunning, corral.JobExited} {
		if n := count[status]; n == 1 {
			parts = append(parts, "1 job "+string(status))
		} else if n > 1 {
			parts = append(parts, fmt.Sprintf("%d jobs %s", n, status))
		}
	}
	return strings.Join(parts, ", ")
}
