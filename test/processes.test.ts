import { once } from "node:events";
import { connect, createServer } from "node:net";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { COMMAND, start, textOf } from "./support/command.ts";
import {
  expectGone,
  freePort,
  isAlive,
  NODE,
  peakMiB,
  project,
  REPOSITORY,
  source,
  waitFor,
} from "./support/project.ts";
import { rawClient } from "./support/raw-client.ts";
import { CLIENTS } from "./support/sdk-client.ts";

const FOREVER = "setInterval(() => {}, 1000);";
const script = (code, more = {}) => ({ command: NODE, args: ["--input-type=module", "-e", code], ...more });
const ready = (code = "", more = {}) =>
  script(`${code}; console.log("up"); ${FOREVER}`, { readyPattern: "^up$", ...more });
const configure = (where, processes) => where.write("rewatch.config.json", JSON.stringify({ processes }));
const cursorOf = (result) => Number(/cursor: (\d+)/.exec(result.content.at(-1).text)[1]);
const linesOf = (result) => textOf(result).match(/(?<=^\[.*Z\] \[\w+\] ).*/gm) ?? [];

async function serving(processes, flags = []) {
  const where = project(null);
  if (processes) configure(where, processes);
  const client = await rawClient(start(["processes", ...flags], where)).initialize();
  const restart = (name = "app") => client.call("restart_process", { name });
  const logs = (query = {}) => client.call("get_process_logs", { name: "app", ...query });
  const pid = async () => Number(/PID: (\d+)/.exec(await client.text("list_processes"))[1]);
  return { where, client, restart, logs, pid };
}

test.each(CLIENTS)(
  "a %s client runs a real Vite server, reads only what is new, and stops it",
  async (_, connectClient) => {
    const port = await freePort();
    const where = project(null, { "index.html": "<h1>Hello</h1>" });
    const args = [
      join(REPOSITORY, "node_modules/vite/bin/vite.js"),
      "--host",
      "127.0.0.1",
      "--port",
      String(port),
      "--strictPort",
    ];
    configure(where, { web: { command: NODE, args, env: { FORCE_COLOR: 1 }, readyPattern: "Local: +http" } });
    const client = await connectClient([...COMMAND, "processes"], where);
    const call = (name, input = {}) => client.callTool({ name, arguments: { name: "web", ...input } });
    expect((await client.listTools()).tools).toHaveLength(5);

    const started = await call("restart_process");
    expect(textOf(started)).toMatch(
      /^Process 'web' started successfully\n\nInitial logs:\n[\s\S]*VITE v[\d.]+ +ready in/,
    );
    expect(await (await fetch(`http://127.0.0.1:${port}/`)).text()).toContain("<h1>Hello</h1>");
    where.write("vite.config.js", "export default {};");
    where.write(".env", "VITE_A=1");
    const news = await call("get_process_logs", { since: cursorOf(started), wait_for: "server restarted" });
    expect(textOf(news)).toContain("server restarted");
    expect(textOf(news)).not.toContain("ready in");

    expect(textOf(await call("stop_process"))).toBe("Process 'web' stopped");
    const refused = await new Promise((resolve) =>
      connect(port, "127.0.0.1").on("error", resolve).on("connect", resolve),
    );
    expect(refused.code).toBe("ECONNREFUSED");
  },
);

