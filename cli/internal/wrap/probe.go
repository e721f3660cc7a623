package wrap

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"time"

	"github.com/natefinch/atomic"

	"github.com/corral/corral/internal/confine/sandbox"
	"github.com/corral/corral/internal/version"
)

const (
	probeTimeout   = time.Minute
	maxProbeOutput = 16 << 20
)

// installation is what an installed client says of itself.
type installation struct {
	stamp   string
	version string // "" if it cannot be read
	catalog []byte
}

// probe asks the client for its version and its catalog. That takes as long as its start,
// so the answers are cached, out of the client's reach, until its program or Corral changes.
func (l *Launch) probe(ctx context.Context) (found installation, err error) {
	info, err := os.Stat(l.Program)
	if err != nil {
		return found, err
	}
	found.stamp = fmt.Sprintf("1 %q %q %d %d %v\n", version.String(), l.Program, info.Size(), info.ModTime().UnixNano(), l.Client.Catalog)
	cache := filepath.Join(l.StateDir, "installation")
	stored, _ := os.ReadFile(cache) // without it, the client is asked
	if rest, current := bytes.CutPrefix(stored, []byte(found.stamp)); current {
		line, catalog, _ := bytes.Cut(rest, []byte("\n"))
		found.version, found.catalog = string(line), catalog
		return found, nil
	}

	printed, err := l.output(ctx, "--version")
	if err != nil {
		return found, err
	}
	found.version = string(regexp.MustCompile(`\d+\.\d+\.\d+[\w.-]{0,40}`).Find(printed))
	if wanted := l.Client.Catalog; wanted != nil {
		if printed, err = l.output(ctx, wanted.Args...); err == nil {
			found.catalog, err = wanted.edit(printed)
		}
		if err != nil {
			return found, fmt.Errorf("%s %s gave no catalog of models, so its own tools cannot be switched off: %w; run %s",
				l.Client.Title, found.version, err, l.Client.InstallHint())
		}
	}
	return found, atomic.WriteFile(cache, bytes.NewReader(append([]byte(found.stamp+found.version+"\n"), found.catalog...)))
}

// output runs the client with no network and no home.
func (l *Launch) output(ctx context.Context, args ...string) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	var stdout, stderr limitedBuffer
	command := l.command(args)
	command.Stdout, command.Stderr = &stdout, &stderr
	process, err := sandbox.Start(ctx, command)
	if err != nil {
		return nil, err
	}
	if err := process.Wait(); err != nil {
		return nil, fmt.Errorf("%s %s failed in the sandbox: %w: %.500s", l.Program, args[0], err, bytes.TrimSpace(stderr.data))
	}
	return stdout.data, nil
}

type limitedBuffer struct{ data []byte }

func (b *limitedBuffer) Write(data []byte) (int, error) {
	if len(b.data)+len(data) > maxProbeOutput {
		return 0, errors.New("the output is too long")
	}
	b.data = append(b.data, data...)
	return len(data), nil
}

func (c *catalog) edit(printed []byte) ([]byte, error) {
	var list struct {
		Models []map[string]any `json:"models"`
	}
	if err := json.Unmarshal(printed, &list); err != nil {
		return nil, err
	}
	for _, model := range list.Models {
		for name, value := range c.Set {
			if model != nil {
				model[name] = value
			}
		}
	}
	return json.Marshal(list)
}
