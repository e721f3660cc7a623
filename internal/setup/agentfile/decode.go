package agentfile

import (
	"encoding"
	"encoding/json"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/corral/corral/internal/text/suggest"
	"github.com/corral/corral/spec"
)

const (
	maxValues = 200_000 // so that aliases cannot multiply a small file
	maxFaults = 20
)

type decoder struct {
	*File
	values int
	faults []error
}

func (d *decoder) fail(node *yaml.Node, format string, args ...any) {
	if len(d.faults) < maxFaults {
		d.faults = append(d.faults, fmt.Errorf("%s:%d: %s", d.name, node.Line, fmt.Sprintf(format, args...)))
	}
}

func isNull(node *yaml.Node) bool { return node.Kind == yaml.ScalarNode && node.ShortTag() == "!!null" }

func (d *decoder) decode(node *yaml.Node, out reflect.Value, key string) {
	if d.values++; d.values > maxValues {
		if len(d.faults) == 0 {
			d.fail(node, "the file expands to more than %d values", maxValues)
		}
		return
	}
	if node.Kind == yaml.AliasNode {
		node = node.Alias
	}
	if tag := node.ShortTag(); !strings.HasPrefix(tag, "!!") {
		d.fail(node, "%s: YAML reads %s as a tag; put it in quotes", key, tag)
		return
	}
	if isNull(node) {
		// A type that tells omitted from empty would have to guess which was meant.
		if _, tells := reflect.TypeAssert[yaml.IsZeroer](out); tells {
			d.fail(node, "%s has no value; write [] for none, or remove the key for the default", key)
		}
		return
	}
	switch target := out.Addr().Interface().(type) {
	case *json.RawMessage:
		d.decodeJSON(node, target, key)
	case *spec.Tests, *spec.ToolNames:
		d.decodeOneOrMore(node, out, key)
	case *spec.Test:
		d.decodeTest(node, target, key)
	case encoding.TextUnmarshaler:
		if err := target.UnmarshalText([]byte(node.Value)); err != nil {
			d.fail(node, "%s: %v", key, err)
		}
	default:
		d.decodeKind(node, out, key)
	}
}

func (d *decoder) decodeKind(node *yaml.Node, out reflect.Value, key string) {
	switch out.Kind() {
	case reflect.Struct:
		d.decodeStruct(node, out, key)
	case reflect.Pointer:
		out.Set(reflect.New(out.Type().Elem()))
		d.decodeKind(node, out.Elem(), key)
	case reflect.Map:
		out.Set(reflect.MakeMap(out.Type()))
		d.eachPair(node, key, "names and their values", func(name, value *yaml.Node) {
			item := reflect.New(out.Type().Elem()).Elem()
			d.decode(value, item, join(key, name.Value))
			out.SetMapIndex(reflect.ValueOf(name.Value), item)
		})
	case reflect.Slice:
		d.decodeList(node, out, key)
	default:
		d.decodeScalar(node, out, key)
	}
}

func (d *decoder) decodeStruct(node *yaml.Node, out reflect.Value, key string) {
	names := make([]string, out.NumField())
	for i := range names {
		names[i], _, _ = strings.Cut(out.Type().Field(i).Tag.Get("yaml"), ",")
	}
	d.eachPair(node, key, "keys, such as {"+names[0]+": ...}", func(name, value *yaml.Node) {
		if field := slices.Index(names, name.Value); field >= 0 {
			d.decode(value, out.Field(field), join(key, name.Value))
		} else {
			d.fail(name, "unknown key %q; %s", join(key, name.Value), suggest.Hint(name.Value, names))
		}
	})
}

func (d *decoder) eachPair(node *yaml.Node, key, wanted string, visit func(name, value *yaml.Node)) {
	if node.Kind != yaml.MappingNode {
		if key == "" {
			key = "the file"
		}
		d.fail(node, "%s takes %s, not %s", key, wanted, describe(node))
		return
	}
	seen := map[string]int{}
	for pair := range slices.Chunk(node.Content, 2) {
		name := pair[0]
		if name.ShortTag() == "!!merge" {
			d.fail(name, "YAML's << is not supported; write the keys out, or give each an alias of its own")
			continue
		}
		if first := seen[name.Value]; first > 0 {
			d.fail(name, "%q is set twice, first on line %d; keep one", name.Value, first)
			continue
		}
		seen[name.Value] = name.Line
		d.lines[spot{key: join(key, name.Value)}] = name.Line
		visit(name, pair[1])
	}
}

func (d *decoder) decodeList(node *yaml.Node, out reflect.Value, key string) {
	if node.Kind != yaml.SequenceNode {
		d.fail(node, "%s takes a list, not %s; put it in [ ]", key, describe(node))
		return
	}
	out.Set(reflect.MakeSlice(out.Type(), len(node.Content), len(node.Content)))
	for i, item := range node.Content {
		itemKey := key
		switch {
		case out.Type().Elem().Kind() == reflect.Struct:
			itemKey = join(key, strconv.Itoa(i))
			d.lines[spot{key: itemKey}] = item.Line
		case item.Value != "":
			d.lines[spot{key, item.Value}] = item.Line
		}
		if isNull(item) && item.Value != "~" {
			d.fail(item, "%s has an empty entry; fill it in or remove it", key)
		} else if isNull(item) {
			d.fail(item, `%s: YAML reads ~ as nothing; write "~" for the home folder`, key)
		}
		d.decode(item, out.Index(i), itemKey)
	}
}

func (d *decoder) decodeScalar(node *yaml.Node, out reflect.Value, key string) {
	scalar := node.Kind == yaml.ScalarNode
	switch out.Kind() {
	case reflect.Bool:
		if !scalar || node.Decode(out.Addr().Interface()) != nil {
			d.fail(node, "%s takes true or false, not %s", key, describe(node))
		}
	case reflect.Int:
		number, err := strconv.Atoi(strings.ReplaceAll(node.Value, "_", ""))
		if err != nil {
			d.fail(node, "%s takes a whole number, not %s", key, describe(node))
		}
		out.SetInt(int64(number))
	case reflect.Float64:
		number, err := strconv.ParseFloat(node.Value, 64)
		if err != nil || math.IsNaN(number) || math.IsInf(number, 0) {
			d.fail(node, "%s takes a number such as 2.50, not %s", key, describe(node))
		}
		out.SetFloat(number)
	default:
		if !scalar {
			d.fail(node, "%s takes text, not %s; put it in quotes", key, describe(node))
		}
		out.SetString(node.Value)
	}
}

func (d *decoder) decodeJSON(node *yaml.Node, out *json.RawMessage, key string) {
	var value any
	err := node.Decode(&value)
	if err == nil {
		*out, err = json.Marshal(value)
	}
	if err != nil {
		d.fail(node, "%s: %v", key, err)
	}
}

func describe(node *yaml.Node) string {
	switch node.Kind {
	case yaml.MappingNode:
		return "keys and values"
	case yaml.SequenceNode:
		return "a list"
	}
	return fmt.Sprintf("%.40q", node.Value)
}

func join(key, name string) string {
	if key == "" {
		return name
	}
	return key + "." + name
}
