import { rmSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { describe, expect, onTestFinished, test } from "vitest";
import { sessionAddress } from "../src/sessions/address.ts";
import { start } from "./support/command.ts";
import { listening, open, rawSession } from "./support/http.ts";
import { NODE, project, source } from "./support/project.ts";
import { rawClient } from "./support/raw-client.ts";
import { LINUX, processesOf } from "./support/resources.ts";
import { sessionsIn } from "./support/sessions.ts";
import { LONG, report, SOAK } from "./support/soak.ts";

const ROUNDS = SOAK ? 10 : 1;
const GONE_WITHIN_MS = 3000;

const digIn = (role) =>
  `await (await import("${new URL("fixtures/stubborn.mjs", import.meta.url)}")).digIn("${role}");`;
const HANG = "await new Promise(() => {});";
const stubborn = (fixture, options = {}, then = "") =>
  `import dependency from "dependency";\n${source({ ignoreTerm: true, ...options }, { fixture, before: `${digIn("server")} ${then}` })}`;
const noted = (where, event, times = 1) =>
  expect.poll(() => where.journal().filter((entry) => entry.event === event).length).toBeGreaterThanOrEqual(times);
const logged = (where, pattern) => expect.poll(() => where.read("../log")).toMatch(pattern);

const ON_A_PORT = 'args = ["server.mjs", "{port}"]\nurl = "http://127.0.0.1:{port}/mcp"';

/** Limits are long, so that a phase lasts until the kill. */
const config = ({ warm = false, fixture = "scripted" }) => `warm = ${warm}
[run]
command = ${JSON.stringify(NODE)}
${fixture === "scripted" ? 'args = ["server.mjs"]' : ON_A_PORT}
[build]
command = "sh"
args = ["-c", "if [ -e build.mjs ]; then node build.mjs; fi"]
[watch]
default_paths = ["watched"]
[proxy]
log_file = "../log"
drain_timeout = 300000
restart_timeout = 300000
restart_delay = 60000
`;

const OWNERS = {
  async "the proxy"(where) {
    const client = await rawClient(start(["dev"], where)).initialize();
    await client.call("version");
    return { pid: client.child.pid, call: client.call, restart: () => client.call("restart_server") };
  },
  async "a listener"(where) {
    const { url, child } = await listening(where, ["dev", "--listen", "0"]);
    const session = await rawSession(url);
    await open(url, { headers: session.headers });
    await session.call("version");
    // The kill breaks off the calls that are left open.
    const call = (tool) => session.call(tool).catch(() => {});
    return { pid: child.pid, call, restart: () => call("restart_server") };
  },
  async "a session"(where) {
    const { text, list, inspect, manage } = sessionsIn(where);
    const address = sessionAddress(where.dir, "s");
    onTestFinished(() => rmSync(address, { force: true }));
    await text("version");
    const [{ pid }] = await list();
    return { pid, call: (tool) => inspect(["call-tool", tool]), restart: () => manage("restart", "s") };
  },
};

/** Each brings a ready server's owner into one phase. Calls are left open, as they would be. */
const RELOAD_PHASES = {
  ready: () => {},
  async building(where, { restart }) {
    where.write("build.mjs", digIn("build"));
    restart();
    await noted(where, "build");
  },
  async "after a broken build"(where, { restart }) {
    where.write("build.mjs", `${digIn("build")} process.exit(1);`);
    await restart();
    await logged(where, /The build failed/);
  },
  async draining(where, { call, restart }) {
    call("hang");
    await where.reached("hang");
    restart();
    await logged(where, /Reloading/);
  },
  async stopping(where, { restart }) {
    restart();
    await noted(where, "SIGTERM");
  },
  async starting(where, { restart, fixture }) {
    where.edit(stubborn(fixture, {}, HANG));
    restart();
    await noted(where, "server", 2);
  },
  async replaying(where, { restart, fixture }) {
    where.edit(stubborn(fixture, { on: { initialize: "ignore" } }));
    restart();
    await expect.poll(() => where.received("initialize")).toHaveLength(2);
  },
  async "after a crash"(where, { call }) {
    await call("crash");
    await logged(where, /exited with code 7/);
  },
  "with a spare loading": (where, { pid }) =>
    expect.poll(() => processesOf(where, pid).map(({ command }) => command.trim())).toContain("loading spare"),
  "with a spare waiting": (where) => logged(where, /spare is ready/),
  async "shutting down"(where, { pid, fixture }) {
    process.kill(pid, "SIGTERM");
    await noted(where, fixture === "scripted" ? "end of input" : "SIGTERM");
  },
};

/** In a spare it outlasts SIGTERM, and can be made to load for ever. It may write no file, so its title tells of it. */
const dependency = (hangs) => `process.on("SIGTERM", () => {});
if (require("fs").existsSync("../journal") && require("fs").readFileSync("../journal", "utf8").includes('"start"') && ${hangs}) {
  process.title = "loading spare";
  Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0);
}`;

const PROCESS_PHASES = {
  async starting(where, { call }) {
    call("restart_process", { name: "slow" });
    await noted(where, "process", 2);
  },
  running: () => {},
  async restarting(where, { call }) {
    call("restart_process", { name: "app" });
    await noted(where, "SIGTERM");
  },
  async stopping(where, { call }) {
    call("stop_all");
    await noted(where, "SIGTERM");
  },
  async "after an exit"(_where, { call }) {
    await call("restart_process", { name: "brief" });
  },
  async "shutting down"(where, { child }) {
    child.stdin.end();
    await noted(where, "SIGTERM");
  },
};

function kill(pid) {
  try {
    process.kill(pid, "SIGKILL");
  } catch {
    // One that was shutting down may have got there first.
  }
}

/** A project whose processes end with the test, even when they should have ended before. */
function guardedProject(server, files) {
  const where = project(server, files);
  onTestFinished(() => {
    for (const { pid } of processesOf(where)) kill(pid);
  });
  return where;
}

/** Gives how long the last process outlived its owner. */
async function killAndExpectNothingLeft(where, pid) {
  kill(pid);
  const killedAt = performance.now();
  await expect.poll(() => processesOf(where, pid), { timeout: GONE_WITHIN_MS, interval: 100 }).toEqual([]);
  return performance.now() - killedAt;
}

/** Side by side, because most of the time goes in waiting out stubborn processes. */
async function inEach(owner, phases, scenario) {
  const times = [];
  for (let round = 0; round < ROUNDS; round++) {
    const outcomes = await Promise.allSettled(phases.map(scenario));
    const failures = outcomes.flatMap(({ reason }, index) =>
      reason ? { phase: phases[index], error: reason.message, found: reason.actual } : [],
    );
    expect(failures).toEqual([]);
    times.push(...outcomes.map(({ value }) => value));
  }
  report(`${owner}: ${times.length} kills, all gone within ${Math.round(Math.max(...times))} ms`);
}

describe.runIf(LINUX)("SIGKILL leaves no process behind", LONG, () => {
  test.each([
    ["the proxy", "scripted"],
    ["a session", "scripted"],
    ["a listener", "scripted"],
    ["the proxy", "plain-http"],
    ["a listener", "plain-http"],
  ])("%s of the %s server, in each phase of a reload", (name, fixture) =>
    inEach(`${name} of the ${fixture} server`, Object.keys(RELOAD_PHASES), async (phase) => {
      const where = guardedProject(stubborn(fixture), {
        "reloaderoo.toml": config({ warm: phase.includes("spare"), fixture }),
        "node_modules/dependency/index.js": dependency(phase === "with a spare loading"),
      });
      const owner = await OWNERS[name](where);
      // The owner, its watchdog, the server and two helpers: this shows that what is left would be found.
      expect(processesOf(where, owner.pid).length).toBeGreaterThanOrEqual(5);
      await RELOAD_PHASES[phase](where, { ...owner, fixture });
      return killAndExpectNothingLeft(where, owner.pid);
    }),
  );

  test("processes, in each phase of a process's life", () =>
    inEach("processes", Object.keys(PROCESS_PHASES), async (phase) => {
      const run = (file) => ({ command: NODE, args: [file], readyPattern: "^up$" });
      const processes = { app: run("app.mjs"), slow: run("slow.mjs"), brief: run("brief.mjs") };
      const where = guardedProject(null, {
        "rewatch.config.json": JSON.stringify({ processes }),
        "app.mjs": source({ ignoreTerm: true }, { before: `${digIn("process")} setImmediate(console.log, "up");` }),
        "slow.mjs": digIn("process"),
        "brief.mjs": `${digIn("process")} process.exit(1);`,
      });
      const client = await rawClient(start(["processes"], where)).initialize();
      expect(await client.text("restart_process", { name: "app" })).toContain("started successfully");
      await PROCESS_PHASES[phase](where, client);
      return killAndExpectNothingLeft(where, client.child.pid);
    }));

  test("the proxy, at any moment of one reload after another", () =>
    inEach("the proxy at random", ["cold", "cold", "warm", "warm"], async (mode) => {
      const daemon = 'import { spawn } from "node:child_process"; spawn("sleep", ["600"], { detached: true }).unref();';
      const where = guardedProject(source({ linger: true }, { before: daemon }), {
        "reloaderoo.toml": config({ warm: mode === "warm" }),
      });
      const { pid, restart } = await OWNERS["the proxy"](where);
      await restart();
      const again = () => restart().then(again, () => {});
      again();
      // The moment is the random input: the gaps between phases have no event.
      await sleep(Math.random() * 500);
      return killAndExpectNothingLeft(where, pid);
    }));
});
