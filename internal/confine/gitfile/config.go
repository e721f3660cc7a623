// Package gitfile parses git's own files: the config, the index and a rebase's to-do list.
//
// The package works on bytes and never reads the disk. The bytes are untrusted, since they may come from a command
// or a cloned repository. So anything that the package cannot parse exactly as git would is an error, or is assumed
// to run a program.
package gitfile

import (
	"bytes"
	"errors"
	"fmt"
	"strings"
)

// Setting is one value of a config file. Section and Name are in lower case.
type Setting struct{ Section, Subsection, Name, Value string }

// Key returns "section.name", or "section.*.name" if there is a subsection.
func (s Setting) Key() string {
	if s.Subsection != "" {
		return s.Section + ".*." + s.Name
	}
	return s.Section + "." + s.Name
}

// String returns the setting as lines of a config file.
func (s Setting) String() string {
	header := s.Section
	if s.Subsection != "" {
		header += ` "` + strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(s.Subsection) + `"`
	}
	value := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`).Replace(s.Value)
	return "[" + header + "]\n\t" + s.Name + ` = "` + value + "\"\n"
}

// Last returns the value that a key has in the end, or "".
func Last(settings []Setting, key string) (value string) {
	for _, setting := range settings {
		if setting.Key() == key {
			value = setting.Value
		}
	}
	return value
}

// ParseConfig returns the settings of a config file in order. It follows no include.
// The libraries for this format stop at lines that git accepts, such as [branch.main].
func ParseConfig(data []byte) ([]Setting, error) {
	if bytes.IndexByte(data, 0) >= 0 {
		return nil, errors.New("it holds a NUL character")
	}
	p := parser{text: strings.ReplaceAll(strings.TrimPrefix(string(data), "\uFEFF"), "\r\n", "\n")}
	var settings []Setting
	var header string
	for p.at < len(p.text) {
		start, ok := p.at, true
		switch c := p.next(); {
		case isSpace(c):
		case c == '#' || c == ';':
			p.skipLine()
		case c == '[':
			header, ok = p.header()
		case isLetter(c):
			var setting Setting
			setting.Section, setting.Subsection, _ = strings.Cut(header, ".")
			setting.Name, setting.Value, ok = p.assignment(start)
			settings = append(settings, setting)
		default:
			ok = false
		}
		if !ok {
			return nil, fmt.Errorf("line %d is not valid", 1+strings.Count(p.text[:start], "\n"))
		}
	}
	return settings, nil
}

type parser struct {
	text string
	at   int
}

// next returns the next byte. The end of the text reads as the end of a line.
func (p *parser) next() byte {
	if p.at++; p.at > len(p.text) {
		return '\n'
	}
	return p.text[p.at-1]
}

// nextAfter returns the next byte that is not in skipped.
func (p *parser) nextAfter(skipped string) byte {
	for {
		if c := p.next(); strings.IndexByte(skipped, c) < 0 {
			return c
		}
	}
}

func (p *parser) skipLine() {
	for p.next() != '\n' {
		continue
	}
}

// word returns, in lower case, the name that begins at start. It may also hold the bytes in extra.
func (p *parser) word(start int, extra string) string {
	for p.at = start; p.at < len(p.text); p.at++ {
		if c := p.text[p.at]; !isLetter(c) && strings.IndexByte("0123456789-"+extra, c) < 0 {
			break
		}
	}
	return strings.ToLower(p.text[start:p.at])
}

// header reads what follows "[", and returns "section" or "section.subsection".
func (p *parser) header() (string, bool) {
	section := p.word(p.at, ".")
	c := p.next()
	if c == ']' {
		return section, section != ""
	}
	if c == '\n' || !isSpace(c) || p.nextAfter(" \t\r") != '"' {
		return "", false
	}
	var subsection []byte
	for c = p.next(); c != '"'; c = p.next() {
		if c == '\\' {
			c = p.next()
		}
		if c == '\n' {
			return "", false
		}
		subsection = append(subsection, c)
	}
	return section + "." + string(subsection), p.next() == ']'
}

func (p *parser) assignment(start int) (name, value string, ok bool) {
	name = p.word(start, "")
	switch p.nextAfter(" \t") {
	case '\n':
		return name, "true", true
	case '=':
		value, ok = p.value()
	}
	return name, value, ok
}

func (p *parser) value() (string, bool) {
	var value []byte
	quoted, end := false, 0 // end leaves out the spaces that may turn out to be the last
	for {
		switch c := p.next(); {
		case c == '\n':
			return string(value[:end]), !quoted
		case !quoted && (c == '#' || c == ';'):
			p.skipLine()
			return string(value[:end]), true
		case !quoted && isSpace(c):
			if len(value) > 0 {
				value = append(value, c)
			}
			continue
		case c == '"':
			quoted = !quoted
		case c == '\\':
			escaped, known := map[byte]string{'\n': "", 't': "\t", 'b': "\b", 'n': "\n", '\\': `\`, '"': `"`}[p.next()]
			if !known {
				return "", false
			}
			value = append(value, escaped...)
		default:
			value = append(value, c)
		}
		end = len(value)
	}
}

func isSpace(c byte) bool  { return c == ' ' || c == '\t' || c == '\n' || c == '\r' }
func isLetter(c byte) bool { return 'a' <= c|0x20 && c|0x20 <= 'z' }
