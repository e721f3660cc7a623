package scope

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/corral/corral/internal/confine/gitcontrol"
	"github.com/corral/corral/internal/text/pathname"
)

// Denial says why a path may not be used, and what may be used instead.
type Denial struct {
	Reason     string
	Key, Entry string // the agent file's key and entry behind it, if any
}

func (d *Denial) Error() string { return d.Reason }

// Check returns a *Denial unless the path may be used as it asks. It does no I/O, and
// its words name only the path as it was written, never where a symlink leads.
func (s *Scope) Check(p Path) error {
	if p.Access == Search && p.Real == s.project.real && p.lexical == "" {
		return nil
	}
	denial := s.judge(p)
	if denial == nil {
		return nil
	}
	denial.Reason = s.Display(p.Named) + " " + denial.Reason + ". " + s.advice(p.Access) + s.hintAtProject(p)
	return denial
}

// hintAtProject helps a model that has made up an absolute path, as small models do. It goes by the
// name alone, and so tells nothing about what is there.
func (s *Scope) hintAtProject(p Path) string {
	ofFileTool := p.Access == Read || p.Access == Search || p.Access == Write
	if !ofFileTool || !filepath.IsAbs(s.Display(p.Named)) || s.granted(p.Named) || len(s.Readable()) == 0 {
		return ""
	}
	return " The project folder is " + s.project.real + ", and a path may be relative to it."
}

func (s *Scope) judge(p Path) *Denial {
	denial := s.judgeGranted(p)
	if denial != nil && s.readsAsCommand(p) {
		return nil
	}
	return denial
}

func (s *Scope) judgeGranted(p Path) *Denial {
	if p.Named != p.Real {
		named := pathname.Fold(p.Named)
		if denial := s.hiddenName(named); denial != nil {
			return denial
		}
		if p.Access.Changes() && s.isControl(named) {
			return &Denial{Reason: gitcontrol.ErrControl.Error()}
		}
	}
	denial := s.judgePlace(p.Real, p.Access)
	if denial == nil && p.lexical != "" {
		denial = s.judgePlace(p.lexical, p.Access)
	}
	if denial == nil && p.git != nil {
		denial = &Denial{Reason: p.git.Error()}
	}
	if denial != nil && p.Named != p.Real && !s.granted(p.Named) {
		return outsideDenial(p.Access) // anything more exact would tell where an outside symlink leads
	}
	return denial
}

func (s *Scope) judgePlace(actual string, access Access) *Denial {
	rights, folded := s.RightsAt(actual), pathname.Fold(actual)
	if denial := s.judgeZone(actual, rights.zone, access); denial != nil {
		return denial
	}
	switch own := s.ownOfSources(folded); {
	case own != "" && access != KeepSources:
		return &Denial{Reason: "is kept by the sources tools alone; list_sources shows what is in use", Key: "sources"}
	case own == SourcesManifest:
		return nil // or deniedPaths such as **/*.json would stop every download
	}
	if rights.hidden != nil || !access.Changes() {
		return rights.hidden
	}
	if rights.control {
		return &Denial{Reason: gitcontrol.ErrControl.Error()}
	}
	if s.reserved.Has(folded) {
		return &Denial{Reason: "is the place of a folder, not of a file"}
	}
	return nil
}

// What the sources tools keep in their folder. The manifest may name files that were denied
// since, and a retired file has left the path that deniedPaths and untrusted.paths knew it by.
const (
	SourcesManifest = ".manifest.json"
	RetiredSources  = ".retired"
)

// ownOfSources returns the one of those that a folded path is, or is in, or "".
func (g *Grants) ownOfSources(folded string) string {
	if !pathname.Within(folded, g.sources.folded) {
		return ""
	}
	inner := strings.TrimPrefix(folded[len(g.sources.folded):], separator)
	if inner == SourcesManifest {
		return SourcesManifest
	}
	if pathname.Within(inner, RetiredSources) {
		return RetiredSources
	}
	return ""
}

func (g *Grants) judgeZone(actual string, in zone, access Access) *Denial {
	switch {
	case access == ReadKnowledge || access == WriteKnowledge:
		if in == knowledgeZone && pathname.Within(actual, g.knowledge.real) {
			return nil
		}
	case in == knowledgeZone:
		return &Denial{Reason: "is in the knowledge folder, which only the knowledge_* tools reach", Key: "knowledge"}
	case access == KeepSources:
		if in == sourcesZone && pathname.Within(actual, g.sources.real) {
			return nil
		}
	case access == Write && in == sourcesZone:
		return &Denial{Reason: "is in the sources folder, whose originals are never changed", Key: "sources"}
	case access == Write && in == readOnlyZone:
		return &Denial{Reason: "is in a read-only folder", Key: "extraReadableDirs"}
	case in != outside:
		return nil
	}
	return outsideDenial(access)
}

// granted reports whether a name is inside a granted folder, by either of the folder's names.
func (g *Grants) granted(named string) bool {
	return g.zone(named, pathname.Fold(named)) != outside ||
		slices.ContainsFunc(g.linked, func(f folder) bool { return pathname.Within(named, f.named) })
}

func outsideDenial(access Access) *Denial {
	return &Denial{Reason: "is outside the folders that this tool may use, or leads outside them", Key: access.key()}
}

// key names the key of the agent file that grants the access.
func (a Access) key() string {
	switch a {
	case Write:
		return "extraWritableDirs"
	case ReadKnowledge, WriteKnowledge:
		return "knowledge"
	case KeepSources:
		return "sources"
	}
	return "extraReadableDirs"
}

// advice names the folders that the access is good for.
func (s *Scope) advice(access Access) string {
	verb, folders := "read", s.Readable()
	switch access {
	case Write:
		verb, folders = "write", s.Writable()
	case ReadKnowledge, WriteKnowledge:
		verb, folders = "keep pages", []string{s.knowledge.real}
	case KeepSources:
		verb, folders = "keep originals", []string{s.sources.real}
	}
	if len(folders) == 0 || folders[0] == "" {
		return "There is no folder to " + verb + " in."
	}
	for i, actual := range folders {
		if folders[i] = s.Display(actual); actual == s.project.real {
			folders[i] = "the project folder"
		}
	}
	return "You may " + verb + " in: " + strings.Join(folders, ", ") + "."
}
