import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { run } from "./support/command.ts";
import { BROKEN, modern, NODE, project, REPOSITORY, referenceServer, SERVER, source } from "./support/project.ts";
import { proxy } from "./support/raw-client.ts";

const string = { type: "string" };
const object = (properties = {}, rest = {}) => ({ type: "object", properties, ...rest });
const tool = (name, inputSchema = object(), rest = {}) => ({ name, description: name, inputSchema, ...rest });
const nullable = (schema) => ({ anyOf: [schema, { type: "null" }] });

/** A busy machine must not cause a warning. */
const check = (where, flags = [], command = SERVER) =>
  run(["check", "--slow-start", "60000", ...flags, "--", ...command], where);
const reportOn = async (options, flags = []) => (await check(project(source(options)), ["--json", ...flags])).json;
const places = ({ findings }) => findings.map(({ rule, name, path }) => [rule, name, path].filter(Boolean).join(" "));

describe("a sound server", () => {
  test.each(["everything", "memory", "filesystem"])("server-%s passes", async (name) => {
    const { code, stdout } = await check(
      project(null),
      [],
      [...referenceServer(name), ...(name === "filesystem" ? ["."] : [])],
    );
    expect(stdout).toContain("Passed: 0 errors");
    expect(code).toBe(0);
  });

  test.each(["handshake", "stateless"])("passes --strict in the %s era", async (era) => {
    const { json } = await check(project(modern()), ["--strict", "--json", "--era", era]);
    expect(json).toMatchObject({ ok: true, findings: [], server: { era }, counts: { resources: 1 } });
  });

  test("has every page read and no tool called", async () => {
    const where = project(source({ tools: ["a", "b", "c"], pageSize: 2 }));
    expect((await check(where, ["--json"])).json.counts.tools).toBe(3);
    expect(where.received("tools/call")).toEqual([]);
  });
});

describe("the server's conduct", () => {
  test.each([
    ["a syntax error", SERVER, [], /SyntaxError/],
    ["a missing program", ["no-such-program"], [], /no-such-program/],
    ["a failed build", SERVER, ["--build", "exit 3"], /code 3/],
  ])("%s is a finding, also in JSON", async (_, command, flags, cause) => {
    const { code, json } = await check(project(BROKEN), ["--json", ...flags], command);
    expect(json).toMatchObject({ ok: false, server: null, findings: [{ severity: "error", rule: "start" }] });
    expect(JSON.stringify(json.findings)).toMatch(cause);
    expect(code).toBe(1);
  });

  test("silence ends at the time limit", async () => {
    const { findings } = await reportOn({ on: { initialize: "ignore" } }, ["--era", "handshake", "-t", "200"]);
    expect(findings).toMatchObject([{ rule: "start", remedy: expect.stringContaining("flush") }]);
  });

  test.each([
    ["a banner", 'console.log("\\x1b[31mhello\\x1b[0m\\x07")'],
    ["a JSON log line", 'console.log(JSON.stringify({ msg: "hello" }))'],
    ["text with no newline", 'process.stdout.write("hello")'],
    ["a farewell", 'process.stdin.on("end", () => console.log("hello"))'],
    ["a farewell with no newline", 'process.stdin.on("end", () => process.stdout.write("hello"))'],
  ])("%s on stdout is an error", async (_, before) => {
    const { code, stdout } = await check(project(source({}, { before })));
    expect(stdout).toMatch(/error \[stdout-noise\].*\n.*hello.*\n.*stderr/);
    expect(stdout).not.toMatch(/[^\P{Cc}\n]/u);
    expect(code).toBe(1);
  });

  test("a slow start and ignoring the end of stdin are warnings", async () => {
    const report = await reportOn({ linger: true }, ["--slow-start", "1"]);
    expect([report.ok, places(report)]).toEqual([true, ["slow-start", "ignores-stdin"]]);
  });

  test.each([
    [{ on: { "tools/list": { tools: [tool("a")], nextCursor: null } } }, "protocol /nextCursor"],
    [{ era: "stateless", on: { "tools/list": { tools: [tool("a")], resultType: null } } }, "protocol /resultType"],
    [
      { on: { initialize: { protocolVersion: "2025-06-18", capabilities: { tools: {} }, serverInfo: { name: "s" } } } },
      "protocol /serverInfo/version",
    ],
    [
      {
        on: {
          initialize: { protocolVersion: "1.0", capabilities: { tools: {} }, serverInfo: { name: "s", version: "1" } },
        },
      },
      "protocol /protocolVersion",
    ],
    [{ on: { "tools/list": { tools: [null] } } }, "protocol /tools/0"],
    [{ on: { "tools/list": "refuse" } }, "listing"],
    [{ on: { "tools/list": { tools: [], nextCursor: "again" } } }, "listing"],
    [{ prompts: ["p", "p"] }, "duplicate p /name"],
  ])("%j fails with %s", async (options, place) => {
    const report = await reportOn(options);
    expect([report.ok, places(report)]).toEqual([false, [place]]);
  });

  test("a stateless result needs its resultType", async () => {
    const before = `const write = process.stdout.write.bind(process.stdout);
      process.stdout.write = (line) => write(line.replace('"resultType":"complete",', ""));`;
    const { stdout } = await check(project(source({ era: "stateless" }, { before })));
    expect(stdout).toContain("at /resultType: In the result of tools/list it is missing");
  });
});

