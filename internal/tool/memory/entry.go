package memory

import (
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"go.yaml.in/yaml/v4"
	"golang.org/x/text/unicode/norm"

	"github.com/corral/corral/internal/content/frontmatter"
	"github.com/corral/corral/internal/text/textfile"
)

const (
	version = 1
	maxName = 64        // bytes
	maxFile = 128 << 10 // bytes
)

// Entry is one thing that is known of the user.
type Entry struct {
	Name        string    `json:"name" yaml:"-"`
	Version     int       `json:"-" yaml:"corral"`
	Type        string    `json:"type" yaml:"type"`
	Description string    `json:"description" yaml:"description"`
	Quote       string    `json:"quote" yaml:"quote"`
	Updated     time.Time `json:"updated" yaml:"updated"`
	Body        string    `json:"body" yaml:"-"`
}

// checkName lets through only what is safe as the name of a file.
func checkName(name string) error {
	odd := strings.ContainsFunc(name, func(r rune) bool {
		return !unicode.In(r, unicode.Letter, unicode.Mark, unicode.Number) && r != '-' && r != '_'
	})
	if odd || len(name) > maxName || !filepath.IsLocal(name) {
		return fmt.Errorf("a name is letters, digits, - and _, such as metric-units, of at most %d bytes", maxName)
	}
	return nil
}

// key is the form in which names are compared.
func key(name string) string { return norm.NFC.String(strings.ToLower(name)) }

func nameOf(path string) string { return strings.TrimSuffix(filepath.Base(path), filepath.Ext(path)) }

func readEntry(path string) (Entry, error) {
	entry := Entry{Name: nameOf(path)}
	text, err := textfile.Read(path, maxFile)
	if err != nil {
		return entry, err
	}
	header, body, found := frontmatter.Split(text)
	var head struct {
		Version int `yaml:"corral"`
	}
	switch {
	case !utf8.ValidString(text):
		err = errors.New("it is not text in UTF-8")
	case !found || yaml.Unmarshal([]byte(header), &head) != nil || head.Version < 1:
		err = fmt.Errorf("it does not start with front matter in YAML that says corral: %d", version)
	case head.Version > version:
		return entry, fmt.Errorf("%s has version %d, and this Corral reads version %d: upgrade Corral", path, head.Version, version)
	case yaml.Unmarshal([]byte(header), &entry) != nil || entry.Quote == "":
		err = errors.New("its quote is missing, or a field has the wrong kind of value")
	}
	if err != nil {
		return entry, fmt.Errorf("%s is damaged (%w) and was left as it is: repair it, or run `corral memory delete`", path, err)
	}
	entry.Body = strings.TrimSpace(body)
	return entry, nil
}

func (e Entry) render() (string, error) {
	header, err := yaml.Marshal(e)
	return "---\n" + string(header) + "---\n" + e.Body + "\n", err
}
