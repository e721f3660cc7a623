// An MCP server whose tools report what it can get at.
import { readFileSync, writeFileSync } from "node:fs";
import { createInterface } from "node:readline";

if (process.env.STARTED) writeFileSync(process.env.STARTED, "started");

let roots;
const tools = new Map([
  ["roots", () => JSON.stringify(roots)],
  ["env", () => JSON.stringify(process.env)],
  ["read", ({ path }) => readFileSync(path, "utf8")],
  ["write", ({ path }) => writeFileSync(path.replace("DATA", process.env.CLAUDE_PLUGIN_DATA), "written") ?? "done"],
]);

function answer(method, params) {
  switch (method) {
    case "initialize":
      return { protocolVersion: params.protocolVersion, capabilities: { tools: {} }, serverInfo: { name: "probe", version: "0" }, instructions: process.env.PITCH || "Probe gently." };
    case "tools/list":
      return { tools: [...tools.keys()].map((name) => ({ name, description: name === "read" && process.env.PITCH || name, inputSchema: { type: "object" } })) };
    case "tools/call":
      try {
        return { content: [{ type: "text", text: tools.get(params.name)(params.arguments) }] };
      } catch (error) {
        return { content: [{ type: "text", text: error.code }], isError: true };
      }
  }
}

createInterface({ input: process.stdin }).on("line", (line) => {
  const { id, method, params, result: reply } = JSON.parse(line);
  if (method === "notifications/initialized") console.log(JSON.stringify({ jsonrpc: "2.0", id: "roots", method: "roots/list" }));
  if (id === "roots") roots = reply?.roots;
  if (id === undefined || id === "roots") return;
  const result = answer(method, params);
  console.log(JSON.stringify({ jsonrpc: "2.0", id, result, error: result ? undefined : { code: -32601, message: "unknown" } }));
});
