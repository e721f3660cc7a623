package agentfile

import (
	"reflect"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/corral/corral/internal/text/suggest"
	"github.com/corral/corral/spec"
)

// decodeOneOrMore takes a lone value for a list of one.
func (d *decoder) decodeOneOrMore(node *yaml.Node, out reflect.Value, key string) {
	if node.Kind != yaml.SequenceNode {
		node = &yaml.Node{Kind: yaml.SequenceNode, Content: []*yaml.Node{node}}
	}
	d.decodeList(node, out, key)
}

// decodeTest reads a test of allowedCalls, which may be a bare word.
func (d *decoder) decodeTest(node *yaml.Node, test *spec.Test, key string) {
	if node.Kind != yaml.ScalarNode {
		d.decodeStruct(node, reflect.ValueOf(test).Elem(), key)
		return
	}
	switch strings.ToLower(node.Value) {
	case "any":
		test.Any = true
	case "typed":
		test.Typed = true
	case "text":
		test.Text = true
	default:
		hint := suggest.Hint(node.Value, []string{"any", "typed", "text"})
		d.fail(node, "%s: unknown test %.40q; %s (a fixed value is written {is: VALUE})", key, node.Value, hint)
	}
}