describe("the lint", () => {
  const draft7 = { $schema: "http://json-schema.org/draft-07/schema#" };
  const tuple = { type: "array", items: [string] };

  test("names the tool and the path of each error", async () => {
    const report = await reportOn({
      tools: [
        ...[tool("twin"), tool("twin"), { description: "no name", inputSchema: object() }],
        tool("union", { anyOf: [object()] }),
        tool("typo", object({ a: { type: "int" }, b: { minLength: -1 } })),
        tool("tuple", object({ a: tuple })),
        tool("dangling", object(), { outputSchema: object({ a: { $ref: "#/$defs/gone" } }) }),
        tool("list", object(), { outputSchema: { type: "array" } }),
        tool("null", object(), { title: null }),
      ],
    });
    expect(places(report).sort()).toEqual([
      "duplicate twin /name",
      "invalid-schema dangling /outputSchema/properties/a/$ref",
      "invalid-schema tuple /inputSchema/properties/a/items",
      "invalid-schema typo /inputSchema/properties/a/type",
      "invalid-schema typo /inputSchema/properties/b/minLength",
      "protocol #3 /name",
      "protocol null /title",
      "root-type list /outputSchema/type",
      "root-type union /inputSchema/type",
    ]);
    for (const each of report.findings) expect(each).toMatchObject({ severity: "error", remedy: expect.any(String) });
  });

  test("judges a schema by its own draft and era, and leaves data alone", async () => {
    const tools = [
      tool("seven", object({ a: tuple }, draft7)),
      tool("six", object({ a: tuple }, { $schema: "http://json-schema.org/draft-06/schema#" })),
      tool("nineteen", object({ a: tuple }, { $schema: "https://json-schema.org/draft/2019-09/schema" })),
      tool(
        "four",
        object({ a: { minimum: 0, exclusiveMinimum: true } }, { $schema: "http://json-schema.org/draft-04/schema#" }),
      ),
      tool("data", object({ type: { default: { $ref: "#/no", type: "array" } }, required: string })),
      tool("list", object(), { outputSchema: { items: { $ref: "#it" }, $defs: { it: { $anchor: "it" } } } }),
    ];
    expect(places(await reportOn({ era: "stateless", tools }))).toEqual(["dialect four /inputSchema/$schema"]);
  });

  test("warns of each client's traps, which fail only --strict", async () => {
    const tools = [
      tool("files.read"),
      tool("either", object({}, { oneOf: [object()] })),
      tool(
        "odd",
        object({ all: { type: "array" }, "ids[]": string, r: { $ref: "#/$defs/r" } }, { $defs: { r: string } }),
      ),
      tool("mute", object(), { description: " " }),
    ];
    const report = await reportOn({ tools });
    expect(places(report)).toEqual([
      "name-characters files.read /name",
      "root-combinator either /inputSchema/oneOf",
      "property-key odd /inputSchema/properties/ids[]",
      "array-items odd /inputSchema/properties/all",
      "reference odd /inputSchema/properties/r/$ref",
      "description mute /description",
    ]);
    expect([report.ok, (await reportOn({ tools }, ["--strict"])).ok]).toEqual([true, false]);
  });

  test("counts the client's prefix and ours in a name's length", async () => {
    const tools = ["n".repeat(50)];
    expect((await reportOn({ tools })).findings).toEqual([]);
    const { findings } = await reportOn({ tools }, ["--known-as", "twelve-chars", "--name", "dev"]);
    expect(findings[0].message).toMatch(/mcp__twelve-chars__dev_n{50} has 73 characters.*Claude Code \(64\)/);
  });

  test("restart_server tells what breaks callers and what clients would drop", async () => {
    const where = project(source({ tools: [tool("good")] }));
    const client = await proxy(where, ["--name", "a-long-prefix"]);
    await client.toolNames();
    const good = tool("good", object({ q: string }, { required: ["q"] }), { description: undefined });
    where.edit({ tools: [good, tool("union", { anyOf: [object()] }), "n".repeat(50)] });
    const report = await client.text("a-long-prefix_restart_server");
    expect(report).toContain("Changed tool a-long-prefix_good (breaking): argument q is now required");
    expect(report).toMatch(/tool a-long-prefix_union at \/inputSchema\/type: The root has anyOf/);
    expect(report).toMatch(/\[name-length\] tool a-long-prefix_n{50}/);
    expect(report).not.toContain("[description]");
  });
});

