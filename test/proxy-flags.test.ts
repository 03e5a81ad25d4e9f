import { linkSync, statSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { run, start } from "./support/command.ts";
import { NODE, project, SERVER, source, waitFor } from "./support/project.ts";
import { ENVELOPE, proxy, rawClient, rawProxy } from "./support/raw-client.ts";
import { loadedBefore, TWO_IMPORTS } from "./support/servers.ts";

/** Each way to give a setting starts a proxy from what it takes of `[flags, variable, value, key]`. */
const WAYS = {
  flag: (where, [flags], more = []) => rawProxy(where, [...flags, ...more]),
  variable: (where, [, name, value], more = []) => rawProxy(where, more, { env: { [`MCPDEV_PROXY_${name}`]: value } }),
  key(where, setting, more = []) {
    const command = `run.command = ${JSON.stringify(NODE)}\nrun.args = ["server.mjs"]`;
    where.write("reloaderoo.toml", `${command}\n${setting.at(-1)}`);
    return rawClient(start(["dev", ...more], where));
  },
};

describe.each(Object.entries(WAYS))("as a %s", (_, way) => {
  const proxyWith = (...given) => way(...given).initialize();

  test("the working directory is the server's", async () => {
    const where = project(null, { "sub/server.mjs": source() });
    const client = await proxyWith(where, [["--working-dir", "sub"], "CWD", "sub", 'run.cwd = "sub"']);
    expect(JSON.parse(await client.text("whereabouts")).cwd).toBe(where.path("sub"));
  });

  test("the log level hides our lines and not the server's", async () => {
    const client = await proxyWith(project(), [["-l", "error"], "LOG_LEVEL", "error", 'proxy.log_level = "error"']);
    await client.call("crash");
    await client.logged(/out of cheese[\s\S]*\[ERROR {3}\] The server exited/);
    expect(client.stderr).not.toContain("[INFO");
  });

  test("debug beats the log level", async () => {
    const client = await proxyWith(
      project(),
      [["--debug"], "DEBUG_MODE", "Yes", "proxy.debug = true"],
      ["-l", "error"],
    );
    await client.logged(/\[DEBUG {3}\]/);
  });

  test("the log file is private, is appended to, and has no server output", async () => {
    const [where, file] = [project(), "logs/deep/a.log"];
    for (const round of [1, 2]) {
      const client = await proxyWith(where, [["-f", file], "LOG_FILE", file, `proxy.log_file = "${file}"`]);
      await client.call("stderr", { line: "from the server" });
      await client.logged(/Server ready/);
      const lines = where
        .read("logs/deep/a.log")
        .match(/^\[[\d-]+T[\d:.]+Z\] \[PID:\d+\] \[PPID:\d+\] \[INFO {4}\] Server ready/gm);
      expect(lines).toHaveLength(round);
    }
    expect(where.read("logs/deep/a.log")).not.toContain("from the server");
    expect(statSync(where.path("logs/deep/a.log")).mode & 0o077).toBe(0);
  });

  test("the restart timeout ends a start that hangs", async () => {
    const where = project();
    const client = await proxyWith(where, [["-t", "1000"], "TIMEOUT", "1000", "proxy.restart_timeout = 1000"]);
    await client.text("version");
    where.edit(source({}, { before: waitFor("never") }));
    expect(await client.text("restart_server")).toContain("did not answer within 1.0s");
  });

  test("the restart limit counts automatic attempts only", async () => {
    const where = project();
    const client = await proxyWith(where, [["-m", "1"], "RESTART_LIMIT", "1", "proxy.max_restarts = 1"], ["-d", "0"]);
    await client.call("crash");
    await client.call("crash");
    expect(await client.text("version")).toContain("Gave up after 1 automatic restart");
    expect(where.starts()).toHaveLength(2);
    await client.restart();
    expect(await client.text("version")).toBe("one");
  });

  test("the restart delay passes before a restart", async () => {
    const where = project();
    const client = await proxyWith(where, [["-d", "1600"], "RESTART_DELAY", "1600", "proxy.restart_delay = 1600"]);
    await client.call("crash");
    await client.call("version");
    expect(where.starts()[1].at - where.calls("crash")[0].at).toBeGreaterThanOrEqual(1590);
  });

  test("automatic restarts can be turned off", async () => {
    const where = project();
    const client = await proxyWith(where, [["--no-auto-restart"], "AUTO_RESTART", "off", "proxy.auto_restart = false"]);
    await client.call("crash");
    expect(await client.text("version")).toContain("exited with code 7");
    expect(where.starts()).toHaveLength(1);
  });
});

describe.each(["flag", "key"])("as a %s, with no variable", (way) => {
  const proxyWith = (...given) => WAYS[way](...given).initialize();

  test("the era keeps the other one's opening from the server", async () => {
    const where = project(source({ era: "both" }));
    const client = WAYS[way](where, [["--era", "handshake"], 'proxy.era = "handshake"']);
    expect((await client.request("server/discover", { _meta: ENVELOPE })).error.code).toBe(-32601);
    expect(where.received("server/discover")).toEqual([]);
  });

  test("the handshake's limit ends the wait for a slow start", async () => {
    const where = project(source({}, { before: waitFor("go") }));
    const client = await proxyWith(where, [["--handshake-timeout", "100"], "proxy.handshake_timeout = 100"]);
    expect(client.greeting.instructions).toContain("has not answered within 100ms");
  });

  test("the drain's limit ends an open call", async () => {
    const where = project();
    const client = await proxyWith(where, [["--drain-timeout", "0"], "proxy.drain_timeout = 0"]);
    // Elapsed time is what is tested: the call would end within the default limit.
    const call = client.text("sleep", { ms: 4000 });
    await where.reached("sleep");
    await client.restart();
    expect(await call).toContain("interrupted by a reload");
  });

  test("the size limit refuses a larger message", async () => {
    const client = await proxyWith(project(), [["--max-message-size", "1"], "proxy.max_message_size = 1"]);
    expect(JSON.stringify(await client.call("big", { bytes: 1_100_000 }))).toContain("over the limit of 1 MiB");
  });

  test("the build's limit ends a build that hangs", async () => {
    const where = project(source(), { "build.mjs": waitFor("never") });
    const build = ["--build", `"${NODE}" build.mjs`];
    const client = await proxyWith(where, [["--build-timeout", "100"], "build.timeout = 100"], build);
    expect(await client.text("version")).toContain("did not finish within 100ms");
  });

  test("quiet hides the banner, and keeps the log", async () => {
    const client = await proxyWith(project(), [["--quiet"], "proxy.quiet = true"]);
    await client.logged(/Server ready/);
    expect(client.stderr).not.toContain("proxying");
  });

  test("polling sees a write that gives no event, as one through a hard link elsewhere", async () => {
    const where = project();
    linkSync(where.path("server.mjs"), where.path("../twin"));
    const client = await proxyWith(where, [["--poll"], "watch.poll = true"], ["--watch", "."]);
    await client.call("version");
    where.write("../twin", source({ version: "two" }));
    expect(await client.text("version")).toBe("two");
  });

  test("a skipped package is not loaded in the spare", async () => {
    const where = project(null, TWO_IMPORTS);
    const client = await proxyWith(where, [["--warm-skip", "late"], 'warm_skip = ["late"]'], ["--warm"]);
    await client.logged(/spare is ready/);
    expect(await loadedBefore(client.restart, client.text)).toEqual(["early"]);
  });
});

test.each([
  ["ture", "false", "Warning: MCPDEV_PROXY_AUTO_RESTART must be true, 1, yes, on, false, 0, no or off (got 'ture')."],
  ...["true", "1", "Yes", " ON "].map((word) => [word, "true", "==="]),
  ...["False", "0", "no", "off"].map((word) => [word, "false", "==="]),
])("a switch's variable of %j means %s, and only an unknown word gets a warning", async (word, meaning, first) => {
  const { stderr } = await run(["--dry-run", "--", ...SERVER], project(), { env: { MCPDEV_PROXY_AUTO_RESTART: word } });
  expect([stderr.slice(0, first.length), /Auto Restart: (\w+)/.exec(stderr)[1]]).toEqual([first, meaning]);
});

test("the command can come from variables", async () => {
  const env = { MCPDEV_PROXY_CHILD_CMD: NODE, MCPDEV_PROXY_CHILD_ARGS: "server.mjs, a b" };
  const client = await rawClient(start(["proxy"], project(), env)).initialize();
  expect(JSON.parse(await client.text("whereabouts")).argv).toEqual(["a b"]);
});

test("--dry-run reports flags over variables over defaults, and starts nothing", async () => {
  const where = project();
  const env = { MCPDEV_PROXY_RESTART_LIMIT: "not read", MCPDEV_PROXY_RESTART_DELAY: "60000" };
  const { code, stdout, stderr } = await run(["proxy", "--dry-run", "-m", "5", "--", ...SERVER], where, { env });
  expect([code, stdout, where.starts()]).toEqual([0, "", []]);
  expect(stderr).toMatch(/^=== Configuration Validation ===\nValid: Yes\n/);
  for (const line of [
    `Child Command: ${NODE}`,
    "Child Args: server.mjs",
    "Max Restarts: 5",
    "Restart Delay: 1m 0s",
    "Operation Timeout: 30.0s",
  ]) {
    expect(stderr).toContain(`  ${line}\n`);
  }
});

test("the banner comes first, and --quiet hides the dry-run report too", async () => {
  await (await proxy(project())).logged(/^reloaderoo 2.*proxying/);
  expect(await run(["-q", "--dry-run", "--", ...SERVER], project())).toMatchObject({ code: 0, stderr: "" });
});

test("a relative command runs, and every word after the first -- is the server's", async () => {
  const where = project();
  where.write("run.sh", `#!/bin/sh\nexec "${NODE}" server.mjs "$@"\n`, 0o755);
  const words = ["--help", "-V", "--", "", "a b", "$HOME", "--quiet"];
  const client = await proxy(where, ["--max-restarts", "2"], { command: ["./run.sh", ...words] });
  expect(JSON.parse(await client.text("whereabouts")).argv).toEqual(words);
});

test.each([
  [["-m", "11", "--", "node"], "--max-restarts must be between 0 and 10"],
  [["-t", "abc", "--", "node"], "--restart-timeout must be a whole number between 1000 and 300000"],
  [["-l", "loud", "--", "node"], "Invalid log level 'loud': --log-level must be one of debug, info"],
  [["--era", "new", "--", "node"], "--era must be one of auto, handshake, stateless"],
  [["--log-file", "--", "node"], "--log-file needs a value"],
  [["--quiet=1", "--", "node"], "--quiet takes no value"],
  [["--max-restart", "1", "--", "node"], "Unknown flag --max-restart. Did you mean --max-restarts"],
  [["-z", "--", "node"], "Unknown flag -z. reloaderoo proxy accepts: --watch, --ignore"],
  [["-w", "missing", "--", "node"], "Working directory does not exist: /"],
  [["--dry-run", "--", "no-such-program"], "Command not found: no-such-program"],
  [["--", "./server.mjs"], "Permission denied: ./server.mjs"],
  [["proxy"], "Child command is required"],
])("%j is refused", async (args, message) => {
  const { code, stdout, stderr } = await run(args, project());
  expect(stderr).toContain(`Error: ${message}`);
  expect([code, stdout]).toEqual([1, ""]);
});

test.each(["TIMEOUT", "RESTART_LIMIT", "RESTART_DELAY", "LOG_LEVEL"])(
  "a bad MCPDEV_PROXY_%s is named",
  async (name) => {
    const { code, stderr } = await run(["--", ...SERVER], project(), { env: { [`MCPDEV_PROXY_${name}`]: "soon" } });
    expect([code, stderr]).toEqual([1, expect.stringMatching(`MCPDEV_PROXY_${name} must be (a whole number|one of)`)]);
  },
);
