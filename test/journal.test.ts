// biome-ignore-all lint/suspicious/noTemplateCurlyInString: test files refer to variables so
import { expect, test } from "vitest";
import { run, start } from "./support/command.ts";
import { BROKEN, modern, NODE, peakMiB, project, SERVER, source } from "./support/project.ts";
import { rawClient } from "./support/raw-client.ts";
import { sessionsIn } from "./support/sessions.ts";

const CONFIG = `[run]\ncommand = ${JSON.stringify(NODE)}\nargs = ["server.mjs"]\n`;
const MIB = 1024 * 1024;

/** An editor on `dev`, and a terminal beside it. */
async function editing(server = source(), { files = {}, flags = [], env = {}, stateless = false } = {}) {
  const where = project(server, { "reloaderoo.toml": CONFIG, ...files });
  const client = rawClient(start(["dev", ...flags], where, env), { stateless });
  await (stateless ? client.request("tools/list") : client.initialize());
  const { manage, text } = sessionsIn(where, "dev");
  const entries = async (...args) => (await manage("calls", "dev", "--json", ...args)).json;
  const calls = async (...args) => (await entries(...args)).filter(({ kind }) => kind === "call");
  return { where, client, manage, text, entries, calls };
}

/** A command that goes on printing. */
function following(args, where) {
  const started = start(args, where);
  let printed = "";
  started.child.stdout.setEncoding("utf8").on("data", (text) => {
    printed += text;
  });
  return Object.assign(started, {
    printed: () => printed,
    lines: () =>
      printed
        .split("\n")
        .slice(0, -1)
        .map((line) => JSON.parse(line)),
  });
}

test("the journal has every client's calls, with the reloads between them", async () => {
  const { where, client, manage, text, entries, calls } = await editing();
  await client.call("echo", { a: 1 });
  await client.toolNames();
  await client.call("get_server_logs");
  where.edit({ version: "two" });
  await text("version");
  await client.call("fail");
  await client.request("resources/read", { uri: "note://one" });

  const all = await entries();
  expect(all).toMatchObject([
    { kind: "reload", generation: 1 },
    {
      number: 1,
      client: expect.stringContaining("raw"),
      method: "tools/call",
      name: "echo",
      arguments: { a: 1 },
      state: "ok",
      generation: 1,
    },
    { kind: "reload", cause: expect.stringContaining("server.mjs"), generation: 2 },
    { number: 2, client: expect.stringContaining("terminal"), generation: 2, result: { content: [{ text: "two" }] } },
    { number: 3, state: "failed", answeredByServer: true },
    { number: 4, method: "resources/read", name: "note://one" },
  ]);
  const answer = client.lines.find((line) => line.includes('{\\"a\\":1}'));
  expect(Math.abs(all[1].responseBytes - answer.length)).toBeLessThan(20);
  expect(await calls("--failed")).toMatchObject([{ number: 3 }]);
  expect((await manage("calls", "dev")).stdout).toMatch(
    /#1 .*echo \{"a":1\} → ok.*\n.*server\.mjs.* → server 2 .*\n.*#2 .*: two\n.*#3 .*failed.*it failed\n/,
  );
  expect((await manage("calls", "dev", "1", "#3")).stdout).toMatch(
    /Arguments: \{\n {2}"a": 1\n\}\nResult: [\s\S]*#3[\s\S]*"isError": true/,
  );
  expect(await client.text("get_server_logs", { grep: "#\\d" })).toMatch(
    /#1 .*echo[\s\S]*#2[\s\S]*#3 .*fail .*it failed[\s\S]*#4/,
  );
  expect((await manage("calls", "dev", "9")).stderr).toContain("There is no call 9: calls 1 to 4 are kept");
  expect((await manage("calls", "dev", "x")).stderr).toContain("'x' is not the number of a call");
});

test("a call that is open, cancelled, or answered for a broken server says so", async () => {
  const { where, client, calls } = await editing();
  void client.call("hang", {}, "h");
  await where.reached("hang");
  expect(await calls()).toMatchObject([{ state: "open", generation: 1, responseBytes: null }]);
  client.send({ method: "notifications/cancelled", params: { requestId: "h" } });
  where.edit(BROKEN);
  await client.call("version");
  expect(await calls()).toMatchObject([
    { state: "cancelled" },
    { state: "failed", generation: null, answeredByServer: false },
  ]);
});

