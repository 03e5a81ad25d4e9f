import fc from "fast-check";
import { expect, test } from "vitest";
import { parseExact, stringifyExact } from "../src/jsonrpc/exact.ts";
import { Framer } from "../src/jsonrpc/framer.ts";
import { JsonText } from "../src/jsonrpc/json-text.ts";

const SEED = { seed: 20270102, numRuns: 1500 };
const NOT_JSON = Symbol("not JSON");

function frame(bytes, sizes, maxMessageBytes = Number.POSITIVE_INFINITY) {
  const lines = [];
  const framer = new Framer(
    { maxMessageBytes },
    {
      json: (json) => lines.push({ json, bytes: Buffer.concat(json.parts) }),
      text: (parts) => lines.push({ bytes: Buffer.concat(parts) }),
      oversized: (envelope, size) => lines.push({ envelope, size }),
    },
  );
  for (let start = 0, turn = 0; start < bytes.length; turn++) {
    const end = start + sizes[turn % sizes.length];
    framer.push(bytes.subarray(start, end));
    start = end;
  }
  framer.end();
  return lines;
}

function reference(bytes) {
  try {
    return JSON.parse(bytes.toString());
  } catch {
    return NOT_JSON;
  }
}

const member = (value, key) => (value?.constructor === Object ? value[key] : undefined);

function expectAgreement(lines, sizes) {
  const ended = lines.map((line) => Buffer.concat([line.filter((byte) => byte !== 0x0a), Buffer.from("\n")]));
  const framed = frame(Buffer.concat(ended), sizes);
  expect(framed.map(({ bytes }) => bytes.toString("latin1"))).toEqual(ended.map((line) => line.toString("latin1")));
  for (const { json, bytes } of framed) {
    const value = reference(bytes);
    expect(json !== undefined).toBe(value !== NOT_JSON);
    if (!json) continue;
    for (const key of ["id", "method", "params"]) expect(json.get(key)).toEqual(member(value, key));
    expect(json.get("params", "id")).toEqual(member(member(value, "params"), "id"));
    if (Array.isArray(value)) expect(json.elements().map((each) => JSON.parse(each.toString()))).toEqual(value);
  }
}

const chunking = fc.array(fc.integer({ min: 1, max: 70 }), { minLength: 1, maxLength: 6 });
const space = fc.constantFrom("", "", "", " ", "\t", "\r");
const key = fc.constantFrom('"id"', '"\\u0069d"', '"method"', '"m\\u0065thod"', '"params"', '"id\\""', '"ïd"', '""');
const scalar = fc.oneof(
  fc.json({ maxDepth: 1, stringUnit: "binary" }),
  fc.constantFrom('"\\"id\\":1"', '"\\\\"', "-0", "1.0", "1E+2", "0.5e-7", "9007199254740993"),
);
const { object, value } = fc.letrec((tie) => ({
  value: fc.oneof({ maxDepth: 4 }, scalar, tie("object"), tie("array")),
  array: fc.array(tie("value"), { maxLength: 3 }).map((items) => `[${items}]`),
  object: fc
    .array(fc.tuple(space, key, space, tie("value"), space), { maxLength: 5 })
    .map((members) => `{${members.map(([a, name, b, item, c]) => `${a}${name}${b}:${a}${item}${c}`)}}`),
}));

test("any chunking gives the lines and members that JSON.parse gives, with escaped, repeated and nested keys", () => {
  const lines = fc.array(value.map(Buffer.from), { minLength: 1, maxLength: 4 });
  fc.assert(fc.property(lines, chunking, expectAgreement), SEED);
});

test("damaged lines, invalid UTF-8 included, are refused exactly when JSON.parse refuses them", () => {
  const byte = fc.oneof(fc.nat(255), fc.constantFrom(...Buffer.from('"\\{}[],:0-.eEu ')));
  const damaged = fc
    .tuple(value, fc.array(fc.tuple(fc.nat(), fc.nat(1), fc.array(byte, { maxLength: 1 })), { maxLength: 2 }))
    .map(([text, edits]) => {
      const bytes = [...Buffer.from(text)];
      for (const [at, removed, added] of edits) bytes.splice(at % (bytes.length + 1), removed, ...added);
      return Buffer.from(bytes);
    });
  fc.assert(fc.property(fc.array(damaged, { minLength: 1, maxLength: 6 }), chunking, expectAgreement), SEED);
});

