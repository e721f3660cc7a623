package cli

import (
	"bufio"
	"cmp"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/corral/corral"
	"github.com/corral/corral/internal/dispatch/contain"
	"github.com/corral/corral/internal/setup/verdicts"
	"github.com/corral/corral/internal/store/home"
	"github.com/corral/corral/internal/text/printable"
)

var (
	//go:embed starter/agent.yaml
	starterAgent string
	//go:embed starter/agent.test.yaml
	starterTable string
)

// starter is what a new agent is made from.
type starter struct{ name, prompt, sources, drafts string }

func (a *app) initCommand() *cobra.Command {
	var yes bool
	command := &cobra.Command{
		Use:     "init",
		Short:   "Start a narrow agent in this folder",
		Long:    "Start a narrow agent in this folder: its agent file, its table of expected verdicts and\nits .gitignore lines. Nothing is overwritten.",
		Example: a.examples("init", "init --yes --project lessons"),
		Args:    cobra.NoArgs,
		RunE:    func(command *cobra.Command, _ []string) error { return a.startAgent(command.Context(), yes) },
	}
	command.Flags().BoolVarP(&yes, "yes", "y", false, "take the defaults")
	return command
}

func (a *app) startAgent(ctx context.Context, yes bool) error {
	file := cmp.Or(a.agentFlag, filepath.Join(a.options().Project, defaultAgentFile))
	table, project := verdicts.FileFor(file), cmp.Or(a.options().Project, filepath.Dir(file))
	for _, name := range []string{file, table} {
		if _, err := os.Lstat(name); !errors.Is(err, fs.ErrNotExist) {
			return fmt.Errorf("%s is there already, and init overwrites nothing; edit it, or start in another folder", name)
		}
	}
	s := starter{nameFor(project), "You help with the documents in this folder.", "sources", "drafts"}
	if !yes {
		if err := a.interview(ctx, &s); err != nil {
			return err
		}
	}
	for _, dir := range []string{filepath.Dir(file), filepath.Join(project, s.sources), filepath.Join(project, s.drafts)} {
		if err := os.MkdirAll(dir, 0o777); err != nil {
			return err
		}
	}
	fill := strings.NewReplacer("{command}", a.name, "{name}", strconv.Quote(s.name), "{prompt}", strconv.Quote(s.prompt),
		"{sources}", strconv.Quote(s.sources), "{original}", strconv.Quote(path.Join(s.sources, "notes.md")),
		"{drafts}", strconv.Quote(s.drafts), "{draft}", strconv.Quote(path.Join(s.drafts, "summary.md")))
	if err := errors.Join(writeTo(file, os.O_EXCL, fill.Replace(starterAgent)), writeTo(table, os.O_EXCL, fill.Replace(starterTable))); err != nil {
		return err
	}
	if err := ignoreEnvFiles(filepath.Join(project, ".gitignore")); err != nil {
		a.warn(fmt.Sprintf("Add .env to .gitignore yourself: %v.", err))
	}
	fmt.Fprint(a.stdout, printable.Text(fmt.Sprintf("Wrote %s and %s.\nPut your files in %s, set ANTHROPIC_API_KEY, and try:\n%s\n",
		file, table, filepath.Join(project, s.sources), a.examples("check", "doctor", `run "summarise the sources"`))))
	return nil
}

func nameFor(project string) string {
	project, _ = filepath.Abs(project) // any fault leaves the default
	if name := strings.ToLower(strings.Join(strings.Fields(filepath.Base(project)), "-")); home.CheckName(name) == nil {
		return name
	}
	return "helper"
}

func (a *app) interview(ctx context.Context, s *starter) error {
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

func (s *starter) checkDrafts(name string) error {
	if inside, err := filepath.Rel(s.sources, name); err == nil && filepath.IsLocal(inside) {
		return errors.New("originals are never changed; name a folder outside " + s.sources)
	}
	return checkOwnFolder(name)
}

func writeTo(path string, flag int, text string) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|flag, 0o666)
	if err != nil {
		return err
	}
	_, err = file.WriteString(text)
	return errors.Join(err, file.Close())
}

// ignoreEnvFiles appends the lines that are missing, with the file's own line ends.
func ignoreEnvFiles(gitignore string) error {
	if info, err := os.Lstat(gitignore); err == nil && !info.Mode().IsRegular() {
		return errors.New("it is not a regular file")
	}
	data, err := os.ReadFile(gitignore)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	text, end := string(data), "\n"
	if strings.Contains(text, "\r\n") {
		end = "\r\n"
	}
	lines := strings.Split(strings.TrimPrefix(strings.ReplaceAll(text, "\r\n", "\n"), "\ufeff"), "\n")
	missing := slices.DeleteFunc([]string{".env", ".env.*"}, func(line string) bool { return slices.Contains(lines, line) })
	if len(missing) == 0 {
		return nil
	}
	if slices.Contains(missing, ".env.*") {
		missing = append(missing, "!.env.example") // counts only after it
	}
	if text != "" && !strings.HasSuffix(text, "\n") {
		missing = slices.Insert(missing, 0, "")
	}
	return writeTo(gitignore, os.O_APPEND, strings.Join(missing, end)+end)
}