test("mcp-rewatch's texts are kept, and failures set isError", async () => {
  const { where, client, restart, logs } = await serving({
    app: script(`console.log(process.cwd(), process.env.A, process.env.PYTHONUNBUFFERED); ${FOREVER}`, {
      cwd: "sub",
      env: { A: "1" },
      startupDelay: 50,
    }),
    early: script('console.error("no luck"); process.exit(3)', { startupDelay: 600_000 }),
    absent: { command: "no-such-program" },
    lost: { command: NODE, cwd: "nowhere" },
  });
  where.write("sub/keep", "");
  expect(textOf(await logs())).toBe("No logs available");
  expect(textOf(await restart())).toMatch(
    /^Process 'app' started successfully\n\nInitial logs:\n\[.*Z\] \[system\] Process started successfully \(PID: \d+\)/,
  );
  expect(linesOf(await logs({ since: 0, wait_for: "sub", lines: 1 }))).toEqual([`${where.path("sub")} 1 1`]);
  const failures = [
    [
      await restart("early"),
      /^Process 'early' failed to start or exited early\n\nLogs:\n[\s\S]*\[stderr\] no luck\n.*\[exit\] Process exited with code 3/,
    ],
    [await restart("absent"), /Command not found: no-such-program/],
    [await restart("lost"), /Working directory does not exist/],
    [await restart("rm"), /^Error: Process 'rm' not found\. Available processes: app, early, absent, lost$/],
    [await restart(""), /^Error: Process name must be a non-empty string$/],
    [await client.call("restart_process"), /^Error: Process name must be a non-empty string$/],
    [await logs({ lines: 1.5 }), /^Error: lines must be an integer between 1 and 10000$/],
  ];
  for (const [result, text] of failures)
    expect([result.isError, textOf(result)]).toEqual([true, expect.stringMatching(text)]);
  expect(await client.text("list_processes")).toMatch(
    /^app: running \(PID: \d+\)\nearly: stopped\nabsent: error - Error: Command not found: no-such-program\n/,
  );
  expect(await client.text("stop_all")).toBe("All processes stopped");
  expect(linesOf(await logs()).at(-1)).toBe("Process terminated by signal SIGTERM");
});

test("a missing or broken config is explained, and is read again at each call", async () => {
  const { where, client, restart, pid } = await serving();
  expect(await client.call("list_processes")).toMatchObject({
    isError: true,
    content: [{ text: expect.stringContaining(where.dir) }],
  });
  where.write("rewatch.config.json", '{\n  "processes": {\n    "a" {}\n}}');
  expect(textOf(await restart())).toMatch(/rewatch\.config\.json, line 3, column 9: colon expected/);
  configure(where, { app: { args: [] } });
  expect(textOf(await restart())).toMatch(/rewatch\.config\.json: processes\.app\.command is required/);
  configure(where, {});
  expect(await client.text("list_processes")).toBe("No processes configured");
  where.write(
    "rewatch.config.json",
    `\uFEFF// ours\r\n{"processes": {"app": ${JSON.stringify(ready("", { readyPatern: "x" }))}, /* more */ },}`,
  );
  expect((await restart()).content[1].text).toContain("Did you mean readyPattern");
  const running = await pid();
  where.write("rewatch.config.json", "{");
  await client.call("stop_process", { name: "app" });
  expect(isAlive(running)).toBe(false);
});

test("--config names a TOML file, whose folder is the processes' own", async () => {
  const { where, restart } = await serving(undefined, ["--config", "conf/dev.toml"]);
  where.write(
    "conf/dev.toml",
    `[processes.app]\ncommand = "sh"\nargs = ["-c", "pwd; sleep 60"]\nready_pattern = "conf$"`,
  );
  expect(textOf(await restart())).toMatch(/started successfully[\s\S]*\/conf$/);
});

test("readyPort waits for the port with progress, and refuses one that is taken", async () => {
  const port = await freePort();
  const listener = `${waitFor("go")} (await import("node:net")).createServer().listen(${port}, "127.0.0.1");`;
  const { where, client, restart } = await serving({ app: script(listener, { readyPort: port }) });
  const waiting = client.request("tools/call", {
    name: "restart_process",
    arguments: { name: "app" },
    _meta: { progressToken: "p" },
  });
  await client.next(({ params }) => params?.progress === 2);
  expect(await client.text("list_processes")).toContain("app: starting (PID");
  where.release("go");
  expect(textOf((await waiting).result)).toContain("started successfully");

  await client.call("stop_all");
  const stranger = createServer().listen(port, "127.0.0.1");
  onTestFinished(() => void stranger.close());
  await once(stranger, "listening");
  expect(textOf(await restart())).toContain(`Port ${port} is already in use`);
});

