// biome-ignore-all lint/suspicious/noTemplateCurlyInString: test files refer to variables in this way
import { describe, expect, test } from "vitest";
import { followSchema } from "../src/inspect/typed-arguments.ts";
import { fingerprint } from "../src/jsonrpc/equality.ts";
import { parseExact } from "../src/jsonrpc/exact.ts";
import { compare } from "../src/testing/compare.ts";
import { saveCalls } from "../src/testing/save.ts";
import { asValues, parseTests, readTestFile } from "../src/testing/test-file.ts";
import { Variables } from "../src/testing/variables.ts";
import { replacement, writeEdits } from "../src/testing/yaml-write.ts";
import { seeded } from "./fixtures/random-writes.mjs";
import { run } from "./support/command.ts";
import { project, SERVER } from "./support/project.ts";
import { bare } from "./support/servers.ts";
import { LONG, SOAK } from "./support/soak.ts";

const FILE = "a.mcp.yaml";
const SECRET = "s3cret+va/ue";
const variables = () => new Variables({ TOKEN: SECRET }, [SECRET]);
const said = (text) => ({ content: [{ type: "text", text }] });
const entry = (args, result) => ({
  number: 1,
  method: "tools/call",
  name: "echo",
  state: "ok",
  answeredByServer: true,
  arguments: args,
  result,
});
const testsIn = (where) => readTestFile(where.path(FILE), where.dir).tests;
const dataOf = (tests) => tests.map((each) => fingerprint(asValues(each)));

/** What `--update` does, with one result for each test. */
function update(where, results, known = variables()) {
  const { path, yaml, tests } = readTestFile(where.path(FILE), where.dir);
  const changes = tests.flatMap(({ path, expect: old = {} }, index) =>
    (results[index] ? compare(old, { result: results[index] }, known) : []).map(({ key = "text", received }) =>
      replacement(yaml, [...path, "expect", key], known.conceal(received, old[key])),
    ),
  );
  writeEdits(path, yaml, changes);
  return where.read(FILE);
}
const updated = (text, results, known = variables()) => update(project(null, { [FILE]: text }), results, known);

describe("a file as people save it", () => {
  const CLEAN = `tests:
  - call: echo # first
    arguments:
      s: "café\\n007\\n"
    expect:
      text: |
        café
        007
  - call: echo
    arguments: { s: new }
    expect:
      text: old
`;
  const ECHO = bare('if (method === "tools/call") answer(text(params.arguments.s));');
  test.each([
    ["a byte order mark and CRLF", (text) => `\uFEFF${text.replaceAll("\n", "\r\n")}`],
    ["a directive and document marks", (text) => `%YAML 1.1\n---\n${text}...\n`],
    ["comments and blank lines around it", (text) => `# top\n\n${text}\n  \n      # end\n`],
    ["everything indented", (text) => text.replace(/^(?=.)/gm, "   ")],
    ["a list that is not indented", (text) => text.replace(/^ {2}/gm, "")],
    ["spaces at the ends of lines", (text) => text.replace(/(:|echo|old|new|\})$/gm, "$1  ")],
  ])("with %s is run, updated and added to like a clean one", async (_, vary) => {
    const where = project(ECHO, { [FILE]: vary(CLEAN) });
    const counts = async (...flags) => (await run(["test", "--json", ...flags, "--", ...SERVER], where)).json.counts;
    expect(await counts("--update")).toMatchObject({ passed: 1, updated: 1, failed: 0 });
    expect(where.read(FILE)).toBe(vary(CLEAN.replace("old", "new")));
    saveCalls(where.path(FILE), [entry({ s: "a\nb" }, said("a\nb"))], [], variables());
    expect(await counts()).toMatchObject({ passed: 3, failed: 0 });
  });
});

test("<< brings in the keys of other mappings", () => {
  const text = `tests:
  - &first { call: a, arguments: &base { x: 1, y: 2 } }
  - <<: *first
    arguments: { y: 3, <<: [*base, { x: 4, z: 5 }], "w": { "<<": 6 } }
`;
  const [, second] = parseTests(FILE, text).tests;
  expect(asValues(second)).toMatchObject({ call: "a", arguments: { x: 1, y: 3, z: 5, w: { "<<": 6 } } });
});