test("a call through call_server_tool is kept as one of the server's tool", async () => {
  const { where, client, calls } = await editing();
  await client.toolNames();
  where.edit({ tools: ["version", "echo"] });
  await client.call("call_server_tool", { name: "echo", arguments: { a: 1 } });
  expect(await calls()).toMatchObject([{ name: "echo", arguments: { a: 1 }, state: "ok" }]);
});

test("the last 1,000 calls are kept, in bounded memory, and what was cut is neither replayed nor saved", async () => {
  const { client, manage, calls, where } = await editing();
  await Promise.all(Array.from({ length: 1005 }, () => client.call("count")));
  const kept = await calls();
  expect([kept.length, kept[0].number, kept.at(-1).result.content[0].text]).toEqual([1000, 6, "1005"]);

  await client.call("big", { bytes: 5 * MIB });
  await client.call("count", { padding: "x".repeat(5 * MIB) });
  expect(await calls("1006", "1007")).toMatchObject([
    { arguments: { bytes: 5 * MIB }, response: { cut: true } },
    { name: "count", request: { cut: true }, result: { content: [{ text: "1006" }] } },
  ]);
  expect((await manage("calls", "dev", "1006")).stdout).toContain("Response, cut from 5");
  expect((await manage("replay", "dev", "1007")).stderr).toContain("cannot be replayed: its request was cut");
  for (const number of ["1006", "1007"])
    expect((await manage("calls", "dev", "10", number, "--save", "a.mcp.yaml")).stderr).toContain(
      `Call ${number} cannot be saved`,
    );
  expect(() => where.read("a.mcp.yaml")).toThrow("ENOENT");

  for (let index = 0; index < 100; index++) await client.call("big", { bytes: 3 * MIB });
  client.lines.length = client.messages.length = 0;
  expect((await manage("calls", "dev", "1")).stderr).toMatch(/calls 109\d to 1107 are kept/);
  expect(peakMiB(client.child.pid)).toBeLessThan(250);
});

