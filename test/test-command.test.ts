// biome-ignore-all lint/suspicious/noTemplateCurlyInString: test files refer to variables so
import { readFileSync } from "node:fs";
import { join } from "node:path";
import Ajv from "ajv";
import { expect, test } from "vitest";
import { parse } from "yaml";
import { run, start } from "./support/command.ts";
import { ON_PORT, served, URL_FLAG } from "./support/http.ts";
import { BROKEN, expectGone, modern, NODE, project, REPOSITORY, referenceServer, source } from "./support/project.ts";

const CONFIG = `[run]\ncommand = ${JSON.stringify(NODE)}\nargs = ["server.mjs"]\n`;
const fileOf = (...tests) => `tests:\n${tests.map((each) => `  - ${each}\n`).join("")}`;
const withTests = (tests, server = source(), files = {}) =>
  project(server, { "reloaderoo.toml": CONFIG, "a.mcp.yaml": fileOf(...tests), ...files });
const resultsOf = async (where, ...args) =>
  (await run(["test", "--json", ...args], where)).json.files.flatMap(({ tests }) => tests);
const raw = (result) => `call: raw, arguments: { result: '${JSON.stringify(result)}' }`;

const WEATHER = raw({ content: [], structuredContent: { city: "Oslo", at: 5, days: [{ id: 1, hot: false }] } });
/** Each test, and what its failure says, if it fails. */
const EXPECTATIONS = [
  ["call: version"],
  ["call: fail", "The call failed: it failed"],
  ["call: count, expect: { text: 1 }"],
  ["call: version, expect: { text: on }", "- on\n+ one"],
  ["call: version, expect: { contains: [o, ne] }"],
  ["call: version, expect: { contains: [o, two] }", "does not contain"],
  ["call: version, expect: { matches: '^o.e$' }"],
  ["call: version, expect: { matches: '^n' }", "does not match"],
  ["call: version, expect: { matches: '(' }", "not a regular expression"],
  [`${WEATHER}, expect: { structured: { city: Oslo, days: [{ hot: false }] } }`],
  [`${WEATHER}, expect: { structured: { city: Rome } }`, '+   "city": "Oslo"'],
  [`${WEATHER}, expect: { structured: { days: [] } }`, "structuredContent differs"],
  [`${WEATHER}, expect: { structured: { wind: null } }`, "structuredContent differs"],
  ["call: version, expect: { structured: {} }", "structuredContent differs"],
  [
    `${WEATHER}, expect: { result: { content: [], structuredContent: { city: Oslo, days: [{ hot: false }] } }, ignore: [structuredContent.at, structuredContent.days.*.id] }`,
  ],
  [
    `${WEATHER}, expect: { result: { content: [], structuredContent: { city: Oslo, days: [{ hot: false }] } }, ignore: structuredContent.at }`,
    '"id": 1',
  ],
  ["call: fail, expect: { error: true }"],
  ["call: fail, expect: { error: failed }"],
  ["call: fail, expect: { error: cheese }", "error does not contain"],
  ["call: fail, expect: { error: -32601 }", "Expected error -32601"],
  ["call: version, expect: { error: true }", "should have failed"],
  ["read: 'note://one', expect: { text: one }"],
  ["prompt: p, arguments: { n: 007 }, expect: { error: -32601 }"],
  ["call: hang, timeout: 50, expect: { error: true }", "Raise the test's timeout"],
  ["call: crash, expect: { error: true }", "out of cheese"],
];

test("each kind of expectation passes when it holds and fails when it does not", async () => {
  const where = withTests(
    EXPECTATIONS.map(([each]) => `{ ${each} }`),
    source({ tools: ["fail"], resources: ["note://one"], on: { "prompts/get": "refuse" } }),
  );
  const said = (await resultsOf(where)).map(({ problems }) =>
    problems?.map(({ message, diff }) => `${message}\n${diff}`).join(),
  );
  expect(said).toEqual(EXPECTATIONS.map(([, failure]) => failure && expect.stringContaining(failure)));
});

