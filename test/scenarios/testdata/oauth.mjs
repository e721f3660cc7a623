// Puts the MCP TypeScript SDK's server, OAuth routes and example provider on two loopback ports.
// The example has no refresh tokens, so this adds ones that work once.
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { createRequire } from "node:module";

const require = createRequire(process.env.CORRAL_TEST_NODE_MODULES + "/");
const sdk = (name) => require(`@modelcontextprotocol/sdk/${name}.js`);
const express = require("express");
const { createOAuthMetadata, getOAuthProtectedResourceMetadataUrl, mcpAuthMetadataRouter, mcpAuthRouter } = sdk("server/auth/router");
const { InvalidGrantError, InvalidTokenError } = sdk("server/auth/errors");

const issued = [];
const refreshable = new Set();

class Provider extends sdk("examples/server/demoInMemoryOAuthProvider").DemoInMemoryAuthProvider {
  async exchangeAuthorizationCode(...args) {
    const tokens = { ...(await super.exchangeAuthorizationCode(...args)), refresh_token: randomUUID() };
    refreshable.add(tokens.refresh_token);
    issued.push(tokens.access_token, tokens.refresh_token);
    return tokens;
  }

  async exchangeRefreshToken(client, token, scopes, resource) {
    if (!refreshable.delete(token)) throw new InvalidGrantError("spent");
    this.codes.set(token, { client, params: { scopes, resource } });
    return this.exchangeAuthorizationCode(client, token);
  }

  verifyAccessToken(token) {
    return super.verifyAccessToken(token).catch((error) => Promise.reject(new InvalidTokenError(error.message)));
  }
}

async function listen(app, path) {
  const listener = app.listen(0, "127.0.0.1");
  await once(listener, "listening");
  return new URL(`http://127.0.0.1:${listener.address().port}${path}`);
}

const [issuer, app] = [express(), express()];
const [issuerUrl, resourceServerUrl] = [await listen(issuer, "/"), await listen(app, "/mcp")];
const provider = new Provider((resource) => resource?.href === resourceServerUrl.href);
provider.clientsStore.registerClient({ client_id: "known-client", redirect_uris: { includes: () => true, some: () => true } });

issuer.use(mcpAuthRouter({ provider, issuerUrl }));
app.use(mcpAuthMetadataRouter({ oauthMetadata: createOAuthMetadata({ provider, issuerUrl }), resourceServerUrl }));
const resourceMetadataUrl = getOAuthProtectedResourceMetadataUrl(resourceServerUrl);
app.post("/mcp", sdk("server/auth/middleware/bearerAuth").requireBearerAuth({ verifier: provider, resourceMetadataUrl }), async (request, response) => {
  const server = new (sdk("server/mcp").McpServer)({ name: "wiki", version: "1" });
  server.registerTool("whoami", { annotations: { readOnlyHint: true } }, ({ authInfo }) => ({
    content: [{ type: "text", text: `${authInfo.clientId} has ${authInfo.token}` }],
  }));
  const transport = new (sdk("server/streamableHttp").StreamableHTTPServerTransport)({});
  await server.connect(transport);
  await transport.handleRequest(request, response);
});

// The test's controls.
app.get("/mcp/issued", (_, response) => response.send(issued.join(" ")));
app.get("/mcp/expire", (_, response) => response.send(provider.tokens.forEach((token) => (token.expiresAt = 1))));
app.get("/mcp/revoke", (_, response) => response.send(refreshable.clear()));
console.log(resourceServerUrl.href);
