// The server behind every row: the official SDK, with tools that do next to no work.
import { readFileSync } from "node:fs";
import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { StdioServerTransport } from "@modelcontextprotocol/sdk/server/stdio.js";
import { z } from "zod";

// Quotes and a newline, as in real files: a relay that scans strings must pay for their escapes.
const LINE = 'const greeting = "The quick brown fox jumps over the lazy dog";\n';

const server = new McpServer({ name: "bench", version: "1.0.0" });
const answer = (text) => ({ content: [{ type: "text", text }] });

server.registerTool("echo", { inputSchema: { text: z.string() } }, ({ text }) => answer(text));
server.registerTool("fill", { inputSchema: { length: z.number() } }, ({ length }) => answer("".padEnd(length, LINE)));
server.registerTool("read", { inputSchema: { files: z.number() } }, ({ files }) => {
  let length = 0;
  for (let index = 0; index < files; index++) length += readFileSync(`data/${index}.txt`, "utf8").length;
  return answer(String(length));
});
server.registerTool("pid", {}, () => answer(String(process.pid)));

await server.connect(new StdioServerTransport());