test("arguments follow the tool's schema and keep their digits", async () => {
  const properties = {
    code: { type: "string" },
    id: { type: "integer" },
    tags: { type: "array", items: { type: "string" } },
  };
  const where = withTests(
    [
      `{ call: line, arguments: { code: 007, id: 9007199254740993, tags: [true, 1.50] }, expect: { contains: '{"code":"007","id":9007199254740993,"tags":["true","1.50"]}' } }`,
      `{ call: line, exact: true, arguments: { code: 7, other: x }, expect: { contains: '{"code":7,"other":"x"}' } }`,
      "call: line\n    arguments:\n      id: 1\n      cod: x",
      "{ call: lin, expect: { text: x } }",
    ],
    source({ tools: [{ name: "line", inputSchema: { type: "object", properties } }] }),
  );
  expect(await resultsOf(where)).toMatchObject([
    { state: "passed" },
    { state: "passed" },
    { problems: [{ line: 7, message: expect.stringMatching(/Unknown argument 'cod'.*code/) }] },
    { state: "failed" },
  ]);
});

test("a mistyped tool fails with the nearest name, even where an error is expected", async () => {
  const tests = ["call: ad", "{ call: ad, expect: { error: true } }", "{ call: ad, expect: { error: not found } }"];
  const mistyped = { problems: [{ message: expect.stringMatching(/Unknown tool 'ad'.*add/) }] };
  expect(await resultsOf(withTests(tests, modern()))).toMatchObject([mistyped, mistyped, { state: "passed" }]);
});

test("a result is always held against its outputSchema", async () => {
  const tools = [
    { name: "raw", inputSchema: { type: "object" }, outputSchema: { type: "object", required: ["wind"] } },
  ];
  const [{ problems }] = await resultsOf(
    withTests([`{ ${WEATHER}, expect: { structured: { city: Oslo } } }`], source({ tools })),
  );
  expect(problems[0].message).toMatch(/breaks its outputSchema[\s\S]*wind/);
});

test("a test keeps values for later ones in its file, and each file has a fresh server", async () => {
  const where = withTests(
    [
      `{ ${WEATHER}, keep: { day: structuredContent.days.0 } }`,
      "{ call: count, expect: { matches: '(?<n>\\d+)' } }",
      `{ call: echo, arguments: { day: "\${day}", note: "\${n} $\${n} \${TOWN}" }, keep: { id: text.day.id }, expect: { contains: '{"id":1,"hot":false},"note":"1 $\${n} Bergen"' } }`,
      "{ call: count, expect: { text: '${id}' } }",
      "{ call: count, keep: { x: nowhere } }",
    ],
    source(),
    { "more/b.mcp.yml": fileOf("{ call: count, expect: { text: 1 } }", "{ call: echo, arguments: { a: '${id}' } }") },
  );
  where.env.TOWN = "Bergen";
  expect(
    (await resultsOf(where)).map(({ state, problems }) => problems?.[0].diff ?? problems?.[0].message ?? state),
  ).toEqual([
    ...["passed", "passed", "passed", "- 1\n+ 2", "The result has nothing at nowhere, to keep as x.", "passed"],
    expect.stringContaining("${id} is not set"),
  ]);
  await expectGone(where.starts().map(({ pid }) => pid));
});

test.each([
  ["stdio", modern({ legacy: "reject" }), []],
  ["HTTP", served({ kind: "stateless" }), ["--era", "stateless", ...URL_FLAG, "--", ...ON_PORT]],
])("a test answers a stateless server's questions over %s", async (_name, server, args) => {
  const tests = [
    `{ call: confirm, elicitation: { sure: true }, expect: { contains: '"sure":true' } }`,
    "{ call: confirm, elicitation: decline, expect: { contains: decline } }",
    "{ call: sample, sampling: 007, expect: { contains: '\"007\"' } }",
    "{ call: add, arguments: { a: 1, b: 2, label: 007 }, expect: { result: { content: [{ type: text, text: 007=3 }] } } }",
    "call: sample",
  ];
  const states = (await resultsOf(withTests(tests, server), ...args)).map(({ state }) => state);
  expect(states).toEqual(["passed", "passed", "passed", "passed", "failed"]);
});