test.each([
  ["tests:\n- call: a\n  arguments: {a:1}", "3: 'a:1' is a key with no value."],
  ["tests:\n- call: a\n  arguments: { s: Hello, Ada }", "3: 'Ada' is a key with no value."],
  ["tests:\n- call: a\n  arguments:\n    s: {{ name }}", "4: 'name' is a key with no value."],
  ["tests:\n- call: a\n  arguments:\n    [a]: 1", "4: A key must be a text."],
  ["tests:\n- call: a\n  arguments:\n    <<: 1", "4: << takes a mapping"],
  ["tests:\n- call: a\n  expect:\n  - text: a", "3: expect must be a mapping, not a list."],
  ["- call: a", "1: The file must be a mapping, not a list."],
  ["tests:\n- call: a\n  call: b", "3: Map keys must be unique"],
  ["tests:\n\t- call: a", "2: Tabs are not allowed as indentation"],
  ["tests: []\n---\ntests: []", "2: Source contains multiple documents"],
  ["version: 1\rtests: []\r", "1: Nested mappings are not allowed in compact mappings. Save the file with LF"],
  ["```yaml\ntests: []\n```", "1: Implicit keys need to be on a single line. Remove the Markdown fence."],
  ["version:\u00a01\ntests: []", "1: Implicit keys need to be on a single line. This line has a no-break space."],
  ["tests:\n- call: a\n  arguments: { id: ${id} }", "3: Unexpected flow-map-start at node end. Within { }"],
  ['version: "1"\ntests: []', "1: version must be 1, without quotes."],
  ["tests:\n- call:\n", "2: call must be a text."],
  ["tests:\n- name: a\n", "2: A test needs exactly one of call, read and prompt."],
  ["tests:\n- call: *a", "2: No anchor &a"],
  ["tests: &a [*a]", "1: The data is nested more than 200 deep"],
])("%j is refused with its line", (text, message) => {
  expect(() => parseTests(FILE, text)).toThrow(`${FILE}:${message}`);
});

describe("--update", () => {
  const structured = (structuredContent) => ({ content: [], structuredContent });
  const STRUCTURED =
    "tests:\n- call: a\n  expect:\n    structured:\n      # why\n      a: 0x10 # hex\n      b: [1] # list\n";

  test("writes only the values that differ", () => {
    expect(updated(STRUCTURED, [structured({ a: 16, b: [2, 3] })])).toBe(STRUCTURED.replace("[1]", "[ 2, 3 ]"));
  });

  test("keeps the comments of what it replaces", () => {
    expect(updated(STRUCTURED, [structured([1])])).toBe(
      "tests:\n- call: a\n  expect:\n    # why\n    # hex\n    structured: [ 1 ] # list\n",
    );
  });

  test("keeps a block of text a block", () => {
    const text = "tests:\n- call: a\n  expect:\n    text: |\n      one\n      two\n- call: b\n";
    expect(updated(text, [said("one\nthree\n")])).toBe(text.replace("two", "three"));
  });

  test("changes what tests share only if they all need it", () => {
    const text = "tests:\n- { call: a, expect: &both { text: old } }\n- { call: b, expect: *both }\n";
    expect(updated(text, [said("new"), said("new")])).toBe(text.replace("old", "new"));
    for (const second of ["old", "other"])
      expect(() => updated(text, [said("new"), said(second)])).toThrow(
        `${FILE}:3: The file was not written: an anchor`,
      );
  });

  test("keeps a reference only where it gives the value's type", () => {
    const known = variables();
    known.kept.set("id", 5);
    const text = 'tests:\n- { call: a, expect: { structured: { a: "${id}", b: x, c: x } } }\n';
    expect(updated(text, [structured({ a: 5, b: "5", c: "$5" })], known)).toBe(
      text.replace("b: x, c: x", () => 'b: "5", c: "$$${id}"'),
    );
  });
});

