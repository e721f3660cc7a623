package cli

import (
	"bufio"
	"cmp"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"path"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/corral/corral"
	"github.com/corral/corral/internal/dispatch/contain"
	"github.com/corral/corral/internal/store/home"
	"github.com/corral/corral/internal/text/printable"
)

var (
	//go:embed starter/documents.yaml
	helperAgent string
	//go:embed starter/documents.test.yaml
	helperTable string
)

// helper is an agent that reads one folder of documents and writes another.
type helper struct{ name, prompt, sources, drafts string }

func (a *app) startHelper(ctx context.Context, place newAgent, yes bool) error {
	s := helper{nameFor(place.project), "You help with the documents in this folder.", "sources", "drafts"}
	if !yes {
		if err := a.interview(ctx, &s); err != nil {
			return err
		}
	}
	blanks := []string{
		"{prompt}", strconv.Quote(s.prompt),
		"{sources}", strconv.Quote(s.sources),
		"{original}", strconv.Quote(path.Join(s.sources, "notes.md")),
		"{drafts}", strconv.Quote(s.drafts),
		"{draft}", strconv.Quote(path.Join(s.drafts, "summary.md")),
	}
	if err := a.writeStarter(place, starter{helperAgent, helperTable, blanks, []string{s.sources, s.drafts}}, s.name); err != nil {
		return err
	}
	fmt.Fprintf(a.stdout, "Put your files in %s. %sTry:\n%s\n",
		printable.Line(filepath.Join(place.project, s.sources)), a.keyAdvice(), a.examples("check", "doctor", `run "summarise the sources"`))
	return nil
}

func (a *app) interview(ctx context.Context, s *helper) error {
	lines := bufio.NewScanner(a.stdin)
	for _, question := range []struct {
		text   string
		answer *string
		check  func(string) error
	}{
		{"Name", &s.name, home.CheckName},
		{"What is its job?", &s.prompt, func(string) error { return nil }},
		{"Which folder does it read?", &s.sources, checkOwnFolder},
		{"Which folder does it write?", &s.drafts, s.checkDrafts},
	} {
		for {
			fmt.Fprintf(a.stderr, "%s [%s] ", question.text, *question.answer)
			if more, err := contain.Do(ctx, 0, func() (bool, error) { return lines.Scan(), nil }); err != nil {
				return err
			} else if !more {
				return usagef("there was no answer, so nothing was written; --yes takes the defaults")
			}
			answer := cmp.Or(strings.TrimSpace(strings.ToValidUTF8(lines.Text(), "")), *question.answer)
			if err := question.check(answer); err != nil {
				fmt.Fprintln(a.stderr, printable.Line(err.Error()))
				continue
			}
			*question.answer = answer
			break
		}
	}
	return nil
}

func checkOwnFolder(name string) error {
	if !filepath.IsLocal(name) || filepath.Clean(name) == "." || strings.HasPrefix(name, "~") {
		return errors.New("name a folder inside this one; the agent file can grant more later")
	}
	_, err := corral.New(corral.Spec{Name: "new", ExtraWritableDirs: []string{name}}, corral.Options{Home: "."})
	return err
}

func (s *helper) checkDrafts(name string) error {
	if inside, err := filepath.Rel(s.sources, name); err == nil && filepath.IsLocal(inside) {
		return errors.New("originals are never changed; name a folder outside " + s.sources)
	}
	return checkOwnFolder(name)
}