test.each(["sessions", "sse"])("each file has a fresh HTTP server of the kind %s", async (kind) => {
  const tests = ["{ call: count, expect: { text: 1 } }", "{ call: sample, sampling: Yes, expect: { text: Yes } }"];
  const where = withTests(tests, served({ kind }), { "b.mcp.yaml": fileOf(...tests) });
  expect((await run(["test", "--json", ...URL_FLAG, "--", ...ON_PORT], where)).json).toMatchObject({
    ok: true,
    counts: { passed: 4 },
  });
});

test("the report has a line for each test, each failure's diff and stderr, and the tools not called", async () => {
  const tests = [
    "{ name: early, call: stderr, arguments: { line: not mine } }",
    `{ name: "<late> & co", call: stderr, arguments: { line: "mine \${API_TOKEN}" }, expect: { text: sad } }`,
  ];
  const where = withTests(tests, source({ tools: ["stderr", "version", "count"] }));
  where.env.API_TOKEN = "hunter2-hunter2";
  const { code, stdout } = await run(["test", "--junit", "out/report.xml"], where);
  expect(code).toBe(1);
  expect(stdout).toMatch(/^ ✓ a\.mcp\.yaml > early \S+\n × a\.mcp\.yaml > <late> & co \S+\n/);
  expect(stdout).toMatch(/- sad\n\+ said\n\n ❯ a\.mcp\.yaml:3\n\n.*during this call:\nmine \[hidden\]\n\n/);
  expect(stdout).toMatch(/Tests {2}1 failed \| 1 passed \(2\)\n Not called {2}version, count\n/);
  expect(where.read("out/report.xml")).toMatch(
    /tests="2" failures="1"[\s\S]*name="&#60;late&#62; &#38; co" time="[\d.]+"><failure [\s\S]*\+ said/,
  );
  expect(await run(["test", "--grep", "^ear"], where)).toMatchObject({
    code: 0,
    stdout: expect.stringContaining("1 passed | 1 skipped"),
  });
  expect(await run(["test", "--grep", "none"], where)).toMatchObject({
    code: 1,
    stdout: expect.stringContaining("No test was run"),
  });
});

test("no tests, a bad file, and a server or build that fails are each a failure", async () => {
  const where = project(source(), { "reloaderoo.toml": CONFIG, "node_modules/x/a.mcp.yaml": fileOf("call: version") });
  const said = async (...args) => {
    const { code, stdout, stderr } = await run(["test", ...args], where);
    expect(code).toBe(1);
    return stdout + stderr;
  };
  expect(await said()).toContain("No *.mcp.yaml file was found");
  expect(await said("missing.mcp.yaml")).toContain("File not found");
  where.write("a.mcp.yaml", "tests: []\n");
  expect(await said()).toContain("No test was run");
  where.write("a.mcp.yaml", fileOf("call: version\n    expect:\n      contians: x"));
  where.write("b.mcp.yaml", fileOf("call: version"));
  expect(await said()).toMatch(/✓ b\.mcp\.yaml[\s\S]*a\.mcp\.yaml:4: Unknown key 'contians'.*contains/);
  expect(await said("b.mcp.yaml", "--build", "exit 3")).toMatch(/build/i);
  where.edit(BROKEN);
  expect(await said("b.mcp.yaml")).toContain("SyntaxError");
});

