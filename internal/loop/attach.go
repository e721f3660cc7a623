package loop

import (
	"context"
	"fmt"

	"github.com/corral/corral/internal/confine/scope"
	"github.com/corral/corral/internal/dispatch/contain"
	"github.com/corral/corral/internal/tool"
	"github.com/corral/corral/internal/tool/files"
	"github.com/corral/corral/types"
)

// Attachment reads a file that the user named, as the material and the media of a prompt.
func (s *Session) Attachment(ctx context.Context, name string) (material string, media []types.Media, err error) {
	if s.Main == nil {
		return "", nil, errNoModel
	}
	folders, mask := s.Setup.Policy.Scope, s.Setup.Mask
	file, path, err := folders.OpenNamed(name)
	if err != nil {
		return "", nil, err
	}
	defer file.Close()
	thread := s.engine.Open() // the agent's own may be in use
	defer thread.Close()
	call := &tool.Call{
		Paths: []scope.Path{path}, Mask: mask, Abilities: thread.Abilities(s.Model()),
		CacheDir: s.Dispatcher.CacheDir, Warn: s.Dispatcher.Journal.Warn,
	}
	shown := folders.Display(path.Named)
	result, err := contain.Do(ctx, 0, func() (tool.Result, error) { return files.Show(ctx, call, file) })
	if err != nil {
		return "", nil, Masked(mask, fmt.Errorf("%s: %w", shown, err))
	}
	for _, item := range result.Media {
		media = append(media, types.Media{Name: shown, Data: item.Data})
	}
	return mask.String(fmt.Sprintf("The user attached %s, which Read shows as:\n%s", shown, result.Text)), media, nil
}
