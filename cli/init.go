package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/corral/corral/internal/store/home"
	"github.com/corral/corral/internal/text/printable"
	"github.com/corral/corral/internal/wiring/verdicts"
)

// starter is what a new agent is made from.
type starter struct {
	agent, table string   // the texts of its two files
	blanks       []string // in those texts, each followed by what fills it
	folders      []string // to create in the project
}

// newAgent is where init writes.
type newAgent struct{ file, table, project string }

func (a *app) initCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "init",
		Short: "Create an agent file in this folder",
		Long: "Create an agent in this folder: an agent file, a test file of expected verdicts and some\n" +
			".gitignore lines. Nothing is overwritten. In a code repository it is a coding agent with\n" +
			"a sandboxed shell, and elsewhere one that reads one folder and writes another.",
		Example: a.examples("init", "init --coder", "init --yes --project lessons"),
		Args:    cobra.NoArgs,
	}
	yes := command.Flags().BoolP("yes", "y", false, "take the defaults, and leave the question of trust for later")
	coder := command.Flags().Bool("coder", false, "write a coding agent (default: if the folder is a code repository)")
	command.RunE = func(command *cobra.Command, _ []string) error {
		place, err := a.placeNewAgent()
		if err != nil {
			return err
		}
		found := languagesOf(place.project)
		if *coder || (len(found) > 0 && !command.Flags().Changed("coder")) {
			return a.startCoder(command.Context(), place, found, *yes)
		}
		return a.startHelper(command.Context(), place, *yes)
	}
	return command
}

func (a *app) placeNewAgent() (newAgent, error) {
	file := cmp.Or(a.agentFlag, filepath.Join(a.options().Project, defaultAgentFile))
	place := newAgent{file, verdicts.FileFor(file), cmp.Or(a.options().Project, filepath.Dir(file))}
	for _, name := range []string{place.file, place.table} {
		if _, err := os.Lstat(name); !errors.Is(err, fs.ErrNotExist) {
			return place, fmt.Errorf("%s is there already, and init overwrites nothing; edit it, or start in another folder", name)
		}
	}
	return place, nil
}

// writeStarter writes a new agent, and names all that it creates or changes.
func (a *app) writeStarter(place newAgent, s starter, name string) error {
	report := func(verb, what string) { fmt.Fprintf(a.stdout, "%-8s %s\n", verb, printable.Line(what)) }
	folders := []string{filepath.Dir(place.file)}
	for _, folder := range s.folders {
		folders = append(folders, filepath.Join(place.project, folder))
	}
	for _, folder := range folders {
		if info, err := os.Stat(folder); err == nil && info.IsDir() {
			continue
		}
		if err := os.MkdirAll(folder, 0o777); err != nil {
			return err
		}
		report("Created", folder+string(filepath.Separator))
	}
	fill := strings.NewReplacer(append(s.blanks, "{command}", a.name, "{name}", strconv.Quote(name))...)
	for _, file := range []struct{ path, text string }{{place.file, s.agent}, {place.table, s.table}} {
		if err := writeTo(file.path, os.O_EXCL, fill.Replace(file.text)); err != nil {
			return err
		}
		report("Wrote", file.path)
	}
	gitignore := filepath.Join(place.project, ".gitignore")
	if added, err := ignoreEnvFiles(gitignore); err != nil {
		a.warn(fmt.Sprintf("Add .env to .gitignore yourself: %v.", err))
	} else if len(added) > 0 {
		report("Added to", gitignore+": "+strings.Join(added, " "))
	}
	return nil
}

func nameFor(project string) string {
	project, _ = filepath.Abs(project) // any fault leaves the default
	if name := strings.ToLower(strings.Join(strings.Fields(filepath.Base(project)), "-")); home.CheckName(name) == nil {
		return name
	}
	return "helper"
}

func writeTo(path string, flag int, text string) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|flag, 0o666)
	if err != nil {
		return err
	}
	_, err = file.WriteString(text)
	return errors.Join(err, file.Close())
}

// ignoreEnvFiles appends the lines that are missing, with the file's own line ends, and returns them.
func ignoreEnvFiles(gitignore string) (added []string, err error) {
	if info, err := os.Lstat(gitignore); err == nil && !info.Mode().IsRegular() {
		return nil, errors.New("it is not a regular file")
	}
	data, err := os.ReadFile(gitignore)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	text, end := string(data), "\n"
	if strings.Contains(text, "\r\n") {
		end = "\r\n"
	}
	lines := strings.Split(strings.TrimPrefix(strings.ReplaceAll(text, "\r\n", "\n"), "\ufeff"), "\n")
	missing := slices.DeleteFunc([]string{".env", ".env.*"}, func(line string) bool { return slices.Contains(lines, line) })
	if len(missing) == 0 {
		return nil, nil
	}
	if slices.Contains(missing, ".env.*") {
		missing = append(missing, "!.env.example", "!.env.sample", "!.env.template") // these count only after it
	}
	more := strings.Join(missing, end) + end
	if text != "" && !strings.HasSuffix(text, "\n") {
		more = end + more
	}
	return missing, writeTo(gitignore, os.O_APPEND, more)
}
