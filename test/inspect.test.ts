import { describe, expect, test } from "vitest";
import { statelessServer } from "./fixtures/http-servers.mjs";
import { COMMAND, run, start, textOf } from "./support/command.ts";
import {
  BROKEN,
  expectGone,
  modern,
  NODE,
  project,
  referenceServer,
  SERVER,
  source,
  waitFor,
} from "./support/project.ts";
import { rawClient } from "./support/raw-client.ts";
import { CLIENTS } from "./support/sdk-client.ts";

/** Reads nothing until the client has tried the second era too, unless this is its second start. */
const UNTIL_BOTH_OPENINGS = `const { existsSync, writeFileSync } = await import("node:fs");
const { once } = await import("node:events");
let input = "";
while (!existsSync("started") && !input.includes("server/discover")) {
  await once(process.stdin, "readable");
  input += process.stdin.read() ?? "";
}
writeFileSync("started", "");
process.stdin.unshift(input);`;

const inspect = (args, where, command = SERVER) => run(["inspect", ...args, "--", ...command], where);

test("the eight subcommands work on server-everything", async () => {
  const ask = async (...args) => {
    const result = await inspect(args, undefined, referenceServer("everything"));
    expect(result.code).toBe(0);
    expect(result.stdout).toBe(`${JSON.stringify(result.json, null, 2)}\n`);
    return result.json;
  };
  expect(await ask("server-info")).toMatchObject({
    protocolVersion: "2025-11-25",
    serverInfo: { name: "mcp-servers/everything" },
    capabilities: { tools: {} },
    instructions: expect.stringContaining("Everything"),
  });
  expect((await ask("list-tools", "--raw")).tools.map(({ name }) => name)).toContain("echo");
  expect(textOf(await ask("call-tool", "get-sum", "-p", '{"a":1,"b":2}'))).toContain("3");
  const [{ uri }] = (await ask("list-resources")).resources;
  expect((await ask("read-resource", uri)).contents[0].uri).toBe(uri);
  expect((await ask("list-prompts")).prompts.map(({ name }) => name)).toContain("args-prompt");
  expect((await ask("get-prompt", "args-prompt", "--args", '{"city":"Oslo"}')).messages[0].content.text).toContain(
    "Oslo",
  );
  expect(await ask("ping")).toEqual({});
});

test.each([
  ["a dual server", modern(), [], "2025-11-25"],
  ["a dual server with --era stateless", modern(), ["--era", "stateless"], "2026-07-28"],
  ["a stateless-only server", modern({ legacy: "reject" }), [], "2026-07-28"],
  ["one that exits on initialize", source({ era: "stateless", on: { initialize: "exit" } }), [], "2026-07-28"],
  ["one that ignores initialize", source({ era: "stateless", on: { initialize: "ignore" } }), [], "2026-07-28"],
  ["a slow old one that exits on a probe", source({ strict: true }, { before: UNTIL_BOTH_OPENINGS }), [], "2025-11-25"],
])("the era of %s is found", async (_, server, flags, protocolVersion) => {
  const where = project(server);
  expect((await inspect(["server-info", ...flags], where)).json).toMatchObject({
    protocolVersion,
    serverInfo: { version: "one" },
  });
  expect(textOf((await inspect(["call-tool", "version", ...flags], where)).json)).toBe("one");
  expect((await inspect(["ping", ...flags], where)).json).toEqual({});
});

test("--era handshake does not fall back", async () => {
  const result = await inspect(["ping", "--era", "handshake"], project(modern({ legacy: "reject" })));
  expect([result.code, result.error]).toEqual([1, expect.stringContaining("MCP error -32022")]);
});

test("lists follow every page, and a list that never ends is refused", async () => {
  const tools = Array.from({ length: 14 }, (_, index) => `t${index}`);
  const { json } = await inspect(["list-tools"], project(source({ tools, pageSize: 4 })));
  expect(json).toEqual({ tools: tools.map((name) => expect.objectContaining({ name })) });
  const endless = project(source({ on: { "tools/list": { tools: [], nextCursor: "again" } } }));
  expect((await inspect(["list-tools"], endless)).error).toContain("never ends");
});

test("numbers keep their digits both ways", async () => {
  const where = project();
  expect(textOf((await inspect(["call-tool", "line", "-p", '{"n": 9007199254740993}'], where)).json)).toContain(
    '{"n":9007199254740993}',
  );
  const params = JSON.stringify({ result: '{"n":9007199254740993,"price":1.10}' });
  expect((await inspect(["call-tool", "raw", "-p", params], where)).stdout).toBe(
    '{\n  "n": 9007199254740993,\n  "price": 1.10\n}\n',
  );
});

