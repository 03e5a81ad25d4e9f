import { linkSync, readdirSync, statSync } from "node:fs";
import { dirname } from "node:path";
import { expect, test } from "vitest";
import { sessionAddress } from "../src/sessions/address.ts";
import { run, start, textOf } from "./support/command.ts";
import { BROKEN, expectGone, isAlive, modern, NODE, project, SERVER, source, waitFor } from "./support/project.ts";
import { proxy, rawProxy } from "./support/raw-client.ts";
import { modernClient, viaProxy } from "./support/sdk-client.ts";
import { bare, loadedBefore, TWO_IMPORTS } from "./support/servers.ts";
import { sessionsIn } from "./support/sessions.ts";

test("a session keeps one server for every call, and can be listed, read, restarted and stopped", async () => {
  const where = project();
  const { open, text, inspect, manage } = sessionsIn(where);
  const pid = await open();
  expect([await text("count"), await text("count"), await text("count", "--", ...SERVER)]).toEqual(["1", "2", "3"]);
  expect((await inspect(["list-tools"])).json.tools).toMatchObject([{ name: "version" }]);
  expect((await inspect(["server-info"])).json).toMatchObject({
    serverInfo: { name: "scripted" },
    capabilities: { tools: {} },
  });
  expect((await inspect(["call-tool", "fail"])).code).toBe(5);
  await text("stderr", "-p", '{"line":"hello log"}');
  expect((await manage("logs", "s", "--grep", "^hello")).stdout).toMatch(/^\[.*\] \[stderr\] hello log\n$/);
  expect((await manage("logs", "s", "--lines", "2")).stdout.split("\n")).toHaveLength(3);
  expect((await manage("list")).stdout).toMatch(/^NAME.*\ns +ready +background +\d+ .*server\.mjs\n$/);

  where.edit({ version: "two", tools: ["version", "fresh"] });
  expect((await manage("restart", "s")).stdout).toContain("Added tool fresh");
  const second = await text("pid");
  expect([await text("version"), isAlive(pid)]).toEqual(["two", false]);
  expect((await manage("stop", "s")).code).toBe(0);
  expect(isAlive(second)).toBe(false);
  expect((await manage("list")).stdout).toBe("No sessions\n");
  expect((await inspect(["ping"])).error).toContain("No session 's' is running");
});

test("a stateless-only server has a session too", async () => {
  const where = project(modern({ legacy: "reject" }));
  const { text, inspect, manage } = sessionsIn(where);
  expect(await text("add", "a=1", "b=2", "--", ...SERVER)).toBe("sum=3");
  expect(await text("confirm", "--elicitation-reply", '{"sure":true}')).toContain('"sure":true');
  await manage("restart", "s");
  expect((await inspect(["server-info"])).json).toMatchObject({
    protocolVersion: "2026-07-28",
    serverInfo: { name: "modern" },
  });
});

test("--watch and --build work in a session, and a broken build or start is an error that can be mended", async () => {
  const where = project(BROKEN);
  const { inspect, text, manage } = sessionsIn(where);
  const first = await inspect([
    "list-tools",
    "--watch",
    "server.mjs",
    "--build",
    `"${NODE}" --check server.mjs`,
    "--",
    ...SERVER,
  ]);
  expect([first.code, first.error]).toEqual([
    1,
    expect.stringMatching(/^MCP error -32603: The build failed[\s\S]*SyntaxError[\s\S]*session restart s/),
  ]);
  where.edit({ version: "two" });
  expect(await text("version")).toBe("two");
  where.edit(BROKEN);
  for (const words of [["call-tool", "version"], ["call-tool", "new", "a=1"], ["list-tools"]])
    expect((await inspect(words)).error).toContain("SyntaxError");
  expect(await manage("restart", "s")).toMatchObject({ code: 1, stderr: expect.stringContaining("SyntaxError") });
});

test("a session takes the flags for watching, and an env file", async () => {
  const where = project(source(), { "a.env": "A=file" });
  linkSync(where.path("server.mjs"), where.path("../twin"));
  const { open, text } = sessionsIn(where);
  const pid = await open("--watch", ".", "--ignore", "notes.js", "--poll", "--no-hooks", "-e", "a.env");
  expect([await text("env", "-p", '{"name":"A"}'), await text("env", "-p", '{"name":"RELOADEROO_HOOK"}')]).toEqual([
    "file",
    "(unset)",
  ]);
  where.write("notes.js", "");
  expect(await text("pid")).toBe(pid);
  // Only polling sees a write through a hard link elsewhere.
  where.write("../twin", source({ version: "two" }));
  expect(await text("version")).toBe("two");
});

test("a session takes the flags for a spare", async () => {
  const where = project(null, TWO_IMPORTS);
  const { open, text, manage } = sessionsIn(where);
  await open("--warm", "--warm-skip", "late");
  await expect.poll(async () => (await manage("logs", "s")).stdout).toContain("spare is ready");
  expect(await loadedBefore(() => manage("restart", "s"), text)).toEqual(["early"]);
});

