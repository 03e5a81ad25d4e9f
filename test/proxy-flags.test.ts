import { statSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { run, start } from "./support/command.ts";
import { NODE, project, SERVER, source, waitFor } from "./support/project.ts";
import { proxy, rawClient } from "./support/raw-client.ts";

const WAYS = [
  ["flag", (flags) => ({ flags, env: {} })],
  ["variable", (_flags, name, value) => ({ flags: [], env: { [`MCPDEV_PROXY_${name}`]: value } })],
];

describe.each(WAYS)("as a %s", (_, setting) => {
  const proxyWith = (where, [flags, name, value], more = []) => {
    const chosen = setting(flags, name, value);
    return proxy(where, [...chosen.flags, ...more], { env: chosen.env });
  };

  test("the working directory is the server's", async () => {
    const where = project(null, { "sub/server.mjs": source() });
    const client = await proxyWith(where, [["-w", "sub"], "CWD", "sub"]);
    expect(JSON.parse(await client.text("whereabouts")).cwd).toBe(where.path("sub"));
  });

  test("the log level hides our lines and not the server's", async () => {
    const client = await proxyWith(project(), [["-l", "error"], "LOG_LEVEL", "error"]);
    await client.call("crash");
    await client.logged(/out of cheese[\s\S]*\[ERROR {3}\] The server exited/);
    expect(client.stderr).not.toContain("[INFO");
  });

  test("debug beats the log level", async () => {
    const client = await proxyWith(project(), [["--debug"], "DEBUG_MODE", "Yes"], ["-l", "error"]);
    await client.logged(/\[DEBUG {3}\]/);
  });

  test("the log file is private, is appended to, and has no server output", async () => {
    const where = project();
    for (const round of [1, 2]) {
      const client = await proxyWith(where, [["-f", "logs/deep/a.log"], "LOG_FILE", "logs/deep/a.log"]);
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
    const client = await proxyWith(where, [["-t", "1000"], "TIMEOUT", "1000"]);
    await client.text("version");
    where.edit(source({}, { before: waitFor("never") }));
    expect(await client.text("restart_server")).toContain("did not answer within 1.0s");
  });

  test("the restart limit counts automatic attempts only", async () => {
    const where = project();
    const client = await proxyWith(where, [["-m", "1"], "RESTART_LIMIT", "1"], ["-d", "0"]);
    await client.call("crash");
    await client.call("crash");
    expect(await client.text("version")).toContain("Gave up after 1 automatic restart");
    expect(where.starts()).toHaveLength(2);
    await client.restart();
    expect(await client.text("version")).toBe("one");
  });

  test("the restart delay passes before a restart", async () => {
    const where = project();
    const client = await proxyWith(where, [["-d", "1600"], "RESTART_DELAY", "1600"]);
    await client.call("crash");
    await client.call("version");
    expect(where.starts()[1].at - where.calls("crash")[0].at).toBeGreaterThanOrEqual(1590);
  });

  test("automatic restarts can be turned off", async () => {
    const where = project();
    const client = await proxyWith(where, [["--no-auto-restart"], "AUTO_RESTART", "off"]);
    await client.call("crash");
    expect(await client.text("version")).toContain("exited with code 7");
    expect(where.starts()).toHaveLength(1);
  });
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

test("--quiet hides the banner and the dry-run report, and keeps the log", async () => {
  expect(await run(["-q", "--dry-run", "--", ...SERVER], project())).toMatchObject({ code: 0, stderr: "" });
  for (const flags of [[], ["-q"]]) {
    const client = await proxy(project(), flags);
    await client.logged(/Server ready/);
    expect(client.stderr.startsWith("reloaderoo 2")).toBe(flags.length === 0);
  }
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

test("a bad variable is named", async () => {
  const { code, stderr } = await run(["--", ...SERVER], project(), { env: { MCPDEV_PROXY_TIMEOUT: "soon" } });
  expect([code, stderr]).toEqual([1, expect.stringContaining("MCPDEV_PROXY_TIMEOUT must be a whole number")]);
});
