// Package knowledge is the agent's wiki: Markdown pages with front matter, a folder for each type.
package knowledge

import (
	"path/filepath"
	"sync"

	"github.com/corral/corral/internal/confine/redact"
	"github.com/corral/corral/internal/confine/scope"
	"github.com/corral/corral/internal/tool"
)

// Wiki is one folder of pages. It is safe for concurrent use, by several processes too.
type Wiki struct {
	dir    string
	warned sync.Map // the generated files that the user was warned of

	mu   sync.Mutex
	mask *redact.Redactor // that the last catalogue was masked with
	last catalogue
}

// New returns the wiki in a folder, whose path is absolute. It reads nothing yet.
func New(dir string) *Wiki { return &Wiki{dir: dir} }

// Tools returns the knowledge_* tools.
func (w *Wiki) Tools() []*tool.Tool {
	return []*tool.Tool{
		w.indexTool(), w.searchTool(), w.readTool(), w.checkTool(),
		w.createTool(), w.editTool(), w.rewriteTool(), w.supersedeTool(), w.retireTool(),
	}
}

func (w *Wiki) file(id string) string { return filepath.Join(w.dir, filepath.FromSlash(id)+".md") }

// claim names the file of a page, and the text that would be stored there.
func (w *Wiki) claim(written string, access scope.Access, stores ...string) (tool.Claims, error) {
	id, err := parseID(written)
	if err != nil {
		return tool.Claims{}, err
	}
	return tool.Claims{Paths: []tool.PathClaim{{Name: w.file(id), Access: access}}, Stores: stores}, nil
}

func (w *Wiki) claimFolder() tool.Claims {
	return tool.Claims{Paths: []tool.PathClaim{{Name: w.dir, Access: scope.ReadKnowledge}}}
}
