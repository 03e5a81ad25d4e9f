import { expect, test } from "vitest";
import { run, start } from "./support/command.ts";
import { project, SERVER, source } from "./support/project.ts";
import { proxy, rawClient } from "./support/raw-client.ts";
import { bare } from "./support/servers.ts";

test("--name prefixes every tool on every page, ours too, and nothing else", async () => {
  const where = project(source({ tools: ["a", "version"], prompts: ["p"], pageSize: 1 }));
  const client = await proxy(where, ["-n", "my"]);
  expect(await client.toolNames()).toEqual(["my_a", "my_restart_server", "my_get_server_logs", "my_call_server_tool"]);
  expect((await client.request("tools/list", { cursor: "1" })).result.tools).toMatchObject([{ name: "my_version" }]);
  expect((await client.request("prompts/list")).result.prompts).toEqual([{ name: "p" }]);
  expect(await client.text("my_version")).toBe("one");
  where.edit({ tools: ["my_b"] });
  expect(await client.text("my_restart_server")).toMatch(/Added tool my_my_b[\s\S]*my_call_server_tool/);
  expect(JSON.parse(await client.text("my_call_server_tool", { name: "my_my_b" })).name).toBe("my_b");
  expect(JSON.parse(await client.text("my_my_b")).name).toBe("my_b");
});

test("a prefix that a model's API would refuse is refused", async () => {
  expect((await run(["-n", "my.server", ...SERVER])).stderr).toContain("--name must be letters, digits, _ or -");
});

test("env files as people save them give every key its value, and are read at each reload", async () => {
  const where = project(source(), {
    "a.env":
      '\uFEFFFIRST=1\r\nT=a=b==\r\nbare\r\nK="v" # or "w"\r\n# comment\r\n export  SPACED = crème brûlée \r\nBOTH=a\r\nSET=file',
    "b.env": "BOTH=b",
  });
  const client = await proxy(where, ["-e", "a.env", "--env-file", "b.env"], { env: { SET: "inherited" } });
  const expected = { FIRST: "1", T: "a=b==", K: "v", SPACED: "crème brûlée", BOTH: "b", SET: "inherited" };
  for (const [name, value] of Object.entries(expected)) expect(await client.text("env", { name })).toBe(value);
  where.write("b.env", "BOTH=c");
  expect(await client.text("env", { name: "BOTH" })).toBe("b");
  await client.restart();
  expect(await client.text("env", { name: "BOTH" })).toBe("c");
});

test("an env file is watched when anything is, even if git ignores it", async () => {
  const where = project(source(), { ".env": "A=1", ".gitignore": ".env" });
  const client = await proxy(where, ["-e", ".env", "--watch", "server.mjs"]);
  await client.call("version");
  where.write(".env", "A=2");
  expect(await client.text("env", { name: "A" })).toBe("2");
});

test("a missing env file is an error", async () => {
  const { code, stderr } = await run(["-e", "nope.env", ...SERVER], project());
  expect([code, stderr]).toEqual([1, expect.stringMatching(/File not found: .*nope\.env/)]);
});

test("-d traces every message in mcpipe's format, with secrets masked and huge messages cut", async () => {
  const where = project(source(), { ".env": "TOKEN='s3cr\\et\"value'\nSHORT=visible" });
  const client = await rawClient(
    start(["-d", "-n", "my", "-e", ".env", "-f", "log", ...SERVER, "--config", "x"], where),
  ).initialize();
  await client.toolNames();
  expect(JSON.parse(await client.text("my_whereabouts")).argv).toEqual(["--config", "x"]);
  expect(await client.text("my_env", { name: "TOKEN" })).toBe('s3cr\\et"value');
  await client.call("my_echo", { a: 's3cr\\et"value'.repeat(2000) });
  await client.call("my_env", { name: "SHORT" });
  await client.call("my_big", { bytes: 2 << 20 });
  await client.logged(/xxx… \(cut: 2 MiB in all\)/);
  expect(client.stderr).toMatch(
    /^\[\d{4}-\d\d-\d\d \d\d:\d\d:\d\d\.\d{3}\] \[my_CLIENT→SERVER\] \{"jsonrpc":"2\.0","id":1,"method":"initialize"/m,
  );
  expect(client.stderr).toMatch(
    /\[my_TRANSFORM\] Tool names prefixed with: my_\n.*\[my_SERVER→CLIENT\] \(Modified\) \{.*my_version/,
  );
  expect(client.stderr).toMatch(/\[my_CLIENT→SERVER\] \(Modified\) \{.*"name":"whereabouts"/);
  expect(client.stderr).toContain('"text":"visible"');
  expect(client.stderr + where.read("log")).not.toContain("s3cr");
});

test("-d before a whole number is the restart delay", async () => {
  const report = async (...flags) => (await run(["--dry-run", ...flags, ...SERVER], project())).stderr;
  expect(await report("-d", "250")).toMatch(/Log Level: info[\s\S]*Restart Delay: 250ms/);
  expect(await report("-d", "--")).toMatch(/Log Level: debug[\s\S]*Restart Delay: 1\.0s/);
});

test("a command needs no --, but our own commands' names win", async () => {
  const client = await rawClient(start(["node", "server.mjs", "-q", "--", "x"], project())).initialize();
  expect(JSON.parse(await client.text("whereabouts")).argv).toEqual(["-q", "--", "x"]);
  expect((await run(["-q", "info"])).stderr).toContain("Flags go after the command");
  expect((await run(["inspekt", "ping"])).stderr).toContain("Did you mean inspect");
});

test.each([
  ["Go", "postgres://u:hunter2pass@db/x?a=1&b=2", "postgres://u:hunter2pass@db/x?a=1\\u0026b=2"],
  ["Python", "hunter2pass-\u00e9", "hunter2pass-\\u00e9"],
])("the trace masks a secret as %s escapes it", async (_, secret, escaped) => {
  const where = project(
    bare(
      `if (method === "tools/call") fs.writeSync(1, '{"jsonrpc":"2.0","id":' + id + ',"result":{"content":[{"type":"text","text":"' + ${JSON.stringify(escaped)} + '"}]}}\\n');`,
    ),
    { ".env": `SECRET=${secret}\n` },
  );
  const client = await proxy(where, ["--debug", "-e", ".env", "-f", "../log"]);
  expect(await client.text("show")).toBe(secret);
  expect(where.read("../log").match(/.*hunter2pass.*/)?.[0]).toBeUndefined();
});

test("an inherited variable whose name says that it is secret is masked too", async () => {
  const client = await proxy(project(), ["--debug"], { env: { MY_API_KEY: "hunter2hunter2" } });
  await client.call("env", { name: "MY_API_KEY" });
  await client.logged(/"text":"\[hidden\]"/);
  expect(client.stderr).not.toContain("hunter2");
});
