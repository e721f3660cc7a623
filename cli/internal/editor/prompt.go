package editor

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	acp "github.com/coder/acp-go-sdk"

	"github.com/corral/corral"
	"github.com/corral/corral/cli/internal/tui"
	"github.com/corral/corral/internal/confine/scope"
	"github.com/corral/corral/internal/setup/project"
)

// prompt has the agent answer one message, and says why it stopped.
func (s *session) prompt(ctx context.Context, blocks []acp.ContentBlock) (acp.StopReason, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(s.closed, cancel)()
	s.work.Lock() // the SDK has cancelled any earlier prompt
	defer s.work.Unlock()
	err := cmp.Or(s.closed.Err(), ctx.Err())
	if err == nil {
		err = s.send(ctx, blocks)
	}
	switch {
	case ctx.Err() != nil, errors.Is(err, context.Canceled), errors.Is(err, corral.ErrStopped):
		return acp.StopReasonCancelled, nil
	case errors.Is(err, corral.ErrLimit):
		s.limited = true
		s.notify(err.Error())
		return acp.StopReasonMaxTurnRequests, nil
	}
	return acp.StopReasonEndTurn, err
}

func (s *session) send(ctx context.Context, blocks []acp.ContentBlock) error {
	if s.started() == nil {
		if err := s.trustAndStart(ctx); err != nil {
			return err
		}
		s.announceCommands()
	}
	inner := s.started()
	prompt, err := promptOf(ctx, inner, blocks)
	if err != nil {
		return fmt.Errorf("nothing was sent: %w", err)
	}
	if err := s.offerRenewal(ctx, inner); err != nil {
		return err
	}
	s.unused = false
	defer s.endCalls()
	defer s.endTurn()
	for event, err := range inner.SendPrompt(ctx, prompt) {
		if err != nil {
			return err
		}
		s.show(event)
		s.announceMode()
	}
	return nil
}

// endTurn starts the filter afresh, since the user's next message ends the editor's document.
func (s *session) endTurn() {
	s.replyMu.Lock()
	defer s.replyMu.Unlock()
	if s.reply.fence != "" { // a notice may follow
		s.finishReply()
	}
	s.reply = replyFilter{}
}

// offerRenewal lets the user take the run past a limit that it has reached.
func (s *session) offerRenewal(ctx context.Context, inner *corral.Session) error {
	if !s.limited {
		return nil
	}
	s.limited = false
	yes, err := s.confirm(ctx, "Go on past the limit?", "The run has reached a limit. After a yes, it may use as much again.")
	if err != nil || !yes {
		return err
	}
	return inner.RenewLimits()
}

// promptOf takes the text of a message as the user's words, and all that the editor attached as untrusted material.
func promptOf(ctx context.Context, inner *corral.Session, blocks []acp.ContentBlock) (prompt corral.Prompt, err error) {
	var words strings.Builder
	for _, block := range blocks {
		switch {
		case block.Text != nil:
			words.WriteString(block.Text.Text)
		case block.Image != nil:
			err = addMedia(&prompt, "an image", block.Image.Data)
		case block.ResourceLink != nil:
			err = addLink(ctx, inner, &prompt, block.ResourceLink.Uri)
		case block.Resource != nil:
			err = addResource(ctx, inner, &prompt, block.Resource.Resource)
		default:
			err = errors.New("a message can hold only text, images and files")
		}
		if err != nil {
			return prompt, err
		}
	}
	prompt.Words = words.String()
	expandCommand(&prompt, inner.Commands())
	return prompt, nil
}

// expandCommand sends the text of a project's command as material, and leaves only its arguments as the user's words.
func expandCommand(prompt *corral.Prompt, commands []corral.Command) {
	name, arguments, isCommand := tui.CutCommand(prompt.Words)
	var names []string
	for _, command := range commands {
		names = append(names, command.Name)
	}
	if i := project.Match(names, name); isCommand && i >= 0 {
		prompt.Words, prompt.Material = arguments, append(prompt.Material, commands[i].Expand(arguments))
	}
}

func addMedia(prompt *corral.Prompt, name, encoded string) error {
	data, err := base64.StdEncoding.DecodeString(encoded)
	if err != nil {
		return fmt.Errorf("%.200s is not valid base64", name)
	}
	prompt.Media = append(prompt.Media, corral.Media{Name: name, Data: data})
	return nil
}

// addLink attaches a file. The model is only told of a folder or a URL, and its tools decide whether it may open that.
func addLink(ctx context.Context, inner *corral.Session, prompt *corral.Prompt, uri string) error {
	if path, isFile := fileAt(uri); isFile {
		return inner.Attach(ctx, prompt, path)
	}
	prompt.Material = append(prompt.Material, "The user mentioned "+uri)
	return nil
}

// addResource attaches the editor's own copy of a file, which may be a selection or not yet saved.
func addResource(ctx context.Context, inner *corral.Session, prompt *corral.Prompt, resource acp.EmbeddedResourceResource) error {
	text, blob := resource.TextResourceContents, resource.BlobResourceContents
	var uri string
	switch {
	case text != nil:
		uri = text.Uri
		prompt.Material = append(prompt.Material, fmt.Sprintf("The user attached %s, which the editor shows as:\n%s", uri, text.Text))
	case blob != nil:
		uri = blob.Uri
		if err := addMedia(prompt, uri, blob.Blob); err != nil {
			return err
		}
	}
	return checkNotDenied(ctx, inner, uri)
}

// checkNotDenied keeps a denied file denied when the editor sends its content, even if it is not saved yet.
// Whether Corral could read its own copy does not matter.
func checkNotDenied(ctx context.Context, inner *corral.Session, uri string) error {
	path, _ := fileAt(uri)
	if path == "" {
		return nil
	}
	if denial, denied := errors.AsType[*scope.Denial](inner.Attach(ctx, &corral.Prompt{}, path)); denied {
		return denial
	}
	return nil
}

// fileAt returns the local path that a URI names, or "", and whether a file exists there.
func fileAt(uri string) (path string, isFile bool) {
	parsed, err := url.Parse(uri)
	if err != nil || parsed.Scheme != "file" {
		parsed = &url.URL{Path: strings.TrimPrefix(uri, "file://")} // some editors do not escape the path
	}
	path = filepath.FromSlash(parsed.Path)
	if withDrive := strings.TrimPrefix(path, `\`); filepath.VolumeName(withDrive) != "" {
		path = withDrive
	}
	if !filepath.IsAbs(path) {
		return "", false
	}
	info, err := os.Stat(path)
	return path, err == nil && !info.IsDir()
}
