package oauth

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/oauthex"
)

const (
	wellKnownResource = "/.well-known/oauth-protected-resource"
	maxMetadataBytes  = 1 << 20
)

// discover asks the server how to sign in, and returns the request and the 401 response that start the SDK's flow.
//
// The SDK takes the request's URL as the resource, and silently ignores metadata that spells the resource
// in another way, even by a last slash. So the request gets the spelling that the metadata has.
func (n *network) discover(ctx context.Context) (*http.Request, *http.Response, error) {
	const hello = `{"jsonrpc":"2.0","id":1,"method":"ping"}`
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, n.server.String(), strings.NewReader(hello))
	if err != nil {
		return nil, nil, err
	}
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("Accept", "application/json, text/event-stream")
	response, err := n.client().Do(request)
	if failed, ok := errors.AsType[*url.Error](err); ok {
		err = failed.Err // without the address, which may hold a key
	}
	if err != nil {
		return nil, nil, err
	}
	response.Body.Close()

	// The address goes to the authorisation server, which has no business with its query or password.
	request.URL = &url.URL{Scheme: n.server.Scheme, Host: n.server.Host, Path: n.server.Path, RawPath: n.server.RawPath}
	for _, address := range metadataURLs(request.URL, response.Header) {
		declared := n.declaredResource(ctx, address)
		if declared == "" {
			continue
		}
		resource, err := url.Parse(declared)
		if err != nil || !covers(resource, n.server) {
			return nil, nil, fmt.Errorf("its sign-in metadata is for %.100q, which is not this server; check the server's url", declared)
		}
		request.URL = resource
		response.Header.Add("WWW-Authenticate", fmt.Sprintf("Bearer resource_metadata=%q", address))
		break
	}
	return request, &http.Response{StatusCode: http.StatusUnauthorized, Header: response.Header, Body: http.NoBody}, nil
}

// metadataURLs lists where a server's resource metadata may be, in the order that MCP prescribes.
func metadataURLs(server *url.URL, header http.Header) (addresses []string) {
	challenges, _ := oauthex.ParseWWWAuthenticate(header.Values("WWW-Authenticate")) // the SDK reports a malformed header
	for _, challenge := range challenges {
		if address := challenge.Params["resource_metadata"]; address != "" {
			addresses = append(addresses, address)
		}
	}
	root := server.Scheme + "://" + server.Host + wellKnownResource
	return append(addresses, root+server.EscapedPath(), root)
}

// declaredResource returns the resource that the metadata at an address names, or "" if there is no metadata.
func (n *network) declaredResource(ctx context.Context, address string) string {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return ""
	}
	response, err := n.client().Do(request)
	if err != nil {
		return ""
	}
	defer response.Body.Close()
	var metadata oauthex.ProtectedResourceMetadata
	if response.StatusCode != http.StatusOK || json.NewDecoder(io.LimitReader(response.Body, maxMetadataBytes)).Decode(&metadata) != nil {
		return ""
	}
	return metadata.Resource
}

// covers reports whether a resource has the server's origin, and the server's path or a folder above that path.
// A token for any other resource must not be sent to the server.
func covers(resource, server *url.URL) bool {
	folder := strings.TrimSuffix(resource.Path, "/") + "/"
	return resource.Scheme == server.Scheme && strings.EqualFold(hostPort(resource), hostPort(server)) &&
		strings.HasPrefix(server.Path+"/", folder)
}
