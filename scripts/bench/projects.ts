/** Projects as people start them, each with a tool `word` whose answer an edit changes. */
import { spawnSync } from "node:child_process";
import { mkdirSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { scratchFolder } from "./scratch.ts";
import { localPath, pythonWith, type Words } from "./subjects.ts";

export interface Project {
  dir: string;
  /** What its author would type. */
  build?: Words;
  run: Words;
  entry: string;
  /** Whether it serves HTTP, at /mcp on the port in `PORT`. */
  isHttp?: boolean;
  save(word: string): void;
}

function project(files: Record<string, string>, entry: string, source: (word: string) => string) {
  const dir = scratchFolder();
  const write = (name: string, text: string) => {
    mkdirSync(dirname(join(dir, name)), { recursive: true });
    writeFileSync(join(dir, name), text);
  };
  for (const [name, text] of Object.entries({ ...files, [entry]: source("first") })) write(name, text);
  return { dir, entry, save: (word: string) => write(entry, source(word)) };
}

function install(dir: string, links: Record<string, string>): void {
  for (const [name, target] of Object.entries(links)) {
    const path = join(dir, "node_modules", name);
    mkdirSync(dirname(path), { recursive: true });
    symlinkSync(localPath(`../../node_modules/${target}`), path);
  }
}

const SDK = { "@modelcontextprotocol/sdk": "@modelcontextprotocol/sdk", zod: "zod" };

const nodeServer = (word: string, imports = "") => `import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { StdioServerTransport } from "@modelcontextprotocol/sdk/server/stdio.js";
import { z } from "zod";
${imports}
const server = new McpServer({ name: "words", version: "1.0.0" });
server.registerTool("echo", { inputSchema: { text: z.string() } }, ({ text }) => ({ content: [{ type: "text", text }] }));
server.registerTool("word", {}, () => ({ content: [{ type: "text", text: "${word}" }] }));
await server.connect(new StdioServerTransport());
console.error("serving ${word}");
`;

const httpServer = (word: string) => `import { createServer } from "node:http";
import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { StreamableHTTPServerTransport } from "@modelcontextprotocol/sdk/server/streamableHttp.js";
import { z } from "zod";

createServer(async (request, response) => {
  if (request.url !== "/mcp" || request.method !== "POST") return response.writeHead(405).end();
  const server = new McpServer({ name: "words", version: "1.0.0" });
  server.registerTool("echo", { inputSchema: { text: z.string() } }, ({ text }) => ({ content: [{ type: "text", text }] }));
  server.registerTool("word", {}, () => ({ content: [{ type: "text", text: "${word}" }] }));
  const transport = new StreamableHTTPServerTransport({ sessionIdGenerator: undefined });
  await server.connect(transport);
  await transport.handleRequest(request, response);
}).listen(Number(process.env.PORT ?? 3000), "127.0.0.1", () => console.error("serving ${word}"));
`;

export function javascript(isHttp = false): Project {
  const manifest = { type: "module", main: "server.js", dependencies: { "@modelcontextprotocol/sdk": "1" } };
  const made = project({ "package.json": JSON.stringify(manifest) }, "server.js", isHttp ? httpServer : nodeServer);
  install(made.dir, SDK);
  return { ...made, isHttp, run: [process.execPath, "server.js"] };
}

const helper = (index: number) => `import { z } from "zod";
export const Item${index} = z.object({ name: z.string(), count: z.number().int(), tags: z.array(z.string()) });
export function describe${index}(item: z.infer<typeof Item${index}>): string {
  return [item.name, item.count + ${index}, ...item.tags].join(" ");
}
`;

/** The layout, build and compiler options of the official quickstart. */
export function typescript(extraFiles: number): Project {
  const indexes = Array.from({ length: extraFiles }, (_, index) => index);
  const compilerOptions = {
    ...{ target: "ES2022", module: "Node16", moduleResolution: "Node16", outDir: "build", rootDir: "src" },
    ...{ strict: true, esModuleInterop: true, skipLibCheck: true, types: ["node"] },
  };
  const manifest = {
    type: "module",
    bin: { words: "build/index.js" },
    scripts: { build: "tsc && chmod 755 build/index.js" },
    dependencies: { "@modelcontextprotocol/sdk": "1" },
  };
  const files = {
    "package.json": JSON.stringify(manifest),
    "tsconfig.json": JSON.stringify({ compilerOptions, include: ["src"] }),
    ...Object.fromEntries(indexes.map((index) => [`src/items/${index}.ts`, helper(index)])),
  };
  const imports = indexes.map((index) => `import "./items/${index}.js";`).join("\n");
  const made = project(files, "src/index.ts", (word) => nodeServer(word, imports));
  const tools = { typescript: "typescript-5.9", ".bin/tsc": "typescript-5.9/bin/tsc", "@types/node": "@types/node" };
  install(made.dir, { ...SDK, ...tools });
  return { ...made, build: ["npm", "run", "build"], run: [process.execPath, "build/index.js"] };
}

const pythonServer = (isHttp: boolean) => (word: string) =>
  `import os
from fastmcp import FastMCP

mcp = FastMCP("words")

@mcp.tool
def echo(text: str) -> str:
    return text

@mcp.tool
def word() -> str:
    return "${word}"

if __name__ == "__main__":
    mcp.run(show_banner=False${isHttp ? ', transport="http", port=int(os.environ.get("PORT", 8000))' : ""})
`;

/** Undefined without a Python that has FastMCP. */
export function fastmcp(isHttp = false): Project | undefined {
  const python = pythonWith("fastmcp");
  if (!python) return undefined;
  const made = project({ "requirements.txt": "fastmcp\n" }, "server.py", pythonServer(isHttp));
  spawnSync(python, ["-m", "venv", "--system-site-packages", "--without-pip", join(made.dir, ".venv")]);
  return { ...made, isHttp, run: [join(made.dir, ".venv/bin/python"), "server.py"] };
}