describe("snapshots", () => {
  const SNAPSHOT = ["--snapshot", "mcp.json"];
  const UPDATE = [...SNAPSHOT, "--update"];

  async function snapshotted(server) {
    const where = project(typeof server === "string" ? server : source(server));
    const { code, stdout } = await check(where, UPDATE);
    expect(code, stdout).toBe(0);
    return where;
  }

  const arg = (schema, rest = {}) => object({ a: schema }, rest);
  const closed = { additionalProperties: false };
  const tree = (value) =>
    arg(
      { $ref: "#/$defs/node" },
      { $defs: { node: object({ value, kids: { type: "array", items: { $ref: "#/$defs/node" } } }) } },
    );
  const shape = (kind, size = string) => object({ kind: { const: kind }, size });

  /** The second schema of each allows less than the first. */
  const NARROWINGS = {
    required: [arg(string), arg(string, { required: ["a"] }), "a is now required"],
    type: [arg({ type: ["string", "number"] }), arg(string), "a type went from string or number to string"],
    integer: [arg({ type: "number" }), arg({ type: "integer" }), "a type went from number to integer"],
    enum: [arg({ enum: ["x", "y"] }), arg({ enum: ["x"] }), 'a enum lost "y"'],
    constants: [arg({ anyOf: [{ const: 1 }, { const: 2 }, { const: 3 }] }), arg({ enum: [3, 1] }), "a enum lost 2"],
    bound: [arg({ maximum: 9 }), arg({ exclusiveMaximum: 9 }), "a maximum went from 9 to 9 (exclusive)"],
    pattern: [arg(string), arg({ ...string, pattern: "^a" }), 'a gained pattern "^a"'],
    removed: [arg(string, closed), object({}, closed), "a was removed, and extra properties are refused"],
    closed: [arg(object()), arg(object({}, closed)), "a now refuses extra properties"],
    null: [arg(nullable(string)), arg(string), "a type went from string or null to string"],
    inNullable: [
      arg(nullable(object({ b: string }))),
      arg(nullable(object({ b: { ...string, minLength: 2 } }))),
      "a.b minLength went from none to 2",
    ],
    items: [arg({ type: "array" }), arg({ type: "array", items: string }), "a[] type went from any to string"],
    cycle: [tree({ type: "number" }), tree({ type: "integer" }), "a.value type went from number to integer"],
    tagged: [
      arg({ oneOf: [shape("x"), shape("y")] }),
      arg({ oneOf: [shape("y")] }),
      'a lost the object alternative kind="x"',
    ],
    inTagged: [
      arg({ oneOf: [shape("x"), shape("y")] }),
      arg({ oneOf: [shape("y", { enum: ["s"] }), shape("x")] }),
      'a.size is now limited to "s"',
    ],
  };

  test.each([
    ["inputSchema", 0, true],
    ["inputSchema", 1, false],
    ["outputSchema", 0, false],
    ["outputSchema", 1, true],
  ])("an %s that starts as column %i: breaking is %s", async (key, first, breaking) => {
    const toolsOf = (column) =>
      Object.entries(NARROWINGS).map(([name, row]) => tool(name, object(), { [key]: row[column] }));
    const where = await snapshotted({ tools: toolsOf(first) });
    where.edit({ tools: toolsOf(1 - first) });
    const { code, json } = await check(where, [...SNAPSHOT, "--json"]);
    const { changes } = json.snapshot;
    expect(changes).toMatchObject(Object.keys(NARROWINGS).map((name) => ({ name, type: "changed", breaking })));
    if (breaking && first === 0) {
      expect(changes.map(({ reasons }) => reasons)).toEqual(
        Object.values(NARROWINGS).map((row) => [`argument ${row[2]}`]),
      );
    }
    expect(code).toBe(breaking ? 1 : 0);
  });

  test("removals break, as does a prompt's new required argument, until --update", async () => {
    const prompts = (required) => ({
      "prompts/list": { prompts: [{ name: "p", arguments: [{ name: "a", required }] }] },
    });
    const where = await snapshotted({ tools: ["a", "b"], prompts: [], resources: ["a://b"], on: prompts(false) });
    where.edit({ tools: ["a"], prompts: [], resources: [], on: prompts(true) });
    const { code, stdout } = await check(where, SNAPSHOT);
    expect(stdout).toContain(
      "Removed tool b (breaking)\nChanged prompt p (breaking): argument a is now required\nRemoved resource a://b (breaking)",
    );
    expect([code, (await check(where, UPDATE)).code, (await check(where, SNAPSHOT)).code]).toEqual([1, 0, 0]);
    expect(readdirSync(where.dir).sort()).toEqual(["mcp.json", "server.mjs"]);
  });

  test("a compatible change is reported, and fails only --strict", async () => {
    const where = await snapshotted({ tools: [tool("a", arg(nullable(string)))] });
    where.edit({ tools: [tool("a", object({ a: { type: ["null", "string"] }, b: string })), "new"] });
    const { code, stdout } = await check(where, SNAPSHOT);
    expect(stdout).toContain("Changed tool a: argument b was added\nAdded tool new");
    expect([code, (await check(where, [...SNAPSHOT, "--strict"])).code]).toEqual([0, 1]);
  });

  test("order is no change, and gives the same bytes", async () => {
    const toolsIn = (order) =>
      order([
        tool("B"),
        tool("a", object({ x: { enum: order(["p", 2, 10]) }, y: string }, { required: order(["x", "y"]) })),
      ]);
    const where = await snapshotted({ tools: toolsIn((all) => all) });
    const first = where.read("mcp.json");
    where.edit({ tools: toolsIn((all) => all.reverse()) });
    expect((await check(where, [...UPDATE, "--json"])).json.snapshot).toMatchObject({ status: "written", changes: [] });
    expect(where.read("mcp.json")).toBe(first);
  });

  test("digits are kept and compared, and the file's form does not matter", async () => {
    const server = (maximum) =>
      source(
        { tools: [tool("a", arg({ minimum: "MIN", maximum: "MAX" }))] },
        {
          before: `const write = process.stdout.write.bind(process.stdout);
            process.stdout.write = (line) => write(line.replace('"MAX"', "${maximum}").replace('"MIN"', "1.0"));`,
        },
      );
    const where = await snapshotted(server("9007199254740993"));
    const written = where.read("mcp.json");
    expect(written).toMatch(/"maximum": 9007199254740993,\s*"minimum": 1\.0/);
    where.write("mcp.json", `\uFEFF${written.replace("1.0", "1").replace(/\n */g, "\r\n\t")}`);
    expect((await check(where, [...SNAPSHOT, "--strict"])).code).toBe(0);
    where.edit(server("9007199254740992"));
    expect((await check(where, SNAPSHOT)).stdout).toContain("maximum went from 9007199254740993 to 9007199254740992");
  });

  test.each([
    ["does not start", BROKEN],
    ["fails one list", source({ prompts: ["p"], on: { "prompts/list": "exit" } })],
    ["sends no array", source({ on: { "tools/list": {} } })],
  ])("a server that %s neither replaces the snapshot nor seems to have lost tools", async (_, server) => {
    const where = await snapshotted({ tools: ["a"] });
    const before = where.read("mcp.json");
    where.edit(server);
    const { code, json } = await check(where, [...UPDATE, "--json"]);
    expect(json.snapshot).toMatchObject({ status: "not written", changes: [] });
    expect([code, where.read("mcp.json")]).toEqual([1, before]);
  });

  test.each([
    ['{"reloaderooSnapshot": 1, "tools": [', "not valid JSON"],
    ["<<<<<<< ours\n{}", "merge conflict"],
    ['{"reloaderooSnapshot": 3}', "Upgrade reloaderoo"],
    ['{"reloaderooSnapshot": 1, "tools": [{}]}', 'no "name" in tools[0]'],
    ['{"name": "a-package"}', "not a snapshot"],
  ])("the file %j is refused and kept", async (content, complaint) => {
    const where = project(source(), { "mcp.json": content });
    const { code, stdout } = await check(where, UPDATE);
    expect(stdout).toContain(complaint);
    expect([code, where.read("mcp.json")]).toEqual([1, content]);
  });

  test("a missing snapshot fails, and --update needs a file", async () => {
    const where = project();
    expect(await check(where, SNAPSHOT)).toMatchObject({ code: 1, stdout: expect.stringContaining("with --update") });
    expect(existsSync(where.path("mcp.json"))).toBe(false);
    expect((await check(where, ["--update"])).stderr).toContain("--update needs --snapshot");
  });
});

