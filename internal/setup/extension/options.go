package extension

import (
	"encoding/json"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/corral/corral/internal/confine/redact"
	"github.com/corral/corral/internal/setup/mcpconfig"
	"github.com/corral/corral/internal/store/statefile"
	"github.com/corral/corral/internal/text/suggest"
)

// Option is an entry of the manifest's userConfig.
type Option struct {
	Type        string
	Description string
	Required    bool
	Sensitive   bool
	Default     mcpconfig.OneOrMany[json.RawMessage]
	Min, Max    *float64
}

// Fallback returns the default as text. A list is joined with commas.
func (o Option) Fallback() string {
	texts := make([]string, len(o.Default))
	for i, value := range o.Default {
		if json.Unmarshal(value, &texts[i]) != nil {
			texts[i] = string(value)
		}
	}
	return strings.Join(texts, ",")
}

// OptionNames returns the names of the plugin's options in order.
func (p *Plugin) OptionNames() []string { return slices.Sorted(maps.Keys(p.Options)) }

// CheckOptions says what is wrong with values for the options. It never quotes a value.
func (p *Plugin) CheckOptions(values map[string]string) error {
	for _, key := range slices.Sorted(maps.Keys(values)) {
		option, known := p.Options[key]
		if !known {
			return fmt.Errorf("%s has no option %q; %s", p.Name, key, suggest.Hint(key, p.OptionNames()))
		}
		if wanted := option.wants(values[key]); wanted != "" {
			return fmt.Errorf("the option %s must be %s", key, wanted)
		}
	}
	return nil
}

// wants says what a value should have been, or "" if it will do. An empty one unsets the option.
func (o Option) wants(value string) string {
	number, err := strconv.ParseFloat(value, 64)
	switch {
	case value == "":
	case o.Sensitive && !redact.Maskable(value):
		return fmt.Sprintf("at least %d characters long, or it could not be masked", redact.MinLength)
	case o.Type == "boolean" && value != "true" && value != "false":
		return "true or false"
	case o.Type != "number":
	case err != nil:
		return "a number"
	case o.Min != nil && number < *o.Min:
		return fmt.Sprint("at least ", *o.Min)
	case o.Max != nil && number > *o.Max:
		return fmt.Sprint("at most ", *o.Max)
	}
	return ""
}

type optionsFile struct {
	Version int               `json:"version"`
	Values  map[string]string `json:"values"`
}

func (e Extension) optionsPath() string { return filepath.Join(e.dir(), "options.json") }

// Values returns the options that the user has set.
func (e Extension) Values() (map[string]string, error) {
	var file optionsFile
	err := statefile.Read(e.optionsPath(), formatVersion, &file)
	return file.Values, err
}

// Set stores values that CheckOptions has passed. An empty one unsets its option.
func (e Extension) Set(values map[string]string) error {
	if len(values) == 0 {
		return nil
	}
	return statefile.Locked(e.optionsPath(), func() error {
		old, err := e.Values()
		if err != nil {
			return err
		}
		file := optionsFile{Version: formatVersion, Values: map[string]string{}}
		maps.Copy(file.Values, old)
		maps.Copy(file.Values, values)
		maps.DeleteFunc(file.Values, func(_, value string) bool { return value == "" })
		return statefile.Write(e.optionsPath(), &file)
	})
}

func (p *Plugin) secrets(values map[string]string) (secrets []redact.Secret) {
	for _, key := range p.OptionNames() {
		if p.Options[key].Sensitive && values[key] != "" {
			secrets = append(secrets, redact.Secret{Name: key, Value: values[key]})
		}
	}
	return secrets
}

// Secrets returns the sensitive options of an extension that is off, as far as its files can still be read.
func (e Extension) Secrets() []redact.Secret {
	values, _ := e.Values()
	if len(values) == 0 {
		return nil
	}
	plugin, err := e.read()
	if err != nil {
		return nil
	}
	return plugin.secrets(values)
}