test("--update rewrites only what differs, and never makes a failed call pass", async () => {
  const tests = [
    "call: version\n    expect:\n      text: old # why",
    `{ ${WEATHER}, expect: { structured: { city: Rome } } }`,
    "{ call: fail, expect: { text: old } }",
    `{ ${WEATHER}, expect: { structured: { gone: 1 } } }`,
    `{ call: echo, arguments: { a: "\${API_TOKEN}" }, expect: { text: x } }`,
  ];
  const where = withTests(tests);
  // Escaped in the result, it is no variable's value.
  where.env.API_TOKEN = 'hunter2"hunter2';
  const states = (await resultsOf(where, "--update")).map(({ state }) => state);
  expect(states).toEqual(["updated", "updated", "failed", "failed", "failed"]);
  expect(where.read("a.mcp.yaml")).toBe(
    fileOf(...tests)
      .replace("old", "one")
      .replace("Rome", "Oslo"),
  );
});

test("--update leaves the ignored paths as the file has them", async () => {
  const text = (made, n) => JSON.stringify({ made, n }, null, 1);
  const call = raw({
    content: [{ type: "text", text: text(9, 2) }],
    structuredContent: { city: "Oslo", at: 9, days: [{ id: 9, hot: true }] },
  });
  const ignore = "ignore: [structuredContent.at, structuredContent.days.*.id, content.0.text.made]";
  const result = (json, city) =>
    `{ ${call}, expect: { ${ignore}, result: { content: [{ type: text, text: ${JSON.stringify(json)} }], structuredContent: { city: ${city}, at: "\${TOWN}", days: [{ hot: true }] } } } }`;
  const structured = (city) => `{ ${call}, expect: { ${ignore}, structured: { city: ${city}, at: 1 } } }`;
  const spaced = '{ "made": 1, "n": 2 }';
  const where = withTests([result(spaced, "Rome"), result(text(1, 1), "Oslo"), structured("Rome")]);
  where.env.TOWN = "Bergen";
  expect((await run(["test", "--update", "--json"], where)).json.counts).toMatchObject({ updated: 3 });
  expect(where.read("a.mcp.yaml")).toBe(fileOf(result(spaced, "Oslo"), result(text(1, 2), "Oslo"), structured("Oslo")));
  expect((await run(["test", "--json"], where)).json.counts).toMatchObject({ passed: 3 });
});

test("a test is reported as updated only if its file was written", async () => {
  const tests = ["{ call: version, expect: &same { text: 1 } }", "{ call: count, expect: *same }"];
  const where = withTests(tests, source(), { "b.mcp.yaml": fileOf("{ call: version, expect: { text: old } }") });
  const { code, stdout } = await run(["test", "--update"], where);
  expect(code).toBe(1);
  expect(stdout).toMatch(/^ ✓ a\S+ > count \S+\n × a\S+ > version \S+\n ↻ b\S+ > version \S+ updated\n\n/);
  expect(stdout).toMatch(/- 1\n\+ one[\s\S]*The file was not written/);
  expect(where.read("a.mcp.yaml")).toBe(fileOf(...tests));
});

test.each([[[]], [["--watch"]]])("a crash shows no output of earlier tests, with the flags %j", async (flags) => {
  const where = withTests(["{ call: stderr, arguments: { line: not mine } }", "call: crash"]);
  const { child, exited } = start(["test", ...flags], where);
  let printed = "";
  child.stdout.on("data", (chunk) => {
    printed += chunk;
  });
  await expect.poll(() => printed).toContain("1 failed | 1 passed");
  child.kill("SIGINT");
  await exited;
  expect(printed).toContain("out of cheese");
  expect(printed).not.toContain("not mine");
});

test.each(["LOG_TOKENS", "LOG_STREAM"])("%s, which the YAML library reads, adds nothing to the JSON", async (name) => {
  const where = withTests([
    `call: echo\n    arguments: { a: "\${${name}}" }\n    expect:\n      text: # why\n        old`,
  ]);
  where.env[name] = "yes";
  expect(JSON.parse((await run(["test", "--json", "--update"], where)).stdout).counts).toMatchObject({ updated: 1 });
});

