import { describe, expect, test } from "vitest";
import { run, textOf } from "./support/command.ts";
import { listenOn } from "./support/http.ts";
import { modern, NODE, project, referenceServer, SERVER, source } from "./support/project.ts";
import { sessionsIn } from "./support/sessions.ts";

const inspect = (args, where, options = {}) => run(["inspect", ...args, "--", ...SERVER], where, options);
const everything = (...args) => run(["inspect", ...args, "-q", "--", ...referenceServer("everything")]);

const inputSchema = {
  type: "object",
  required: ["n"],
  $defs: {
    Tags: { type: "array", items: { type: "string" } },
    Point: { type: "object", properties: { x: { type: "number" }, note: { anyOf: [{}, { type: "null" }] } } },
  },
  properties: {
    n: { type: "integer", description: "How many" },
    ratio: { type: ["number", "null"] },
    pin: { type: "string" },
    word: { anyOf: [{ type: "string" }, { type: "null" }] },
    on: { type: "boolean" },
    tags: { anyOf: [{ $ref: "#/$defs/Tags" }, { type: "null" }] },
    sizes: { type: "array", items: { type: "integer" } },
    at: { $ref: "#/$defs/Point" },
    limit: { anyOf: [{ const: "auto" }, { type: "integer" }] },
    free: {},
  },
};
const typed = () => project(source({ tools: [{ name: "line", description: "Shows \u001b[2Jthe line", inputSchema }] }));

test.each([
  [["n=9007199254740993", "ratio=1.50", "on=true"], '{"n":9007199254740993,"ratio":1.50,"on":true}'],
  [["pin=007", "word=true", "free=12345"], '{"pin":"007","word":"true","free":"12345"}'],
  [['tags=["a","b"]', "ratio=null", "pin=a=b"], '{"tags":["a","b"],"ratio":null,"pin":"a=b"}'],
  [["at.note=12345"], '{"at":{"note":"12345"}}'],
  [["at.note=null"], '{"at":{"note":null}}'],
  [["tags=1", "sizes=1", "sizes=02", "pin="], '{"tags":["1"],"sizes":[1,2],"pin":""}'],
  [["at.x=-1", "limit=5", "word:=null", "pin=[1]"], '{"at":{"x":-1},"limit":5,"word":null,"pin":"[1]"}'],
  [["-p", '{"n":1,"other":2}', "n=3", "limit=auto", 'at={"x":1}'], '{"n":3,"other":2,"limit":"auto","at":{"x":1}}'],
])("%j is converted by the schema", async (words, sent) => {
  expect(textOf((await inspect(["call-tool", "line", ...words], typed())).json)).toContain(`"arguments":${sent}`);
});

test.each([
  [["line", "n=1.5"], "n must be integer, not '1.5'"],
  [["line", "tags=[oops"], "tags must be a JSON array or null"],
  [["line", "size=1"], "Unknown argument 'size'. Did you mean sizes"],
  [["lien", "n=1"], "Unknown tool 'lien'. Did you mean line?"],
  [["line", "n"], "Expected key=value"],
])("call-tool %j is refused before any call", async (words, message) => {
  const where = typed();
  const result = await inspect(["call-tool", ...words], where);
  expect([result.code, result.error, where.received("tools/call")]).toEqual([1, expect.stringContaining(message), []]);
});

test("a server's own refusal of an unknown tool gets the nearest names", async () => {
  expect((await inspect(["call-tool", "versio"], project(modern()))).stderr).toContain("Did you mean version");
  const { code, stderr } = await run(["inspect", "call-tool", "ecko", "--", ...referenceServer("everything")]);
  expect([code, stderr]).toEqual([5, expect.stringContaining("Did you mean echo")]);
});

test("--params takes a file and stdin", async () => {
  const where = project(source(), { "args.json": '\uFEFF{\r\n  "a": "é"\r\n}' });
  expect(textOf((await inspect(["call-tool", "echo", "-p", "@args.json"], where)).json)).toBe('{"a":"é"}');
  expect(textOf((await inspect(["call-tool", "echo", "--params", "-"], where, { input: '{"b":1}' })).json)).toBe(
    '{"b":1}',
  );
});

test("list-templates, complete, request and a prompt's key=value work on server-everything", async () => {
  const [{ uriTemplate }] = (await everything("list-templates")).json.resourceTemplates;
  expect((await everything("complete", uriTemplate, "resourceId=1")).json.completion.values).toEqual(["1"]);
  expect((await everything("complete", "completable-prompt", "name=D", "department=Sales", "--pretty")).stdout).toBe(
    "David\n",
  );
  expect((await everything("request", "logging/setLevel", "-p", '{"level":"debug"}')).json).toEqual({});
  expect((await everything("get-prompt", "args-prompt", "city=Oslo", "--pretty")).stdout).toMatch(/^user:\n {4}.*Oslo/);
});