test("session restart --force does not wait for an open call", async () => {
  const where = project();
  const editor = await proxy(where, ["--session", "s", "--drain-timeout", "300000"]);
  const call = editor.text("hang");
  await where.reached("hang");
  expect((await sessionsIn(where).manage("restart", "s", "--force")).code).toBe(0);
  expect(await call).toContain("interrupted by a reload");
});

test("a different command or different flags for a live name are refused", async () => {
  const { open, inspect } = sessionsIn(project());
  await open();
  expect((await inspect(["ping", "--", ...SERVER, "other"])).error).toMatch(
    /different command[\s\S]*reloaderoo session stop s/,
  );
  expect((await inspect(["ping", "--watch", "."])).error).toContain("different --watch");
  expect((await run(["inspect", "ping", "--watch", ".", "--", ...SERVER])).error).toContain("--watch needs --session");
});

test("a command that cannot start leaves no session", async () => {
  const { inspect, list } = sessionsIn(project());
  expect((await inspect(["ping", "--", "no-such-program"])).error).toContain("Command not found");
  expect(await list()).toEqual([]);
});

test("an idle session ends", async () => {
  const { open, list } = sessionsIn(project());
  await expectGone([await open("--idle-timeout", "300")]);
  await expect.poll(list).toEqual([]);
});

test("names belong to a project, are found from its subfolders, and their sockets are private", async () => {
  const [one, two] = [project(source(), { "package.json": "{}", "src/a": "" }), project()];
  const [first, second] = [await sessionsIn(one).open(), await sessionsIn(two).open()];
  expect(first).not.toBe(second);
  const ask = async (where, ...flags) =>
    textOf((await run(["inspect", "call-tool", "pid", "--session=s", ...flags], where)).json);
  expect(await ask({ dir: one.path("src") })).toBe(first);
  expect(await ask(two, "-w", one.dir)).toBe(first);
  expect((await sessionsIn(one).list("--all")).map(({ dir }) => dir)).toEqual(
    expect.arrayContaining([one.dir, two.dir]),
  );
  const address = sessionAddress(one.dir, "s");
  expect([statSync(address).mode & 0o077, statSync(dirname(address)).mode & 0o077]).toEqual([0, 0]);
});

test("simultaneous first calls start one server, also over a stale socket", async () => {
  const where = project(source({ linger: true }));
  const { open, list } = sessionsIn(where);
  for (const round of [1, 2]) {
    const pids = new Set(await Promise.all([open(), open(), open()]));
    expect([pids.size, where.starts().length]).toEqual([1, round]);
    if (round === 2) return;
    const [{ pid }] = await list();
    process.kill(pid, "SIGKILL");
    await expectGone([pid, ...pids]);
    expect(statSync(sessionAddress(where.dir, "s")).isSocket()).toBe(true);
  }
});

test("files and stdin are read by the caller, and large output arrives whole", async () => {
  const where = project(source(), { "args.json": '\uFEFF{"n":9007199254740993}\r\n' });
  const { open, text, inspect } = sessionsIn(where);
  await open();
  expect(await text("line", "-p", "@args.json")).toContain("9007199254740993");
  expect(textOf((await inspect(["call-tool", "echo", "-p", "-"], { input: '{"a":"é"}' })).json)).toBe('{"a":"é"}');
  expect((await inspect(["call-tool", "echo", "-p", "@nope"])).error).toContain("File not found");
  expect(await text("big", "-p", '{"bytes":5000000}')).toHaveLength(5_000_000);
});

test("a caller that gives up cancels its call", async () => {
  const where = project();
  const { open, text } = sessionsIn(where);
  await open();
  const caller = start(["inspect", "call-tool", "hang", "--session", "s"], where);
  await where.reached("hang");
  caller.child.kill("SIGKILL");
  await expect
    .poll(() => where.received("notifications/cancelled"))
    .toMatchObject([{ params: { requestId: where.calls("hang")[0].id } }]);
  expect(await text("version")).toBe("one");
});

