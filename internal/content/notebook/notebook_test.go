package notebook

import (
	"errors"
	"strings"
	"testing"

	"github.com/corral/corral/internal/content/parts"
)

const sample = `{"metadata": {"cells": 1}, "cells": [
	{"cell_type": "markdown", "source": "# Tides ![](data:image/png;base64,AAAA)"},
	{"cell_type": "code", "source": ["a = 1\n", "plot(a)"], "outputs": [
		{"text": ["done\n"]}, {"data": {"image/png": "AAAA", "text/plain": ["<Figure>"]}},
		{"ename": "E", "traceback": ["\u001b[31mE\u001b[0m: no"]}]}]}`

func TestCellsComeWithoutTheirPlots(t *testing.T) {
	var out parts.Collector
	if err := Read(strings.NewReader(sample), &out); err != nil || len(out.Parts) != 2 {
		t.Fatalf("%+v, %v", out.Parts, err)
	}
	for i, want := range []string{
		"## Cell 1 (markdown)\n\n# Tides ![](data:image/…)",
		"## Cell 2 (code)\n\na = 1\nplot(a)\n\nOutput:\ndone\n\nOutput:\n<Figure>\n[Not shown: image/png]\n\nOutput:\nE: no",
	} {
		if out.Parts[i].Text != want {
			t.Errorf("got %q", out.Parts[i].Text)
		}
	}
}

func TestWhatIsNoNotebook(t *testing.T) {
	for _, text := range []string{"", "[]", `{"worksheets": []}`, sample[:len(sample)-2], strings.Replace(sample, `{"text"`, "<<<<<<< HEAD", 1)} {
		if err := Read(strings.NewReader(text), &parts.Collector{}); !errors.Is(err, ErrNotNotebook) {
			t.Errorf("%.30q: %v", text, err)
		}
	}
}

func FuzzRead(f *testing.F) {
	f.Add(sample)
	f.Fuzz(func(t *testing.T, text string) {
		var out parts.Collector
		if err := Read(strings.NewReader(text), &out); err == nil && len(out.Parts) != out.Total {
			t.Errorf("%d cells of %d", len(out.Parts), out.Total)
		}
	})
}