test("--follow prints each call and reload as it ends, and does not hold up the session's end", async () => {
  const { where, client } = await editing();
  await client.call("count");
  const all = following(["session", "calls", "dev", "--follow", "--json"], where);
  const failed = following(["session", "calls", "dev", "--follow", "--failed"], where);
  await expect.poll(all.lines).toMatchObject([{ kind: "reload" }, { number: 1 }]);
  await client.restart();
  await client.call("fail");
  await expect
    .poll(all.lines)
    .toMatchObject([{}, {}, { kind: "reload", generation: 2 }, { number: 2, state: "failed" }]);
  await expect.poll(failed.printed).toMatch(/^\S+ #2 .*it failed\n$/);
  client.child.stdin.end();
  expect(await Promise.all([client.exited, all.exited, failed.exited])).toEqual([0, 0, 0]);
});

test("a replay shows the difference on today's code, and nothing is replayed unasked", async () => {
  const { where, client, manage } = await editing(source(), { flags: ["--name", "my"] });
  const [name] = await client.toolNames();
  client.write(
    `{"jsonrpc":"2.0","id":"x","method":"tools/call","params":{"name":"${name}","arguments":{"id":9007199254740993}}}\n`,
  );
  await client.next(({ id }) => id === "x");
  expect(await manage("replay", "dev", "1")).toMatchObject({
    code: 0,
    stdout: expect.stringContaining("The answer is the same:\none"),
  });
  where.edit({ version: "two" });
  await client.toolNames();
  expect(where.calls("version")).toHaveLength(2);
  expect((await manage("replay", "dev", "1")).stdout).toMatch(
    /^#1 version \{"id":9007199254740993\}\n[\s\S]*\n- +"text": "one",\n\+ +"text": "two",\n/,
  );
  expect((await manage("replay", "dev", "--last", "--json")).json).toMatchObject({ number: 3, same: true });
  await client.call(name.replace("version", "fail"));
  expect((await manage("replay", "dev", "--last")).code).toBe(5);
  expect((await manage("replay", "dev")).stderr).toContain("Give the number of a call, or else --last");
});

test("replay --watch repeats the call after each reload, also one that fails", async () => {
  const { where, client } = await editing();
  await client.call("version");
  const replaying = following(["session", "replay", "dev", "--last", "--watch", "--json"], where);
  const texts = () => replaying.lines().map(({ result, same }) => [result.content[0].text, same]);
  await expect.poll(texts).toEqual([["one", true]]);
  where.edit({ version: "two" });
  await expect.poll(texts).toEqual([
    ["one", true],
    ["two", false],
  ]);
  where.edit(BROKEN);
  await expect.poll(() => replaying.stderr).toContain("SyntaxError");
  where.edit({ version: "one" });
  await expect.poll(() => texts().at(-1)).toEqual(["one", true]);
});

test("saved calls pass as tests, keep what the file holds, and fail when the server changes", async () => {
  const old = "# mine\ntests:\n  - call: count # first\n";
  const { where, client, manage } = await editing(source({ prompts: ["p"], resources: ["note://one"] }), {
    files: { "a.mcp.yaml": old },
  });
  await client.call("version");
  await client.call("echo", { code: "007", price: "${X}" });
  await client.call("fail");
  await client.request("resources/read", { uri: "note://one" });
  await client.request("prompts/get", { name: "p", arguments: { n: "1" } });
  expect((await manage("calls", "dev", "--save", "a.mcp.yaml")).stdout).toContain("Added 5 tests");
  expect(where.read("a.mcp.yaml").slice(0, old.length)).toBe(old);
  await client.call("version");
  expect(where.starts()).toHaveLength(1);
  expect((await run(["test", "--json"], where)).json).toMatchObject({ ok: true, counts: { passed: 6 } });
  where.edit({ version: "two", prompts: ["p"], resources: ["note://one"] });
  expect((await run(["test", "--json"], where)).json).toMatchObject({ ok: false, counts: { passed: 4, failed: 2 } });
});

test("a stateless call that asked for input is replayed and saved with its reply", async () => {
  const where = project(modern({ legacy: "reject" }));
  const { text, manage } = sessionsIn(where);
  await text("confirm", "--elicitation-reply", '{"sure":true}', "--", ...SERVER);
  expect((await manage("calls", "s", "1", "--save", "a.mcp.yaml")).stderr).toContain("Save its last round");
  expect((await manage("replay", "s", "2", "--json")).json.same).toBe(true);
  await manage("calls", "s", "2", "--save", "a.mcp.yaml");
  expect((await run(["test", "--json", "--", ...SERVER], where)).json).toMatchObject({
    ok: true,
    counts: { passed: 1 },
  });
});

test("a secret is shown nowhere, is replayed as it was, and is saved as a reference", async () => {
  const secret = "hunter2-hunter2";
  const { where, client, manage } = await editing(source(), {
    files: { ".env": `DB_PASS=${secret}\n` },
    flags: ["--env-file", ".env"],
  });
  await client.call("echo", { login: `me:${secret}` });
  const shown = [await client.text("get_server_logs")];
  for (const args of [
    ["calls", "dev"],
    ["calls", "dev", "1"],
    ["calls", "dev", "--json"],
    ["replay", "dev", "1"],
    ["calls", "dev", "1", "--save", "a.mcp.yaml", "--json"],
  ])
    shown.push((await manage(...args)).stdout);
  shown.push(where.read("a.mcp.yaml"));
  expect(shown.filter((text) => text.includes("hunter") || !text.includes("me:"))).toEqual([]);
  expect(where.calls("echo")[1].params.arguments).toEqual({ login: `me:${secret}` });
  expect(where.read("a.mcp.yaml")).toContain("me:${DB_PASS}");
  expect((await run(["test", "--env-file", ".env"], where)).code).toBe(0);
});

test("a handshake-era call that asked for input is replayed and saved with its reply", async () => {
  const where = project();
  const { text, manage } = sessionsIn(where);
  await text("ask", "-p", '{"method":"sampling/createMessage","params":{}}', "--sampling-reply", "yo", "--", ...SERVER);
  expect((await manage("replay", "s", "1")).stdout).toMatch(/\byo\b/);
  await manage("calls", "s", "1", "--save", "a.mcp.yaml");
  expect((await run(["test", "--json", "--", ...SERVER], where)).json).toMatchObject({ ok: true });
});

test("a secret stays hidden after it was changed, and as a number", async () => {
  const files = { ".env": "OLD=hunter2-hunter2\nACCOUNT=123456789012\n" };
  const { where, client, manage } = await editing(source(), { files, flags: ["--env-file", ".env"] });
  await client.call("echo", { old: "hunter2-hunter2", account: 123456789012 });
  where.write(".env", "OLD=another-secret\nACCOUNT=123456789012\n");
  await client.call("version");
  await manage("calls", "dev", "1", "--save", "a.mcp.yaml");
  expect((await manage("calls", "dev", "1")).stdout + where.read("a.mcp.yaml")).toMatch(
    /^(?![\s\S]*(hunter|1234))[\s\S]*\$\{ACCOUNT\}/,
  );
});

test("a text that is cut does not end in the first part of a secret", async () => {
  const secret = "hunter2/hunter2/hunter2";
  const { client, manage } = await editing(source(), {
    files: { ".env": `DB_PASS=${secret}\n` },
    flags: ["--env-file", ".env"],
  });
  // The shifts move the cut through every place in a secret.
  const shifted = [...secret].map((_, shift) => "x".repeat(shift) + secret.repeat(400));
  for (const text of shifted) await client.call("count", { text, padding: "x".repeat(4 * MIB) });
  await client.call("echo", { text: shifted[0], padding: "é".repeat(2 * MIB) });
  const starts = (await manage("calls", "dev", "--json")).json.flatMap(({ request, response }) =>
    [request, response].flatMap((cut) => cut?.start ?? []),
  );
  expect(starts).toHaveLength(secret.length + 2);
  for (const start of starts) expect(start).toMatch(/"x*(\[hidden\]){150,}$/);
});

test("neither a client's long name nor a malformed answer is cut inside a secret", async () => {
  const secret = Array.from({ length: 60 }, (_, index) => `hunter-${index}`).join("");
  const malformed = `process.stdin.on("data", (chunk) => {
    for (const { id, method } of String(chunk).trim().split("\\n").map((line) => JSON.parse(line))) {
      const result = { protocolVersion: "2025-06-18", capabilities: {}, serverInfo: { name: "s", version: "1" } };
      const rest = method === "tools/call" ? { outcome: process.env.DB_PASS } : { result };
      if (id !== undefined) console.log(JSON.stringify({ jsonrpc: "2.0", id, ...rest }));
    }
  });`;
  const where = project(malformed, { "reloaderoo.toml": CONFIG, ".env": `DB_PASS=${secret}\n` });
  const client = rawClient(start(["dev", "--env-file", ".env"], where));
  const clientInfo = { name: secret, version: "1" };
  await client.request("initialize", { protocolVersion: "2025-06-18", capabilities: {}, clientInfo });
  client.send({ method: "notifications/initialized" });
  await client.call("any");
  const { stdout } = await sessionsIn(where, "dev").manage("calls", "dev", "1");
  expect(stdout).toContain('"outcome');
  expect(stdout).not.toContain("hunter");
});

test("a known secret that the server prints reaches neither the log's readers nor a failure", async () => {
  const secret = `sk-${"0123456789".repeat(8)}`;
  const where = project(source(), { "keys.env": `API_KEY=${secret}` });
  const client = await rawClient(start(["--env-file", "keys.env", "--", ...SERVER], where)).initialize();
  for (const line of [`using ${secret}`, `${"x".repeat(4980)}${secret}${"x".repeat(500)}`])
    await client.call("stderr", { line });
  await client.logged(`${secret}x`);
  const texts = [await client.text("get_server_logs"), JSON.stringify(await client.call("crash"))];
  for (const text of texts) expect(text).toContain("using [hidden]");
  expect(texts.join()).not.toContain("sk-0");
});
