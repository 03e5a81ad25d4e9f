// biome-ignore-all lint/suspicious/noTemplateCurlyInString: the clients' variables are written this way

import { dirname, join } from "node:path";
import { stringify } from "smol-toml";
import { describe, expect, test } from "vitest";
import { handshakeServer, sseServer } from "./fixtures/http-servers.mjs";
import { run } from "./support/command.ts";
import { NODE, project, REPOSITORY } from "./support/project.ts";
import { HAS_TERMINAL, onTerminal } from "./support/terminal.ts";

const SCRIPT = join(REPOSITORY, "test/fixtures/whereabouts.mjs");
const entry = ({ args = [], ...rest } = {}) => ({ command: NODE, args: [SCRIPT, ...args], ...rest });

/** Runs from outside the project, so that its folder cannot be right by chance. */
async function inspect(file, content, { args = ["call-tool", "where"], env = {}, files = {} } = {}) {
  const where = project(null, { [file]: typeof content === "string" ? content : JSON.stringify(content), ...files });
  const outside = { ...where, dir: dirname(where.dir) };
  return Object.assign(await run(["inspect", ...args, "--config", join("project", file)], outside, { env }), { where });
}

test.each([
  [".mcp.json", "mcpServers", "."],
  [".vscode/mcp.json", "servers", "."],
  [".cursor/mcp.json", "mcpServers", "."],
  ["claude_desktop_config.json", "mcpServers", ".."],
])("starts the only server of %s", async (file, key, cwd) => {
  const { json, where } = await inspect(file, { [key]: { one: entry({ args: ["a b"], env: { MY_PORT: 80 } }) } });
  expect(json.structuredContent).toEqual({ cwd: where.path(cwd), args: ["a b"], env: { MY_PORT: "80" } });
});

test("takes comments, trailing commas and a byte order mark", async () => {
  const text = `\uFEFF{ // mine\r\n"servers": { /* one */ "one": ${JSON.stringify(entry())}, },\r\n}`;
  expect((await inspect(".vscode/mcp.json", text)).code).toBe(0);
});

test("fills in each client's variables, once", async () => {
  const args = ["${A}", "${env:A}", "${NONE:-x:y}", "${A:-x}", "${NONE:-}", "${B}", "$A ${1}", "${userHome}"];
  const folders = ["${workspaceFolder}${/}src", "${workspaceFolderBasename}"];
  const env = { A: "a", B: "$& ${A}", HOME: REPOSITORY, USERPROFILE: REPOSITORY };
  const servers = { one: entry({ args: [...args, ...folders] }) };
  const { json, where } = await inspect(".vscode/mcp.json", { servers }, { env });
  const expected = ["a", "a", "x:y", "a", "", "$& ${A}", "$A ${1}", REPOSITORY, where.path("src"), "project"];
  expect(json.structuredContent.args).toEqual(expected);
});

test("env wins over envFile, which wins over the environment, and null removes", async () => {
  const one = entry({ envFile: "${workspaceFolder}/app/.env", cwd: "app", env: { MY_A: "entry", MY_D: null } });
  const env = { MY_A: "outer", MY_B: "outer", MY_C: "outer", MY_D: "outer" };
  const files = { "app/.env": "MY_A=file\nMY_B=file\nMY_D=file\n" };
  const { json, where } = await inspect(".vscode/mcp.json", { servers: { one } }, { env, files });
  expect(json.structuredContent.env).toEqual({ MY_A: "entry", MY_B: "file", MY_C: "outer" });
  expect(json.structuredContent.cwd).toBe(where.path("app"));
});

test.each([
  ["http", handshakeServer, "POST"],
  ["sse", sseServer, "GET"],
  [undefined, sseServer, "POST"],
])("reaches a URL of type %s with its headers", async (type, serve, verb) => {
  const server = await serve();
  const one = { type, url: "${ORIGIN}/mcp", headers: { Authorization: "Bearer ${TOKEN}" } };
  const env = { ORIGIN: server.origin, TOKEN: "hunter2" };
  const { code, stderr } = await inspect(".mcp.json", { mcpServers: { one } }, { args: ["ping"], env });
  expect(code, stderr).toBe(0);
  expect(server.seen[0]).toMatchObject({ verb, headers: { authorization: "Bearer hunter2" } });
});

