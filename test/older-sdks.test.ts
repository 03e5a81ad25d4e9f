import { symlinkSync } from "node:fs";
import { join } from "node:path";
import { describe, test } from "vitest";
import { expectEditLoop } from "./support/init.ts";
import { project, REPOSITORY, SERVER } from "./support/project.ts";
import { expectInspectWithoutArguments } from "./support/sdks.ts";

describe.each(["1.12", "1.30"])("a server on SDK %s", (version) => {
  /** With a schema whose keys are all optional, these SDKs refuse a request that has no `arguments`. */
  function server() {
    const where = project(
      `import { createRequire } from "node:module";
      import { McpServer } from "mcp-sdk-${version}/server/mcp.js";
      import { StdioServerTransport } from "mcp-sdk-${version}/server/stdio.js";
      import { word } from "./word.mjs";
      const { z } = createRequire(${JSON.stringify(join(REPOSITORY, `node_modules/mcp-sdk-${version}/package.json`))})("zod");
      const server = new McpServer({ name: "words", version: "1" });
      const content = { type: "text", text: word };
      server.tool("answer", { note: z.string().optional() }, () => ({ content: [content] }));
      server.prompt("greet", { note: z.string().optional() }, () => ({ messages: [{ role: "user", content }] }));
      await server.connect(new StdioServerTransport());`,
      { "word.mjs": 'export const word = "first";\n' },
    );
    symlinkSync(join(REPOSITORY, "node_modules"), where.path("node_modules"), "junction");
    return where;
  }

  test("follows each edit", async () => {
    await expectEditLoop(server(), { file: "word.mjs", broken: "const = ;", complaint: /SyntaxError/, args: {} });
  });

  test("is inspected without arguments", () => expectInspectWithoutArguments(server(), SERVER));
});
