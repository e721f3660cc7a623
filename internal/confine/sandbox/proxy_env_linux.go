package sandbox

import (
	"fmt"
	"slices"
	"strings"
)

// useProxy adds the files that programs need in order to use the proxy at a port, and returns the
// environment variables that send programs there. Requests to servers in the sandbox bypass the proxy.
func (v *view) useProxy(command Command, port int) (env []string, err error) {
	if !command.hasProxy() {
		return nil, nil
	}
	settings, err := command.HTTP.Sandbox()
	if err != nil {
		return nil, err
	}
	for path, content := range settings.Files {
		v.places[path] = place{kind: written, source: content}
	}
	if config := v.places["/etc/gitconfig"]; config.kind == written {
		config.source += settings.GitConfig
		v.places["/etc/gitconfig"] = config
	}

	own := []string{"localhost", "127.0.0.1", "::1", "0.0.0.0"} // listed loopback ports need no proxy either: see localPorts
	address := fmt.Sprintf("http://127.0.0.1:%d", port)
	for name, value := range map[string]string{"HTTP_PROXY": address, "HTTPS_PROXY": address, "NO_PROXY": strings.Join(own, ",")} {
		env = append(env, name+"="+value, strings.ToLower(name)+"="+value)
	}
	env = append(env, "NODE_USE_ENV_PROXY=1", "YARN_HTTP_PROXY="+address, "YARN_HTTPS_PROXY="+address)
	if command.HTTP != nil || !command.Hosts.Empty() { // Java prints these options at each start, so it gets none if they are of no use
		// Java takes the home folder from /etc/passwd, and Maven could not keep its downloads there.
		home := fmt.Sprintf("-Duser.home=%q", getenv(v.env(command.Env, "/tmp"), "HOME"))
		options := slices.Concat([]string{getenv(command.Env, "JAVA_TOOL_OPTIONS"), home}, javaProxyOptions(port, own), settings.JavaOptions)
		env = append(env, "JAVA_TOOL_OPTIONS="+strings.TrimSpace(strings.Join(options, " ")))
	}
	return append(env, settings.Env...), nil
}

// javaProxyOptions are needed because Java and Maven ignore HTTPS_PROXY.
func javaProxyOptions(port int, own []string) []string {
	return strings.Fields(fmt.Sprintf("-Dhttp.proxyHost=127.0.0.1 -Dhttp.proxyPort=%[1]d -Dhttps.proxyHost=127.0.0.1 -Dhttps.proxyPort=%[1]d "+
		"-Dhttp.nonProxyHosts=%[2]s -Daether.connector.http.useSystemProperties=true", port, strings.Join(own, "|")))
}
