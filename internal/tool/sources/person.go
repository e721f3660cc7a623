package sources

import (
	"context"
	"errors"
	"fmt"
	"path"
	"strings"
	"time"

	"github.com/corral/corral/internal/confine/scope"
	"github.com/corral/corral/internal/tool"
	"github.com/corral/corral/internal/tool/ask"
)

const maxRetiredNamesakes = 1000

type requestInput struct {
	Description string `json:"description" jsonschema:"Which file you need, and what for"`
	Destination string `json:"destination,omitempty" jsonschema:"A path for it inside the sources folder"`
}

func (s *Sources) requestTool() *tool.Tool {
	return tool.New(tool.Def[requestInput]{
		Name:        "request_file",
		Description: "Asks the user to put a file among the sources, waits for their answer, and says what arrived.",
		Claim: func(in requestInput) (tool.Claims, error) {
			claims := tool.Claims{Paths: []tool.PathClaim{{Name: s.dir, Access: scope.Read}}}
			if strings.TrimSpace(in.Description) == "" {
				return claims, errors.New("description must say which file you need")
			}
			if in.Destination == "" {
				return claims, nil
			}
			destination, err := s.claim("destination", in.Destination, scope.Read)
			claims.Paths = append(claims.Paths, destination)
			return claims, err
		},
		Run: request,
	})
}

func request(ctx context.Context, call *tool.Call, in requestInput) (tool.Result, error) {
	f := folder{call.Files, call.Paths[0]}
	where := "in the folder " + f.root.Named
	if in.Destination != "" {
		if !f.isFree(call.Paths[1]) {
			return tool.Result{}, fmt.Errorf("%s is taken; use that file, or choose another destination", f.disk.Display(call.Paths[1].Named))
		}
		where = "at " + call.Paths[1].Named
	}
	before, err := f.files(ctx)
	if err != nil {
		return tool.Result{}, err
	}
	answer, err := call.Ask(ctx, ask.Question{
		Kind: ask.Confirm,
		Text: fmt.Sprintf("The agent asks for a file: %s\nPut it %s, and then answer yes.", in.Description, where),
	})
	if err != nil {
		return tool.Result{}, err
	}
	if !answer.Agreed() {
		return tool.Result{Text: "The user did not provide the file." + remark(answer)}, nil
	}
	after, err := f.files(ctx)
	if err != nil {
		return tool.Result{}, err
	}
	if names := f.arrivals(before, after); len(names) > 0 {
		return tool.Result{Text: "The user added: " + strings.Join(names, ", ") + "." + remark(answer)}, nil
	}
	return tool.Result{Text: "The user said yes, but no new file is among the sources." + remark(answer)}, nil
}

// arrivals names the files that are new or have changed.
func (f folder) arrivals(before, after []source) (names []string) {
	changed := map[string]time.Time{}
	for _, file := range before {
		changed[file.key] = file.info.ModTime()
	}
	for _, file := range after {
		if then, known := changed[file.key]; !known || !then.Equal(file.info.ModTime()) {
			names = append(names, f.display(file.key))
		}
	}
	return names
}

func remark(answer ask.Answer) string {
	if answer.Text == "" {
		return ""
	}
	return " They said: " + answer.Text
}

type retireInput struct {
	Source string `json:"source" jsonschema:"The file's path, as list_sources gives it"`
	Reason string `json:"reason" jsonschema:"Why it should no longer be used"`
}

func (s *Sources) retireTool() *tool.Tool {
	return tool.New(tool.Def[retireInput]{
		Name:        "retire_source",
		Description: "Asks the user whether a source may be moved aside, and if so moves it. Nothing is deleted.",
		Claim: func(in retireInput) (tool.Claims, error) {
			if strings.TrimSpace(in.Reason) == "" {
				return tool.Claims{}, errors.New("reason must say why the source should be retired")
			}
			source, err := s.claim("source", in.Source, scope.KeepSources)
			return tool.Claims{Paths: []tool.PathClaim{source}}, err
		},
		Run: s.retire,
	})
}

func (s *Sources) retire(ctx context.Context, call *tool.Call, in retireInput) (tool.Result, error) {
	f, err := s.folder(call.Files)
	if err == nil {
		err = s.provenance(f).err
	}
	if err != nil {
		return tool.Result{}, err
	}
	from := call.Paths[0]
	key, err := f.existingKey(from)
	if err != nil {
		return tool.Result{}, err
	}
	answer, err := call.Ask(ctx, ask.Question{
		Kind: ask.Confirm,
		Text: fmt.Sprintf("Retire %s? It would be moved to %s, not deleted.\nThe agent's reason: %s", f.display(key), f.display(retiredFolder), in.Reason),
	})
	if err != nil {
		return tool.Result{}, err
	}
	if !answer.Agreed() {
		return tool.Result{}, errors.New("the user said no, so " + f.display(key) + " stays." + remark(answer))
	}
	var result tool.Result
	err = f.change(ctx, func(m *manifest, _ []source) error {
		aside, to, err := f.placeAside(key)
		if err != nil {
			return err
		}
		retired := m.Files[key]
		retired.Retired = call.Mask.String(in.Reason)
		m.Files[aside] = retired
		// The old record stays until the file has gone, in case the move fails.
		if err := f.save(m); err != nil {
			return err
		}
		if err := f.disk.Move(from, to); err != nil {
			return err
		}
		result.Text = fmt.Sprintf("Moved %s to %s.%s", f.display(key), f.display(aside), remark(answer))
		delete(m.Files, key)
		return f.save(m)
	})
	return result, err
}

// placeAside finds a free name among the retired: a.txt, or else a-2.txt and so on.
func (f folder) placeAside(key string) (aside string, place scope.Path, err error) {
	extension := path.Ext(key)
	aside = path.Join(retiredFolder, key)
	for n := 2; n <= maxRetiredNamesakes; n++ {
		if place, err = f.path(aside, scope.KeepSources); err == nil {
			err = f.disk.Check(place)
		}
		if err != nil || f.isFree(place) {
			return aside, place, err
		}
		aside = fmt.Sprintf("%s/%s-%d%s", retiredFolder, strings.TrimSuffix(key, extension), n, extension)
	}
	return "", place, fmt.Errorf("%s has no room for another %s", f.display(retiredFolder), key)
}
