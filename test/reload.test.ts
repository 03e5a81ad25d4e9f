import { describe, expect, test } from "vitest";
import { textOf } from "./support/command.ts";
import { BROKEN, freePort, modern, project, SERVER, source, waitFor } from "./support/project.ts";
import { INITIALIZE, rawProxy } from "./support/raw-client.ts";
import { CLIENTS, viaProxy } from "./support/sdk-client.ts";

const SUBSCRIPTION = "io.modelcontextprotocol/subscriptionId";

describe.each([
  ["cold", []],
  ["warm", ["--warm"]],
])("%s", (_, mode) => {
  async function proxy(where, flags = []) {
    const client = await rawProxy(where, [...mode, ...flags]).initialize();
    if (mode.length > 0) await client.logged(/spare is ready/);
    return client;
  }

  test.each(CLIENTS)("a %s SDK client stays attached through an edit, a break and a mend", async (_era, connect) => {
    const where = project(modern());
    let listed = [];
    const onChanged = (_error, tools) => {
      listed = tools?.map(({ name }) => name);
    };
    const client = await connect(viaProxy(SERVER, mode), where, {
      listChanged: { tools: { onChanged, debounceMs: 0 } },
    });
    const call = (name) => client.callTool({ name, arguments: {} });
    expect(textOf(await call("version"))).toBe("one");

    where.edit(modern({ version: "two", extraTool: "fresh" }));
    expect(textOf(await call("restart_server"))).toContain("Added tool fresh");
    expect(textOf(await call("version"))).toBe("two");
    await expect.poll(() => listed).toContain("fresh");

    where.edit(BROKEN);
    const failed = await call("restart_server");
    expect(failed.isError).toBe(true);
    expect(textOf(failed)).toMatch(
      /^Failed to restart child server: .*exited with code 1[\s\S]*SyntaxError[\s\S]*restart_server/,
    );
    expect(await call("version")).toMatchObject({
      isError: true,
      content: [{ text: expect.stringContaining("SyntaxError") }],
    });
    await expect(client.readResource({ uri: "note://one" })).rejects.toThrow("SyntaxError");
    expect((await client.listTools()).tools.map(({ name }) => name)).toContain("fresh");

    where.edit(modern({ version: "three" }));
    expect(textOf(await call("restart_server"))).toContain("Removed tool fresh");
    expect(textOf(await call("version"))).toBe("three");
    await expect.poll(() => listed).not.toContain("fresh");
    expect(client.errors).toEqual([]);
  });

  test("the result names what changed, with schemas, and what needs a reconnect", async () => {
    const tool = (properties) => ({ name: "edited", inputSchema: { type: "object", properties } });
    const where = project(source({ tools: ["same", "old", tool({})], prompts: ["p"] }));
    const client = await proxy(where);
    where.edit({ tools: ["same", "new", tool({ n: { type: "integer" } })], prompts: ["q"], resources: ["a://b"] });
    const report = await client.restart();
    expect(report).toMatch(/restarted successfully.*\nIt took \d+(ms|\.\ds)/);
    expect(report).toContain('Added tool new\n  inputSchema: {"type":"object"}');
    expect(report).toMatch(/Changed tool edited.*\n {2}inputSchema: .*"n":\{"type":"integer"\}/);
    for (const line of ["Removed tool old", "Added prompt q", "Removed prompt p", "Added resource a://b"])
      expect(report).toContain(line);
    expect(report).toContain("must reconnect to get: the capability resources");
    expect(report).not.toContain("same");
    expect(client.messages.flatMap(({ method }) => method ?? [])).toEqual([
      "notifications/tools/list_changed",
      "notifications/prompts/list_changed",
    ]);
  });

  test("requests wait in order for a slow server, which gets the client's own handshake first", async () => {
    const where = project(source({ strict: true }));
    const client = await proxy(where);
    where.edit(source({ version: "two", tools: ["version", "b"], strict: true }, { before: waitFor("go") }));
    const restarted = client.restart();
    const held = [client.text("count"), client.text("version"), client.toolNames(), client.text("count")];
    void client.call("count", {}, "withdrawn");
    client.send({ method: "notifications/cancelled", params: { requestId: "withdrawn" } });
    expect((await client.request("ping")).result).toEqual({});
    expect(await client.text("get_server_logs")).toContain("restart was requested");
    where.release("go");
    expect(await Promise.all(held)).toEqual(["1", "two", expect.arrayContaining(["b"]), "2"]);
    await restarted;
    expect(where.received("initialize").map(({ params }) => params)).toEqual([INITIALIZE, INITIALIZE]);
    expect(where.received("notifications/initialized")).toHaveLength(2);
    expect(where.calls("count")).toHaveLength(2);
  });

  test("a reload waits for open calls, and the client's answers to the server still pass", async () => {
    const where = project();
    const client = await proxy(where, ["--drain-timeout", "50000"]);
    const open = client.text("ask", { method: "roots/list" });
    const { id } = await client.next(({ method }) => method === "roots/list");
    const restarted = client.restart();
    await client.logged(/restart was requested/);
    client.send({ id, result: { roots: [] } });
    expect(await open).toContain('"roots":[]');
    await restarted;
  });

  test.each([
    ["--drain-timeout passes", ["--drain-timeout", "100"], {}],
    ["force is given", ["--drain-timeout", "300000"], { force: true }],
  ])("an open call is interrupted, and never sent again, when %s", async (_, flags, args) => {
    const where = project();
    const client = await proxy(where, flags);
    const open = client.call("hang");
    await where.reached("hang");
    await client.restart(args);
    expect(await open).toMatchObject({
      isError: true,
      content: [{ text: expect.stringContaining("interrupted by a reload") }],
    });
    await client.text("version");
    expect(where.calls("hang")).toHaveLength(1);
  });

  test("a waiting tasks/result does not hold up a reload", async () => {
    const where = project(source({ on: { "tasks/result": "ignore" } }));
    const client = await proxy(where, ["--drain-timeout", "300000"]);
    const waiting = client.request("tasks/result", { taskId: "t" });
    await client.restart();
    expect((await waiting).error.message).toContain("interrupted by a reload");
  });

  test("restarts that arrive together are one reload, and one that could miss an edit is not", async () => {
    const where = project();
    const client = await proxy(where, ["--drain-timeout", "300000"]);
    void client.call("hang");
    await Promise.all([client.restart(), client.restart(), client.restart({ force: true })]);
    expect(where.starts()).toHaveLength(2);

    where.edit(source({ version: "two" }, { before: `console.error("loading two"); ${waitFor("never")}` }));
    const first = client.restart();
    await client.logged(/loading two/);
    where.edit({ version: "three" });
    await Promise.all([first, client.restart()]);
    expect(await client.text("version")).toBe("three");
  });

  test("the log level and subscriptions are replayed unseen", async () => {
    const where = project(source({ resources: ["a://1", "a://2"] }));
    const client = await proxy(where);
    await client.request("logging/setLevel", { level: "error" });
    for (const uri of ["a://1", "a://2"]) await client.request("resources/subscribe", { uri });
    await client.request("resources/unsubscribe", { uri: "a://2" });
    await client.restart();
    const replayed = (method) => where.received(method).filter(({ pid }) => pid === where.starts()[1].pid);
    expect(replayed("logging/setLevel")).toMatchObject([{ params: { level: "error" } }]);
    expect(replayed("resources/subscribe")).toMatchObject([{ params: { uri: "a://1" } }]);
    expect(client.notifications("resources/updated")).toMatchObject([{ params: { uri: "a://1" } }]);
    expect(client.messages.flatMap(({ id }) => id ?? [])).toEqual([1, 2, 3, 4, 5, 6]);
  });

  test("a listen is acknowledged once, outlives reloads and crashes, and gets only what it asked for", async () => {
    const where = project(source({ era: "stateless", prompts: [] }));
    const client = rawProxy(where, [...mode, "-d", "0"], { stateless: true });
    const notifications = { toolsListChanged: true, resourceSubscriptions: ["a://1"] };
    void client.request("subscriptions/listen", { notifications }, "listen:0");
    await client.next(({ method }) => method?.endsWith("acknowledged"));
    await client.restart();
    await client.call("crash");
    await client.call("version");
    const _meta = { [SUBSCRIPTION]: "listen:0" };
    const reload = [
      { method: "notifications/tools/list_changed", params: { _meta } },
      { method: "notifications/resources/updated", params: { _meta, uri: "a://1" } },
    ];
    expect(client.messages.filter(({ method, id }) => method || id === "listen:0")).toMatchObject([
      {
        method: "notifications/subscriptions/acknowledged",
        params: { _meta, notifications: { toolsListChanged: true } },
      },
      ...reload,
      ...reload,
    ]);
    expect(where.received("subscriptions/listen").map(({ id }) => id)).toEqual(["listen:0", "listen:0", "listen:0"]);
    const bare = where
      .journal()
      .filter(({ method, params }) => method && !params?._meta?.["io.modelcontextprotocol/protocolVersion"]);
    expect(bare).toEqual([]);
  });

  test("a kind that the new server lacks is listed as empty", async () => {
    const where = project(source({ prompts: ["p"] }));
    const client = await proxy(where);
    where.edit({});
    await client.restart();
    expect((await client.request("prompts/list")).result).toEqual({ prompts: [] });
  });

  test("the old server frees its port before the new one starts", async () => {
    const port = await freePort();
    const before = `import { createServer } from "node:net";
    await new Promise((resolve) => createServer().listen(${port}, "127.0.0.1", resolve));`;
    const client = await proxy(project(source({ ignoreTerm: true }, { before })));
    await client.restart();
    expect(await client.text("version")).toBe("one");
  });

  test("a frozen server is killed and replaced", async () => {
    const where = project();
    const client = await proxy(where);
    await client.toolNames();
    void client.call("freeze");
    void client.call("echo", { text: "x".repeat(8 << 20) });
    await client.restart({ force: true });
    expect(await client.text("version")).toBe("one");
  });
});