describe("for random calls and files", () => {
  const FIRST_SEED = Number(process.env.SEED ?? 1);
  const SEEDS = Number(process.env.SEEDS ?? (process.env.SEED ? 1 : SOAK ? 5000 : 150));
  const WORDS = [
    ...[
      "",
      "007",
      "null",
      "~",
      "true",
      "no",
      "1e3",
      "0x1F",
      ".inf",
      "-",
      "- ",
      "? ",
      "a: b",
      ":",
      "#",
      " #",
      "<<",
      "---",
      "...",
    ],
    ...["${X}", "${TOKEN}", "$", "$$", "{", "}", "[", ",", "&a", "*a", "!", "|", ">", "%", "@", "'", '"', "\\", "$&"],
    ...[
      "\n",
      "\n",
      "\n",
      "\n\n",
      "\r",
      "\r\n",
      " ",
      "  ",
      "\t",
      "\0",
      "\x7f",
      "\x85",
      "\u00a0",
      "\u2028",
      "\ufeff",
      "\ud800",
      "\udc00",
    ],
    ...["__proto__", "constructor", "é", "😀", "word", "word", "two words", "long ".repeat(220), SECRET],
  ];
  const NUMBERS = [
    "0",
    "-0",
    "7",
    "1.0",
    "-1.50",
    "1e21",
    "1E+3",
    "2.5e-7",
    "1e999",
    "9007199254740993",
    "-9223372036854775808",
  ];
  const SCHEMAS = [
    {},
    { type: "string" },
    { type: "integer" },
    { type: ["number", "string", "null"] },
    { type: "array" },
  ];
  const TESTS = [
    "- call: a # note 1\n",
    "- { call: a, arguments: { n: 007 } }\n",
    "- call: a\n  expect:\n    text: old # note 2\n",
    "- call: a\n  expect: { text: 'old' , } # note 3\n",
    "- call: a\n  expect:\n    text: | # note 4\n      one\n      # two\n",
    "- call: a\n  expect:\n    text: |+\n      one\n\n\n",
    "- call: a\n  expect:\n    text: >-\n      one\n      two  \n",
    "- call: a\n  expect:\n    text: |\n      one\n         \n",
    "- call: a\n  expect:\n    text: one\n      two\u00a0\n",
    '- call: a\n  expect:\n    "text": !!str 1\n          # note 5\n',
    "- call: a\n  expect:\n    result:\n      # note 6\n      content: # note 7\n      - type: text\n        text: old\n",
    "- call: a\n  expect:\n    result: {\n      content: [], # note 8\n    }\n",
    "- call: a\n  arguments: { s: &word old }\n  expect:\n    text: *word\n",
    "- call: a\n  expect:\n    text: &unused old\n",
    "-\n  call: a\n  arguments:\n",
  ];
  const BETWEEN = ["", "", "\n", "# note 9\n", "\n# note 10\n            # note 11\n"];
  const WHOLE_FILES = [
    ...[
      "",
      "\n\n",
      "# note 1\n",
      "---\n",
      "--- # note 1\n",
      "tests:\n",
      "tests: ~\n",
      "tests: # note 1\n        # note 2\nversion: 1\n",
    ],
    ...["tests: []\n", "tests: [ # note 1\n  ] # note 2\n", "{ tests: [] }\n", "{ tests: }\n", "tests: [call: a]\n"],
    '{\n  "tests": [\n    { "call": "a", "expect": { "text": "old" } }, # note 1\n  ]\n}\n',
  ];

  function generators(seed) {
    const random = seeded(seed);
    const pick = (list) => list[random(list.length)];
    const some = (most, make) => Array.from({ length: random(most + 1) }, make);
    const text = () => (random(3) ? some(5, () => pick(WORDS)).join("") : pick(WORDS));
    const object = (depth) => Object.fromEntries(some(3, () => [text(), value(depth - 1)]));
    const value = (depth) =>
      pick([
        text,
        text,
        () => parseExact(pick(NUMBERS)),
        () => pick([null, true, false]),
        ...(depth > 0 ? [() => object(depth), () => some(3, () => value(depth - 1))] : []),
      ])();
    const result = () => (random(2) ? said(text()) : { ...said(text()), structuredContent: object(3) });
    const file = () => {
      const list = [0, ...some(3, () => 0)].map(() => pick(TESTS) + pick(BETWEEN)).join("");
      const body = `tests:\n${list.replace(/^(?=.)/gm, pick(["", "  ", "    "]))}${pick(["", "", "version: 1\n", "...\n"])}`;
      const whole = random(4) ? pick(["", "---\n", "# note 0\n"]) + body : pick(WHOLE_FILES);
      return (
        pick(["", "\uFEFF"]) + (random(4) ? whole : whole.replace(/\n+$/, "")).replaceAll("\n", pick(["\n", "\r\n"]))
      );
    };
    return { pick, object, result, file };
  }

  function check(where, seed) {
    const { pick, object, result, file } = generators(seed);
    const original = file();
    where.write(FILE, original);
    const expectKept = () => {
      const text = where.read(FILE);
      expect(text.match(/# note \d+/g)).toEqual(original.match(/# note \d+/g));
      expect(text.startsWith("\uFEFF")).toBe(original.startsWith("\uFEFF"));
      expect(text).not.toMatch(original.includes("\r\n") ? /(?<!\r)\n/ : /\r/);
      expect(text).not.toContain(SECRET);
    };
    const old = testsIn(where);
    const calls = [entry(object(3), result()), entry(object(1), result())];
    const keys = calls.flatMap((call) => Object.keys(call.arguments));
    const inputSchema = { type: "object", properties: Object.fromEntries(keys.map((key) => [key, pick(SCHEMAS)])) };
    saveCalls(where.path(FILE), calls, [{ name: "echo", inputSchema }], variables());
    const saved = testsIn(where);
    expect(dataOf(saved.slice(0, -calls.length))).toEqual(dataOf(old));
    for (const [index, each] of saved.slice(old.length).entries()) {
      const args = variables().expand(each.arguments ?? {});
      const sent = each.exact ? asValues(args) : followSchema(args, inputSchema);
      expect(fingerprint(sent)).toBe(fingerprint(calls[index].arguments));
      expect(compare(each.expect ?? {}, { result: calls[index].result }, variables())).toEqual([]);
    }
    expectKept();

    const results = saved.map(() => pick([result, result, () => undefined])());
    update(where, results);
    const now = testsIn(where);
    const comparedPart = (each, index) => (results[index] ? { ...each, expect: null } : each);
    expect(dataOf(now.map(comparedPart))).toEqual(dataOf(saved.map(comparedPart)));
    for (const [index, each] of now.entries())
      if (results[index]) expect(compare(each.expect ?? {}, { result: results[index] }, variables())).toEqual([]);
    expectKept();
  }

  test("what is saved or updated reads back as the same data, and all else stays", LONG, () => {
    const where = project(null);
    for (let seed = FIRST_SEED; seed < FIRST_SEED + SEEDS; seed++) {
      try {
        check(where, seed);
      } catch (error) {
        throw new Error(`SEED=${seed} repeats this, on ${JSON.stringify(generators(seed).file())}: ${error}`, {
          cause: error,
        });
      }
    }
  });
});
