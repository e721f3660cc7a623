package usersettings

import (
	"cmp"
	"encoding/xml"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"golang.org/x/net/html/charset"

	"github.com/corral/corral/internal/confine/realpath"
	"github.com/corral/corral/internal/text/pathname"
)

var mavenVariable = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\$\{env\.([^}]*)\}`) })

// element is a part of Maven's settings.xml, without its attributes and comments.
type element struct {
	XMLName  xml.Name
	Text     string    `xml:",chardata"`
	Children []element `xml:",any"`
}

func (r *reader) maven() {
	const profile = "profiles-profile-"
	f := newFilter(rules{
		name: "Maven", programs: "mvn mvnw",
		text: "mirrors-mirror-* activeprofiles-activeprofile plugingroups-plugingroup " + profile + strings.Join(strings.Fields(
			"id activation-* repositories-* pluginrepositories-* properties-maven-compiler-* properties-*encoding"), " "+profile),
		replaced: "localrepository servers* proxies*",
	})
	files := []string{filepath.Join(r.home, ".m2", "settings.xml")}
	mvn := r.find("mvn")
	if mvn != "" {
		installation := filepath.Join(realpath.Follow(mvn), "..", "..")
		files = append(files, filepath.Join(installation, "conf", "settings.xml"))
		r.shareMaven(mvn, installation)
	}
	if _, err := os.Stat(filepath.Join(os.Getenv("JAVA_HOME"), "lib", "jvm.cfg")); err == nil { // Maven prefers it to the Java on PATH
		r.share(Shared{Path: os.Getenv("JAVA_HOME"), Variable: "JAVA_HOME"})
	}
	merged, repository := element{XMLName: xml.Name{Local: "settings"}}, ""
	for _, file := range files {
		for _, part := range r.readMavenFile(f, file).Children {
			if part, ok := filterElement(f, "", part); ok {
				merged.add(part)
			}
		}
		repository = cmp.Or(repository, f.values["localrepository"])
	}
	if len(merged.Children) > 0 {
		text, _ := xml.Marshal(merged) // it was XML before
		r.Files[".m2/settings.xml"] = string(text)
	}
	r.noteDropped(f)
	repository = strings.Replace(cmp.Or(repository, "~/.m2/repository"), "${user.home}", "~", 1)
	r.share(Shared{Layer: "maven", Path: repository, Link: ".m2/repository", MayBeMissing: mvn != ""})
	r.share(Shared{Layer: "maven-wrapper", Path: "~/.m2/wrapper", Link: ".m2/wrapper"})
}

// shareMaven shares an installation outside the system's folders, such as SDKMAN's, without its settings.xml.
func (r *reader) shareMaven(mvn, installation string) {
	if launcher, _ := filepath.Glob(filepath.Join(installation, "boot", "plexus-classworlds*")); len(launcher) == 0 || pathname.Within(installation, "/usr") {
		return
	}
	for _, part := range []string{"bin", "boot", "lib", "conf/logging"} {
		r.share(Shared{Path: filepath.Join(installation, part)})
	}
	r.share(Shared{Path: mvn})
}

func (r *reader) readMavenFile(f *filter, file string) (settings element) {
	text := r.readFile(file)
	f.fromProject = r.fromProject
	decoder := xml.NewDecoder(strings.NewReader(text))
	decoder.CharsetReader = charset.NewReaderLabel
	if text != "" && decoder.Decode(&settings) != nil {
		r.noteUnreadable(f, file)
		return element{}
	}
	return settings
}

// filterElement returns what passes of an element. Its key is the path from <settings>.
func filterElement(f *filter, prefix string, e element) (element, bool) {
	key, kept := prefix+e.XMLName.Local, element{XMLName: xml.Name{Local: e.XMLName.Local}}
	if text := strings.TrimSpace(e.Text); len(e.Children) == 0 && text != "" {
		var ok bool
		kept.Text, ok = f.admit(key, f.expandVariables(text, mavenVariable()))
		return kept, ok
	}
	for _, child := range e.Children {
		if child, ok := filterElement(f, key+"-", child); ok {
			kept.Children = append(kept.Children, child)
		}
	}
	return kept, len(kept.Children) > 0
}

// add merges a part of a later file into the settings. As in Maven, the earlier file wins, and an id counts once.
func (e *element) add(part element) {
	at := slices.IndexFunc(e.Children, func(known element) bool { return known.XMLName == part.XMLName })
	if at < 0 {
		e.Children = append(e.Children, part)
		return
	}
	list := &e.Children[at]
	for _, item := range part.Children {
		if !slices.ContainsFunc(list.Children, func(known element) bool { return known.id() == item.id() }) {
			list.Children = append(list.Children, item)
		}
	}
}

func (e *element) id() string {
	for _, child := range e.Children {
		if child.XMLName.Local == "id" {
			return child.Text
		}
	}
	return e.Text
}
