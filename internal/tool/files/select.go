package files

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/corral/corral/internal/confine/scope"
)

// selection says which files Grep searches.
type selection struct {
	include, exclude, ofType nameGlob
}

func parseSelection(globs, fileType string) (s selection, err error) {
	if len(globs) > maxPatternBytes {
		return s, fmt.Errorf("glob is longer than %d bytes", maxPatternBytes)
	}
	for _, pattern := range splitGlobs(globs) {
		list := &s.include
		if rest, ok := strings.CutPrefix(pattern, "!"); ok {
			list, pattern = &s.exclude, rest
		}
		parsed, err := parseGlob(pattern, true)
		if err != nil {
			return s, err
		}
		*list = append(*list, parsed...)
		if strings.HasPrefix(pattern, "/") { // it may start at the project, or be a whole path
			for _, reading := range parsed {
				*list = append(*list, "/"+reading)
			}
		}
	}
	if fileType != "" {
		s.ofType, err = typeGlob(strings.ToLower(strings.TrimPrefix(fileType, ".")))
	}
	return s, err
}

// splitGlobs parts a list at the spaces and commas outside braces. The whole counts as well,
// since a name may hold either.
func splitGlobs(globs string) []string {
	depth := 0
	parts := strings.FieldsFunc(globs, func(r rune) bool {
		switch r {
		case '{':
			depth++
		case '}':
			depth--
		}
		return depth == 0 && (r == ' ' || r == ',')
	})
	if len(parts) > 1 {
		parts = append(parts, globs)
	}
	return parts
}

// typeGlob returns the names of a type of file. A word that it does not know is taken for an extension.
func typeGlob(name string) (nameGlob, error) {
	types := map[string]string{
		"c": "c,h", "cpp c++": "cpp,cc,cxx,hpp,hh,hxx,h,inl", "cs csharp": "cs", "css": "css,scss", "elixir": "ex,exs",
		"go golang": "go", "haskell": "hs,lhs", "html": "html,htm", "java": "java,jsp", "js javascript": "js,jsx,mjs,cjs,vue",
		"kotlin": "kt,kts", "md markdown": "md,markdown,mdx", "perl": "pl,pm", "protobuf": "proto", "py python": "py,pyi",
		"ruby": "rb,gemspec", "rust": "rs", "sh shell bash": "sh,bash,zsh,ksh", "ts typescript": "ts,tsx,mts,cts",
		"txt text": "txt", "yaml yml": "yaml,yml", "asm": "asm,s,S", "terraform": "tf,tfvars",
	}
	switch name {
	case "make":
		return parseGlob("{[Mm]akefile,GNUmakefile,*.mk}", true)
	case "docker":
		return parseGlob("*Dockerfile*", true)
	}
	for words, extensions := range types {
		if slices.Contains(strings.Fields(words), name) {
			return parseGlob("*.{"+extensions+"}", true)
		}
	}
	return parseGlob("*."+name, true)
}

func (s selection) takes(entry scope.Entry, namer namer) bool {
	if s.include == nil && s.exclude == nil && s.ofType == nil {
		return true
	}
	names := namer.names(entry)
	if slices.ContainsFunc(s.include, filepath.IsAbs) || slices.ContainsFunc(s.exclude, filepath.IsAbs) {
		names = append(names, namer.call.Mask.String(filepath.ToSlash(entry.Named)))
	}
	if name := namer.call.Files.Display(entry.Named); !namer.whole && !filepath.IsAbs(name) {
		names = append(names, namer.call.Mask.String(name)) // ripgrep's globs start at the project, whatever the path
	}
	if s.exclude.match(names...) {
		return false
	}
	return entry.IsDir() || (s.include == nil || s.include.match(names...)) && (s.ofType == nil || s.ofType.match(names...))
}