const SEVERAL = { mcpServers: { weather: entry(), broken: 7, asks: entry({ args: ["${config:key}"] }) } };

test("the faults of other servers do not matter", async () => {
  expect((await inspect(".mcp.json", SEVERAL, { args: ["ping", "--server", "weather"] })).code).toBe(0);
});

test.each([
  [[], "weather, broken, asks"],
  [["--server", "wether"], "Did you mean weather?"],
  [["--server", "broken"], "must be an object"],
  [["--server", "asks"], "${config:key}, which only the editor can fill in"],
])("explains %j", async (flags, expected) => {
  const { code, stderr } = await inspect(".mcp.json", SEVERAL, { args: ["ping", ...flags] });
  expect(code).toBe(1);
  expect(stderr).toContain(expected);
});

test.each([
  [entry({ env: { KEY: "hunter2${NOT_SET}" } }), "env.KEY uses ${NOT_SET}, and NOT_SET is not set"],
  [entry({ env: ["KEY=hunter2"] }), "env must be an object"],
  [entry({ envFile: "gone.env" }), "File not found"],
  [entry({ cwd: "gone" }), "Working directory does not exist"],
  [{ command: NODE, args: "hunter2" }, "args must be a list"],
  [{ type: "ws" }, "type must be stdio, http or sse"],
  [{ type: "http" }, "url is required"],
  [entry({ args: ["${input:api-key}"] }), "Set INPUT_API_KEY in the environment"],
  [entry({ env: { KEY: "${input:api-key}" } }), "Set KEY in the environment"],
  [{}, "command is required"],
  [undefined, "has no servers"],
])("a faulty entry is named without its values: %#", async (one, expected) => {
  const { stderr } = await inspect(".mcp.json", { mcpServers: { one } });
  expect(stderr).toContain(expected);
  expect(stderr).not.toContain("hunter2");
});

const ARGS = ["${A}", "$A", "{env:A}"];
const one = entry({ args: ARGS, env: { MY_A: "1" } });
const { command, args, env } = one;

test.each([
  [".codex/config.toml", stringify({ model: "x", mcp_servers: { one } }), ARGS],
  [".codex/CONFIG.TOML", stringify({ mcp_servers: { one } }), ARGS],
  [".zed/settings.json", { context_servers: { one } }, ARGS],
  [".zed/settings.json", { context_servers: { one: { command: { path: command, args, env } } } }, ARGS],
  [
    "opencode.jsonc",
    { mcp: { one: { type: "local", command: [command, ...args], environment: env } } },
    ["${A}", "$A", "a"],
  ],
  [".gemini/settings.json", { mcp: { allowed: ["one"] }, mcpServers: { one } }, ["a", "a", "{env:A}"]],
  [".qwen/settings.json", { mcpServers: { one } }, ["a", "a", "{env:A}"]],
  [".copilot/mcp-config.json", { mcpServers: { one: { ...one, type: "local", tools: ["*"] } } }, ["a", "a", "{env:A}"]],
  [
    ".cline/cline_mcp_settings.json",
    { mcpServers: { one: { transport: { type: "stdio", ...one } } } },
    ["a", "$A", "{env:A}"],
  ],
  [".vscode/settings.json", { mcp: { inputs: [], servers: { one } } }, ["a", "$A", "{env:A}"]],
  [".mcp.json", { $schema: "x", one }, ["a", "$A", "{env:A}"]],
])("reads %s in its client's form and with its client's variables: %#", async (file, content, expected) => {
  const { json, where } = await inspect(file, content, { env: { A: "a" } });
  expect(json.structuredContent).toEqual({ cwd: where.dir, args: expected, env: { MY_A: "1" } });
});

test.each([
  [".mcp.json", "${CLAUDE_PLUGIN_ROOT}"],
  [".claude-plugin/plugin.json", "${CLAUDE_PLUGIN_ROOT}"],
  ["gemini-extension.json", "${extensionPath}"],
])("%s knows its own folder", async (file, variable) => {
  const { json, where } = await inspect(file, { mcpServers: { one: entry({ args: [variable] }) } });
  expect(json.structuredContent.args).toEqual([where.dir]);
});