test("ready_port and startup_delay are readyPort and startupDelay", async () => {
  const { restart } = await serving({ app: script(FOREVER, { ready_port: await freePort(), startup_delay: 200 }) });
  expect(textOf(await restart())).toContain("is running but not ready after 200ms");
});

test("a process that is not ready in time is said to run, and a prompt with no newline counts", async () => {
  const { client, restart } = await serving({
    app: script(FOREVER, { readyPattern: "never", startupDelay: 200 }),
    prompt: script(`process.stdout.write("\\x1b[32mready\\x1b[0m> "); ${FOREVER}`, { readyPattern: "^ready>" }),
  });
  expect(textOf(await restart())).toContain("Process 'app' is running but not ready after 200ms");
  expect(await client.text("list_processes")).toContain("app: running");
  expect(textOf(await restart("prompt"))).toContain("started successfully");
});

test("logs are cleaned, filtered and waited for", async () => {
  const later = `${waitFor("go")} process.stderr.write("10%\\r50%\\r\\x1b[1mcompiled\\x1b[0m\\r\\n"); ${waitFor("end")}`;
  const { where, restart, logs } = await serving({
    app: script(`console.log("compiled once\\n\\nup"); ${later}`, { readyPattern: "up" }),
  });
  const since = cursorOf(await restart());
  expect(await logs({ wait_for: "compiled", timeout_ms: 50 })).toMatchObject({
    isError: true,
    content: [{ text: expect.stringContaining("within 50ms") }],
  });
  const waiting = logs({ wait_for: "compiled", since });
  where.release("go");
  expect(linesOf(await waiting)).toEqual(["compiled"]);
  expect(linesOf(await logs({ stream: "stdout" }))).toEqual(["compiled once", "up"]);
  expect(linesOf(await logs({ grep: "^comp" }))).toEqual(["compiled once", "compiled"]);
  const hopeless = logs({ wait_for: "never", timeout_ms: 600_000 });
  where.release("end");
  expect(textOf(await hopeless)).toContain("the process is not running");
});

test("a result is capped, and paging by cursor gives every line once", async () => {
  const { restart, logs } = await serving({ app: ready('for (let n = 0; n < 3000; n++) console.log("line " + n)') });
  await restart();
  const last = await logs();
  expect(textOf(last).length).toBeLessThan(25_000);
  expect(last.content[1].text).toMatch(/\d+ earlier lines left out: page from since=0/);
  const all = [];
  for (let page = await logs({ since: 0 }); linesOf(page).length > 0; page = await logs({ since: cursorOf(page) }))
    all.push(...linesOf(page));
  expect(all.slice(1, -1)).toEqual(Array.from({ length: 3000 }, (_, n) => `line ${n}`));
});

test.each([
  ["short lines", '"x".repeat(79) + "\\n"'],
  ["lines of the longest length kept", '"x".repeat(4999) + "\\n"'],
  ["long lines of Chinese", '"字".repeat(6000) + "\\n"'],
  ["one endless line", '"x".repeat(1000)'],
])("200 MB in %s leave us under 150 MB and answering", async (_, piece) => {
  const flood = `const block = Buffer.from((${piece}).repeat(100));
    for (let sent = 0; sent < 200e6; sent += block.length) await new Promise((done) => process.stdout.write(block, done));
    console.log()`;
  const { client, restart, logs } = await serving({ app: ready(flood) });
  expect(textOf(await restart())).toContain("started successfully");
  expect(linesOf(await logs()).every(({ length }) => length <= 5000 + "... (truncated)".length)).toBe(true);
  await logs({ grep: "nothing" });
  expect(peakMiB(client.child.pid)).toBeLessThan(150e6 / 2 ** 20);
});

