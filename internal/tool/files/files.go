// Package files has the tools that read, change and search files. They reach the disk only
// through the call's Files, and mask text before they page, cut or match it.
package files

import (
	"errors"
	"strconv"
	"strings"
	"unicode"

	"github.com/corral/corral/internal/confine/scope"
	"github.com/corral/corral/internal/tool"
)

// Tools returns Read, Write, Edit, Glob and Grep.
func Tools() []*tool.Tool {
	return []*tool.Tool{readTool(), writeTool(), editTool(), globTool(), grepTool()}
}

func claimFile(name, encoding string, access scope.Access, stores ...string) (tool.Claims, error) {
	if name == "" {
		return tool.Claims{}, errors.New("file_path is empty")
	}
	if _, err := namedCodec(encoding); err != nil {
		return tool.Claims{}, err
	}
	if access == scope.Write && strings.HasSuffix(name, "/") {
		return tool.Claims{}, errors.New("file_path ends with a slash, so it names a folder; name a file, and its folders are made for it")
	}
	return tool.Claims{Paths: []tool.PathClaim{{Name: name, Access: access}}, Stores: stores}, nil
}

func claimSearch(name string) tool.Claims {
	return tool.Claims{Paths: []tool.PathClaim{{Name: name, Access: scope.Search}}}
}

// shown returns a path for a result, quoted if it could pass for more than one line.
func shown(call *tool.Call, path scope.Path) string {
	name := call.Files.Display(path.Named)
	if strings.ContainsFunc(name, unicode.IsControl) {
		return strconv.Quote(name)
	}
	return name
}

// counted returns "1 file" or "2 files".
func counted(count int, noun string) string {
	if count != 1 {
		noun += "s"
	}
	return strconv.Itoa(count) + " " + noun
}
