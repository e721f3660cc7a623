package cli

import (
	"encoding/json"
	"flag"
	"go/ast"
	"go/parser"
	"go/token"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/corral/corral"
)

var updateSchema = flag.Bool("update", false, "write agent.schema.json")

func specSchema(t *testing.T) *jsonschema.Schema {
	words := func(values ...any) *jsonschema.Schema { return &jsonschema.Schema{Type: "string", Enum: values} }
	oneOrMore := func(one *jsonschema.Schema) *jsonschema.Schema {
		return &jsonschema.Schema{AnyOf: []*jsonschema.Schema{one, {Type: "array", Items: one.CloneSchemas()}}}
	}
	scalar := func() *jsonschema.Schema { return &jsonschema.Schema{Types: []string{"string", "number", "boolean"}} }
	test, err := jsonschema.For[corral.Test](nil)
	if err != nil {
		t.Fatal(err)
	}
	test.Properties["from"] = oneOrMore(&jsonschema.Schema{Type: "string"})
	test.Properties["seen"] = oneOrMore(&jsonschema.Schema{Type: "string"})
	test.Properties["is"], test.Properties["where"].AdditionalProperties = scalar(), scalar()
	describe(t, test, reflect.TypeFor[corral.Test](), fieldComments(t))
	schema, err := jsonschema.For[corral.Spec](&jsonschema.ForOptions{TypeSchemas: map[reflect.Type]*jsonschema.Schema{
		reflect.TypeFor[corral.Mode]():      words(corral.Guided, corral.Interactive, corral.Plan, corral.Autonomous),
		reflect.TypeFor[corral.Engine]():    words(corral.EngineAPI, corral.EngineClaudeCode, corral.EngineOpenAI, corral.EngineOpenAIChat),
		reflect.TypeFor[corral.Sandbox]():   words(corral.SandboxFull, corral.SandboxReduced, corral.SandboxOff),
		reflect.TypeFor[corral.HTTPWrite](): words(corral.WriteDeny, corral.WriteAsk, corral.WriteAllow),
		reflect.TypeFor[corral.Tests]():     oneOrMore(&jsonschema.Schema{AnyOf: []*jsonschema.Schema{words("any", "typed", "text"), test}}),
		reflect.TypeFor[corral.List]():      {Type: "array", Items: &jsonschema.Schema{Type: "string"}},
		reflect.TypeFor[corral.Duration]():  {Types: []string{"string", "integer"}},
	}})
	if err != nil {
		t.Fatal(err)
	}
	schema.Schema, schema.Title = "https://json-schema.org/draft/2020-12/schema", "Corral agent file"
	schema.Properties["name"].Pattern = "^[A-Za-z0-9_-]{1,64}$"
	schema.Properties["settingSources"].Items = words("project")
	describe(t, schema, reflect.TypeFor[corral.Spec](), fieldComments(t))
	return schema
}

// fieldComments returns the comments in package spec by "Type.Field".
func fieldComments(t *testing.T) map[string]string {
	paths, _ := filepath.Glob("../spec/*.go")
	var nodes []ast.Node
	for _, path := range paths {
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.ParseComments)
		if err != nil {
			t.Fatal(err)
		}
		nodes = slices.AppendSeq(nodes, ast.Preorder(file))
	}
	comments := map[string]string{}
	for _, node := range nodes {
		declared, _ := node.(*ast.TypeSpec)
		if declared == nil {
			continue
		}
		if fields, ok := declared.Type.(*ast.StructType); ok {
			for _, field := range fields.Fields.List {
				comments[declared.Name.Name+"."+field.Names[0].Name] = strings.Join(strings.Fields(field.Doc.Text()), " ")
			}
		}
	}
	return comments
}

func describe(t *testing.T, schema *jsonschema.Schema, of reflect.Type, comments map[string]string) {
	switch of.Kind() {
	case reflect.Pointer:
		describe(t, schema, of.Elem(), comments)
	case reflect.Slice:
		if of.Elem() == reflect.TypeFor[corral.HTTPRule]() {
			describe(t, schema.Items, of.Elem(), comments)
		}
	case reflect.Map:
		describe(t, schema.AdditionalProperties, of.Elem(), comments)
	case reflect.Struct:
		for field := range of.Fields() {
			key, _, _ := strings.Cut(field.Tag.Get("json"), ",")
			comment := comments[of.Name()+"."+field.Name]
			if yamlKey, _, _ := strings.Cut(field.Tag.Get("yaml"), ","); comment == "" || yamlKey != key {
				t.Errorf("%s.%s needs a comment, and one key for JSON and YAML", of.Name(), field.Name)
			}
			schema.Properties[key].Description = strings.Replace(comment, field.Name, key, 1)
			describe(t, schema.Properties[key], field.Type, comments)
		}
	}
}

func TestTheSchemaIsCurrent(t *testing.T) {
	text, err := json.MarshalIndent(specSchema(t), "", "  ")
	if text = append(text, '\n'); err == nil && *updateSchema {
		err = os.WriteFile("agent.schema.json", text, 0o644)
	} else if string(text) != strings.ReplaceAll(agentSchema, "\r\n", "\n") {
		t.Error("agent.schema.json is out of date; run go generate ./cli")
	}
	if err != nil {
		t.Fatal(err)
	}
}

func TestTheSchemaTellsGoodFilesFromBad(t *testing.T) {
	resolved, err := specSchema(t).Resolve(nil)
	if err != nil {
		t.Fatal(err)
	}
	for text, good := range map[string]bool{
		`{"name":"a","tools":[],"limits":{"approvalTimeout":"1h"},"subagents":{"b":{"description":"x"}}}`:                        true,
		`{"name":"a","allowedCalls":{"send":{"to":["typed",{"from":"find","field":"to","where":{"sent":true}}],"n":{"max":5}}}}`: true,
		`{"name":"a","allowedCalls":{"send":{"to":"typd"}}}`:                                                                     false,
		`{"name":"a","deniedPath":["x"]}`: false, `{"name":"a","mode":"auto"}`: false, `{"prompt":"x"}`: false,
	} {
		var value any
		if err := json.Unmarshal([]byte(text), &value); err != nil || (resolved.Validate(value) == nil) != good {
			t.Errorf("%s: want valid to be %v", text, good)
		}
	}
}