test("in ~/.claude.json, the servers of the project that one is in win over the user's", async () => {
  const where = project(null, { "src/a": "" });
  const named = (word) => ({ mcpServers: { one: entry({ args: [word] }) } });
  const projects = { [where.dir]: named("here"), [where.path("src")]: { mcpServers: {} }, "/other": named("other") };
  where.write("../.claude.json", JSON.stringify({ ...named("user"), projects }));
  const from = async (dir) =>
    (await run(["inspect", "call-tool", "where", "--config", where.path("../.claude.json")], { dir })).json
      .structuredContent;
  expect(await from(where.path("src"))).toMatchObject({ cwd: where.dir, args: ["here"] });
  expect(await from(where.path(".."))).toMatchObject({ args: ["user"] });
});

test("a $word that is not set is an error as a whole value, and stays as part of one", async () => {
  const withKey = (MY_KEY) => inspect(".gemini/settings.json", { mcpServers: { one: entry({ env: { MY_KEY } }) } });
  expect((await withKey("$NOT_SET")).stderr).toContain("NOT_SET is not set");
  expect((await withKey("pa$NOT_SET")).json.structuredContent.env).toEqual({ MY_KEY: "pa$NOT_SET" });
});

const bearer = (token) => ({ headers: { Authorization: `Bearer ${token}` } });

test.each([
  [".gemini/settings.json", (url) => ({ mcpServers: { one: { httpUrl: url, ...bearer("$TOKEN") } } })],
  ["mcp_config.json", (url) => ({ mcpServers: { one: { serverUrl: url, ...bearer("${env:TOKEN}") } } })],
  ["opencode.json", (url) => ({ mcp: { one: { type: "remote", url, ...bearer("{file:token}") } } })],
  [".vscode/mcp.json", (url) => ({ servers: { one: { url, ...bearer("${input:token}") } } })],
  ["config.toml", (url) => stringify({ mcp_servers: { one: { url, bearer_token_env_var: "TOKEN" } } })],
  ["config.toml", (url) => stringify({ mcp_servers: { one: { url, http_headers: bearer("hunter2").headers } } })],
  ["config.toml", (url) => stringify({ mcp_servers: { one: { url, env_http_headers: { Authorization: "WHOLE" } } } })],
])("reaches the URL in %s with its token: %#", async (file, content) => {
  const server = await handshakeServer();
  const env = { TOKEN: "hunter2", INPUT_TOKEN: "hunter2", WHOLE: "Bearer hunter2" };
  const { code, stderr } = await inspect(file, content(`${server.origin}/mcp`), {
    args: ["ping"],
    env,
    files: { token: "hunter2\n" },
  });
  expect(code, stderr).toBe(0);
  expect(server.seen[0].headers.authorization).toBe("Bearer hunter2");
});

describe("VS Code's inputs", () => {
  const asking = (input) => ({
    inputs: [{ id: "key", type: "promptString", description: "Your key", ...input }],
    servers: { one: entry({ env: { MY_KEY: "${input:key}" } }) },
  });

  test.each([
    [{ MY_KEY: "set" }, "set"],
    [{}, "usual"],
  ])("with %j the value is %s", async (env, expected) => {
    const { json } = await inspect(".vscode/mcp.json", asking({ default: "usual" }), { env });
    expect(json.structuredContent.env).toEqual({ MY_KEY: expected });
  });

  test.runIf(HAS_TERMINAL).each([
    ["shows what is typed", false, ""],
    ["hides a password", true, ""],
    ["hands the answer to a new session", true, "--session asked --idle-timeout 1000"],
  ])("a terminal is asked, and %s", async (_, password, flags) => {
    const where = project(null, { "mcp.json": JSON.stringify(asking({ password })) });
    const terminal = onTerminal(["inspect", "call-tool", "where", "--config", "mcp.json"], where, `${flags} >out`);
    await expect.poll(() => terminal.screen).toContain("Your key:");
    terminal.type("hunter2\r");
    expect(await terminal.exited, terminal.screen).toBe(0);
    if (flags) await run(["session", "stop", "asked"], where);
    expect(JSON.parse(where.read("out")).structuredContent.env).toEqual({ MY_KEY: "hunter2" });
    expect(terminal.screen.includes("hunter2")).toBe(!password);
  });
});
