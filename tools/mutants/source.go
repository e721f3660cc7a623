package main

import (
	"cmp"
	_ "embed"
	"fmt"
	"go/ast"
	"go/build"
	"go/parser"
	"go/token"
	"os"
	"path"
	"slices"
	"strings"
)

//go:embed branches.txt
var branches string

//go:embed safeguards.txt
var safeguards string

// excuse begins the comment of a branch that cannot change any effect.
const excuse = "no effect:"

// switchFile is added to each package that has mutants. A place counts as reached only
// when its condition holds, since only then does switching it off change anything.
const switchFile = `package %s

import (
	"os"
	"sync"
)

var mutantOff, mutantLog = os.Getenv("MUTANT_OFF"), os.Getenv("MUTANT_LOG")
var mutantsReached sync.Map

func mutantOn(id string, condition bool) bool {
	if condition && mutantLog != "" {
		if _, seen := mutantsReached.LoadOrStore(id, true); !seen {
			if log, err := os.OpenFile(mutantLog, os.O_WRONLY|os.O_APPEND, 0); err == nil {
				log.WriteString(id + "\n")
				log.Close()
			}
		}
	}
	return condition && id != mutantOff
}
`

// mutant is one place that can be switched off.
type mutant struct {
	id       string // FILE:LINE:COLUMN
	code     string
	testedBy []string // suites, as compile takes them
}

func (m mutant) String() string { return m.id + ": " + m.code }

// isAmong takes places such as "guard", "web.go" or "guard/web.go:15". No places means all.
func (m mutant) isAmong(places []string) bool {
	return len(places) == 0 || slices.ContainsFunc(places, func(place string) bool {
		id, place := "/"+m.id, "/"+path.Clean(place)
		return strings.Contains(id, place+":") || strings.Contains(id, place+"/")
	})
}

// source is the instrumented copy of the files that hold mutants.
type source struct {
	packages map[string][]*file
	mutants  []mutant
}

func instrument(branches, safeguards string) (*source, error) {
	s := &source{packages: map[string][]*file{}}
	for _, row := range rows(branches) {
		if len(row) < 3 {
			return nil, fmt.Errorf("branches.txt: %q needs three columns", row)
		}
		if err := s.addFiles(row[0], strings.Split(row[1], ","), row[2:]); err != nil {
			return nil, fmt.Errorf("branches.txt: %w", err)
		}
	}
	for _, row := range rows(safeguards) {
		if len(row) < 3 {
			return nil, fmt.Errorf("safeguards.txt: %q needs at least three columns", row)
		}
		if err := s.addFunction(row[0], row[1], row[2], strings.Join(row[3:], " ")); err != nil {
			return nil, fmt.Errorf("safeguards.txt: %w", err)
		}
	}
	return s, nil
}

// rows returns the words of each line that is not blank or a comment.
func rows(table string) (all [][]string) {
	for line := range strings.Lines(table) {
		if row := strings.Fields(line); len(row) > 0 && row[0] != "#" {
			all = append(all, row)
		}
	}
	return all
}

// addFiles switches off each branch of a package's files that match the patterns.
func (s *source) addFiles(dir string, patterns, testedBy []string) error {
	files, err := s.parse(dir)
	if err != nil {
		return err
	}
	for _, pattern := range patterns {
		before := len(s.mutants)
		for _, f := range files {
			if matches, _ := path.Match(pattern, path.Base(f.path)); matches { // a bad pattern matches nothing
				s.addBranches(f, testedBy)
			}
		}
		if len(s.mutants) == before {
			return fmt.Errorf("%s has no branch in a file named %s", dir, pattern)
		}
	}
	return nil
}

func (s *source) parse(dir string) ([]*file, error) {
	if files, parsed := s.packages[dir]; parsed {
		return files, nil
	}
	pkg, err := build.ImportDir(dir, 0)
	if err != nil {
		return nil, err
	}
	for _, name := range pkg.GoFiles {
		f := &file{path: path.Join(dir, name), positions: token.NewFileSet()}
		if f.text, err = os.ReadFile(f.path); err != nil {
			return nil, err
		}
		if f.syntax, err = parser.ParseFile(f.positions, f.path, f.text, parser.ParseComments); err != nil {
			return nil, err
		}
		s.packages[dir] = append(s.packages[dir], f)
	}
	return s.packages[dir], nil
}

