package cli_test

import (
	"strings"
	"testing"

	"github.com/corral/corral/internal/engine/scripted"
)

func TestFlagsForTheLimits(t *testing.T) {
	for _, c := range []struct {
		keys, flags, says string
		code              int
	}{
		{"", "--max-turns 1", "limits.maxTurns", 3},
		{"", "--max-tokens 1", "limits.maxTokens", 3},
		{"", "--max-cost 0.000001", "--max-cost 0.000001", 3},
		{"", "--max-time 1ns", "limits.maxTime", 3},
		{"limits: {maxTurns: 1}", "--max-turns -1", "finished", 0},
		{"", "--max-cost 0", "above 0", 2},
		{"", "--max-cost NaN", "above 0", 2},
		{"", "--max-time 20", "unit", 2},
		{"", "--max-cost 1 --model mystery", "prices of mystery", 2},
	} {
		s := newStudio(t, c.keys, scripted.Use("Read", `{"file_path":"sources/a.md"}`))
		_, stderr := s.command(c.code, "", strings.Fields("run "+c.flags+" go")...)
		s.contains(stderr, c.says)
	}
}

func TestOutputSchema(t *testing.T) {
	const schema = "\ufeff{\r\n\"type\": \"object\", \"required\": [\"hour\"]}\r\n"
	s := newStudio(t, "", scripted.Say("Noon."), scripted.Say(`{"hour": 12}`))
	file := s.put("schema.json", schema)
	if stdout, _ := s.command(0, "", "run", "--output-schema", file, "go"); stdout != `{"hour":12}`+"\n" {
		t.Errorf("stdout is %q", stdout)
	}
	stdout, _ := s.command(0, "", "run", "--json", "--output-schema", file, "go")
	s.contains(stdout, `"output":{"hour":12}`)

	if stdout, _ := s.command(1, "", "run", "--output-schema", s.put("list.json", `{"type":"array"}`), "go"); stdout != "" {
		t.Errorf("an answer that does not fit was printed: %q", stdout)
	}
	for _, bad := range []string{"", "type: object", `{"type": 1}`, `{"$ref": "https://schemas.invalid/a.json"}`} {
		_, stderr := s.command(2, "", "run", "--output-schema", s.put("bad.json", bad), "go")
		s.contains(stderr, "output schema")
	}
}
