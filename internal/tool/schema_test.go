package tool

import (
	"reflect"
	"strings"
	"testing"
)

func TestAWrongArgumentsErrorNamesTheRightOnes(t *testing.T) {
	schema, err := ParseSchema([]byte(`{"type":"object","properties":{"pattern":{},"path":{}},"required":["pattern"],"additionalProperties":false}`))
	if err != nil {
		t.Fatal(err)
	}
	if err := schema.Validate([]byte(`{"glob":"*"}`)); err == nil || !strings.Contains(err.Error(), `["glob"]; the arguments are path, pattern (required)`) {
		t.Errorf("got %v", err)
	}
}

func TestNullOmitsOnlyAnOptionalArgumentOfAGoTool(t *testing.T) {
	type input struct {
		Path  string `json:"path"`
		Pages string `json:"pages,omitempty"`
	}
	ofGo := schemaFor(schemaKey{"test", reflect.TypeFor[input]()}, nil)
	if got := ofGo.Coerce(map[string]any{"path": nil, "pages": nil}); !reflect.DeepEqual(got, map[string]any{"path": nil}) {
		t.Errorf("a Go tool gets %v", got)
	}
	// To a server, null may mean that a field is to be cleared.
	ofServer, err := ParseSchema(ofGo.JSON())
	if got := ofServer.Coerce(map[string]any{"pages": nil}); err != nil || !reflect.DeepEqual(got, map[string]any{"pages": nil}) {
		t.Errorf("a server gets %v, %v", got, err)
	}
}
