package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/corral/corral/internal/setup"
	"github.com/corral/corral/internal/setup/servers"
	"github.com/corral/corral/internal/text/printable"
	"github.com/corral/corral/internal/text/suggest"
	"github.com/corral/corral/internal/tool"
	"github.com/corral/corral/internal/tool/mcp"
	"github.com/corral/corral/internal/wiring"
)

// mcpServers is what the mcp commands share.
type mcpServers struct {
	*app
	envFile string
}

func (a *app) mcpCommand() *cobra.Command {
	m := &mcpServers{app: a}
	command := group("mcp", "List the agent's MCP servers, sign in to them, or serve its tools",
		m.listCommand(), m.loginCommand(), m.logoutCommand(), m.serveCommand())
	command.PersistentFlags().StringVar(&m.envFile, "env-file", "", "load environment variables from this `file`")
	return command
}

// resolve gives the servers that a run would have, so none that waits for trust.
func (m *mcpServers) resolve() (*wiring.Setup, error) {
	agent, err := m.load()
	if err != nil {
		return nil, err
	}
	prepared, err := wiring.Resolve(setup.AgentOf(agent), setup.Options{EnvFile: m.envFile})
	if err != nil {
		return nil, err
	}
	for _, warning := range prepared.Plan.Warnings {
		m.warn(prepared.Mask.String(warning))
	}
	return prepared, nil
}

// findServer also takes the name as `corral mcp login` is given it in a warning.
func findServer(all []mcp.Server, name string) (mcp.Server, error) {
	var names []string
	for _, server := range all {
		if strings.EqualFold(mcp.PlainName(server.Name), mcp.PlainName(name)) {
			return server, nil
		}
		names = append(names, server.Name)
	}
	return mcp.Server{}, usagef("the agent has no server %q; %s", name, suggest.Hint(name, names))
}

// listedServer is what `mcp list` prints with --json.
type listedServer struct {
	Name     string       `json:"name"`
	Owner    string       `json:"declaredBy"`
	State    string       `json:"state"` // connected, needs-login or failed
	Reason   string       `json:"reason,omitempty"`
	SignedIn bool         `json:"signedIn"`
	Tools    []listedTool `json:"tools"`
}

type listedTool struct {
	Name         string `json:"name"`
	FullName     string `json:"fullName"`
	Description  string `json:"description"`
	ReadOnly     bool   `json:"readOnly"`
	ReadOnlyHint bool   `json:"readOnlyHint"`
	Destructive  bool   `json:"destructive"`
}

func (m *mcpServers) listCommand() *cobra.Command {
	command := &cobra.Command{
		Use:     "list [NAME...]",
		Short:   "Start each server, and show its state and its tools",
		Long:    "Starts each server as a run would, and calls no tool. It needs no model.",
		Example: m.examples("mcp list", "mcp list crm --json"),
	}
	asJSON := command.Flags().Bool("json", false, "print JSON, one server per line")
	command.RunE = func(command *cobra.Command, names []string) error {
		statuses, err := m.try(command.Context(), names)
		if err != nil {
			return err
		}
		if len(statuses) == 0 {
			fmt.Fprintln(m.stderr, "The agent has no servers. Declare one under mcpServers, or install an extension.")
		}
		for _, status := range statuses {
			if !*asJSON {
				m.show(status)
			} else if err := m.printJSON(listServer(status)); err != nil {
				return err
			}
		}
		return nil
	}
	return command
}

// try starts the named servers, or all of them, and ends them again.
func (m *mcpServers) try(ctx context.Context, names []string) ([]mcp.Status, error) {
	prepared, err := m.resolve()
	if err != nil {
		return nil, err
	}
	chosen := prepared.Servers
	if len(names) > 0 {
		chosen = nil
	}
	for _, name := range slices.Compact(slices.Sorted(slices.Values(names))) {
		server, err := findServer(prepared.Servers, name)
		if err != nil {
			return nil, err
		}
		chosen = append(chosen, server)
	}
	if err := prepared.CreateFolders(); err != nil {
		return nil, err
	}
	for _, warning := range prepared.Plan.CreateFolders() {
		m.warn(warning)
	}
	started := m.explainWait()
	set := mcp.Start(ctx, chosen, mcp.Options{Mask: prepared.Mask, Warn: m.warn, QuietFailures: true})
	started()
	defer set.Close()
	return set.Statuses(), ctx.Err()
}

func listServer(status mcp.Status) listedServer {
	listed := listedServer{Name: status.Name, Owner: status.Owner, State: "connected", Reason: status.Failure, Tools: []listedTool{}}
	switch {
	case status.NeedsSignIn:
		listed.State = "needs-login"
	case status.Failure != "":
		listed.State = "failed"
	}
	if status.URL != "" {
		listed.SignedIn, _ = status.Account().SignedIn() // a damaged file is the server's failure too
	}
	for _, offered := range status.Offered {
		listed.Tools = append(listed.Tools, listedTool{
			Name: offered.OwnName, FullName: offered.Name, Description: offered.Description,
			ReadOnly: offered.ReadOnly, ReadOnlyHint: offered.ReadOnlyHint, Destructive: offered.Destructive,
		})
	}
	return listed
}

func (m *mcpServers) show(status mcp.Status) {
	listed := listServer(status)
	if listed.SignedIn && listed.Reason == "" {
		listed.State += ", signed in"
	}
	m.say("%s, of %s: %s", listed.Name, listed.Owner, listed.State)
	for line := range strings.Lines(listed.Reason) {
		m.say("  %s", strings.TrimSpace(line))
	}
	var hinted, hintedInFull []string
	for _, offered := range listed.Tools {
		kind := ""
		switch {
		case offered.ReadOnly:
			kind = "read-only"
		case offered.Destructive:
			kind = "destructive"
		case offered.ReadOnlyHint:
			kind = "says it reads"
			hinted, hintedInFull = append(hinted, offered.Name), append(hintedInFull, offered.FullName)
		}
		m.say("  %-28s %-13s %s", offered.Name, cmp.Or(kind, "-"), printable.Short(offered.Description, 60))
	}
	const lead = "  If you believe those that say they read, put this in"
	switch {
	case len(hinted) == 0:
	case status.Origin == tool.Extension:
		m.say("%s the agent file:", lead)
		m.say("    allowedTools: %s", flowList(hintedInFull, true))
	case status.Owner == servers.AgentOwner:
		m.say("%s the server's entry:", lead)
		m.say("    readOnlyTools: %s", flowList(slices.Concat(status.ReadOnlyTools, hinted), true))
	default:
		m.say("%s the server's entry:", lead)
		m.say(`    "readOnlyTools": %s`, flowList(slices.Concat(status.ReadOnlyTools, hinted), false))
	}
}

// flowList writes names as a list of YAML or of JSON. They are a server's, so none may end the list.
func flowList(names []string, asYAML bool) string {
	bare := regexp.MustCompile(`^[A-Za-z][\w-]*$`)
	items := make([]string, len(names))
	for i, name := range names {
		quoted, _ := json.Marshal(name)
		items[i] = printable.JSON(quoted)
		if asYAML && bare.MatchString(name) && !strings.EqualFold(name, "null") {
			items[i] = name
		}
	}
	return "[" + strings.Join(items, ", ") + "]"
}
