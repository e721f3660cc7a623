package gitwire

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
)

const (
	// BranchPrefix starts the full name of every branch.
	BranchPrefix = "refs/heads/"

	maxUpdates  = 1000
	maxRefBytes = 1000
	maxOptions  = 20
)

// Push is what a git push would change. Git's probe before a large push is a Push with no Updates.
type Push struct {
	Updates []Update
	// Options are those of `git push -o`. A forge acts on them, for example by merging the branch.
	Options []string

	capabilities []string
}

// Update is the change of one ref. The server itself checks that the ref is at Old.
type Update struct {
	Ref, Old, New string
	Kind          Kind
	// Commits are those in the push that New leads to, starting with New.
	Commits []Commit
}

// Kind says what an update does to its ref.
type Kind int

// The kinds of update. The protocol has no flag for a forced push, so Unproven covers those.
const (
	Unproven    Kind = iota // the pushed commits do not show that New descends from Old
	Create                  // the ref does not exist yet
	FastForward             // the pushed commits lead from New back to Old
	Delete
)

// Commit is a commit's hash and the first line of its message.
type Commit struct{ ID, Subject string }

// ReadPush reads the start of a push: its updates, and the commits at the head of its pack.
// The caller limits how much of body may be read. A pack that ends early only proves less.
func ReadPush(body io.Reader) (*Push, error) {
	source, push := bufio.NewReader(body), &Push{}
	err := readSection(source, push.addLine)
	if err == nil && slices.Contains(push.capabilities, "push-options") {
		err = readSection(source, push.addOption)
	}
	// Anything else than a pack could be more updates or options, to a server that reads the lines differently.
	if next, _ := source.Peek(len(packMagic)); err == nil && len(next) > 0 && string(next) != packMagic {
		err = errors.New("its updates are followed by something other than a pack")
	}
	if err != nil {
		return nil, fmt.Errorf("the push cannot be read: %w", err)
	}
	if len(push.Updates) > 0 {
		history := readCommits(source, len(push.Updates[0].New))
		for i := range push.Updates {
			history.trace(&push.Updates[i])
		}
	}
	return push, nil
}

// readSection hands over each line up to the next flush.
func readSection(source io.Reader, add func(line string) error) error {
	for {
		line, err := readPacket(source)
		if err != nil || line == "" {
			return err
		}
		if err := add(line); err != nil {
			return err
		}
	}
}

func (p *Push) addLine(line string) error {
	if id, found := strings.CutPrefix(line, "shallow "); found && isObjectID(id) {
		return nil
	}
	if len(p.Updates) == 0 {
		var capabilities string
		line, capabilities, _ = strings.Cut(line, "\x00")
		p.capabilities = strings.Fields(capabilities)
	}
	fields := strings.SplitN(line, " ", 3)
	switch {
	case line == "push-cert":
		return errors.New("it is signed; push with --signed=false")
	case len(fields) != 3 || !isObjectID(fields[0]) || !isObjectID(fields[1]) || len(fields[0]) != len(fields[1]) || !ValidRef(fields[2]):
		return errors.New("a line is not the update of a ref")
	case len(p.Updates) == maxUpdates:
		return fmt.Errorf("it changes more than %d refs; push fewer at a time", maxUpdates)
	case slices.ContainsFunc(p.Updates, func(earlier Update) bool { return earlier.Ref == fields[2] }):
		return errors.New("it changes one ref twice")
	}
	p.Updates = append(p.Updates, Update{Old: fields[0], New: fields[1], Ref: fields[2]})
	return nil
}

func (p *Push) addOption(option string) error {
	if len(p.Options) == maxOptions {
		return fmt.Errorf("it has more than %d options", maxOptions)
	}
	p.Options = append(p.Options, option)
	return nil
}

// isObjectID reports whether text is a SHA-1 or SHA-256 hash as git writes it.
func isObjectID(text string) bool {
	return (len(text) == 40 || len(text) == 64) && strings.Trim(text, "0123456789abcdef") == ""
}

// ValidRef reports whether name is the full name of a ref, by the rules of `git check-ref-format`.
func ValidRef(name string) bool {
	forbidden := func(r rune) bool { return r <= ' ' || strings.ContainsRune("~^:?*[\\\x7f", r) }
	badPart := func(part string) bool { return part == "" || part[0] == '.' || strings.HasSuffix(part, ".lock") }
	return strings.HasPrefix(name, "refs/") && len(name) <= maxRefBytes && !strings.HasSuffix(name, ".") &&
		!strings.Contains(name, "..") && !strings.Contains(name, "@{") &&
		!strings.ContainsFunc(name, forbidden) && !slices.ContainsFunc(strings.Split(name, "/"), badPart)
}

// Refusal returns the body of a reply that rejects every update. Git prints the reason beside each ref.
func (p *Push) Refusal(reason string) string {
	const maxReason = 2000
	reason = strings.Join(strings.Fields(reason[:min(len(reason), maxReason)]), " ")
	lines := []string{packet("unpack ok\n")}
	for _, update := range p.Updates {
		lines = append(lines, packet("ng "+update.Ref+" "+reason+"\n"))
	}
	lines = append(lines, flushPacket)
	if !slices.Contains(p.capabilities, "side-band-64k") {
		return strings.Join(lines, "")
	}
	for i, line := range lines {
		lines[i] = packet("\x01" + line) // band 1 carries the report
	}
	return strings.Join(lines, "") + flushPacket
}
