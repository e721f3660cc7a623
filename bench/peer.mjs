// The TypeScript Agent SDK doing what Corral does in the benchmark: one tool, and one check before each call.
import { join } from "node:path";

const sdk = await import(join(process.argv[2], "@anthropic-ai/claude-agent-sdk/sdk.mjs"));
const noObjection = async () => ({});
const run = sdk.query({
  prompt: "go",
  options: { settingSources: [], tools: ["Read"], hooks: { PreToolUse: [{ hooks: [noObjection] }] } },
});
while (!(await run.next()).done);