test("large output survives a reader that starts late, and one that leaves early", async () => {
  const where = project();
  const args = ["inspect", "call-tool", "big", "-p", '{"bytes":4000000}', "--", ...SERVER];
  const late = start(args, where);
  await expect.poll(() => where.journal().some(({ event }) => event === "end of input")).toBe(true);
  const chunks = [];
  for await (const chunk of late.child.stdout) chunks.push(chunk);
  expect(textOf(JSON.parse(Buffer.concat(chunks).toString()))).toHaveLength(4_000_000);
  expect(await late.exited).toBe(0);

  const early = start(args, where);
  early.child.stdout.once("data", () => early.child.stdout.destroy());
  await early.closed;
  expect([await early.exited, early.stderr]).toEqual([0, ""]);
});

test("a tool's error exits with 5 and keeps its result on stdout", async () => {
  const result = await inspect(["call-tool", "fail"], project());
  expect([result.code, result.json.isError]).toEqual([5, true]);
});

test("a failure has the server's last stderr, also under --quiet", async () => {
  const result = await inspect(["ping", "-q"], project(BROKEN));
  expect([result.code, result.stdout]).toEqual([1, ""]);
  expect(JSON.parse(result.stderr).error).toMatch(/^MCP error -32000: Connection closed.*code 1[\s\S]*SyntaxError/);
  const refused = await inspect(
    ["list-prompts", "-q"],
    project(source({}, { before: 'console.error("no prompts here");' })),
  );
  expect(JSON.parse(refused.stderr).error).toMatch(/^MCP error -32601: Method not found[\s\S]*no prompts here/);
});

test("stderr and stray stdout are shown unless --quiet, and --log-level debug says more", async () => {
  const where = project(source({}, { before: 'console.log("banner"); console.error("note");' }));
  const { stderr, json } = await inspect(["ping"], where);
  expect(json).toEqual({});
  expect(stderr).toContain("note\n");
  expect(stderr).toMatch(/not JSON-RPC.*banner/);
  expect((await inspect(["ping", "--quiet"], where)).stderr).toBe("");
  expect((await inspect(["ping", "-q", "--log-level", "debug"], where)).stderr).toContain("[DEBUG");
});

test("the time limit covers start-up, says what stdio needs, and leaves nothing behind", async () => {
  const where = project(`console.error(process.pid); ${waitFor("never")}`);
  const result = await inspect(["ping", "-t", "1500"], where);
  expect(result.error).toMatch(/^Operation timed out after 1500ms[\s\S]*flush each answer/);
  await expectGone([Number.parseInt(result.stderr, 10)]);
  const byVariable = await run(["inspect", "call-tool", "hang", "--", ...SERVER], project(), {
    env: { MCPDEV_PROXY_TIMEOUT: "900" },
  });
  expect(byVariable.error).toContain("timed out after 900ms");
});

test("progress is asked for and shown", async () => {
  const { stderr } = await inspect(["call-tool", "ticks", "-p", '{"steps":2,"ms":1}'], project());
  expect(stderr).toBe("[progress] 1\n[progress] 2\n");
});

test("-w is the server's directory, and words after -- are its own", async () => {
  const where = project(null, { "sub/server.mjs": source() });
  const { json } = await inspect(["call-tool", "whereabouts", "-w", "sub"], where, [...SERVER, "--quiet", "--", "x"]);
  expect(JSON.parse(textOf(json))).toEqual({ cwd: where.path("sub"), argv: ["--quiet", "--", "x"] });
});

test.each([
  [["call-tool", "--", ...SERVER], "needs <name>"],
  [["call-tool", "a", "-p", "{", "--", ...SERVER], "Invalid JSON parameters"],
  [["call-tool", "a", "-p", "[1]", "--", ...SERVER], "Invalid JSON parameters: expected an object"],
  [["get-prompt", "a", "-a", "nope", "--", ...SERVER], "Invalid JSON arguments"],
  [["ping", "-t", "abc", "--", ...SERVER], "--timeout must be a whole number"],
  [["ping", "-w", "missing", "--", ...SERVER], "Working directory does not exist"],
  [["ping", "--", "no-such-program"], "spawn no-such-program ENOENT"],
  [["ping"], "Child command required after --"],
])("%j fails with a JSON error", async (args, message) => {
  const result = await run(["inspect", ...args], project());
  expect(result.error).toContain(message);
  expect([result.code, result.stdout]).toEqual([1, ""]);
});

