package wrap

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// inspect reads a model request in either provider's format, and returns the names of the tools that the client runs.
// It refuses a request that has the provider reach the network, which would be a way to exfiltrate past the guard.
func inspect(body []byte) (tools []string, err error) {
	if !json.Valid(body) { // this also bounds the depth of decode
		return nil, errors.New("the request is not JSON")
	}
	decoder := json.NewDecoder(bytes.NewReader(body))
	decoder.UseNumber()
	request, err := decode(decoder)
	if err != nil {
		return nil, err
	}
	var found inspection
	err = found.walk(request)
	return found.tools, err
}

// decode refuses a repeated key, since the provider might read the other value.
func decode(decoder *json.Decoder) (any, error) {
	token, err := decoder.Token()
	opening, isOpening := token.(json.Delim)
	if err != nil || !isOpening {
		return token, err
	}
	var list []any
	for decoder.More() {
		item, err := decode(decoder)
		if err != nil {
			return nil, err
		}
		list = append(list, item)
	}
	if _, err := decoder.Token(); err != nil || opening == '[' {
		return list, err
	}
	object := map[string]any{}
	for pair := range slices.Chunk(list, 2) {
		key, _ := pair[0].(string)
		if _, repeated := object[key]; repeated {
			return nil, fmt.Errorf("the request repeats the key %.80q", key)
		}
		object[key] = pair[1]
	}
	return object, nil
}

type inspection struct{ tools []string }

func (i *inspection) walk(value any) error {
	list, _ := value.([]any)
	object, _ := value.(map[string]any)
	for key, child := range object {
		switch {
		case key == "tools":
			if err := i.declare("", child); err != nil {
				return err
			}
		case key == "schema", key == "input" && object["type"] == "tool_use": // free-form, and only data to the provider
		case fetches(key, child):
			return fmt.Errorf("%q would have the provider reach another host, which the guard could not judge", key)
		default:
			list = append(list, child)
		}
	}
	for _, child := range list {
		if err := i.walk(child); err != nil {
			return err
		}
	}
	return nil
}

// fetches reports whether a field names a server, a container, or an image or a document by its URL.
func fetches(key string, value any) bool {
	switch key {
	case "mcp_servers", "container":
		list, isList := value.([]any)
		return value != nil && (!isList || len(list) > 0)
	case "source":
		source, _ := value.(map[string]any)
		return source["type"] == "url"
	case "image_url", "file_url", "audio_url":
		address, _ := value.(string)
		return value != nil && !strings.HasPrefix(address, "data:")
	}
	return false
}

// declare allows only the types of tool that the client runs. Any other, such as a web search, runs at the provider.
func (i *inspection) declare(namespace string, tools any) error {
	list, _ := tools.([]any)
	for _, item := range list {
		tool, _ := item.(map[string]any)
		name, _ := tool["name"].(string)
		switch kind := tool["type"]; kind {
		case nil, "custom", "function":
			i.tools = append(i.tools, namespace+name)
		case "namespace":
			inner := strings.TrimSuffix(name, "__") + "__"
			if name == "functions" { // the default namespace
				inner = ""
			}
			if err := i.declare(inner, tool["tools"]); err != nil {
				return err
			}
		default:
			return fmt.Errorf("the tool %.80q runs at the provider, where the guard could not judge it; switch it off", fmt.Sprint(kind))
		}
	}
	return nil
}