test("--watch runs them on a fresh server after each save of the code or of a test", async () => {
  const where = withTests(["{ call: count, expect: { text: 1 } }", "{ call: version, expect: { text: one } }"]);
  const { child, exited } = start(["test", "--watch", "--json"], where);
  let printed = "";
  child.stdout.on("data", (chunk) => {
    printed += chunk;
  });
  const last = () => JSON.parse(printed.split("\n").at(-2) ?? "{}");
  await expect.poll(last).toMatchObject({ counts: { passed: 2 } });
  where.edit({ version: "two" });
  await expect.poll(last).toMatchObject({ counts: { passed: 1, failed: 1 } });
  where.write("a.mcp.yaml", where.read("a.mcp.yaml").replace("one", "two"));
  await expect.poll(last).toMatchObject({ counts: { passed: 2 } });
  where.edit(BROKEN);
  await expect.poll(() => JSON.stringify(last())).toContain("SyntaxError");
  where.edit({ version: "two" });
  where.write("b.mcp.yaml", fileOf("{ call: count, expect: { text: 1 } }"));
  await expect.poll(last).toMatchObject({ ok: true, counts: { passed: 3 } });
  child.kill("SIGINT");
  await exited;
  await expectGone(where.starts().map(({ pid }) => pid));
});

test("a server of the SDK's makers passes tests of its tools, resources and prompts", async () => {
  const tests = [
    "{ call: get-sum, arguments: { a: 1, b: 2 }, expect: { contains: is 3 } }",
    "{ call: get-structured-content, arguments: { location: Chicago }, expect: { structured: { humidity: 82 } } }",
    "{ call: trigger-sampling-request, arguments: { prompt: Hi }, sampling: Hello back, expect: { contains: Hello back } }",
    "{ prompt: args-prompt, arguments: { city: Oslo }, expect: { contains: Oslo } }",
    "{ read: 'demo://resource/dynamic/text/1', expect: { matches: Resource 1 } }",
  ];
  const { code, stdout } = await run(["test", "--", ...referenceServer("everything")], withTests(tests));
  expect([code, stdout]).toEqual([0, expect.stringContaining("5 passed")]);
});

test("the example's tests pass, and fit the schema for editors", async () => {
  const dir = join(REPOSITORY, "examples/greeter");
  expect((await run(["test", "--json"], { dir, env: project(null).env })).json).toMatchObject({
    ok: true,
    toolsNotCalled: [],
  });
  const fits = new Ajv({ allowUnionTypes: true }).compile(
    JSON.parse(readFileSync(join(REPOSITORY, "mcp-test.schema.json"), "utf8")),
  );
  const files = [
    readFileSync(join(dir, "greeter.mcp.yaml"), "utf8"),
    fileOf(...EXPECTATIONS.map(([each]) => `{ ${each} }`)),
    fileOf("cal: x"),
  ];
  expect(files.map((text) => fits(parse(text)))).toEqual([true, true, false]);
});

test("a secret of several lines is in no diff, and one of digits equals its number", async () => {
  const result = raw({ content: [], structuredContent: { pem: "first line\nsecond line", n: 123456789012 } });
  const where = withTests([
    `{ ${result}, expect: { structured: { pem: x } } }`,
    `{ ${result}, expect: { structured: { n: "\${N_KEY}" } } }`,
  ]);
  Object.assign(where.env, { PEM_KEY: "first line\nsecond line", N_KEY: "123456789012" });
  expect(await resultsOf(where)).toMatchObject([
    { problems: [{ diff: expect.stringContaining('"pem": "[hidden]"') }] },
    { state: "passed" },
  ]);
});

test("many files leave no listeners behind for Node to warn of", async () => {
  const files = Object.fromEntries(
    Array.from({ length: 12 }, (_, index) => [`${index}.mcp.yaml`, fileOf("call: pid")]),
  );
  expect(await run(["test"], withTests(["call: pid"], source(), files))).toMatchObject({ code: 0, stderr: "" });
});
