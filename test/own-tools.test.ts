import { expect, test } from "vitest";
import { textOf } from "./support/command.ts";
import { project, source } from "./support/project.ts";
import { proxy } from "./support/raw-client.ts";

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
  expect(passage.inputSchema).toMatchObject({ required: ["name"], properties: { arguments: { type: "object" } } });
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
  expect(await lines({ since })).toEqual(["second", "third"]);
  expect(await lines({ lines: 1 })).toEqual(["third"]);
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
