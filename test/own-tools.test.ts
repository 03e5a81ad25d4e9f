import { expect, test } from "vitest";
import { textOf } from "./support/command.ts";
import { project, source } from "./support/project.ts";
import { proxy } from "./support/raw-client.ts";
import { bare } from "./support/servers.ts";

test.each([
  ["all", ["restart_server", "get_server_logs", "call_server_tool"]],
  ["restart", ["restart_server"]],
  ["none", []],
])("--dev-tools %s", async (choice, names) => {
  const client = await proxy(project(), ["--dev-tools", choice]);
  expect(await client.toolNames()).toEqual(["version", ...names]);
  expect((await client.text("get_server_logs")).includes("Server started")).toBe(choice === "all");
});

test("own tools have object schemas and honest annotations", async () => {
  const client = await proxy(project());
  const [, restart, logs, passage] = (await client.request("tools/list")).result.tools;
  expect(restart.inputSchema).toMatchObject({ type: "object", additionalProperties: false });
  expect(Object.keys(restart.inputSchema.properties)).toEqual(["force"]);
  expect(passage.inputSchema).toMatchObject({ required: [], properties: { arguments: { type: "object" } } });
  expect([restart, logs, passage].map(({ annotations }) => annotations.readOnlyHint)).toEqual([false, true, false]);
});

test("restart_server takes no command from the client", async () => {
  const where = project();
  const client = await proxy(where);
  const result = await client.call("restart_server", { childCommand: "touch", childArgs: ["owned"] });
  expect(result).toMatchObject({
    isError: true,
    content: [{ text: expect.stringContaining("no argument 'childCommand'") }],
  });
  expect(where.starts()).toHaveLength(1);
});

test("a server keeps a name that clashes with ours, even on a later page and before any list", async () => {
  const where = project(source({ tools: ["a", "restart_server"], pageSize: 1 }));
  const client = await proxy(where);
  expect(JSON.parse(await client.text("restart_server"))).toMatchObject({ name: "restart_server" });
  expect(await client.toolNames()).toEqual(["a", "reloaderoo_restart_server", "get_server_logs", "call_server_tool"]);
  expect(await client.text("reloaderoo_restart_server")).toContain("restarted successfully");
  expect(where.starts()).toHaveLength(2);
});

