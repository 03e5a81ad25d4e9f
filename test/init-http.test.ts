import { existsSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { parse } from "smol-toml";
import { describe, expect, test } from "vitest";
import { run } from "./support/command.ts";
import { dev } from "./support/dev.ts";
import { freePort, project, REPOSITORY } from "./support/project.ts";

const json = JSON.stringify;
const HTTP = "new StreamableHTTPServerTransport();";
const BOTH = `new StdioServerTransport(); ${HTTP}`;
const OVER_HTTP = ["--transport", "http"];

async function init(files, args = []) {
  const where = project(null, files);
  return Object.assign(await run(["init", "--yes", ...args], where, { env: { PATH: "" } }), { where });
}

/** The written variables and arguments as one line, and the URL from its port on. */
async function written(files, args) {
  const { code, stderr, where } = await init(files, args);
  expect(code, stderr).toBe(0);
  const { run, env } = parse(where.read("reloaderoo.toml"));
  const variables = Object.entries(env).map((pair) => pair.join("="));
  return [[...variables, ...run.args].join(" "), run.url?.replace("http://localhost:", "")];
}

const node = (code, scripts = {}, more = {}) => ({
  "package.json": json({ main: "a.js", scripts }),
  "a.js": code,
  ...more,
});
const python = (code, from = "fastmcp") => ({
  "server.py": `from ${from} import FastMCP\nmcp = FastMCP("x")\n${code}\n`,
});
const go = (code) => ({ "go.mod": "module x", "main.go": `package main\nfunc main() {\n${code}\n}` });
const rust = (code) => ({
  "Cargo.toml": '[package]\nname = "x"',
  "src/main.rs": `StreamableHttpService::new();\n${code}`,
});
const dotnet = (code) => ({ "A.csproj": "Microsoft.NET.Sdk.Web", "Program.cs": `b.WithHttpTransport();\n${code}` });
const ktor = (code, more) => ({
  "build.gradle": "application {}",
  "src/A.kt": `import io.modelcontextprotocol.kotlin.sdk.server.mcpStreamableHttp\n${code}`,
  ...more,
});
const spring = (properties) => ({
  "pom.xml": "<groupId>org.springframework.ai</groupId><artifactId>spring-ai-starter-mcp-server-webmvc</artifactId>",
  "src/main/java/App.java": "@SpringBootApplication class App { void main() {} }",
  "src/main/java/McpTry.java": "class McpTry { void main() {} }",
  "src/main/resources/application.properties": properties,
});
const RUBY = "s = MCP::Server.new\nMCP::Server::Transports::StreamableHTTPTransport.new(s)";
const CARGO = "run --quiet --bin x";
const OFFICIAL = "mcp.server.fastmcp";

describe("a server that speaks only HTTP", () => {
  test.each([
    [
      "PORT",
      node(`${HTTP} app.listen(process.env.PORT || 3000); spawn("git", { stdio: "inherit" });`),
      "PORT={port} a.js",
    ],
    ["a destructured PORT", node(`${HTTP}\nconst { PORT = 80, HOST } = process.env;`), "PORT={port} a.js"],
    ["a schema's key", node(HTTP, {}, { "b.js": "MCP_HTTP_PORT: z.number()" }), "MCP_HTTP_PORT={port} a.js"],
    ["its own variable", node(`${HTTP}\nconst port = Number(process.env.TIDES_PORT);`), "TIDES_PORT={port} a.js"],
    ["a joined flag", node(`${HTTP} word.startsWith("--port=");`), "a.js --port={port}"],
    ["a script's flag", node(HTTP, { start: "node a.js --port=80" }), "a.js --port={port}"],
    ["a script's variable", node(HTTP, { start: "PORT=80 DB_PORT=5 node a.js" }), "PORT={port} DB_PORT=5 a.js"],
    ["a number in the call", node(`${HTTP} app.listen(3100); db(process.env.PORT);`), "a.js", "3100/mcp"],
    ["a constant", node(`${HTTP}\nconst PORT = 3200;\ndb(process.env.DB_PORT);`), "a.js", "3200/mcp"],
    ["a number in another file", node(HTTP, {}, { "b.js": "app.listen(3300)" }), "a.js", "3300/mcp"],
    ["a comment", node(`// app.listen(80) at "/old/mcp"\n${HTTP} process.env.PORT`), "PORT={port} a.js"],
    ["a longer path", node(`${HTTP} app.all("/api/mcp"); app.listen(81)`), "a.js", "81/api/mcp"],
    [
      "another path",
      node(`${HTTP} app.post("/login", f); app.post("/rpc", () => t.handleRequest(q)); app.listen(81)`),
      "a.js",
      "81/rpc",
    ],
    ["SSE", node('app.get("/sse", () => new SSEServerTransport("/messages")); app.listen(81)'), "a.js", "81/sse"],
    ["FastMCP's default", python('mcp.run(transport="http")'), "FASTMCP_PORT={port} server.py"],
    [
      "arguments before the transport",
      python('mcp.run(show_banner=False, port=int(os.getenv("PORT")), transport="http")'),
      "PORT={port} server.py",
    ],
    ["FastMCP's arguments", python('mcp.run("http", port=90, path="/x")'), "server.py", "90/x"],
    ["the Python SDK's default", python('mcp.run("sse")', OFFICIAL), "server.py", "8000/sse"],
    ["an ASGI app", python("app = mcp.http_app()"), "-m uvicorn server:app --port {port}"],
    [
      "a mounted app",
      python('inner = mcp.http_app()\napi = FastAPI()\napi.mount("/tools", mcp_app)'),
      "-m uvicorn server:api --port {port}",
      "{port}/tools/mcp",
    ],
    [
      "its own uvicorn",
      python('p.add_argument("--port")\nuvicorn.run(mcp.streamable_http_app, port=a.port)', OFFICIAL),
      "server.py --port {port}",
    ],
    ["Go's address", go('flag.String("addr", "", "")\nmcp.NewSSEHandler()'), "--addr 127.0.0.1:{port}", "{port}/"],
    [
      "Go's role",
      go(
        'flag.Int("port", 1, "")\nswitch flag.Arg(0) {\ncase "client":\ncase "server":\nmcp.NewStreamableHTTPHandler()}',
      ),
      "--port {port} server",
      "{port}/",
    ],
    [
      "Go's choice by path",
      go(
        'os.Getenv("PORT")\nmcp.NewSSEHandler(func(r *http.Request) *mcp.Server {\nswitch r.URL.Path {\ncase "/one":}})',
      ),
      "PORT={port}",
      "{port}/one",
    ],
    ["Go's literal", go('server.NewStreamableHTTPServer(s).Start(":8080")'), "", "8080/mcp"],
    [
      "Go's route",
      go('os.Getenv("PORT")\nmcp.NewStreamableHTTPHandler()\nhttp.Handle("/v1", handler)'),
      "PORT={port}",
      "{port}/v1",
    ],
    ["Rust's constant", rust('const BIND_ADDRESS: &str = "127.0.0.1:8001";'), CARGO, "8001/mcp"],
    ["clap", rust("#[arg(short, long)]\nport: u16,"), `${CARGO} -- --port {port}`],
    [
      "ASP.NET",
      dotnet("app.MapMcp(); app.Run();"),
      "ASPNETCORE_URLS=http://127.0.0.1:{port} .reloaderoo/A.dll",
      "{port}/",
    ],
    ["ASP.NET's literal", dotnet('app.MapMcp("/x"); app.Run("http://localhost:3001");'), ".reloaderoo/A.dll", "3001/x"],
    ["Ktor's literal", ktor("embeddedServer(CIO, port = 3001)"), "", "3001/mcp"],
    ["Ktor's file", ktor("", { "src/application.conf": `port = \${?PORT}` }), "PORT={port}"],
    ["Spring", spring("server.port=8081"), expect.stringMatching(/^SERVER_PORT={port} .* App$/), "{port}/sse"],
    ["Spring's protocol", spring("spring.ai.mcp.server.protocol=STREAMABLE"), expect.stringMatching(/ App$/)],
    ["Ruby's literal", { "app.rb": `${RUBY}\nhandler.run(app, Port: 9292)` }, "app.rb", "9292/"],
    ["Rack", { Gemfile: "", "config.ru": RUBY }, "exec rackup --port {port}", "{port}/"],
  ])("with %s", async (_, files, command, address = "{port}/mcp") => {
    expect(await written(files)).toEqual([command, address]);
  });

  test("the summary and the file say what the address rests on", async () => {
    const { stderr, where } = await init(node(HTTP));
    const basis = "port: not found, so PORT is a guess; path: the default";
    expect(stderr).toContain(`URL:   http://localhost:{port}/mcp (${basis})`);
    expect(where.read("reloaderoo.toml")).toContain(`# Read from the source: ${basis}.`);
  });
});

describe("a server that has both transports", () => {
  const PORT = `${BOTH} process.env.PORT;`;
  const cobra = 'Use: "stdio"\nUse: "http"\nUse: "streamable-http"\nc.Flags().StringP("transport-port", "p")';

  test.each([
    [
      "a script for each",
      node(PORT, { "start:stdio": "node a.js stdio", "start:sse": "node a.js sse", "start:web": "node a.js http" }),
      "PORT={port} a.js http",
    ],
    ["only an SSE script", node(PORT, { "start:sse": "node a.js sse" }), "PORT={port} a.js sse", "{port}/sse"],
    ["a file for each", node(BOTH, { "start:web": "node b.js" }, { "b.js": "app.listen(81)" }), "b.js", "81/mcp"],
    [
      "a flag",
      node(`${BOTH} o("--transport <t>"); o("-p, --port <n>"); t === "http"`, { start: "node a.js --transport stdio" }),
      "a.js --transport http --port {port}",
    ],
    [
      "parseArgs",
      node(`${BOTH} parseArgs({ transport: { type: s }, port: { type: s } }); t === "sse" || t === "streamable"`),
      "a.js --transport streamable --port {port}",
    ],
    [
      "a condition",
      python('mcp.run("sse") if "--sse" in argv else mcp.run()'),
      "FASTMCP_PORT={port} server.py --sse",
      "{port}/sse",
    ],
    ["an ASGI app for others", python("# or stdio\napp = mcp.http_app()"), "-m uvicorn server:app --port {port}"],
    [
      "a script's port",
      node(BOTH, { start: "node a.js --transport=http --port 80" }),
      "a.js --transport=http --port {port}",
    ],
    ["a switch", node(`${PORT} argv.includes("--http")`), "PORT={port} a.js --http"],
    ["a variable", node(`${PORT} process.env.MCP_TRANSPORT === "http"`), "MCP_TRANSPORT=http PORT={port} a.js"],
    ["an argument", node(`${PORT} process.argv[2] === "http"`), "PORT={port} a.js http"],
    [
      "only a README to show it",
      node("", {}, { "README.md": "npx a --port 81\n\nUse http://localhost:81/mcp" }),
      "a.js --port {port}",
    ],
    ["subcommands", go(`${cobra}\nNewStreamableHTTPServer()`), "streamable-http --transport-port {port}"],
    [
      "an optional address",
      go('flag.String("http", "", "")\nmcp.StdioTransport{}\nmcp.NewStreamableHTTPHandler()'),
      "--http 127.0.0.1:{port}",
      "{port}/",
    ],
    [
      "Click",
      python('@option("--transport", Choice(["sse", "streamable-http"]))\n@option("--port")\nmcp.run(transport=t)'),
      "server.py --transport streamable-http --port {port}",
    ],
    [
      "a FastMCP that can be told",
      python("mcp.run()"),
      "FASTMCP_PORT={port} -c import sys; from server import mcp; sys.exit(mcp.run(transport='streamable-http'))",
    ],
  ])("with %s speaks stdio, unless --transport http is given", async (_, files, command, address = "{port}/mcp") => {
    expect((await written(files))[1]).toBeUndefined();
    expect(await written(files, OVER_HTTP)).toEqual([command, address]);
  });

  test("is said to be assumed to choose HTTP, when nothing selects it", async () => {
    expect((await init(node(PORT), OVER_HTTP)).stderr).toContain("assumed to choose HTTP by itself");
  });

  test("the server in an ASGI app can be run on stdio", async () => {
    const files = python("app = mcp.http_app()");
    expect(await written(files, ["--transport", "stdio"])).toEqual([expect.stringContaining("mcp.run()"), undefined]);
  });
});

test.each([
  ["stdio", node(HTTP), "speaks only HTTP"],
  ["http", node("new StdioServerTransport(); process.env.PORT"), "sets up no HTTP transport"],
  ["http", node("", {}, { "README.md": "bridge --port 81 -- npx a\nhttp://localhost:81/mcp" }), "sets up no HTTP"],
])("--transport %s is refused for a project that lacks it", async (transport, files, message) => {
  const { code, stderr, where } = await init(files, ["--transport", transport]);
  expect([code, existsSync(where.path("reloaderoo.toml"))]).toEqual([1, false]);
  expect(stderr).toContain(message);
});

test.each([
  ["npm run build:stdio", "build:web"],
  ["npm run build:stdio && npm run build:web", "build"],
])("where the build script is `%s`, start:web is built by %s", async (build, expected) => {
  const scripts = { build, "build:stdio": "esbuild a.js", "build:web": "tsc", "start:web": "node dist/web.js" };
  const files = node("new StdioServerTransport()", scripts, { "src/web.ts": `${HTTP} app.listen(3000)` });
  const { where } = await init(files, OVER_HTTP);
  expect(parse(where.read("reloaderoo.toml"))).toMatchObject({
    build: { args: ["run", expected] },
    run: { args: ["dist/web.js"] },
  });
});

test("--transport is not ignored for a file that is kept", async () => {
  const { code, stderr } = await init({ ...node(BOTH), "reloaderoo.toml": "" }, [...OVER_HTTP, "--client", "zed"]);
  expect([code, stderr]).toEqual([1, expect.stringContaining("--transport needs --force")]);
});

describe("the detected server answers, and follows an edit,", () => {
  const served = pathToFileURL(join(REPOSITORY, "test/fixtures/served.mjs"));
  const server = (transport, settings, port) => `import { serve } from "${served}";
    const transport = "${transport}";
    ${port};
    await serve({ version: "first", ${settings} });`;
  const streamable = (port) => server("StreamableHTTPServerTransport", 'path: "/api/mcp"', port);
  const FROM_VARIABLE = streamable("process.argv[2] = process.env.MCP_PORT");

  async function expectEditToAnswer(where) {
    const client = await dev(where);
    expect(await client.text("version"), client.stderr).toBe("first");
    where.edit(where.read("server.mjs").replace("first", "later"));
    expect(await client.text("version"), client.stderr).toBe("later");
  }

  test.each([
    ["a variable", () => FROM_VARIABLE],
    ["a flag", () => streamable('process.argv.splice(process.argv.indexOf("--port"), 1)')],
    ["a fixed port", (port) => streamable(`const port = ${port}; process.argv[2] = port`)],
    ["SSE", () => server("SSEServerTransport", 'kind: "sse", path: "/sse"', "process.env.PORT")],
  ])("after init, with %s", async (_, code) => {
    const { where, stderr } = await init({ "server.mjs": code(await freePort()) });
    expect(stderr).toContain("URL:");
    await expectEditToAnswer(where);
  });

  test.each([
    ["no config file", {}],
    ["a file that names only the language", { "reloaderoo.toml": 'language = "javascript"' }],
  ])("with %s", (_, files) => expectEditToAnswer(project(FROM_VARIABLE, files)));
});
