// biome-ignore-all lint/suspicious/noTemplateCurlyInString: the clients' variables are written this way
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { handshakeServer, sseServer } from "./fixtures/http-servers.mjs";
import { run } from "./support/command.ts";
import { NODE, project, REPOSITORY } from "./support/project.ts";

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

const SEVERAL = { mcpServers: { weather: entry(), broken: 7, asks: entry({ args: ["${input:key}"] }) } };

test("the faults of other servers do not matter", async () => {
  expect((await inspect(".mcp.json", SEVERAL, { args: ["ping", "--server", "weather"] })).code).toBe(0);
});

test.each([
  [[], "weather, broken, asks"],
  [["--server", "wether"], "Did you mean weather?"],
  [["--server", "broken"], "must be an object"],
  [["--server", "asks"], "${input:key}, which only the editor can fill in"],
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
  [{}, "command is required"],
  [undefined, "has no servers"],
])("a faulty entry is named without its values: %#", async (one, expected) => {
  const { stderr } = await inspect(".mcp.json", { mcpServers: { one } });
  expect(stderr).toContain(expected);
  expect(stderr).not.toContain("hunter2");
});