test("get_server_logs spans restarts and takes lines, since and grep", async () => {
  const client = await proxy(project());
  await client.call("stderr", { line: "\u001b[31mfirst\u001b[0m" });
  await client.call("stdout", { output: "stray\n" });
  await client.restart();
  const all = await client.text("get_server_logs");
  expect(all).toMatch(/\[\d{4}-.*Z\] \[stderr\] first\n/);
  expect(all).toMatch(/\[stdout\] stray\n[\s\S]*\[system\] Reloading/);
  const since = Number(/cursor: (\d+)/.exec(all)[1]);
  await client.call("stderr", { line: "second\nthird" });
  await client.logged(/third/);
  const lines = async (query) => (await client.text("get_server_logs", query)).match(/(?<=^\[.*\] \[\w+\] ).*/gm);
  const latest = await lines({ since });
  expect(latest.toSorted()).toEqual([expect.stringMatching(/^#3 .* stderr /), "second", "third"]);
  expect(await lines({ lines: 1 })).toEqual(latest.slice(-1));
  expect(await lines({ grep: "^(first|third)$" })).toEqual(["first", "third"]);
  expect(await client.text("get_server_logs", { grep: "(" })).toContain("not a regular expression");
  expect(await client.text("get_server_logs", { lines: 0 })).toContain("between 1 and 10000");
});

test("call_server_tool reaches only tools that are new or changed since the first list", async () => {
  const edited = (description) => ({ name: "echo", description, inputSchema: { type: "object" } });
  const where = project(source({ tools: ["version", edited("old")] }));
  const client = await proxy(where);
  await client.toolNames();
  where.edit({ version: "two", tools: ["version", edited("new"), "line"] });
  void client.restart();
  const through = (name, args) => client.call("call_server_tool", { name, arguments: args });
  expect(textOf(await through("echo", { a: 1 }))).toBe('{"a":1}');
  await client.toolNames();
  client.write(
    '{"jsonrpc":"2.0","id":"n","method":"tools/call","params":{"name":"call_server_tool","arguments":{"name":"line","arguments":{"n":9007199254740993}}}}\n',
  );
  expect(textOf((await client.next(({ id }) => id === "n")).result)).toContain(
    '"name":"line","arguments":{"n":9007199254740993}',
  );
  expect(await through("version")).toMatchObject({
    isError: true,
    content: [{ text: expect.stringContaining("Call it directly") }],
  });
  expect(await through("pid")).toMatchObject({
    isError: true,
    content: [{ text: expect.stringContaining("no tool named") }],
  });
  expect([...where.calls("version"), ...where.calls("pid")]).toEqual([]);
});

test("our own tools take few of a model's tokens", async () => {
  const { tools } = (await (await proxy(project(source({ tools: [] })))).request("tools/list")).result;
  const { countTokens } = await import("gpt-tokenizer");
  expect(countTokens(JSON.stringify(tools))).toBeLessThan(350);
  expect(JSON.stringify(tools).length).toBeLessThan(1400);
});

test.each([
  ["a result", 'answer({ ...text("invalid"), isError: true })', (result) => result.content.map(({ text }) => text)],
  [
    "an error",
    'write({ id, error: { code: -32602, message: "invalid" } })',
    ({ error }) => error.message.split("\n\n"),
  ],
])("a call that fails with %s after its schema changed also gives the new schema", async (_, fail, textsOf) => {
  const needing = (argument) =>
    bare(`if (method === "tools/list") return answer({ tools: [{ name: "greet", inputSchema: { type: "object", required: ["${argument}"] } }] });
    if (method === "tools/call") params.arguments.${argument} ? answer(text("hello")) : ${fail};`);
  const where = project(needing("name"));
  const client = await proxy(where, ["--watch", "."]);
  await client.toolNames();
  expect(textsOf(await client.call("greet", {}))).toEqual(["invalid"]);
  where.edit(needing("who"));
  expect(textsOf(await client.call("greet", { name: "Ada" }))).toEqual([
    "invalid",
    expect.stringMatching(/"required":\["who"\].*call call_server_tool with \{"name":"greet"/s),
  ]);
  expect(await client.text("call_server_tool", { name: "greet", arguments: { who: "Ada" } })).toBe("hello");
  // A client that has called it rightly knows the schema.
  await client.call("greet", { who: "Ada" });
  expect(textsOf(await client.call("greet", {}))).toEqual(["invalid"]);
});

test.each([true, false])(
  "a tool that is registered late is not reported as removed (announced: %s)",
  async (announces) => {
    // Elapsed time is what is tested: the proxy gives a server as long to register as earlier ones took.
    const registering = (names) =>
      bare(`state ??= [];
    if (method === "notifications/initialized") setTimeout(() => {
      state = ${JSON.stringify(names)}.map((name) => ({ name, inputSchema: { type: "object" } }));
      if (${announces}) write({ method: "notifications/tools/list_changed" });
      note({ event: "start" });
    }, 300);
    if (method === "tools/list") return answer({ tools: state });`);
    const where = project(registering(["a", "b"]));
    const client = await proxy(where);
    await expect.poll(where.starts).toHaveLength(1);
    expect(await client.toolNames()).toContain("b");
    for (let round = 0; round < 2; round++) expect(await client.restart()).toContain("unchanged");
    where.edit(registering(["a"]));
    expect((await client.restart()).match(/^Removed.*/gm)).toEqual(["Removed tool b (breaking)"]);
  },
);

test("an empty cursor is a cursor, so our tools are on the first page alone", async () => {
  const page = 'params?.cursor === "" ? { tools: [{ name: "b" }] } : { tools: [{ name: "a" }], nextCursor: "" }';
  const client = await proxy(project(bare(`if (method === "tools/list") return answer(${page});`)));
  expect(await client.toolNames()).toContain("restart_server");
  expect((await client.request("tools/list", { cursor: "" })).result.tools).toEqual([{ name: "b" }]);
});
