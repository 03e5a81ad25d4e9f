import { describe, expect, test } from "vitest";
import { expectGone, isAlive, NODE, project, SERVER, source } from "./support/project.ts";
import { proxy } from "./support/raw-client.ts";

const stubborn = () =>
  project(source({ linger: true, ignoreTerm: true }), {
    "package.json": JSON.stringify({ scripts: { serve: "node server.mjs" } }),
  });

const LAUNCHERS = [
  ["directly", SERVER],
  ["through sh -c", ["sh", "-c", `"${NODE}" server.mjs; true`]],
  ["through npm run", ["npm", "run", "serve"]],
];
const ENDINGS = [
  ["the end of stdin", (child) => child.stdin.end(), 0],
  ["a closed stdout", (child) => child.stdout.destroy(), 0],
  ["SIGINT", (child) => child.kill("SIGINT"), 0],
  ["SIGTERM", (child) => child.kill("SIGTERM"), 0],
  ["SIGHUP", (child) => child.kill("SIGHUP"), 0],
  ["SIGKILL", (child) => child.kill("SIGKILL"), "SIGKILL"],
];

describe.each(LAUNCHERS)("a stubborn server started %s", (_, command) => {
  test.each(ENDINGS)("ends with its whole tree on %s", async (_name, end, status) => {
    const client = await proxy(stubborn(), [], { command });
    const pids = [await client.text("pid")];
    if (process.platform === "linux" || status === 0) pids.push(await client.text("daemon"));
    expect(pids.filter(isAlive)).toEqual(pids);
    end(client.child);
    expect(await client.exited).toBe(status);
    await expectGone(pids);
  });
});

test("each restart ends the server beneath its launcher, and its end of input is waited for only once", async () => {
  const where = project(source({ linger: true }));
  const client = await proxy(where, [], { command: LAUNCHERS[1][1] });
  for (let round = 0; round < 3; round++) {
    const pids = [await client.text("pid"), await client.text("daemon")];
    await client.restart();
    expect(pids.filter(isAlive)).toEqual([]);
  }
  const [first] = where.starts();
  const ending = where.journal().filter(({ pid, event }) => pid === first.pid && event !== "received");
  expect(ending.map(({ event }) => event)).toEqual(["start", "end of input", "SIGTERM"]);
});

test("a server that leaves at the end of its input gets no signal", async () => {
  const where = project();
  const client = await proxy(where);
  await client.restart();
  expect(where.journal().flatMap(({ event }) => (event === "received" ? [] : event))).toEqual([
    "start",
    "end of input",
    "start",
  ]);
});

test.runIf(process.platform === "linux")("what a crashed server left running is ended", async () => {
  const client = await proxy(project(), ["--no-auto-restart"]);
  const daemon = await client.text("daemon");
  await client.call("crash");
  await expectGone([daemon]);
});

test("a call that is open when the proxy ends is answered", async () => {
  const where = project();
  const client = await proxy(where);
  const open = client.call("hang");
  await where.reached("hang");
  client.child.kill();
  expect((await open).error.message).toContain("ended before this was answered");
});
