package knowledge

import (
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"golang.org/x/text/unicode/norm"

	"github.com/corral/corral/internal/text/suggest"
)

const maxSlug = 100 // bytes

// types are the kinds of page, and the names of their folders.
var types = []string{"summary", "concept", "entity", "synthesis", "preference"}

var slugShape = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[\pL\pN][\pL\pM\pN._-]*$`) })

// key is the form in which ids are compared, since disks and people differ in case and composition.
func key(id string) string { return norm.NFC.String(strings.ToLower(id)) }

// newID returns the id for a page that is to be created.
func newID(kind, slug string) (string, error) {
	if len(slug) > maxSlug || !slugShape().MatchString(slug) {
		return "", fmt.Errorf("a slug is letters, digits and hyphens, such as spring-tide, of at most %d bytes", maxSlug)
	}
	return parseID(kind + "/" + key(slug))
}

// parseID reads the id of any page, which a user may have named more freely than newID allows.
func parseID(written string) (string, error) {
	kind, slug, found := strings.Cut(trimExtension(strings.Trim(strings.TrimSpace(written), "[]")), "/")
	if !found || strings.HasPrefix(slug, ".") || strings.ContainsAny(slug, "/\\\x00") || !filepath.IsLocal(slug) {
		return "", fmt.Errorf("%q is not a page's id, which is type/slug, such as concept/spring-tide", written)
	}
	if kind = strings.ToLower(kind); !slices.Contains(types, kind) {
		return "", fmt.Errorf("%q is not a type of page; %s", kind, suggest.Hint(kind, types))
	}
	return kind + "/" + slug, nil
}

func trimExtension(name string) string {
	if stem := len(name) - len(".md"); stem >= 0 && strings.EqualFold(name[stem:], ".md") {
		return name[:stem]
	}
	return name
}
