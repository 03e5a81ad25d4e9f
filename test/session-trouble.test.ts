import { once } from "node:events";
import { rmSync, symlinkSync } from "node:fs";
import { connect, createServer } from "node:net";
import { dirname } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import { sessionAddress } from "../src/sessions/address.ts";
import { FRAME, onFrames, sendFrame } from "../src/sessions/frames.ts";
import { COMMAND, run, start, startProcess } from "./support/command.ts";
import { isAlive, NODE, project, source, waitFor } from "./support/project.ts";
import { sessionsIn, suspend } from "./support/sessions.ts";

const IS_EXECUTABLE = /reloaderoo-\w+-\w+$/.test(COMMAND[0]);

describe.skipIf(process.platform === "win32")("a suspended session", () => {
  test("times out every command, with or without --timeout, and runs none of them later", async () => {
    const where = project();
    const { open, list, inspect, manage, text } = sessionsIn(where);
    await open();
    const resume = suspend((await list())[0].pid);
    const byDefault = [inspect(["ping"]), manage("stop", "s")];
    for (const command of [
      () => inspect(["call-tool", "count", "--timeout", "300"]),
      () => inspect(["ping", "-qt300"]),
      () => inspect(["ping"], { env: { MCPDEV_PROXY_TIMEOUT: "300" } }),
      ...["stop", "logs", "restart"].map((word) => () => manage(word, "s", "-t", "300")),
    ]) {
      expect(await command()).toMatchObject({ code: 1, stderr: expect.stringMatching(/after 300ms.*suspended/s) });
    }
    expect((await manage("list", "-t", "300")).stderr).toBe("1 session did not answer.\n");
    for (const { stderr } of await Promise.all(byDefault)) expect(stderr).toContain("timed out after 30000ms");
    resume();
    expect([await text("count"), where.starts().length]).toEqual(["1", 1]);
  });

  test("times out a call that was under way", async () => {
    const where = project();
    const { open, list, inspect } = sessionsIn(where);
    await open();
    const [{ pid }] = await list();
    const call = inspect(["call-tool", "hang", "-t", "2000"]);
    await where.reached("hang");
    suspend(pid);
    expect((await call).error).toContain("timed out after 2000ms");
  });
});

test("--timeout bounds a slow restart, but not the wait for the user's own input", async () => {
  const where = project();
  const { open, manage } = sessionsIn(where);
  await open();
  const caller = start(["inspect", "call-tool", "echo", "-p", "-", "--session", "s", "-t", "1000"], where);
  where.edit(source({}, { before: waitFor("go") }));
  expect((await manage("restart", "s", "-t", "2000")).stderr).toMatch(/after 2000ms.*Raise --timeout/s);
  where.release("go");
  await manage("restart", "s");
  caller.child.stdin.end("{}");
  expect(await caller.exited, caller.stderr).toBe(0);
});

describe.skipIf(process.platform === "win32")("a session whose folder was deleted", () => {
  async function opened() {
    const where = project(source(), { "package.json": "{}", "src/a": "" });
    const outside = { dir: dirname(where.dir) };
    const pid = await run(["inspect", "call-tool", "pid", "--session", "s", "--", NODE, "server.mjs"], where);
    const [session] = (await run(["session", "list", "--json"], where)).json;
    onTestFinished(() => void (isAlive(session.pid) && process.kill(session.pid)));
    return { where, outside, pid: pid.json.content[0].text };
  }

  test.each(["project", "project/src", "link"])("is listed, read and stopped by -w %s", async (folder) => {
    const { where, outside, pid } = await opened();
    symlinkSync("project", where.path("../link"));
    rmSync(where.dir, { recursive: true });
    const manage = (...args) => run(["session", ...args, "-w", folder], outside);
    expect((await manage("list", "--json")).json).toMatchObject([{ name: "s" }]);
    expect((await manage("logs", "s")).stdout).toContain("Starting the server");
    expect([(await manage("stop", "s")).code, isAlive(pid)]).toEqual([0, false]);
  });

  // Bun, which the executable runs on, does not start in a deleted folder.
  test.skipIf(IS_EXECUTABLE)("is listed, read and stopped from inside it", async () => {
    const { where, pid } = await opened();
    const script = 'rm -r "$0" && "$@" session list >&2 && "$@" session logs s >&2 && "$@" session stop s';
    const shell = startProcess(["sh", "-c", script, where.dir, ...COMMAND], { dir: where.path("src") });
    await shell.closed;
    expect([await shell.exited, isAlive(pid)], shell.stderr).toEqual([0, false]);
    expect(shell.stderr).toMatch(/background.*Starting the server/s);
  });
});

describe("across versions", () => {
  async function asTerminal(where, identity, ...argv) {
    const socket = connect(sessionAddress(where.dir, "s"));
    const frames = {};
    onFrames(socket, (type, payload) => Object.assign(frames, { [type]: `${frames[type] ?? ""}${payload}` }));
    sendFrame(socket, FRAME.command, JSON.stringify({ argv, cwd: where.dir, env: {}, ...identity }));
    await once(socket, "close");
    return frames;
  }

  test("a session warns an older terminal, refuses a newer protocol, and lets both list and stop it", async () => {
    const where = project();
    const pid = await sessionsIn(where).open();
    const newer = { protocol: 99, version: "9.0.0" };
    const ping = ["inspect", "ping", "--session", "s"];
    expect(await asTerminal(where, {}, ...ping)).toEqual({
      [FRAME.stderr]: expect.stringMatching(/another version.*2\.0\.0 or older.*session stop/),
      [FRAME.stdout]: "{}\n",
      [FRAME.exit]: "0",
    });
    expect(await asTerminal(where, newer, ...ping)).toMatchObject({
      [FRAME.stderr]: expect.stringMatching(/another version.*9\.0\.0.*session stop/),
      [FRAME.exit]: "1",
    });
    for (const identity of [{}, newer])
      expect((await asTerminal(where, identity, "session", "list"))[FRAME.stdout]).toContain('"name":"s"');
    await asTerminal(where, newer, "session", "stop", "s");
    expect(isAlive(pid)).toBe(false);
  });

  test("a terminal names a session of the first protocol, and sends it no flag that it lacks", async () => {
    const where = project();
    const old = createServer((socket) =>
      onFrames(socket, (_, payload) => {
        sendFrame(socket, FRAME.stdout, JSON.parse(payload).argv.join(" "));
        sendFrame(socket, FRAME.exit, "0");
      }),
    ).listen(sessionAddress(where.dir, "s"));
    onTestFinished(() => void old.close());
    expect((await run(["inspect", "ping", "--session", "s"], where)).stderr).toMatch(/another version.*session stop/);
    expect(await run(["session", "stop", "s", "-t", "9000"], where)).toMatchObject({
      code: 0,
      stdout: "session stop s",
      stderr: "",
    });
  });
});
