import { existsSync, readdirSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { COMMAND, run, start, startProcess, textOf } from "./support/command.ts";
import { NODE, project, referenceServer, SERVER, source } from "./support/project.ts";
import { bare } from "./support/servers.ts";

const inspect = (args, where, command = SERVER) => run(["inspect", ...args, "--", ...command], where);
const EVERYTHING = referenceServer("everything");

describe("a tool with an output schema", () => {
  const outputSchema = {
    type: "object",
    required: ["n"],
    additionalProperties: false,
    properties: { n: { type: "integer" }, day: { type: "string", format: "date" } },
  };
  const tools = ["version", { name: "raw", inputSchema: { type: "object" }, outputSchema }];
  const returning = (result, ...flags) =>
    inspect(
      ["call-tool", "raw", "-p", JSON.stringify({ result: JSON.stringify(result) }), ...flags],
      project(source({ tools, pageSize: 1, era: "both" })),
    );

  test.each([
    [{ n: "1" }, "structuredContent/n must be integer", []],
    [{ n: 1, day: "soon" }, 'structuredContent/day must match format "date"', []],
    [{ n: 1, more: 2 }, "additional properties: more", ["--era", "stateless"]],
    [undefined, "lacks the structuredContent", []],
  ])("fails on %j, and still prints it", async (structuredContent, complaint, flags) => {
    const result = { content: [], structuredContent };
    const { code, json, error } = await returning(result, ...flags);
    expect([code, json, error]).toEqual([1, result, expect.stringContaining(complaint)]);
  });

  test("passes with a fitting result, and an error needs none", async () => {
    expect((await returning({ content: [], structuredContent: { n: 2 ** 64 } })).code).toBe(0);
    expect((await returning({ content: [], isError: true })).code).toBe(5);
    expect(
      (await inspect(["call-tool", "get-structured-content", "location=Chicago"], undefined, EVERYTHING)).code,
    ).toBe(0);
  });

  test.each(["ignore", "refuse"])("is still called if the server would %s tools/list", async (how) => {
    const called = await inspect(["call-tool", "version"], project(source({ on: { "tools/list": how } })));
    expect([called.code, textOf(called.json)]).toEqual([0, "one"]);
  });
});

describe("a task", () => {
  const tasks = () => project(source({}, { fixture: "tasks" }));

  test("of server-everything shows its stages, asks back and gives its result", async () => {
    const reply = ["--elicitation-reply", '{"interpretation":"snake"}'];
    const words = ["call-tool", "simulate-research-query", "topic=python", "ambiguous=true", ...reply];
    const { code, json, stderr } = await inspect(words, undefined, EVERYTHING);
    expect([code, textOf(json)]).toEqual([0, expect.stringContaining("Research Report: python (snake)")]);
    expect(stderr).toMatch(/\[task\] working: \w+/);
  });

  test("of the handshake era is cancelled on Ctrl-C", async () => {
    const where = project(
      bare(`hello.capabilities.tasks = { requests: { tools: { call: {} } } };
        const task = { taskId: "t1", status: "working", pollInterval: 60000 };
        if (method === "tools/list") return answer({ tools: [{ name: "dig", execution: { taskSupport: "required" } }] });
        if (params?.task) answer({ task });
        if (method === "tasks/cancel") console.error("cancelled", params.taskId), answer(task);`),
    );
    const started = start(["inspect", "call-tool", "dig", "--", ...SERVER], where);
    await expect.poll(() => started.stderr).toContain("[task] working");
    started.child.kill("SIGINT");
    await started.closed;
    expect([await started.exited, started.stderr]).toEqual([1, expect.stringContaining("cancelled t1")]);
  });

  test("of the stateless era is answered, with the form's defaults", async () => {
    const { json } = await inspect(["call-tool", "ask", "--elicitation-reply", '{"topic":"owls"}'], tasks());
    expect(JSON.parse(textOf(json))).toEqual({ topic: "owls", depth: 3 });
  });

  test("that fails gives its error", async () => {
    const { code, error } = await inspect(["call-tool", "fail"], tasks());
    expect([code, error]).toEqual([1, expect.stringContaining("out of cheese")]);
  });

  test("is cancelled at the time limit", async () => {
    const { stderr } = await inspect(["call-tool", "hang", "-t", "5000"], tasks());
    expect(stderr).toMatch(/\[task\] working: digging\nthe task was cancelled\n.*timed out/s);
  });
});

test.each([
  ["leads to the next page", 'params?.cursor === "" ? { tools: [{ name: "b" }] } : first', ["a", "b"]],
  ["ends the list if the server reads it as none", "first", ["a"]],
])("an empty cursor %s", async (_, page, names) => {
  const server = bare(`const first = { tools: [{ name: "a" }], nextCursor: "" };
    if (method === "tools/list") return answer(${page});`);
  expect((await inspect(["list-tools"], project(server))).json).toEqual({ tools: names.map((name) => ({ name })) });
});

describe("protocol versions", () => {
  test.each([
    ["1999-01-01", { on: { initialize: { protocolVersion: "1999-01-01" } } }],
    ["2099-01-01", { on: { initialize: { protocolVersion: "2099-01-01" } } }],
    ["2099-01-01", { era: "stateless", on: { "server/discover": { supportedVersions: ["2099-01-01"] } } }],
  ])("a server of %s is refused: %j", async (version, options) => {
    const { code, error } = await inspect(["list-tools"], project(source(options)));
    expect([code, error]).toEqual([1, expect.stringContaining(`protocol version ${version}`)]);
  });

  test.each([
    ["handshake", "2025-03-26", 'params.protocolVersion !== "2025-03-26"'],
    ["stateless", "2026-07-28", "!state"],
  ])("a refusal in the %s era that offers %s is taken up", async (era, version, refuses) => {
    const server = bare(`if (id === undefined) return;
      if (${refuses}) write({ id, error: { code: -32022, message: "No", data: { supported: ["${version}"] } } });
      else answer({ protocolVersion: "${version}", supportedVersions: ["${version}"] });
      return (state = true);`);
    expect((await inspect(["server-info", "--era", era], project(server))).json.protocolVersion).toBe(version);
  });

  test.each([
    [["inspect", "mcp", "--", ...SERVER], "server/discover", "2099-01-01"],
    [["processes"], "tools/list", "1999-01-01"],
  ])("%j refuses %s in %s, and says what it speaks", async (args, method, requested) => {
    const _meta = { "io.modelcontextprotocol/protocolVersion": requested };
    const input = `${JSON.stringify({ jsonrpc: "2.0", id: 1, method, params: { _meta } })}\n`;
    const where = project(source(), { "rewatch.config.json": '{"processes":{"job":{"command":"true"}}}' });
    const { json } = await run(args, where, { input });
    expect(json.error).toMatchObject({ code: -32022, data: { supported: ["2026-07-28"], requested } });
  });
});

describe.each([["inspect", "ping"], ["check"]])("%s names why a server is silent", (...command) => {
  const idle = (code) => [NODE, "-e", `${code}; setInterval(() => {}, 1000)`];
  test.each([
    ["it serves HTTP", idle('console.log("Listening on http://localhost:3000/mcp")'), "seems to serve HTTP"],
    ["it waits for a debugger", [NODE, "--inspect-brk=127.0.0.1:0", "server.mjs"], "waiting for a debugger"],
    ["it ends no line", idle('process.stdout.write("{}")'), "end each message with a newline"],
  ])("%s", async (_, server, hint) => {
    const { stdout, stderr } = await run([...command, "-t", "2500", "--", ...server], project());
    expect(stdout + stderr).toContain(hint);
    expect(stdout + stderr).not.toContain("Python");
  });
});

test("only a Python server's silence is put down to buffering", async () => {
  const where = project(null, { "server.py": "sleep 60" });
  expect((await inspect(["ping", "-t", "1500"], where, ["sh", "server.py"])).error).toContain("Python buffers");
});

test.each([["--warm"], ["--warm-skip", "x"], ["--ignore", "x"], ["--poll"], ["--idle-timeout", "500"]])(
  "%s is refused without --session",
  async (...flag) => {
    expect((await inspect(["ping", ...flag], project())).error).toContain(`${flag[0]} needs --session`);
  },
);

describe.skipIf(!existsSync("/dev/full"))("output that cannot be written", () => {
  async function inShell(script, args, where) {
    const started = startProcess(["bash", "-c", script, "bash", ...COMMAND, ...args], where);
    await started.closed;
    return [await started.exited, started.stderr];
  }
  const LIST = ["inspect", "list-tools", "--", ...SERVER];
  const large = () => project(source({ tools: Array.from({ length: 2000 }, (_, index) => `tool${index}`) }));

  test.each([[LIST], [["check", "--", ...SERVER]], [["--version"]], [["--help"]], [["completion", "bash"]]])(
    "fails %j with the cause",
    async (args) => {
      expect(await inShell('"$@" >/dev/full', args, project())).toEqual([1, expect.stringContaining("ENOSPC")]);
    },
  );

  test("fails when only a part fits", async () => {
    expect(await inShell('ulimit -f 64; "$@" >out', LIST, large())).toEqual([1, expect.stringContaining("EFBIG")]);
  });

  test("is no failure when the reader has left", async () => {
    expect(await inShell('set -o pipefail; "$@" | true', LIST, large())).toEqual([0, ""]);
  });

  test("leaves the old snapshot whole", async () => {
    const where = large();
    const old = '{"reloaderooSnapshot":1,"tools":[],"prompts":[],"resources":[],"resourceTemplates":[]}';
    where.write("mcp.json", old);
    const args = ["check", "--snapshot", "mcp.json", "--update", "--", ...SERVER];
    expect(await inShell('ulimit -f 64; "$@" | grep -v ^Added >&2; exit $PIPESTATUS', args, where)).toEqual([
      1,
      expect.stringContaining("EFBIG"),
    ]);
    expect([where.read("mcp.json"), readdirSync(where.dir).sort()]).toEqual([old, ["mcp.json", "server.mjs"]]);
  });
});
