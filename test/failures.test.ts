import { expect, test } from "vitest";
import { textOf } from "./support/command.ts";
import { BROKEN, modern, NODE, project, SERVER, source, waitFor } from "./support/project.ts";
import { ENVELOPE, proxy, rawProxy } from "./support/raw-client.ts";
import { modernClient, sdkClient, viaProxy } from "./support/sdk-client.ts";

test("a crash fails each open call once with the reason, and later calls wait for the restart", async () => {
  const where = project();
  const client = await proxy(where, ["-d", "200"]);
  const open = [client.call("hang"), client.call("crash", { output: '{"jsonrpc":"2.0","id":2,"resu' })];
  for (const result of await Promise.all(open)) {
    expect(result.isError).toBe(true);
    expect(textOf(result)).toMatch(/exited with code 7[\s\S]*out of cheese/);
  }
  expect(await client.text("version")).toBe("one");
  expect(client.messages.flatMap(({ id }) => id ?? [])).toEqual([1, 2, 3, 4]);
  expect(where.calls("crash")).toHaveLength(1);
});

test("a signal is named, and a server that closes its stdout is replaced", async () => {
  const where = project();
  const client = await proxy(where, ["-d", "0"]);
  const open = client.text("hang");
  await where.reached("hang");
  process.kill(where.starts()[0].pid, "SIGKILL");
  expect(await open).toContain("terminated by signal SIGKILL");
  expect(await client.text("closeStdout")).toContain("closed its stdout");
  expect(await client.text("version")).toBe("one");
});

test("one failed relaunch does not end the recovery", async () => {
  const where = project();
  const client = await proxy(where, ["-d", "0"]);
  const before = `import * as fs from "node:fs"; if (!fs.existsSync("tried")) { fs.writeFileSync("tried", ""); process.exit(3); }`;
  where.edit(source({ version: "two" }, { before }));
  await client.call("crash");
  expect(await client.text("version")).toBe("two");
});

test("a server that is broken at first launch is mended by restart_server", async () => {
  const where = project(BROKEN);
  const client = await sdkClient(viaProxy(SERVER, ["--no-auto-restart"]), where);
  expect((await client.listTools()).tools.map(({ name }) => name)).toContain("restart_server");
  expect(await client.listPrompts()).toEqual({ prompts: [] });
  expect(textOf(await client.callTool({ name: "version" }))).toContain("SyntaxError");
  where.edit({ prompts: ["p"], strict: true });
  expect(textOf(await client.callTool({ name: "restart_server" }))).toContain("Added tool version");
  expect(textOf(await client.callTool({ name: "version" }))).toBe("one");
  expect(await client.listPrompts()).toEqual({ prompts: [{ name: "p" }] });
  expect(await client.listResources()).toEqual({ resources: [] });
});

test("after 8 s the handshake is answered alone, and the server is announced when it comes", async () => {
  const where = project(source({ strict: true }, { before: waitFor("go") }));
  const client = await proxy(where);
  expect(client.greeting.serverInfo.name).toBe("reloaderoo");
  expect(await client.toolNames()).not.toContain("version");
  const held = client.text("version");
  where.release("go");
  expect(await held).toBe("one");
  expect(client.notifications("tools/list_changed")).toHaveLength(1);
  expect(await client.toolNames()).toContain("version");
  expect(where.starts()).toHaveLength(1);
});