test("complete works through a session and over HTTP", async () => {
  const where = project(null);
  const server = referenceServer("everything");
  const args = ["complete", "completable-prompt", "name=D", "department=Sales", "--pretty"];
  expect((await sessionsIn(where).inspect([...args, "--", ...server])).stdout).toBe("David\n");
  const { url } = await listenOn(where, [], server);
  expect((await run(["inspect", ...args, "--url", url], where)).stdout).toBe("David\n");
});

describe.each(["handshake", "stateless"])("in the %s era", (era) => {
  const call = (...args) => inspect(["call-tool", ...args, "--era", era], project(modern()));

  test("roots, sampling and elicitation are answered", async () => {
    const answer = async (...args) => JSON.parse(textOf((await call(...args)).json));
    expect((await answer("roots", "--root", "a b", "--root", "file:///c")).roots).toEqual([
      { uri: expect.stringMatching(/^file:.*\/project\/a%20b$/), name: "a b" },
      { uri: "file:///c" },
    ]);
    expect(await answer("sample", "--sampling-reply", "Hello")).toMatchObject({
      role: "assistant",
      content: { text: "Hello" },
    });
    expect(await answer("confirm", "--elicitation-reply", '{"sure":true}')).toEqual({
      action: "accept",
      content: { sure: true },
    });
    expect(await answer("confirm", "--elicitation-reply", "decline")).toEqual({ action: "decline" });
    expect((await call("confirm")).code).not.toBe(0);
  });

  test("progress and log messages show on stderr, above the log level", async () => {
    expect((await call("steps")).stderr).toBe("[progress] 1/2 halfway\n[warning] mind the gap\n");
    expect((await call("steps", "--log-level", "error")).stderr).toBe("[progress] 1/2 halfway\n");
  });
});

test("a question with no reply names the flag", async () => {
  const { stderr } = await inspect(["call-tool", "ask", "-p", '{"method":"sampling/createMessage"}'], project());
  expect(stderr).toContain("pass --sampling-reply");
});

test("--pretty shows signatures and text, without a server's control sequences", async () => {
  expect((await inspect(["list-tools", "--pretty"], typed())).stdout.split("\nTokens (estimate)")[0]).toBe(
    "line(n: integer, ratio?: number | null, pin?: string, word?: string | null, on?: boolean, tags?: string[] | null, " +
      'sizes?: integer[], at?: object, limit?: "auto" | integer, free?: any)\n    Shows the line\n    n: How many\n',
  );
  expect((await inspect(["call-tool", "version", "--pretty"], project())).stdout).toBe("one\n");
});

test("with no target the folder's reloaderoo.toml is built and run, and --env-file adds to it", async () => {
  const where = project(null, {
    "source.mjs": source(),
    ".env": "A=1",
    "reloaderoo.toml": `[build]\ncommand = "cp"\nargs = ["source.mjs", "built.mjs"]\n[run]\ncommand = ${JSON.stringify(NODE)}\nargs = ["built.mjs"]`,
  });
  expect(textOf((await run(["inspect", "call-tool", "env", "-p", '{"name":"A"}', "-e", ".env"], where)).json)).toBe(
    "1",
  );
  expect((await run(["inspect", "ping", "--build", "echo it broke; exit 1"], where)).error).toMatch(
    /The build failed[\s\S]*it broke/,
  );
});

test("check lints names with the prefix from reloaderoo.toml", async () => {
  const config = `name = "${"p".repeat(60)}"\n[run]\ncommand = ${JSON.stringify(NODE)}\nargs = ["server.mjs"]`;
  const { json } = await run(["check", "--json"], project(source(), { "reloaderoo.toml": config }));
  expect(json.findings.map(({ rule }) => rule)).toContain("name-length");
});

test("--env-file feeds the variables of a client's config file", async () => {
  const entry = { command: NODE, args: ["server.mjs"], env: { B: "$" + "{A}" } };
  const where = project(source(), { ".env": "A=1", ".mcp.json": JSON.stringify({ mcpServers: { entry } }) });
  for (const name of ["A", "B"]) {
    const { json } = await run(
      ["inspect", "call-tool", "env", "-p", JSON.stringify({ name }), "--config", ".mcp.json", "-e", ".env"],
      where,
    );
    expect(textOf(json)).toBe("1");
  }
});

test("a header that lacks its quotes is refused without being shown", async () => {
  const { error } = await run(["inspect", "ping", "--header", "Authorization:", "hunter2"]);
  expect(error).toBe('--header needs quotes: --header "Name: value"');
});

test("a tool and a prompt whose arguments are all optional can be called with none", async () => {
  const graph = await run(["inspect", "call-tool", "read_graph", "--", ...referenceServer("memory")], project());
  expect([graph.code, graph.json.structuredContent]).toEqual([0, { entities: [], relations: [] }]);
  // SDK 1.30 and older refuse a request that leaves `arguments` out.
  const where = project(source({ prompts: ["welcome"] }));
  await inspect(["call-tool", "version"], where);
  await inspect(["get-prompt", "welcome"], where);
  const sent = [...where.received("tools/call"), ...where.received("prompts/get")];
  expect(sent.map(({ params }) => params.arguments)).toEqual([{}, {}]);
});
