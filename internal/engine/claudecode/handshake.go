package claudecode

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/corral/corral/internal/confine/sandbox"
	"github.com/corral/corral/internal/engine"
	"github.com/corral/corral/internal/engine/convo"
)

const (
	resultsHook = "PostToolBatch" // where the CLI waits for Corral before it sends results to the model
	hookSeconds = 2_000_000       // about the longest that a JavaScript timer runs

	maxResult      = 500_000 // characters that the CLI is told a result may have; a longer one it would put in a file
	startTimeout   = time.Minute
	transcriptName = "history.jsonl"
)

// launch starts a CLI that holds the history.
func launch(config config, request engine.Request, history []turn) (*process, error) {
	home, err := newHome()
	if err != nil {
		return nil, err
	}
	var transcript string
	if len(history) > 0 {
		transcript = home.path(transcriptName)
		if err := writeTranscript(transcript, history); err != nil {
			return nil, errors.Join(err, home.remove())
		}
	}
	env := environment(config.Endpoint, config.Model(request.Model).Settings, home.dir, request.TextOnly && len(request.Prefix.Tools) > 0)
	cli, err := startProcess(sandbox.Command{
		Args: append([]string{config.binary}, arguments(request.Model, transcript)...),
		Env:  append(env, "PATH="+config.Programs.Path()),
		Dir:  config.Project,
	}, home)
	if err != nil {
		return nil, errors.Join(err, home.remove())
	}
	sweepHomes() // while the CLI starts
	return cli, nil
}

// handshake gives the CLI the prefix, and checks that it offers those tools and no others.
func (p *process) handshake(prefix *convo.Prefix) error {
	impatience := time.AfterFunc(startTimeout, p.kill)
	version, err := p.greet(prefix)
	if !impatience.Stop() {
		err = fmt.Errorf("it did not answer within %v", startTimeout)
	}
	if err != nil {
		// Not wrapped: starting it again would not help.
		return fmt.Errorf("cannot use Claude Code (version %s): %s; %s", cmp.Or(version, "unknown"), err.Error(), installHint)
	}
	// It has been read, and should not be left behind if Corral is killed.
	return os.RemoveAll(p.home.path(transcriptName))
}

func (p *process) greet(prefix *convo.Prefix) (version string, err error) {
	p.send(object{"type": "control_request", "request_id": "initialize", "request": initialize(prefix)})
	listed := false
	for {
		next, err := p.receive()
		if err != nil {
			return version, err
		}
		greeting := next.Response.Response
		version = cmp.Or(greeting.Version, next.Version, version)
		switch {
		case next.Response.Error != "":
			return version, errors.New(next.Response.Error)
		case next.Type == "control_response" && !greeting.HooksCanBlock:
			return version, errors.New("it is too old")
		case next.Type == "control_response":
			// It lists its tools only in answer to a message, so it gets one that is not for the model.
			p.send(object{"type": "user", "message": turn{convo.User, content{}}, "shouldQuery": false})
		case next.Subtype == "init":
			if _, err := compareTools(next.Tools, prefix); err != nil {
				return version, err
			}
			listed = true
		case next.Type == "result" && listed:
			return version, nil
		case next.Type == "result":
			return version, fmt.Errorf("it did not list its tools: %s", strings.Join(next.Errors, "; "))
		default:
			p.decline(next)
		}
	}
}

func initialize(prefix *convo.Prefix) object {
	tools := make([]object, len(prefix.Tools))
	for i, tool := range prefix.Tools {
		tools[i] = object{"name": tool.Name, "description": tool.Description, "inputSchema": tool.Schema,
			"_meta": object{"anthropic/maxResultSizeChars": maxResult, "anthropic/alwaysLoad": true}}
	}
	hook := object{"hookCallbackIds": []string{resultsHook}, "timeout": hookSeconds, "onFailure": "block"}
	return object{
		"subtype":       "initialize",
		"systemPrompt":  []string{prefix.System},
		"hooks":         object{resultsHook: []object{hook}},
		"sdkMcpServers": []string{server},
		// With the answers given in advance, the CLI skips the MCP handshake.
		"sdkMcpServerManifests": object{server: object{
			"initializeResult": object{"protocolVersion": "2025-11-25", "capabilities": object{"tools": object{}},
				"serverInfo": object{"name": server, "version": "1"}},
			"toolsListResult": object{"tools": tools},
		}},
	}
}

// compareTools fails unless the CLI offers the prefix's tools and no others. It bears the loss of
// a server's tools, whose names and schemas the user cannot fix, and returns those.
func compareTools(offered []string, prefix *convo.Prefix) (leftOut []string, err error) {
	extra := slices.Clone(offered)
	var missing []string
	for _, tool := range prefix.Tools {
		name := tool.Name
		if name == "Agent" && !slices.Contains(extra, name) {
			name = "Task" // its old name, which the CLI keeps in this list alone
		}
		if at := slices.Index(extra, name); at >= 0 {
			extra = slices.Delete(extra, at, at+1)
		} else if strings.HasPrefix(name, "mcp__") {
			leftOut = append(leftOut, name)
		} else {
			missing = append(missing, tool.Name)
		}
	}
	switch {
	case len(extra) > 0:
		return nil, fmt.Errorf("it offers tools that are not Corral's: %s", strings.Join(extra, ", "))
	case len(missing) > 0:
		return nil, fmt.Errorf("it will not offer the tools %s; put one whose name or schema it rejects in disallowedTools", strings.Join(missing, ", "))
	}
	return leftOut, nil
}

// prompt sends a user message. As the client composed it, "@file" and "/command" in it stay text.
func (p *process) prompt(blocks content) {
	p.send(object{"type": "user", "message": turn{convo.User, blocks}, "client_composed": true})
}

func (p *process) answer(request *line, response object) {
	p.send(object{"type": "control_response", "response": object{"subtype": "success", "request_id": request.RequestID, "response": response}})
}

// decline refuses a request that Corral does not serve, so that the CLI does not wait for it.
func (p *process) decline(next *line) {
	if next.Type == "control_request" {
		p.send(object{"type": "control_response", "response": object{"subtype": "error", "request_id": next.RequestID, "error": "not supported"}})
	}
}
