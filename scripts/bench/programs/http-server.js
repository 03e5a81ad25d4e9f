// The official SDK over Streamable HTTP on loopback. Prints its URL. Arguments: `json` or `events`, and a port.
import { randomUUID } from "node:crypto";
import { createServer } from "node:http";
import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { StreamableHTTPServerTransport } from "@modelcontextprotocol/sdk/server/streamableHttp.js";
import { z } from "zod";

const [responses = "json", port = 0] = process.argv.slice(2);
const sessions = new Map();

async function openSession() {
  const transport = new StreamableHTTPServerTransport({
    sessionIdGenerator: randomUUID,
    enableJsonResponse: responses === "json",
    onsessioninitialized: (id) => sessions.set(id, transport),
    onsessionclosed: (id) => sessions.delete(id),
  });
  const mcp = new McpServer({ name: "bench", version: "1.0.0" });
  mcp.registerTool("echo", { inputSchema: { text: z.string() } }, ({ text }) => ({
    content: [{ type: "text", text }],
  }));
  mcp.registerTool("fill", { inputSchema: { length: z.number() } }, ({ length }) => ({
    content: [{ type: "text", text: "".padEnd(length, 'A line with "quotes" in it.\n') }],
  }));
  await mcp.connect(transport);
  return transport;
}

const server = createServer(async (request, response) => {
  const transport = sessions.get(request.headers["mcp-session-id"]) ?? (await openSession());
  await transport.handleRequest(request, response);
});
server.listen(Number(port), "127.0.0.1", () => console.log(`http://127.0.0.1:${server.address().port}/mcp`));
// Its input ends with the benchmark, however that ends.
process.stdin.on("end", () => process.exit()).resume();
