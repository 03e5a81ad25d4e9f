import { readdirSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { textOf } from "./support/command.ts";
import { BROKEN, modern, NODE, project, SERVER, source, waitFor } from "./support/project.ts";
import { ENVELOPE, proxy, rawProxy } from "./support/raw-client.ts";
import { modernClient, viaProxy } from "./support/sdk-client.ts";

const BUILD = { "build.mjs": waitFor("go") };
const SLOW = ["--build", `"${NODE}" build.mjs`, "--handshake-timeout", "100"];
const GREET = { name: "greet", description: "Greets", inputSchema: { type: "object", required: ["who"] } };

async function runOnce(where) {
  const client = await proxy(where);
  await client.toolNames();
  await expect.poll(() => where.received("prompts/list")).toHaveLength(1);
  await client.call("version");
  client.child.stdin.end();
  await client.exited;
}

const cacheFiles = (where) => {
  const folder = join(where.env.XDG_CACHE_HOME, "reloaderoo/starts");
  return readdirSync(folder).map((name) => join(folder, name));
};

test("a slow start is answered as the last good one was, and calls wait for the real server", async () => {
  const where = project(source({ tools: [GREET], prompts: ["p"] }), BUILD);
  await runOnce(where);
  expect(cacheFiles(where).map((path) => statSync(path).mode & 0o777)).toEqual([0o600]);
  where.edit({ version: "two", tools: [GREET, "added"], prompts: ["p"] });
  const client = await proxy(where, SLOW);
  expect(client.greeting).toMatchObject({ serverInfo: { name: "scripted" }, instructions: "Be brief." });
  expect((await client.request("tools/list")).result.tools[0]).toEqual(GREET);
  expect((await client.request("prompts/list")).result.prompts).toEqual([{ name: "p" }]);
  const held = client.text("version");
  where.release("go");
  expect(await held).toBe("two");
  expect((await client.restart()).match(/^(Added|Removed|Changed).*/gm)).toEqual(["Added tool added"]);
});

test("a broken start lists the last good tools, and their calls give the reason", async () => {
  const where = project(source({ prompts: ["p"] }));
  await runOnce(where);
  where.edit(BROKEN);
  const client = await proxy(where, ["--no-auto-restart"]);
  expect(await client.toolNames()).toContain("version");
  expect(await client.text("version")).toContain("SyntaxError");
});

test.each([
  ["a damaged cache", "{"],
  ["a cache of a later format", '{"format":2,"description":{"serverInfo":{"name":"future"}}}'],
])("%s counts as none", async (_, content) => {
  const where = project(source({ prompts: ["p"] }), BUILD);
  await runOnce(where);
  writeFileSync(cacheFiles(where)[0], content);
  expect((await proxy(where, SLOW)).greeting.serverInfo.name).toBe("reloaderoo");
});

test("with no cache, the instructions say that it is building, and the tools can still be learnt and called", async () => {
  const where = project(source({ tools: [GREET] }), BUILD);
  const client = await proxy(where, [...SLOW, "--name", "x"]);
  expect(client.greeting.instructions).toMatch(/call x_call_server_tool with no name.*still building/s);
  expect(await client.toolNames()).not.toContain("x_greet");
  const listing = client.call("x_call_server_tool");
  where.release("go");
  const described = JSON.stringify({ ...GREET, name: "x_greet" });
  expect(await listing).toEqual({ content: [{ type: "text", text: expect.stringContaining(described) }] });
  expect(await client.call("x_call_server_tool", { name: "gret" })).toMatchObject({
    isError: true,
    content: [{ text: expect.stringContaining(described) }],
  });
  expect(await client.text("x_call_server_tool", { name: "x_greet" })).toContain('"name":"greet"');
  expect(await client.text("x_restart_server")).toContain("Added tool x_greet\n  inputSchema: {");
  expect(await client.text("x_restart_server")).toContain("unchanged");
});

test("with no cache, the instructions say why the start failed", async () => {
  const client = await proxy(project(BROKEN), ["--no-auto-restart"]);
  expect(client.greeting.instructions).toContain("SyntaxError");
});

test("a slow server of the stateless era alone works at its first start, and in its own era at the next", async () => {
  const where = project(modern({ legacy: "reject" }), BUILD);
  const first = await modernClient(viaProxy(SERVER, SLOW), where, { mode: "auto" });
  const held = first.callTool({ name: "version" });
  where.release("go");
  expect(textOf(await held)).toBe("one");
  expect((await first.listTools()).tools.map(({ name }) => name)).toContain("add");
  await first.ping();
  where.edit(modern({ legacy: "reject", version: "two" }));
  await first.callTool({ name: "restart_server" });
  expect(textOf(await first.callTool({ name: "version" }))).toBe("two");
  await first.close();

  where.write("build.mjs", waitFor("again"));
  const second = await modernClient(viaProxy(SERVER, SLOW), where);
  expect((await second.listTools()).tools.map(({ name }) => name)).toContain("add");
  where.release("again");
  expect(textOf(await second.callTool({ name: "version" }))).toBe("two");
  expect([...first.errors, ...second.errors]).toEqual([]);
});

test("a client that gives up on its probe during a slow build still reaches a server of the stateless era alone", async () => {
  const where = project(modern({ legacy: "reject" }), BUILD);
  const client = rawProxy(where, ["--build", `"${NODE}" build.mjs`]);
  const probe = client.request("server/discover", { _meta: ENVELOPE });
  const initialized = client.initialize();
  expect((await probe).error.code).toBe(-32601);
  where.release("go");
  await initialized;
  expect(await client.toolNames()).toContain("add");
  expect(await client.text("version")).toBe("one");
});

test("a tool that the client first got in a later list also has its new schema in a failed call", async () => {
  const where = project();
  const client = await proxy(where);
  const fail = (required) => ({ tools: [{ name: "fail", inputSchema: { type: "object", required } }] });
  await client.toolNames();
  where.edit(fail(["old"]));
  await client.restart();
  expect(await client.toolNames()).toContain("fail");
  expect((await client.call("fail")).content).toHaveLength(1);
  where.edit(fail(["new"]));
  await client.restart();
  expect((await client.call("fail")).content[1].text).toContain('"required":["new"]');
});

test.each([
  ["initialize", { protocolVersion: "2025-06-18" }, "2025-06-18"],
  [
    "server/discover",
    { _meta: { ...ENVELOPE, "io.modelcontextprotocol/protocolVersion": "2099-01-01" } },
    "2099-01-01",
  ],
])("our own refusal of a version in %s names it", async (method, params, requested) => {
  const client = rawProxy(project(BROKEN), ["--era", "stateless", "--no-auto-restart"]);
  expect((await client.request(method, params)).error).toMatchObject({
    code: -32022,
    data: { supported: ["2026-07-28"], requested },
  });
});
