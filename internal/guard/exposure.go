package guard

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"github.com/corral/corral/internal/confine/scope"
	"github.com/corral/corral/internal/guard/fact"
	"github.com/corral/corral/internal/text/pathname"
	"github.com/corral/corral/internal/tool"
)

// Mark flags a file as untrusted, wherever the file is and whatever untrusted.paths says. The zero value is no
// mark.
type Mark struct {
	Path string // real; a folder stands for all that is in it
	// Downloaded says that the file came from the web. Otherwise an exposed session wrote it.
	Downloaded bool
}

func (m Mark) written() bool { return m.Path != "" && !m.Downloaded }

// Received is what a call's result holds, and where that came from.
type Received struct {
	Failed       bool
	NothingFound bool     // the result holds nothing of the files or pages that the tool reads
	From         []string // real paths
	Mark         Mark     // of one of those files; for a command, of one that it could have read
	Links        []string
	Text         string
	Structured   json.RawMessage
}

// AfterPrompt returns how a prompt changes the state. Material reports that the prompt included content that the
// user did not write.
func AfterPrompt(s *State, words string, material bool) (changed fact.Fact) {
	if strings.TrimSpace(words) != "" {
		changed.Words = []string{words}
	}
	if material && s.exposure == "" {
		changed.Exposure = "piped or attached material"
	}
	return changed
}

// AfterImports returns what changes in the state when the model gets the files that the project's
// instructions import. They count as instructions unless the agent can write them, or untrusted.paths decides.
func AfterImports(p *Policy, s *State, got Received) (changed fact.Fact) {
	for _, file := range got.From {
		untrusted := got.Mark.Path != "" && pathname.Within(file, got.Mark.Path)
		switch {
		case untrusted, p.TrustsFiles:
		case p.UntrustedPaths != nil:
			untrusted = p.UntrustedPaths.Match(file)
		default:
			untrusted = anyToolWrites(p.Scope, file)
		}
		if untrusted && s.exposure == "" {
			return fact.Fact{Exposure: p.Scope.Display(file) + ", which the project's instructions import"}
		}
	}
	return changed
}

func anyToolWrites(files *scope.Scope, file string) bool {
	return slices.ContainsFunc([]scope.Access{scope.Write, scope.WriteKnowledge, scope.KeepSources}, func(access scope.Access) bool {
		path, err := files.Resolve(file, access)
		return err != nil || files.Check(path) == nil
	})
}

// AfterResult returns what a call's result changes in the state.
func AfterResult(p *Policy, s *State, c *Call, got Received) (changed fact.Fact) {
	if s.exposure == "" {
		changed.Exposure = exposure(p, c, got)
	}
	if p.Web.Any() { // under no other policy do a page's URLs matter
		changed.Links = got.Links
	}
	if !got.Failed {
		changed.Vouched = vouchedBy(p, s, c.Tool, got.Structured)
		changed.Seen = seenIn(p, s, c.Tool, got)
	}
	return changed
}

// AfterConnection returns what changes in the state when a command may connect to a host. The session is
// exposed from that moment, since the command can then put the host's answer in any file or output.
func AfterConnection(s *State, address string) (changed fact.Fact) {
	if s.exposure == "" {
		changed.Exposure = "a command that reached " + address
	}
	return changed
}

// exposure names the untrusted content that a call's result may hold, or returns "". It relies on the tool's
// traits: unless a tool says where its result came from, the result is assumed to hold anything that the tool can
// read.
func exposure(p *Policy, c *Call, got Received) string {
	// The other built-in tools return only Corral's own text, or files. Whether a file is untrusted depends on its
	// path.
	foreign := c.Tool.Origin != tool.Builtin || c.Tool.Shell
	switch {
	case c.Tool.Reads == tool.Web && !got.NothingFound && !isReport(c, got):
		return cmp.Or(c.Claims.URL, "a web search")
	case c.Tool.Remote, p.UntrustedTools.Covers(c.Tool), foreign && p.UntrustedTools == nil:
		return "the result of " + c.Name
	case isReport(c, got), c.Tool.Reads == tool.Web:
		return ""
	case got.Mark.Downloaded:
		return "downloaded content in " + p.Scope.Display(got.Mark.Path)
	case got.Mark.written() && (c.Tool.Reads != 0 || c.Tool.Writes != 0):
		return p.Scope.Display(got.Mark.Path) + ", which an exposed session wrote"
	case p.TrustsFiles:
		return ""
	case c.Tool.Shell: // nothing tells which files a command read
		return "the output of a command that could read untrusted.paths"
	case p.UntrustedPaths == nil:
		return anyFile(p, c, got)
	}
	return listedFile(p, c, got)
}

// isReport reports whether a result is only Corral's confirmation of a change, such as "Wrote a.md".
func isReport(c *Call, got Received) bool { return c.Tool.Writes != 0 && !c.Tool.Shell && !got.Failed }

// anyFile names a file that the result holds. A tool that reads is assumed to have shown a file's name even if it cited none.
func anyFile(p *Policy, c *Call, got Received) string {
	switch {
	case c.Tool.Reads == 0 && c.Tool.Writes == 0: // a skill's text is the project's own
		return ""
	case len(got.From) > 0:
		return p.Scope.Display(got.From[0])
	case c.Tool.Reads != 0 && !got.NothingFound:
		return "the result of " + c.Name
	}
	return ""
}

func listedFile(p *Policy, c *Call, got Received) string {
	for _, file := range got.From {
		if p.UntrustedPaths.Match(file) {
			return p.Scope.Display(file)
		}
	}
	for _, path := range c.Paths { // a symlink in a listed folder
		if path.Access == scope.Read && len(got.From) > 0 && p.UntrustedPaths.Match(path.Named) {
			return p.Scope.Display(path.Named)
		}
	}
	return ""
}
