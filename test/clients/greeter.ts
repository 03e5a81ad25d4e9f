import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync, symlinkSync } from "node:fs";
import { join, relative } from "node:path";
import { stringify } from "smol-toml";
import { COMMAND } from "../support/command.ts";
import { project, REPOSITORY } from "../support/project.ts";

const stateless = (options) => ({
  imports: `import { McpServer } from "@modelcontextprotocol/server";
    import { serveStdio } from "@modelcontextprotocol/server/stdio";`,
  start: `serveStdio(create, ${JSON.stringify(options)});`,
});
const ERAS = {
  handshake: {
    imports: `import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
      import { StdioServerTransport } from "@modelcontextprotocol/sdk/server/stdio.js";`,
    start: "await create().connect(new StdioServerTransport());",
  },
  http: {
    imports: `import { createServer } from "node:http";
      import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
      import { StreamableHTTPServerTransport } from "@modelcontextprotocol/sdk/server/streamableHttp.js";`,
    start: `const sessions = new Map();
      createServer(async (request, response) => {
        const transport = sessions.get(request.headers["mcp-session-id"]) ?? new StreamableHTTPServerTransport({
          sessionIdGenerator: () => crypto.randomUUID(),
          onsessioninitialized: (id) => sessions.set(id, transport),
        });
        if (!transport.sessionId) await create().connect(transport);
        await transport.handleRequest(request, response);
      }).listen(process.env.PORT, "127.0.0.1");`,
  },
  both: stateless({}),
  stateless: stateless({ legacy: "reject" }),
};

/** Every server here has a child and outlives its stdin and SIGTERM, so that only reloaderoo can end it. */
const source = (era, tools) => `${ERAS[era].imports}
  import { spawn } from "node:child_process";
  import { z } from "zod";
  spawn("sleep", ["600"], { stdio: "ignore" });
  process.on("SIGTERM", () => {}).on("SIGINT", () => {});
  function create() {
    const server = new McpServer({ name: "greeter", version: "1" });
    for (const [name, [word, key]] of Object.entries(${JSON.stringify(tools)})) {
      server.registerTool(name, { description: "Says a word", inputSchema: z.object({ [key]: z.string() }) },
        (input) => ({ content: [{ type: "text", text: word + ", " + input[key] }] }));
    }
    return server;
  }
  ${ERAS[era].start}\n`;

/**
 * A server's project, and a user with an empty home folder. `firstBuild` is a shell command that only the first build
 * runs, as with a compiler's cache. `saveTools` takes `{ tool: [word, argument] }`.
 */
export function greeter(era, firstBuild = "true") {
  const where = project(null, { "package.json": '{ "name": "greeter", "type": "module", "main": "server.mjs" }' });
  const [home, temporary, trace] = ["home", "tmp", "trace.log"].map((name) => where.path(`../${name}`));
  for (const folder of [home, temporary]) mkdirSync(folder);
  symlinkSync(join(REPOSITORY, "node_modules"), where.path("../node_modules"));
  const env = { PATH: process.env.PATH, HOME: home, TMPDIR: temporary, PWD: where.dir };
  const execute = ([program, ...args], more = {}) =>
    execFileSync(program, args, { cwd: where.dir, env: { ...env, ...more }, encoding: "utf8", stdio: "pipe" });
  const saveTools = (tools) => where.edit(source(era, tools));
  saveTools({ greet: ["Hello", "name"] });

  const build = { command: "sh", args: ["-c", `test -e ../built || { ${firstBuild} && touch ../built; }`] };
  const run = { command: "node", args: ["server.mjs"] };
  where.write("reloaderoo.toml", stringify({ run, build, proxy: { debug: true, log_file: trace } }));

  return {
    ...where,
    env,
    execute,
    saveTools,
    trace: () => (existsSync(trace) ? where.read("../trace.log") : ""),
    initCommand: [...COMMAND, "init", "--client", process.env.CLIENT],
  };
}

/** Does as the instruction printed with the entry says. */
export function addPrintedEntry(where, flags = []) {
  const line = 'exec "$@" 2>&1 >../entry';
  const instruction = where.execute(["sh", "-c", line, "sh", ...where.initCommand, ...flags]);
  const file = /^Add this to (.*), or/m.exec(instruction)?.[1];
  if (file) where.write(relative(where.dir, file), where.read("../entry"));
  else where.execute(["sh", "../entry"]);
}