test("a held call fails at its deadline, and names the missing newline", async () => {
  const where = project('process.stdout.write("{"); setInterval(() => {}, 1000);');
  const client = await proxy(where, ["-t", "1000", "--drain-timeout", "0", "-d", "0"]);
  expect(await client.text("version")).toMatch(
    /still not ready[\s\S]*no newline yet: \{[\s\S]*end each message with a newline/,
  );
});

test.each(["exit", "ignore", "refuse"])(
  "a client in auto mode falls back when the server meets its probe with %s",
  async (reaction) => {
    const where = project(source({ on: { "server/discover": reaction } }));
    const client = await modernClient(viaProxy(SERVER), where, { mode: "auto" });
    expect(textOf(await client.callTool({ name: "version" }))).toBe("one");
  },
);

test("an exit on a probe is no crash, and the probe is not replayed", async () => {
  const where = project(source({ on: { "server/discover": "exit" } }));
  const client = rawProxy(where, ["--no-auto-restart"]);
  expect((await client.request("server/discover", { _meta: ENVELOPE })).error.code).toBe(-32601);
  await client.initialize();
  expect(await client.text("version")).toBe("one");
  expect(where.received("server/discover")).toHaveLength(1);
});

test("a refused initialize leaves the client free to go on stateless", async () => {
  const where = project(modern({ legacy: "reject" }));
  const client = rawProxy(where);
  await client.initialize().catch(() => {});
  expect(client.messages[0].error.code).toBe(-32022);
  expect((await client.request("server/discover", { _meta: ENVELOPE })).result.supportedVersions).toEqual([
    "2026-07-28",
  ]);
  const restarted = await client.request("tools/call", { name: "restart_server", _meta: ENVELOPE });
  expect(restarted.result).toMatchObject({
    resultType: "complete",
    content: [{ text: expect.stringContaining("successfully") }],
  });
});

test("--era stateless lets a pinned client attach to a broken server", async () => {
  const where = project(BROKEN);
  await expect(modernClient(viaProxy(SERVER), where)).rejects.toThrow();
  let listed = [];
  const listChanged = {
    tools: { debounceMs: 0, onChanged: (_error, tools) => (listed = tools?.map(({ name }) => name)) },
  };
  const client = await modernClient(viaProxy(SERVER, ["--era", "stateless", "--no-auto-restart"]), where, {
    listChanged,
  });
  expect(textOf(await client.callTool({ name: "version" }))).toContain("SyntaxError");
  where.edit(modern({ legacy: "reject" }));
  await client.callTool({ name: "restart_server" });
  expect(textOf(await client.callTool({ name: "version" }))).toBe("one");
  await expect.poll(() => listed).toContain("version");
});

test("--era handshake keeps probes from the server", async () => {
  const where = project(source({ era: "both" }));
  const client = await modernClient(viaProxy(SERVER, ["--era", "handshake"]), where, { mode: "auto" });
  expect(textOf(await client.callTool({ name: "version" }))).toBe("one");
  expect(where.received("server/discover")).toEqual([]);
  expect(where.received("initialize")).toHaveLength(1);
});

test("the server starts before the client speaks, and a slow one still gives its own handshake", async () => {
  const where = project(source({}, { before: `console.error("loading"); ${waitFor("go")}` }));
  const client = rawProxy(where);
  await client.logged(/loading/);
  const connected = client.initialize();
  where.release("go");
  expect((await connected).greeting.serverInfo.name).toBe("scripted");
});

test("a list that is over the message limit fails with that reason, not as an empty list", async () => {
  const huge = { name: "huge", description: "x".repeat(2 ** 21), inputSchema: { type: "object" } };
  const client = await proxy(project(source({ tools: [huge] })), ["--max-message-size", "1"]);
  expect((await client.request("tools/list")).error.message).toContain("--max-message-size");
});

test.each(["completion/complete", "acme/custom"])(
  "after a failed build, old code does not answer %s",
  async (method) => {
    const where = project(source({ on: { [method]: { old: true } } }), { "build.mjs": "" });
    const client = await proxy(where, ["--build", `"${NODE}" build.mjs`, "--dev-tools", "restart"]);
    expect((await client.request(method)).result).toEqual({ old: true });
    where.write("build.mjs", 'console.error("error: broken\\n".repeat(5000)); process.exitCode = 1;');
    await client.call("restart_server");
    expect((await client.request(method)).error.message).toMatch(/build failed.*see reloaderoo's stderr/s);
  },
);