test.each(CLIENTS)("inspect mcp serves a %s client its eight tools on one server", async (_era, connect) => {
  const where = project(source({ prompts: ["p"], resources: ["a://b"] }));
  const client = await connect([...COMMAND, "inspect", "mcp", "--", ...SERVER], where);
  const call = (name, args = {}) => client.callTool({ name, arguments: args });
  const json = async (name, args) => JSON.parse(textOf(await call(name, args)));
  expect((await client.listTools()).tools).toHaveLength(8);
  expect(await json("list_tools")).toMatchObject({ tools: [{ name: "version" }] });
  await call("call_tool", { name: "count" });
  expect(await json("call_tool", { name: "count", arguments: {} })).toEqual({
    result: { content: [{ type: "text", text: "2" }] },
    metadata: { duration_ms: expect.any(Number), tool_name: "count" },
  });
  expect(await json("list_resources")).toMatchObject({ resources: [{ uri: "a://b" }] });
  expect(await json("read_resource", { uri: "a://b" })).toMatchObject({ contents: [{ text: "one" }] });
  expect(await json("list_prompts")).toEqual({ prompts: [{ name: "p" }] });
  expect((await json("get_prompt", { name: "p" })).messages).toHaveLength(1);
  expect(await json("get_server_info")).toMatchObject({ serverInfo: { name: "scripted" } });
  expect(await json("ping")).toEqual({ success: true, latency_ms: expect.any(Number) });
  expect(where.starts()).toHaveLength(1);

  expect(await call("nonesuch")).toMatchObject({ isError: true });
  expect(await call("call_tool", { name: "crash" })).toMatchObject({
    isError: true,
    content: [{ text: expect.stringContaining("out of cheese") }],
  });
  expect((await json("ping")).success).toBe(true);
});

/** Each has a server asked for its tools, and gives all that the command said. */
const LISTERS = {
  async "inspect list-tools"(flags, where, env) {
    const { stdout, stderr } = await run(["inspect", "list-tools", ...flags], where, { env });
    return stdout + stderr;
  },
  async check(flags, where, env) {
    const { stdout, stderr } = await run(["check", "--strict", ...flags], where, { env });
    return stdout + stderr;
  },
  async "inspect mcp"(flags, where, env) {
    const client = rawClient(start(["inspect", "mcp", ...flags], where, env));
    const listing = client.initialize().then(() => client.text("list_tools"));
    const text = await listing.catch(() => "");
    client.child.stdin.end();
    await client.closed;
    return text + client.stderr;
  },
};

describe.each(Object.entries(LISTERS))("%s reaches a server as its flags say", (_, list) => {
  const SAYING = source({}, { before: 'console.error("A is " + process.env.A);' });

  test("--config, --server, --env-file, --working-dir, --log-level and --quiet", async () => {
    const mcpServers = { other: { command: "false" }, ours: { command: NODE, args: ["server.mjs"] } };
    const files = { "sub/server.mjs": SAYING, "sub/a.env": "A=1", "mcp.json": JSON.stringify({ mcpServers }) };
    const where = project(null, files);
    const flags = ["--config", "mcp.json", "--server", "ours", "-e", "a.env", "-w", "sub"];
    expect(await list([...flags, "-l", "debug"], where)).toMatch(/\[DEBUG[\s\S]*A is 1/);
    expect(await list([...flags, "-q"], where)).not.toMatch(/\[DEBUG|A is/);
    expect(where.received("tools/list")).toHaveLength(2);
  });

  test("--url, --header and --era", async () => {
    const { url, received } = await statelessServer();
    await list(["--url", url, "--header", "X-Team: blue", "--era", "stateless"], project());
    expect(received("tools/list")).toMatchObject([{ headers: { "x-team": "blue" } }]);
    expect(received("initialize")).toEqual([]);
  });

  test("--build, --build-timeout and the time limit's variable", async () => {
    const where = project(waitFor("never"));
    const build = ["--build", `"${NODE}" server.mjs`, "--build-timeout", "100"];
    expect(await list([...build, "--", ...SERVER], where)).toContain("did not finish within 100ms");
    expect(await list(["--", ...SERVER], where, { MCPDEV_PROXY_TIMEOUT: "200" })).toMatch(/(after|within) 200ms/);
  });
});

test("inspect mcp answers a server's questions from its flags", async () => {
  const flags = ["--root", "file:///r", "--sampling-reply", "Hello", "--elicitation-reply", "decline"];
  const client = await rawClient(start(["inspect", "mcp", ...flags, "--", ...SERVER], project(modern()))).initialize();
  for (const [name, reply] of Object.entries({ roots: "file:///r", sample: "Hello", confirm: "decline" }))
    expect(await client.text("call_tool", { name })).toContain(reply);
});