describe("tools that only capable clients are offered", () => {
  const everything = async (where, ...flags) =>
    (await check(where, ["--json", "--strict", ...flags], referenceServer("everything"))).json;

  test("are checked, and a snapshot remembers that", async () => {
    const where = project(null);
    const written = await everything(where, "--snapshot", "mcp.json", "--update");
    expect([written.counts.tools, places(written)]).toEqual([17, []]);
    expect(JSON.parse(where.read("mcp.json"))).toMatchObject({ reloaderooSnapshot: 2, capabilities: "all" });
    expect((await everything(where, "--snapshot", "mcp.json")).snapshot.status).toBe("unchanged");
  });

  test("do not disturb a snapshot that 2.0.0 wrote, until it is widened", async () => {
    const released = readFileSync(new URL("fixtures/released/snapshot.json", import.meta.url), "utf8");
    const where = project(null, { "mcp.json": released });
    const server = [NODE, join(REPOSITORY, "test/fixtures/capable.mjs")];
    const compare = async (...flags) =>
      (await check(where, ["--json", "--strict", "--snapshot", "mcp.json", ...flags], server)).json;
    expect(await compare()).toMatchObject({ ok: true, counts: { tools: 1 }, snapshot: { status: "unchanged" } });
    expect((await compare("--update", "--capabilities", "all")).snapshot.changes).toMatchObject([
      { name: "summarise" },
    ]);
  });
});

test("an invalid x-mcp-header is an error", async () => {
  const marked = (name, type = "string") => ({ type, "x-mcp-header": name });
  const tools = [
    tool("sound", object({ a: marked("A"), in: object({ b: marked("B", "integer") }) })),
    tool("spaced", object({ a: marked("A B") })),
    tool("float", object({ a: marked("A", "number") })),
    tool("twice", object({ a: marked("A"), b: marked("a") })),
    tool("listed", object({ a: { type: "array", items: marked("A") } })),
  ];
  const report = await reportOn({ tools });
  expect([report.ok, places(report)]).toEqual([
    false,
    [
      "header-mark spaced /inputSchema/properties/a/x-mcp-header",
      "header-mark float /inputSchema/properties/a/x-mcp-header",
      "header-mark twice /inputSchema/properties/b/x-mcp-header",
      "header-mark listed /inputSchema/properties/a/items/x-mcp-header",
    ],
  ]);
});