test("in a long string, every byte at every alignment is taken as JSON.parse takes it", () => {
  const lines = Array.from({ length: 256 * 4 }, (_, each) =>
    Buffer.concat([
      Buffer.from(`{"id":"${"é".repeat(300)}${"x".repeat(each % 4)}`),
      Buffer.of(each >> 2),
      Buffer.from('n and so on"}'),
    ]),
  );
  expectAgreement(lines, [100_000]);
});

test("in a long string, an escape is taken as JSON.parse takes it, wherever a chunk ends", () => {
  const lines = Array.from({ length: 256 }, (_, byte) =>
    Buffer.concat([Buffer.from(`{"id":"${"x".repeat(600)}\\\\\\`), Buffer.of(byte), Buffer.from('00e9\\"\\n"}')]),
  );
  for (let size = 603; size < 622; size++) for (const line of lines) expectAgreement([line], [size]);
});

test("a nesting of 100,000 is scanned without recursion", () => {
  const deep = `${'{"id":['.repeat(50_000)}${"]}".repeat(50_000)}`;
  const [whole, cut] = frame(Buffer.from(`{"params":${deep},"id":7}\n{"params":${deep}\n`), [65_536]);
  expect(whole.json.get("id")).toBe(7);
  expect(cut.json).toBeUndefined();
});

test("an edit changes one member and no other", () => {
  const path = fc.array(fc.constantFrom("id", "params", "other"), { minLength: 1, maxLength: 3 });
  const set = (target, [first, ...rest]) =>
    first === undefined
      ? "new"
      : { ...(target?.constructor === Object && target), [first]: set(member(target, first), rest) };
  fc.assert(
    fc.property(object, path, chunking, (text, keys, sizes) => {
      const [{ json }] = frame(Buffer.from(text), sizes);
      expect(JSON.parse(json.with(keys, '"new"').toString())).toEqual(set(JSON.parse(text), keys));
    }),
    SEED,
  );
  expect(JsonText.fromSource('{ "n":1.0, "id" : 1 }').with(["id"], "2").toString()).toBe('{ "n":1.0, "id" : 2 }');
});

test("after an edit, each member is read as from the edited text", () => {
  const name = fc.constantFrom("id", "params", "other");
  const paths = ["id", "params", "other"].flatMap((outer, _, all) => [[outer], ...all.map((inner) => [outer, inner])]);
  const members = (json) => paths.map((path) => json.source(...path));
  fc.assert(
    fc.property(object, fc.array(name, { minLength: 1, maxLength: 2 }), value, chunking, (text, path, to, sizes) => {
      const edited = frame(Buffer.from(text), sizes)[0].json.with(path, to);
      expect(members(edited)).toEqual(members(JsonText.fromSource(edited.toString())));
    }),
    SEED,
  );
});

test("an oversized line gives up its id, first or last, and the next line is whole", () => {
  const filler = JSON.stringify("x".repeat(30_000));
  fc.assert(
    fc.property(fc.array(fc.integer({ min: 50, max: 40_000 }), { minLength: 1 }), (sizes) => {
      const input = `{"id":1,"result":${filler}}\n{"result":${filler},"id":"two"}\n{"id":3}\n`;
      const [first, second, third] = frame(Buffer.from(input), sizes, 10_000);
      expect([first.envelope.get("id"), second.envelope.get("id"), third.json.get("id")]).toEqual([1, "two", 3]);
      expect(first.envelope.has("result") && second.envelope.has("result")).toBe(true);
    }),
    { ...SEED, numRuns: 100 },
  );
});

test("exact JSON keeps every number's digits", () => {
  const text = '{"a":[9007199254740993,1.0,-0,1e400,2,0.1],"b":"1.0 \\" 2.50\\\\","c":1.50}';
  expect(stringifyExact(parseExact(text))).toBe(text);
  fc.assert(
    fc.property(value, (source) => {
      expect(JSON.parse(stringifyExact(parseExact(source)))).toEqual(JSON.parse(source));
    }),
    SEED,
  );
});
