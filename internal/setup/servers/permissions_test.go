package servers

import (
	"testing"

	"github.com/corral/corral/internal/setup/trust"
	"github.com/corral/corral/spec"
)

func TestAnAcceptedServerKeepsItsHash(t *testing.T) {
	const stored = `{"command":"c","args":["a"],"env":{"E":"e"},"cwd":"d","url":"u","headers":{"H":"h"},"sandbox":true,"tools":[],"readOnlyTools":["r"]}`
	server := spec.MCPServer{
		Command: "c", Args: []string{"a"}, Env: map[string]string{"E": "e"}, Cwd: "d", URL: "u", Headers: map[string]string{"H": "h"},
		Sandbox: true, Tools: spec.List{}, ReadOnlyTools: []string{"r"}, StartTimeout: 1,
	}
	accepted := trust.NewPermission("the server s", "", stored).SHA256
	if serverPermission("the server s", server).SHA256 != accepted {
		t.Error("a server that was accepted would ask again")
	}
	server.OAuth.ClientSecret = "${OTHER}"
	if serverPermission("the server s", server).SHA256 == accepted {
		t.Error("a changed sign-in would not ask again")
	}
}
