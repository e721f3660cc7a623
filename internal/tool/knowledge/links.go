package knowledge

import (
	"fmt"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/corral/corral/internal/confine/scope"
)

var (
	// linkShape matches a code span, to pass it over, or else a wiki link or a Markdown link.
	linkShape = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile("``.*?``|`[^`]*`" + `|\[\[([\pL\pN][^\[\]|#\\]*)(?:\\?[|#][^\[\]]*)?\]\]|\]\((<[^<>]+>|[^()\s]+)[^()]*\)`)
	})
	// pageName tells a page's name from other things in double brackets, such as [[1, 2]] or [[Figure.png]].
	pageName = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[\pM\pN _-]*\pL[\pL\pM\pN _-]*$`) })
)

// links returns the pages that a text links to outside its code, each as the key of an id or of a slug alone.
func links(from, body string) []string {
	var found []string
	fence := ""
	for line := range strings.Lines(body) {
		start := strings.TrimLeft(line, " \t>")
		switch {
		case fence != "":
			if strings.HasPrefix(start, fence) {
				fence = ""
			}
		case strings.HasPrefix(start, "~~~") || strings.HasPrefix(start, "```") && !strings.Contains(strings.TrimLeft(start, "`"), "`"):
			fence = start[:len(start)-len(strings.TrimLeft(start, start[:1]))]
		case strings.Contains(line, "[[") || strings.Contains(line, "]("):
			// Matching is slow, so it covers only the stretch that can hold a link.
			line = line[strings.IndexAny(line, "`[]"):]
			line = line[:strings.LastIndexAny(line, "`])")+1]
			for _, match := range linkShape().FindAllStringSubmatch(line, -1) {
				if target := wikiTarget(match[1]) + fileTarget(from, match[2]); target != "" {
					found = append(found, strings.Clone(key(target)))
				}
			}
		}
	}
	slices.Sort(found)
	return slices.Compact(found)
}

func wikiTarget(written string) string {
	target := trimExtension(strings.TrimSpace(written))
	kind, _, _ := strings.Cut(target, "/")
	if _, err := parseID(target); err == nil || pageName().MatchString(kind) && !strings.Contains(target, ".") {
		return target
	}
	return ""
}

// fileTarget takes type/slug, or a Markdown file's path from the page or from the wiki's root.
func fileTarget(from, written string) string {
	address, err := url.Parse(strings.Trim(written, "<>"))
	if err != nil || address.Scheme != "" || address.Host != "" {
		return ""
	}
	id, err := parseID(address.Path)
	if err != nil && trimExtension(address.Path) != address.Path {
		id, _ = parseID(path.Join(path.Dir(from), address.Path))
	}
	return id
}

// meanings returns the ids that a link may stand for, the preferred one first.
func meanings(link string) []string {
	if strings.Contains(link, "/") {
		return []string{link}
	}
	ids := make([]string, len(types))
	for i, kind := range types {
		ids[i] = kind + "/" + link
	}
	return ids
}

// follow returns the page that a link leads to, or nil.
func (v *view) follow(link string) *page {
	for _, id := range meanings(link) {
		if p := v.byKey[id]; p != nil {
			return p
		}
	}
	return nil
}

// denied reports whether a link may stand for a page that the call is not to know of.
func (v *view) denied(link string) bool {
	return slices.ContainsFunc(meanings(link), func(id string) bool {
		at, err := v.call.Files.Resolve(v.wiki.file(id), scope.ReadKnowledge)
		return err == nil && v.call.Files.Check(at) != nil
	})
}

// backlinks returns the listed pages that link to a page.
func (v *view) backlinks(to *page) (from []*page) {
	for _, p := range v.pages {
		if p.listed() && p.key != to.key && slices.ContainsFunc(p.links, func(link string) bool {
			return strings.HasSuffix(to.key, link) && v.follow(link) == v.byKey[to.key]
		}) {
			from = append(from, p)
		}
	}
	return from
}

// checkLinks refuses a new link that leads nowhere. One that was broken before hinders no change.
func (v *view) checkLinks(id, before, after string) error {
	old := links(id, v.call.Mask.String(before))
	for _, link := range links(id, v.call.Mask.String(after)) {
		if _, kept := slices.BinarySearch(old, link); !kept && v.follow(link) == nil && !slices.Contains(meanings(link), key(id)) {
			return fmt.Errorf("the link to %s leads to no page%s. Create that page first, or leave the link out", link, v.hint(link))
		}
	}
	return nil
}
