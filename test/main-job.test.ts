// One test of each job, for every runtime and system. Nothing here may need a POSIX shell or signal handler.
import { delimiter } from "node:path";
import { expect, test } from "vitest";
import { handshakeServer, statelessServer } from "./fixtures/http-servers.mjs";
import { COMMAND, run, textOf } from "./support/command.ts";
import { BROKEN, expectGone, isAlive, modern, NODE, project, SERVER, source } from "./support/project.ts";
import { proxy } from "./support/raw-client.ts";
import { CLIENTS, sdkClient, viaProxy } from "./support/sdk-client.ts";
import { sessionsIn } from "./support/sessions.ts";

const call = (client, name, input = {}) => client.callTool({ name, arguments: input });

test.each(CLIENTS)("a %s client edits, breaks and mends a server on one connection", async (_, connect) => {
  const where = project(modern());
  const client = await connect([...COMMAND, "proxy", "--", ...SERVER], where);
  expect(textOf(await call(client, "version"))).toBe("one");

  where.edit(BROKEN);
  const failed = await call(client, "restart_server");
  expect(failed.isError).toBe(true);
  expect(textOf(failed)).toContain("SyntaxError");

  where.edit(modern({ version: "two", extraTool: "fresh" }));
  expect(textOf(await call(client, "restart_server"))).toContain("fresh");
  expect(textOf(await call(client, "version"))).toBe("two");
  expect((await client.listTools()).tools.map(({ name }) => name)).toContain("fresh");
  expect(client.errors).toEqual([]);
});

test("a restart ends the old process, and the end of input ends the new one", async () => {
  const client = await proxy(project(source({ linger: true })));
  const old = await client.text("pid");
  await client.restart();
  const current = await client.text("pid");
  await expectGone([old]);
  expect(isAlive(current)).toBe(true);
  client.child.stdin.end();
  expect(await client.exited).toBe(0);
  await expectGone([current]);
});

test("a save is built and served", async () => {
  const where = project(null, {
    "src/server.mjs": source(),
    "build.mjs": `import { copyFileSync } from "node:fs"; copyFileSync("src/server.mjs", "built.mjs");`,
  });
  const flags = ["--watch", "src", "--build", `"${NODE}" build.mjs`];
  const client = await proxy(where, flags, { command: [NODE, "built.mjs"] });
  expect(await client.text("version")).toBe("one");
  where.write("src/server.mjs", source({ version: "two" }));
  await expect.poll(() => client.text("version")).toBe("two");
});

test("after a leading --, every word belongs to the server", async () => {
  const words = ["--help", "--", "two words", "", 'a "quote"', "--watch"];
  const client = await sdkClient(viaProxy([...SERVER, ...words]), project());
  expect(JSON.parse(textOf(await call(client, "whereabouts"))).argv).toEqual(words);
});

test("inspect prints a result, and tells a failed tool by its exit code", async () => {
  const where = project();
  const echoed = await run(["inspect", "call-tool", "echo", "--params", '{"a":"é"}', "--", ...SERVER], where);
  expect(echoed.code).toBe(0);
  expect(textOf(echoed.json)).toBe('{"a":"é"}');
  expect((await run(["inspect", "call-tool", "fail", "--", ...SERVER], where)).code).toBe(5);
  await expectGone(where.starts().map(({ pid }) => pid));
});

test("a session keeps one server between commands until it is stopped", async () => {
  const sessions = sessionsIn(project());
  const pid = await sessions.open();
  expect([await sessions.text("count"), await sessions.text("count")]).toEqual(["1", "2"]);
  expect((await sessions.manage("stop", "s")).code).toBe(0);
  await expectGone([pid]);
});

test("a call that is kept as a test passes, and fails once the answer has changed", async () => {
  const where = project();
  const sessions = sessionsIn(where);
  await sessions.open();
  expect(await sessions.text("version")).toBe("one");
  const { number } = (await sessions.manage("calls", "s", "--json")).json.find(({ name }) => name === "version");
  expect((await sessions.manage("calls", "s", String(number), "--save", "kept.mcp.yaml")).code).toBe(0);
  const runTests = () => run(["test", "--", ...SERVER], where);
  expect(await runTests()).toMatchObject({ code: 0, stdout: expect.stringContaining("Tests  1 passed (1)") });
  where.edit({ version: "two" });
  expect(await runTests()).toMatchObject({ code: 1, stdout: expect.stringMatching(/- ?one\n\+ ?two/) });
});

test.each([
  ["handshake", handshakeServer],
  ["stateless", statelessServer],
])("inspect --url calls a %s server", async (_, serve) => {
  const { url } = await serve();
  const called = await run(["inspect", "call-tool", "add", "--params", '{"a":1,"b":2}', "--url", url]);
  expect(textOf(called.json)).toBe("sum=3");
});

test("check passes a server that matches its snapshot, and fails one that lost a tool", async () => {
  const where = project(source({ tools: ["version", "echo"] }));
  const check = (...flags) => run(["check", "--snapshot", "snapshot.json", ...flags, "--", ...SERVER], where);
  expect(await check("--update")).toMatchObject({ code: 0 });
  expect(await check()).toMatchObject({ code: 0 });
  where.edit({ tools: ["version"] });
  expect(await check()).toMatchObject({ code: 1, stdout: expect.stringContaining("echo") });
});

test("processes starts a program, reads its output and stops it", async () => {
  const app = { command: NODE, args: ["app.mjs"], readyPattern: "^up as" };
  const where = project(null, {
    "app.mjs": `console.log("up as " + process.pid); setInterval(() => {}, 1000);`,
    "rewatch.config.json": JSON.stringify({ processes: { app } }),
  });
  const client = await sdkClient([...COMMAND, "processes"], where);
  await call(client, "restart_process", { name: "app" });
  const [, pid] = /up as (\d+)/.exec(textOf(await call(client, "get_process_logs", { name: "app" })));
  expect(isAlive(pid)).toBe(true);
  await call(client, "stop_process", { name: "app" });
  await expectGone([pid]);
});

test("SIGKILL leaves neither a stubborn server nor its child", async () => {
  const before = `
    import { spawn } from "node:child_process";
    const helper = spawn(process.execPath, ["-e", "setInterval(() => {}, 1000)"], { stdio: "ignore" });
    process.env.HELPER = helper.pid;`;
  const client = await proxy(project(source({ linger: true, ignoreTerm: true }, { before })));
  const pids = [await client.text("pid"), await client.text("env", { name: "HELPER" })];
  expect(pids.filter(isAlive)).toEqual(pids);
  client.child.kill("SIGKILL");
  await expectGone(pids);
});

test("a launcher script is found by its bare name, and its arguments stay text", async () => {
  const where = project();
  where.write("bin/launch", `#!/bin/sh\nexec "${NODE}" server.mjs "$@"\n`, 0o755);
  where.write("bin/launch.cmd", `@"${NODE}" server.mjs %*\r\n`);
  const env = { PATH: where.path("bin") + delimiter + process.env.PATH };
  const { json } = await run(["inspect", "call-tool", "whereabouts", "--", "launch", "a b", "c&d"], where, { env });
  expect(JSON.parse(textOf(json)).argv).toEqual(["a b", "c&d"]);
});
