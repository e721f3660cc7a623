package setup

import (
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/corral/corral/internal/setup/trust"
	"github.com/corral/corral/spec"
)

// keysOf lists the keys of a type as collectKeys names them.
func keysOf(key string, of reflect.Type) (names []string) {
	switch {
	case of.Kind() == reflect.Struct:
		for field := range of.Fields() {
			name, _, _ := strings.Cut(field.Tag.Get("yaml"), ",")
			names = append(names, keysOf(strings.TrimPrefix(key+"."+name, "."), field.Type)...)
		}
		return names
	case of.Kind() == reflect.Map && of.Elem().Kind() == reflect.Struct:
		return keysOf(key+".*", of.Elem())
	}
	return []string{key}
}

func TestEveryKeyIsClassedForTrust(t *testing.T) {
	var classed []string
	for _, key := range keys {
		classed = append(classed, key.name)
	}
	all := keysOf("", reflect.TypeFor[spec.Spec]())
	for _, name := range all {
		if !slices.Contains(classed, name) {
			t.Errorf("%s is not in the table of keys, so it always needs trust; class it", name)
		}
	}
	for _, name := range classed {
		if !slices.Contains(all, name) {
			t.Errorf("the table of keys has %s, which the spec has not", name)
		}
	}
}

func TestAKeyThatNobodyClassedNeedsTrustForItsValue(t *testing.T) {
	whole := keys
	t.Cleanup(func() { keys = whole })
	keys = keys[:1]
	permissionsOf := func(model string) []trust.Permission {
		return demandsOf(&spec.Spec{Name: "a", Subagents: map[string]spec.Subagent{"b": {Model: model}}}).permissions
	}
	one, other := permissionsOf("one"), permissionsOf("other")
	if len(one) != 1 || one[0].Text != `set subagents.*.model to "one"` || one[0].SHA256 == other[0].SHA256 {
		t.Errorf("got %+v and %+v", one, other)
	}
}
