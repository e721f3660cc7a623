package httprule

import (
	"errors"
	"net/url"
	"regexp"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// maxDecodings is how many layers of percent-encoding a path may have.
const maxDecodings = 3

var percentEscape = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`%[0-9a-fA-F]{2}`) })

// readings are the segments of one path as two kinds of server see them. Real servers lie between
// the two, so a rule applies to a path only if both readings lead to that rule.
type readings struct {
	// literal splits the path at each slash, and then decodes each segment once.
	literal []string
	// lenient decodes the path as often as possible, and then splits it at slashes and backslashes.
	// It ignores letter case, Unicode look-alikes, ";parameters", and dots or spaces that end a segment.
	lenient []string
}

func readPath(escaped string) (path readings, err error) {
	if escaped != "" && escaped[0] != '/' {
		return path, errors.New("the path does not start with a slash")
	}
	if path.literal, err = literalSegments(escaped); err != nil {
		return path, err
	}
	path.lenient, err = lenientSegments(escaped)
	return path, err
}

func literalSegments(escaped string) (segments []string, err error) {
	for segment := range strings.SplitSeq(escaped, "/") {
		if segment, err = url.PathUnescape(segment); err != nil {
			return nil, errors.New("the path has a % that starts no escape")
		}
		// npm writes the package @scope/name as @scope%2fname, and registries take the two for the same.
		if scope, name, found := strings.Cut(segment, "/"); found && strings.HasPrefix(scope, "@") {
			segments, segment = append(segments, scope), name
		}
		if segment != "" && segment != "." {
			segments = append(segments, segment)
		}
	}
	return segments, nil
}

func lenientSegments(escaped string) (segments []string, err error) {
	decoded, err := decodeFully(escaped)
	if err != nil {
		return nil, err
	}
	// Upper case comes first because some servers compare that way, which turns a dotless i into a plain one.
	folded := strings.ToLower(strings.ToUpper(decoded))
	for segment := range strings.FieldsFuncSeq(folded, func(r rune) bool { return r == '/' || r == '\\' }) {
		if end := strings.IndexAny(segment, ";?#"); end >= 0 {
			segment = segment[:end]
		}
		name := strings.TrimSpace(strings.TrimRight(segment, ". "))
		switch {
		case name != "":
			segments = append(segments, name)
		case strings.Count(segment, ".") > 1:
			return nil, errors.New(`the path has a ".." segment, which servers read in different ways`)
		}
	}
	return segments, nil
}

func decodeFully(text string) (string, error) {
	for range maxDecodings + 1 {
		if !utf8.ValidString(text) || strings.ContainsFunc(text, unicode.IsControl) {
			return "", errors.New("the path holds a control character or invalid UTF-8, which servers read in different ways")
		}
		decoded := percentEscape().ReplaceAllStringFunc(norm.NFKC.String(text), func(escape string) string {
			character, _ := url.PathUnescape(escape) // the pattern matches only valid escapes
			return character
		})
		if decoded == text {
			return text, nil
		}
		text = decoded
	}
	return "", errors.New("the path is percent-encoded several times over, which servers read in different ways")
}