// addFunction makes the function of that name return the result at once.
func (s *source) addFunction(dir, name, testedBy, result string) error {
	files, err := s.parse(dir)
	if err != nil {
		return err
	}
	found := 0
	for _, f := range files {
		for _, declaration := range f.syntax.Decls {
			if function, ok := declaration.(*ast.FuncDecl); ok && function.Name.Name == name {
				id := f.id(function)
				f.insert(function.Body.Lbrace+1, fmt.Sprintf("if !mutantOn(%q, true) { return %s };", id, result))
				s.mutants = append(s.mutants, mutant{id, "func " + name, []string{testedBy}})
				found++
			}
		}
	}
	if found != 1 {
		return fmt.Errorf("%s has %d functions named %s, and must have one", dir, found, name)
	}
	return nil
}

func (s *source) addBranches(f *file, testedBy []string) {
	wrap := func(keyword string, condition ast.Expr) {
		if f.isExcused(condition) {
			return
		}
		id := f.id(condition)
		f.insert(condition.Pos(), fmt.Sprintf("mutantOn(%q, ", id))
		f.insert(condition.End(), ")")
		code := keyword + string(f.text[f.offset(condition.Pos()):f.offset(condition.End())])
		s.mutants = append(s.mutants, mutant{id, strings.Join(strings.Fields(code), " "), testedBy})
	}
	ast.Inspect(f.syntax, func(node ast.Node) bool {
		switch node := node.(type) {
		case *ast.IfStmt:
			wrap("if ", node.Cond)
		case *ast.SwitchStmt:
			compare := f.dropTag(node)
			for _, clause := range node.Body.List {
				// Each value of a case is a mutant of its own.
				for _, value := range clause.(*ast.CaseClause).List {
					wrap("case ", value)
					f.insert(value.Pos(), compare+"(")
					f.insert(value.End(), ")")
				}
			}
		}
		return true
	})
}

// files returns the text of each file that differs from the one on the disk, by its path.
func (s *source) files() map[string]string {
	texts := map[string]string{}
	for dir, files := range s.packages {
		texts[path.Join(dir, "mutants_switch.go")] = fmt.Sprintf(switchFile, files[0].syntax.Name.Name)
		for _, f := range files {
			texts[f.path] = f.edited()
		}
	}
	return texts
}

// file is a Go file and the text to insert in it. Insertions add no lines.
type file struct {
	path       string
	text       []byte
	positions  *token.FileSet
	syntax     *ast.File
	insertions []insertion
}

type insertion struct {
	offset int
	text   string
}

func (f *file) offset(at token.Pos) int { return f.positions.Position(at).Offset }

func (f *file) id(node ast.Node) string { return f.positions.Position(node.Pos()).String() }

func (f *file) insert(at token.Pos, text string) {
	f.insertions = append(f.insertions, insertion{f.offset(at), text})
}

// dropTag turns a switch on a value into one on conditions, and returns how a case now compares.
func (f *file) dropTag(node *ast.SwitchStmt) string {
	if node.Tag == nil {
		return ""
	}
	f.insert(node.Tag.Pos(), "{ default: switch mutantTag := ")
	f.insert(node.Tag.End(), ";")
	f.insert(node.Body.Rbrace, "}")
	return "mutantTag == "
}

// isExcused reports whether one of a condition's lines has an excuse with a reason.
func (f *file) isExcused(condition ast.Expr) bool {
	first, last := f.positions.Position(condition.Pos()).Line, f.positions.Position(condition.End()).Line
	return slices.ContainsFunc(f.syntax.Comments, func(comment *ast.CommentGroup) bool {
		line := f.positions.Position(comment.Pos()).Line
		reason, excused := strings.CutPrefix(comment.List[0].Text, "// "+excuse)
		return first <= line && line <= last && excused && strings.TrimSpace(reason) != ""
	})
}

func (f *file) edited() string {
	slices.SortStableFunc(f.insertions, func(a, b insertion) int { return cmp.Compare(a.offset, b.offset) })
	var text strings.Builder
	done := 0
	for _, next := range f.insertions {
		text.Write(f.text[done:next.offset])
		text.WriteString(next.text)
		done = next.offset
	}
	text.Write(f.text[done:])
	return text.String()
}
