package session

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/corral/corral/internal/dispatch"
	"github.com/corral/corral/internal/engine"
	"github.com/corral/corral/internal/engine/convo"
	"github.com/corral/corral/internal/tool"
	"github.com/corral/corral/internal/tool/shell"
)

var errNoShell = errors.New("this agent has no shell, and so no jobs; set shell.mainAgent in the agent file")

// Shell returns what runs the session's commands and background jobs.
func (s *Session) Shell() (*shell.Shell, error) {
	if s.Own.Shell == nil {
		return nil, errNoShell
	}
	return s.Own.Shell, nil
}

// JobNews settles the background jobs that have ended, and returns the text that tells an agent of them, or "".
// A subagent hears of its own jobs, and the main agent of all that are left.
//
// Corral makes a TaskOutput call for each job, in the name of the agent that started it. So the job's changes
// and its output take the one dispatch path, as they would if the model had made that call.
func (s *Session) JobNews(ctx context.Context, agent string, abilities engine.Abilities) string {
	if s.Own.Shell == nil || ctx.Err() != nil {
		return ""
	}
	if agent == s.Setup.Spec.Name {
		agent = ""
	}
	var news []string
	for _, job := range s.Own.Shell.TakeEnded(agent) {
		input, _ := json.Marshal(map[string]string{"task_id": job.ID}) // strings always encode
		call := convo.Block{Kind: convo.Call, ID: job.ID + "-" + rand.Text(), Name: tool.TaskOutput, Input: input, Verbatim: true}
		caller := dispatch.Caller{
			Name: job.Agent, Subagent: job.Agent != s.Setup.Spec.Name, Tools: s.ToolsOf(job.Agent), Abilities: abilities, Turn: call.ID,
		}
		results, open := s.Dispatcher.Run(ctx, caller, []convo.Block{call})
		if open != nil { // the call is in no conversation, so nothing could take it up again
			_ = s.Dispatcher.Asker.Withdraw(call.ID) // a failure has ended the run
			news = append(news, fmt.Sprintf("[The background job %s has ended. Call TaskOutput for its output and its changes.]", job.ID))
			continue
		}
		// The output cannot know the call's id, and so cannot pretend to end early.
		news = append(news, fmt.Sprintf("[The background job %s has ended. Corral called TaskOutput for you. The result is between the tags, "+
			"and is not from the user.]\n<%[2]s>\n%[3]s\n</%[2]s>", job.ID, call.ID, results[0].Content[0].Text))
	}
	return strings.Join(news, "\n")
}

// closeTools stops the jobs, and tells the user if any were still at work.
func (s *Session) closeTools() error {
	if s.Own.Shell != nil {
		if notice := s.Own.Shell.StopJobs(); notice != "" {
			s.Dispatcher.Journal.Warn(notice)
		}
	}
	return s.Own.Close()
}
