package usersettings

import (
	"maps"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"

	"github.com/corral/corral/internal/confine/redact"
)

// withheld stands for a secret in the middle of a URL. The URL still names the user's own registry,
// so a request fails there, and does not go to a public one.
const withheld = "WITHHELD"

// rules say which of a program's settings pass. Each list holds globs for keys in the form that [normalize] gives.
//
// A key in none of the lists passes only if its value is a boolean or a small number, and its name is not that of a login.
type rules struct {
	name     string
	programs string // the commands that use the settings
	text     string // keys whose text passes, less the logins of its URLs
	replaced string // keys that the sandbox sets in its own way, or that mean nothing there
}

// filter applies rules, and remembers what it has seen.
type filter struct {
	rules
	values  map[string]string // the last text of each key, unfiltered
	dropped map[string]bool   // keys to tell the model of
	// fromProject says that an agent could have written the file being filtered.
	fromProject bool
}

func newFilter(r rules) *filter {
	return &filter{rules: r, values: map[string]string{}, dropped: map[string]bool{}}
}

var (
	keySeparators = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`[_./:]`) })
	loginKey      = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`auth\b|token|passw|passphrase|secret|credential|user(name)?\b|login|\b(pass|pwd|pin|otp|email)\b|key(file)?\b|certfile|client-cert`)
	})
	plainValue = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^(?i:true|false|yes|no|on|off|\d{1,6})$`) })
	// A login runs to the last @ before the path.
	urlParts = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(\w+://)([^/\s]*@)?([^/\s,|?#"']*)([^\s,|?#"']*)([?#][^\s,|"']*)?`)
	})
	// What is left of a login whose password has a character that ends a URL's host. An npm scope's @ follows a slash.
	strayLogin   = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?s)://.*[^/]@`) })
	secretInText = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?i)(token|passw(or)?d|passphrase|secret|api[-_]?key|authorization)\w*[=: ]|\bpass:|\s-k\s|\s(-u|--user)[= ]?\S+:|^--token$`)
	})
	knownSecrets = sync.OnceValue(func() *redact.Redactor {
		shapes, _ := redact.New(nil) // only a secret can be refused
		return shapes
	})
)

// normalize gives a key the same form in a file and in an environment variable.
func normalize(key string) string { return keySeparators().ReplaceAllString(strings.ToLower(key), "-") }

func matches(globs, key string) bool {
	return slices.ContainsFunc(strings.Fields(globs), func(glob string) bool {
		matched, _ := path.Match(glob, key)
		return matched
	})
}

// admit returns the value that commands get for a key, or false if they get none.
func (f *filter) admit(key, value string) (string, bool) {
	key = normalize(key)
	f.values[key] = value
	switch {
	case matches(f.replaced, key):
		return "", false
	case matches(f.text, key):
		if clean, ok := withoutSecrets(value); ok {
			return clean, true
		}
	case loginKey().MatchString(key): // its name may hold a URL with a token, so the model is not told of it
		return "", false
	case plainValue().MatchString(value):
		return value, true
	}
	f.dropped[key] = true
	return "", false
}

// withoutSecrets takes the logins, queries and tokens out of the URLs in a text. It reports false if the rest seems to hold a secret.
func withoutSecrets(text string) (string, bool) {
	text = urlParts().ReplaceAllStringFunc(text, func(url string) string {
		parts := urlParts().FindStringSubmatch(url)
		scheme, login, host, segments := parts[1], parts[2], parts[3], strings.Split(parts[4], "/")
		if strings.Contains(parts[5], "@") { // the query may be the rest of a password
			return scheme + withheld
		}
		if login != "git@" { // which is no secret, and which ssh needs
			login = ""
		}
		for i, segment := range segments {
			if looksLikeToken(segment) || i > 0 && announcesToken(segments[i-1], segment) {
				segments[i] = withheld
			}
		}
		return scheme + login + host + strings.Join(segments, "/")
	})
	return text, !strayLogin().MatchString(strings.ReplaceAll(text, "://git@", "://")) && !secretInText().MatchString(text) && knownSecrets().String(text) == text
}

// announcesToken reports whether a segment of a URL's path says that the next one is a token, as in MyGet's /auth/KEY/.
// Such a key may be a UUID, which elsewhere in a path is only the name of a project.
func announcesToken(segment, next string) bool {
	const leastLength = 16
	return len(next) >= leastLength && matches("auth t token key apikey priv", strings.ToLower(segment))
}

// looksLikeToken reports whether a segment of a URL's path is random text. Some registries take their token there.
func looksLikeToken(segment string) bool {
	const leastRandom, leastHex = 16, 32
	has := func(letters string) bool { return strings.ContainsAny(segment, letters) }
	capitals := len(segment) - len(strings.Join(strings.FieldsFunc(segment, unicode.IsUpper), ""))
	// A short token may have no digit. It then has far more capitals than a name has.
	mixed := has("abcdefghijklmnopqrstuvwxyz") && capitals > 0 && (has("0123456789") || capitals*10 >= len(segment)*3 && !has("-_."))
	isHex := strings.Trim(strings.ToLower(segment), "0123456789abcdef") == ""
	return len(segment) >= leastRandom && mixed || len(segment) >= leastHex && isHex || knownSecrets().String(segment) != segment
}

// expandVariables replaces each match of a pattern whose first group names an environment variable.
// An environment variable that starts a value stands for an address or a folder. Anywhere else it may well be a token.
// A file that an agent could have written gets no environment variable's value, since it could name any of them.
func (f *filter) expandVariables(value string, reference *regexp.Regexp) string {
	if at := reference.FindStringSubmatchIndex(value); at != nil && at[0] == 0 && !f.fromProject && !loginKey().MatchString(normalize(value[at[2]:at[3]])) {
		value = os.Getenv(value[at[2]:at[3]]) + value[at[1]:]
	}
	return reference.ReplaceAllLiteralString(value, withheld)
}

// passEnvironment passes on the environment variables that start with a prefix, in any letter case.
// Call it after reading the files, since the environment overrides them.
func (r *reader) passEnvironment(f *filter, prefix string) {
	for _, entry := range os.Environ() {
		name, value, _ := strings.Cut(entry, "=")
		if key, found := strings.CutPrefix(strings.ToUpper(name), prefix); found && value != "" {
			if value, ok := f.admit(key, value); ok {
				r.Env = append(r.Env, name+"="+value)
			}
		}
	}
}

// noteDropped tells the model which of a program's settings commands lack, by their names alone.
func (r *reader) noteDropped(f *filter) {
	if len(f.dropped) > 0 {
		r.note(f.programs, "Commands get the user's "+f.name+" settings, except for logins and these, so a result may differ from theirs: "+
			strings.Join(slices.Sorted(maps.Keys(f.dropped)), ", ")+".")
	}
}

// noteUnreadable is for a file that cannot be parsed. The parser's error is left out, since it may quote a secret.
func (r *reader) noteUnreadable(f *filter, file string) {
	r.note(f.programs, "Commands lack the user's "+f.name+" settings in "+file+", because that file could not be parsed.")
}

// trust adds the certificate file that a setting names, if there is one.
func (r *reader) trust(file string) {
	if file = r.expandHome(file); r.readFile(file) != "" {
		r.certificates = append(r.certificates, file)
	}
}
