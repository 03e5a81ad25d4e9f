import { mkdirSync, rmSync } from "node:fs";
import { expect, onTestFinished, test } from "vitest";
import { sessionAddress } from "../src/sessions/address.ts";
import { run, start } from "./support/command.ts";
import { expectGone, freePort, isAlive, NODE, project, SERVER, source } from "./support/project.ts";
import { proxy, rawClient } from "./support/raw-client.ts";
import { sessionsIn, suspend } from "./support/sessions.ts";

const CONFIG = `[run]\ncommand = ${JSON.stringify(NODE)}\nargs = ["server.mjs"]
[build]\ncommand = ${JSON.stringify(NODE)}\nargs = ["-e", "fs.appendFileSync('../builds', 'x')"]`;

function configured(server = source(), name = "dev") {
  const where = project(server, { "reloaderoo.toml": CONFIG });
  const editor = (flags = [], env = {}) => rawClient(start(["dev", ...flags], where, env)).initialize();
  return { where, editor, ...sessionsIn(where, name) };
}

test("a terminal beside an editor uses its server, builds nothing, and cannot stop it", async () => {
  const { where, editor, text, manage } = configured();
  const client = await editor();
  expect([await client.text("count"), await text("count")]).toEqual(["1", "2"]);
  expect(await manage("stop", "dev")).toMatchObject({
    code: 0,
    stdout: expect.stringContaining("belongs to a client"),
  });
  expect([await client.text("count"), where.read("../builds")]).toEqual(["3", "x"]);
});

test("--no-session opens none and --session another, and the last of them counts", async () => {
  const { editor, list } = configured();
  await editor(["--session", "a", "--no-session"]);
  await editor(["--no-session", "--session", "b"]);
  expect(await list()).toMatchObject([{ name: "b", owner: "client" }]);
  expect((await run(["dev", "--no-session=x"])).stderr).toContain("takes no value");
  expect((await run(["dev", "--no-sesion"])).stderr).toContain("--no-session");
  for (const args of [["help", "dev"], ...["bash", "zsh", "fish"].map((shell) => ["completion", shell])])
    expect((await run(args)).stdout).toContain("no-session");
});

test.each([
  ["dev", []],
  ["api", ["--session", "api"]],
])("an editor replaces the background session %s, whose port is free by then", async (name, flags) => {
  const listen = `(await import("node:net")).createServer().listen(${await freePort()}, "127.0.0.1").unref();`;
  const { editor, text, list } = configured(source({}, { before: listen }), name);
  const first = await text("pid");
  const client = await editor(flags);
  expect(await text("pid")).toBe(await client.text("pid"));
  expect([isAlive(first), await list()]).toMatchObject([false, [{ owner: "client", pid: client.child.pid }]]);
});

test("a terminal's open call is not cut off by an editor's arrival", async () => {
  const { where, editor, text, list } = configured();
  const first = await text("pid");
  const caller = start(["inspect", "call-tool", "hang", "--session", "dev"], where);
  await where.reached("hang");
  const client = await editor();
  await client.logged(/held by another process/);
  expect([await text("pid"), caller.child.exitCode]).toEqual([first, null]);
  caller.child.kill();
  await client.logged(/Session 'dev' is open/);
  expect([isAlive(first), await list()]).toMatchObject([false, [{ owner: "client" }]]);
});

test("a background session of another command is left alone", async () => {
  const { editor, text } = configured();
  const first = await text("pid", "--", ...SERVER, "other");
  await (await editor()).logged(/held by another process/);
  expect(await text("pid")).toBe(first);
});

test.each(["SIGTERM", "SIGKILL"])(
  "a second editor is served, and gets the name after the first's %s",
  async (signal) => {
    const { editor, text } = configured();
    const [first, second] = [await editor(), await editor()];
    expect(await text("pid")).toBe(await first.text("pid"));
    expect(await second.text("version")).toBe("one");
    first.child.kill(signal);
    await second.logged(/Session 'dev' is open/);
    expect(await text("pid")).toBe(await second.text("pid"));
  },
);

test.skipIf(process.platform === "win32")("a suspended background session does not hold the editor up", async () => {
  const { editor, text, list } = configured();
  const first = await text("pid");
  const resume = suspend((await list())[0].pid);
  const client = await editor();
  expect(await client.text("version")).toBe("one");
  resume();
  await client.logged(/Session 'dev' is open/);
  await expectGone([first]);
});

test.skipIf(process.platform === "win32")("a session that cannot be opened costs the client nothing", async () => {
  const { where, editor } = configured();
  const address = sessionAddress(where.dir, "dev");
  // The private folder of a user that the process only claims to be is never its own.
  const stranger = 2_000_000 + process.pid;
  where.write("../stranger.cjs", `process.getuid = () => ${stranger};`);
  mkdirSync(address);
  onTestFinished(() => {
    for (const path of [address, `/tmp/reloaderoo-${stranger}`]) rmSync(path, { recursive: true, force: true });
  });
  const env = { NODE_OPTIONS: `--require "${where.path("../stranger.cjs")}"` };
  for (const client of [await editor(), await proxy(where, ["--session", "dev"], { env })]) {
    expect(await client.text("version")).toBe("one");
    await client.logged(/Terminals cannot reach session 'dev'/);
  }
  expect(await (await editor([], env)).toolNames()).toContain("restart_server");
});
