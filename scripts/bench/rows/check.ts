import assert from "node:assert";
import { oneShot } from "../one-shot.ts";
import type { Row } from "../row.ts";
import { nodeScript } from "../subjects.ts";

/** An SDK server with as many tools as its argument says, each with a schema of the usual size. */
const MANY_TOOLS = `
import { McpServer } from "${import.meta.resolve("@modelcontextprotocol/sdk/server/mcp.js")}";
import { StdioServerTransport } from "${import.meta.resolve("@modelcontextprotocol/sdk/server/stdio.js")}";
import { z } from "${import.meta.resolve("zod")}";

const server = new McpServer({ name: "bench", version: "1.0.0" });
for (let index = 0; index < Number(process.argv[1]); index++) {
  const inputSchema = {
    query: z.string().min(1).describe("What to look for"),
    limit: z.number().int().max(100).optional(),
    filter: z.object({ state: z.enum(["open", "closed"]), tags: z.array(z.string()) }).optional(),
  };
  server.registerTool("search_" + index, { description: "Searches", inputSchema }, () => ({ content: [] }));
}
await server.connect(new StdioServerTransport());
`;

export const checkRows: Row[] = [10, 1000].map((tools) => ({
  name: `check, ${tools.toLocaleString("en")} tools`,
  unit: "ms",
  samples: 7,
  warmUps: 0,
  async prepare({ role, prefix }) {
    if (role === "direct") return undefined;
    const server = [process.execPath, "--input-type=module", "--eval", MANY_TOOLS, String(tools)];
    const before = role === "floor" ? nodeScript("programs/bare-list.js") : [...prefix, "check", "--json", "--"];
    return oneShot([...before, ...server], (stdout) => {
      const printed = JSON.parse(stdout);
      assert.equal(printed.counts?.tools ?? printed.tools.length, tools, "The server's tools were not all seen");
    });
  },
}));
