// Calls `web_fetch` at the /mcp of `fetchward serve`, with the official MCP SDK.
//   npm ci && npm run build && SERVE_KEY=... node dist/mcp.js URL [QUERY]

import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";

const service = process.env.SERVE_URL ?? "http://127.0.0.1:8750";
const [url, query] = process.argv.slice(2);

const client = new Client({ name: "fetchward-example", version: "1.0.0" });
const headers = { Authorization: `Bearer ${process.env.SERVE_KEY}` };
await client.connect(new StreamableHTTPClientTransport(new URL(`${service}/mcp`), { requestInit: { headers } }));

// An agent gives this list to its model. From now on the SDK also checks each result against the tool's schema.
const { tools } = await client.listTools();
const result = await client.callTool({ name: tools[0].name, arguments: { url, query } });
for (const block of result.content) {
  if (block.type === "text") console.log(block.text);
}
process.exitCode = result.isError ? 1 : 0;
await client.close();
