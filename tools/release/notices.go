package main

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// notices gathers the licences of the modules in the binary, which ask to travel with it.
func (t target) notices() ([]byte, error) {
	list, err := t.goTool("list", "-deps", "-f", "{{with .Module}}{{if not .Main}}{{.Path}} {{.Dir}}{{end}}{{end}}", command)
	if err != nil {
		return nil, err
	}
	var all bytes.Buffer
	all.WriteString("Go's standard library has the same licence as golang.org/x/sys, below.\n")
	for _, line := range slices.Compact(slices.Sorted(strings.Lines(list))) {
		module, dir, _ := strings.Cut(strings.TrimSpace(line), " ")
		texts, err := licencesIn(dir)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", module, err)
		}
		fmt.Fprintf(&all, "\n==== %s ====\n\n%s", module, texts)
	}
	return all.Bytes(), nil
}

func licencesIn(dir string) (texts []byte, err error) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	for _, entry := range entries {
		named := func(start string) bool { return strings.HasPrefix(strings.ToUpper(entry.Name()), start) }
		if entry.IsDir() || !slices.ContainsFunc([]string{"LICENSE", "LICENCE", "COPYING", "NOTICE"}, named) {
			continue
		}
		text, err := os.ReadFile(filepath.Join(dir, entry.Name()))
		if err != nil {
			return nil, err
		}
		texts = append(append(texts, text...), '\n')
	}
	if texts == nil {
		return nil, fmt.Errorf("there is no licence in %s", dir)
	}
	return texts, nil
}