test("a terminal shares an editor's server, and the editor notices nothing but the reload", async () => {
  const where = project();
  const { text, inspect, manage } = sessionsIn(where);
  const editor = await proxy(where, ["--session", "s", "--name", "p"]);
  expect(await editor.text("p_count")).toBe("1");
  expect(await text("count")).toBe("2");
  expect((await inspect(["list-tools"])).json.tools).toMatchObject([{ name: "version" }]);
  expect((await inspect(["call-tool", "ticks", "-p", '{"steps":1,"ms":1}'])).stderr).toBe("[progress] 1\n");
  const log = '{"method":"notifications/message","params":{"level":"info","data":"hi"}}';
  expect((await inspect(["call-tool", "notify", "-p", log])).stderr).toBe("[info] hi\n");
  expect(await text("ask", "-p", '{"method":"sampling/createMessage"}', "--sampling-reply", "yo")).toContain(
    '"text":"yo"',
  );
  expect((await manage("stop", "s")).stderr).toContain("Disconnect that client");
  expect((await manage("restart", "s")).code).toBe(0);
  expect(await editor.text("p_count")).toBe("1");
  expect(editor.messages.map(({ id, method }) => id ?? method)).toEqual([1, 2, "notifications/tools/list_changed", 3]);

  editor.child.stdin.end();
  await editor.exited;
  const address = sessionAddress(where.dir, "s");
  expect(readdirSync(dirname(address)).filter((name) => address.endsWith(name))).toEqual([]);
});

test("an editor that speaks after a terminal gets a server that has heard its own handshake", async () => {
  const where = project();
  const editor = rawProxy(where, ["--session", "s"]);
  await editor.logged(/Session 's' is open/);
  expect(await sessionsIn(where).text("count")).toBe("1");
  await editor.initialize();
  expect(await editor.text("count")).toBe("1");
  expect(where.received("initialize").map(({ params }) => params.clientInfo.name)).toEqual([
    "reloaderoo-inspector",
    "raw",
  ]);
  expect(editor.messages.map(({ id }) => id)).toEqual([1, 2]);
});

test("a probing client's short-lived twin does no harm", async () => {
  const where = project(modern());
  const editor = await modernClient(viaProxy(SERVER, ["--session", "s"]), where);
  await editor.listTools();
  const { list, text } = sessionsIn(where);
  await expect.poll(list).toHaveLength(1);
  expect(await text("version")).toBe("one");
  expect(editor.errors).toEqual([]);
});

test("proxy --session takes a name over when its holder ends", async () => {
  const where = project();
  const { open, text, manage } = sessionsIn(where);
  await open();
  const editor = await proxy(where, ["--session", "s"]);
  await editor.logged(/held by another process/);
  await manage("stop", "s");
  await editor.logged(/Session 's' is open/);
  expect(await text("pid")).toBe(await editor.text("pid"));
});

test("a timed-out call's late answer does not go to the next command", async () => {
  const where = project(
    bare(
      `if (params?.name === "first") state = () => answer(text("answer of first"));
      if (params?.name === "second") state();
      if (method === "tools/call" && params.name !== "first") answer(text("answer of " + params.name));`,
    ),
  );
  const { inspect, text } = sessionsIn(where);
  await text("open", "--", ...SERVER);
  expect((await inspect(["call-tool", "first", "-t", "300"])).error).toMatch(/timed out/);
  expect(await text("second")).toBe("answer of second");
});

test("a terminal's call during a reload does not take the editor's roots away", async () => {
  const server = bare(`
      if (id === "roots") state(text(JSON.stringify(result.roots)));
      if (method === "tools/call") {
        state = answer;
        write({ id: "roots", method: "roots/list" });
      }`);
  const where = project(server);
  const client = rawProxy(where, ["--session", "s", "--watch", "."]);
  const answered = new Set();
  client.child.stdout.on("data", () => {
    for (const { id, method } of client.messages) {
      if (method === "roots/list" && !answered.has(id))
        client.send({ id, result: { roots: [{ uri: "file:///editor" }] } });
      if (method === "roots/list") answered.add(id);
    }
  });
  await client.initialize({ capabilities: { roots: {} } });
  expect(await client.text("roots")).toContain("editor");
  where.edit(`${server} // edited`);
  expect(await sessionsIn(where).text("roots")).toContain("editor");
  expect(await client.text("roots")).toContain("editor");
});

test("a terminal's commands do not repeat a request id", async () => {
  const where = project();
  const { open, text } = sessionsIn(where);
  await open();
  await text("pid");
  await text("pid");
  expect(new Set(where.calls("pid").map(({ id }) => id)).size).toBe(3);
});

test("a stateless-only server that starts so slowly that a terminal sends both openings", async () => {
  const where = project(source({ era: "stateless" }, { before: waitFor("go") }));
  const silentEditor = rawProxy(where, ["--session", "s", "--debug"]);
  await silentEditor.logged(/Session 's' is open/);
  const version = sessionsIn(where).text("version");
  await silentEditor.logged(/server\/discover/);
  where.release("go");
  expect(await version).toBe("one");
});

test("a stateless-only server that was broken at first can be mended", async () => {
  const where = project(BROKEN);
  const { inspect, manage } = sessionsIn(where);
  expect((await inspect(["call-tool", "version", "--", ...SERVER])).code).toBe(1);
  where.edit({ era: "stateless" });
  await manage("restart", "s");
  const result = await inspect(["call-tool", "version"]);
  expect(result.code, result.stderr).toBe(0);
});