test("a pattern that backtracks is refused and the server answers on", async () => {
  const { client, restart, logs } = await serving({ app: ready('console.log("a".repeat(80) + "!")') });
  await restart();
  for (const query of [{ grep: "^(a+)+$" }, { wait_for: "^(a+)+$", since: 0, timeout_ms: 1000 }]) {
    expect(textOf(await logs(query))).toMatch(/Use a simpler one|No logs available|No line after/);
  }
  expect(await client.text("list_processes")).toContain("running");
});

test("concurrent restarts of one name leave one process", async () => {
  const { where, restart, pid } = await serving({
    app: ready('(await import("node:fs")).appendFileSync("pids", process.pid + " ")'),
  });
  await restart();
  const first = restart();
  await expect.poll(() => where.read("pids").trim().split(" ").length).toBe(2);
  const results = await Promise.all([first, ...Array.from({ length: 8 }, () => restart())]);
  for (const result of results) expect(textOf(result)).toContain("started successfully");
  expect(where.read("pids").trim().split(" ").map(Number).filter(isAlive)).toEqual([await pid()]);
});

test.each([
  ["the end of stdin", (child) => child.stdin.end()],
  ["SIGTERM", (child) => child.kill()],
  ["SIGKILL", (child) => child.kill("SIGKILL")],
])("nothing outlives %s, grandchildren included", async (_, end) => {
  const { client, restart, pid } = await serving({
    app: { command: "sh", args: ["-c", "trap '' TERM; sleep 600 & echo $!; wait"], readyPattern: "^\\d+$" },
  });
  const pids = [linesOf(await restart()).at(-1), await pid()];
  expect(pids.filter(isAlive)).toHaveLength(2);
  end(client.child);
  await expectGone(pids);
});

test("dev offers the tools beside the server's, and its reloads leave the processes running", async () => {
  const config = `name = "p"\n[run]\ncommand = ${JSON.stringify(NODE)}\nargs = ["server.mjs"]\n`;
  const where = project(source(), { "reloaderoo.toml": config });
  const client = await rawClient(start(["dev"], where)).initialize();
  expect(await client.toolNames()).not.toContain("p_stop_all");
  where.write("reloaderoo.toml", `${config}[processes.app]\ncommand = "sleep"\nargs = ["600"]\nstartupDelay = 1\n`);
  expect(await client.toolNames()).toEqual(expect.arrayContaining(["p_version", "p_restart_server", "p_stop_all"]));
  const [, pid] = /PID: (\d+)/.exec(await client.text("p_restart_process", { name: "app" }));
  where.edit({ version: "two" });
  expect(await client.text("p_version")).toBe("two");
  expect(await client.text("p_list_processes")).toBe(`app: running (PID: ${pid})`);
  client.child.stdin.end();
  await expectGone([pid]);
});

test("a job that exits with 0 is a success, unless it was to give a sign of readiness first", async () => {
  const { restart, client } = await serving({
    lint: script('for (let n = 1; n <= 50; n++) console.log("checked " + n)'),
    silent: script(""),
    build: script('process.stdout.write("built")', { readyPattern: "built" }),
    server: script('console.log("usage: serve")', { readyPattern: "listening" }),
  });
  const lint = await restart("lint");
  expect(textOf(lint)).toMatch(/^Process 'lint' finished successfully\n\nLogs:\n/);
  expect(linesOf(lint)).toEqual(expect.arrayContaining(["checked 1", "checked 50", "Process exited with code 0"]));
  for (const result of [lint, await restart("silent"), await restart("build")])
    expect(result.isError, textOf(result)).toBeUndefined();
  expect(textOf(await restart("server"))).toMatch(/^Process 'server' failed to start or exited early/);
  expect(await client.text("list_processes")).toContain("lint: stopped");
});
