// Package tool defines the interface between dispatch and a tool. A tool first declares what a call would touch,
// and later performs the call. Only the guard decides whether the call is allowed.
package tool

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/corral/corral/internal/confine/scope"
)

// Origin says who supplied a tool.
type Origin int

// The origins.
const (
	Builtin   Origin = iota
	Host             // a Go function of the host program
	Server           // an MCP server that the owner declared or trusted
	Extension        // an installed extension's server
)

// Traits are the properties of a tool on which the guard's rules depend.
type Traits struct {
	Origin      Origin
	ReadOnly    bool // changes nothing: runs in plan mode, and beside other such calls
	Destructive bool
	Idempotent  bool // a call that was cut short may be run again, with the same key
	Asks        bool // asks the user by itself, so it does not exist in autonomous mode
	Remote      bool // its results come from another machine
	ClosedWorld bool // its server says that it only reads, and reaches nothing outside itself

	// The rest are set only in the Catalogue.
	Core          bool // the agent file's tools key decides whether it exists
	Shell         bool // runs commands
	FollowsJob    bool // with Shell: it starts no command, and only watches or ends one that was allowed
	Delegates     bool // starts a subagent
	Fetches       bool // gets the URL that it claims
	Progress      bool // only shows the user how the work stands
	Reads, Writes Area
	NameFilter    string // for a search of folders, the argument that selects files by name
}

// Area is what a built-in tool reads or writes.
type Area int

// The areas.
const (
	Folders Area = iota + 1 // any that the agent file grants
	Sources
	Wiki
	Web
)

// Claims are what one call would touch.
type Claims struct {
	Paths    []PathClaim
	Stores   []string // text that it would write to a file
	URL      string   // an address that it would fetch
	Domains  []string // domains that it would search
	Command  string   // a shell command that it would run
	Subagent string   // a subagent that it would start
	// Remembers is set when the call would add to the agent's memory. Quote must then be the user's own words.
	Remembers bool
	Quote     string
}

// PathClaim is a path as the model wrote it. A relative one starts at the project.
type PathClaim struct {
	Name   string
	Access scope.Access
}

// Tool is a tool as dispatch sees it. Its functions get only input that Schema accepts.
type Tool struct {
	Name        string
	Alias       string // the name as its server writes it, where that had to be adapted
	Description string
	Schema      *Schema
	Traits

	// Claim is pure. An error denies the call as bad input. It may be nil.
	Claim func(input json.RawMessage) (Claims, error)
	// Preview returns a unified diff of what the call would change, for a question. It may be nil.
	Preview func(ctx context.Context, call *Call) (string, error)
	// Run does the work. An error's text goes to the model, after any text in the result.
	Run func(ctx context.Context, call *Call) (Result, error)
}

// Def describes a tool whose input is the struct In. A field is optional if its json
// tag says omitempty, and its jsonschema tag is its description.
type Def[In any] struct {
	Name        string
	Description string
	Traits
	Refine  func(*jsonschema.Schema) // adds what tags cannot say, such as enums and bounds
	Claim   func(In) (Claims, error)
	Preview func(context.Context, *Call, In) (string, error)
	Run     func(context.Context, *Call, In) (Result, error)
}

// New builds a built-in tool, with the traits that the Catalogue gives it. It panics if the
// tool is not listed there, which is a bug in the caller.
func New[In any](def Def[In]) *Tool {
	entry := Lookup(def.Name)
	if entry.Name == "" {
		panic("the tool " + def.Name + " is not in the catalogue")
	}
	def.Traits = entry.Traits
	return build(def)
}

// Build is New for a tool that Corral did not write, which has the traits of its Def.
func Build[In any](def Def[In]) (*Tool, error) {
	if def.Run == nil {
		return nil, errors.New("tool " + def.Name + " has no function to run")
	}
	built := build(def)
	if _, err := built.Schema.text(); err != nil {
		return nil, fmt.Errorf("tool %s: %w", def.Name, err)
	}
	return built, nil
}

func build[In any](def Def[In]) *Tool {
	schema := schemaFor(schemaKey{def.Name, reflect.TypeFor[In]()}, def.Refine)
	built := &Tool{Name: def.Name, Description: def.Description, Schema: schema, Traits: def.Traits}
	built.Run = decoding(def.Run)
	if def.Preview != nil {
		built.Preview = decoding(def.Preview)
	}
	built.Claim = func(input json.RawMessage) (Claims, error) {
		var in In
		if err := json.Unmarshal(input, &in); err != nil || def.Claim == nil {
			return Claims{}, err
		}
		return def.Claim(in)
	}
	return built
}

func decoding[In, Out any](typed func(context.Context, *Call, In) (Out, error)) func(context.Context, *Call) (Out, error) {
	return func(ctx context.Context, call *Call) (out Out, err error) {
		var in In
		if err := json.Unmarshal(call.Input, &in); err != nil {
			return out, err
		}
		return typed(ctx, call, in)
	}
}
