import { relative } from "node:path";
import * as v from "valibot";
import { didYouMean } from "../base/nearest.ts";
import { asArray, asObject, isObject, type JsonObject, mapLeaves } from "../base/record.ts";
import { readTextFile } from "../config/read-text.ts";
import { Untyped } from "../inspect/typed-arguments.ts";
import { slashed } from "../watch/git-ignores.ts";
import { FORMAT, KINDS_OF_TEST, type TestData, testFileSchema } from "./format.ts";
import type { Path } from "./paths.ts";
import { plainValueOf, YamlFile } from "./yaml-read.ts";

export interface Test extends TestData {
  name: string;
  kind: (typeof KINDS_OF_TEST)[number];
  /** The tool, the resource or the prompt. */
  subject: string;
  /** Its place in the file. */
  path: Path;
}

export interface TestFile {
  /** Absolute. */
  path: string;
  yaml: YamlFile;
  tests: Test[];
}

const TEXT_KEYS = ["name", "call", "read", "prompt", "keep", "text", "contains", "matches", "ignore"];

export const asValues = (data: unknown): unknown =>
  mapLeaves(data, (leaf) => (leaf instanceof Untyped ? leaf.value : leaf));
const asTexts = (data: unknown) => mapLeaves(data, (leaf) => (leaf instanceof Untyped ? leaf.text : leaf));
const isEmpty = (data: unknown) => data instanceof Untyped && data.text === "";

/** Gives each key's scalars the type that the key wants. Those of the arguments wait for the tool's schema. */
function typed(data: unknown): unknown {
  if (!isObject(data)) return asValues(data);
  const valueAt = (key: string, value: unknown) => {
    if (key === "arguments" && isObject(value)) return value;
    if (key === "expect") return typed(value);
    if (isEmpty(value)) return key === "arguments" ? undefined : null;
    return TEXT_KEYS.includes(key) || (key === "sampling" && !isObject(value)) ? asTexts(value) : asValues(value);
  };
  return Object.fromEntries(Object.entries(data).map(([key, value]) => [key, valueAt(key, value)]));
}

const subjectAt = (path: Path) =>
  path.length === 0
    ? "The file"
    : path.length === 2 && path[0] === "tests"
      ? "A test"
      : path.findLast((step) => typeof step === "string");

function explain(issue: v.BaseIssue<unknown>, path: Path): string {
  const key = path.findLast((step) => typeof step === "string");
  if (issue.expected === "never") {
    let shape: unknown = testFileSchema;
    for (const step of path.slice(0, -1))
      shape = typeof step === "number" ? asObject(shape).item : asObject(asObject(shape).entries)[step];
    const { entries, wrapped } = asObject(shape);
    const known = Object.keys(asObject(entries ?? asObject(wrapped).entries));
    return `Unknown key '${key}'.${didYouMean(String(key), known) || ` The keys here are: ${known.join(", ")}`}`;
  }
  if (issue.input === undefined) return `${key} is missing.`;
  const isQuoted =
    typeof issue.input === "string" &&
    /^(version|timeout|exact)$/.test(`${key}`) &&
    plainValueOf(issue.input) !== issue.input;
  return `${subjectAt(path)} ${issue.message}${isQuoted ? ", without quotes" : ""}.`;
}

function checkTest(yaml: YamlFile, data: TestData, path: Path): Test {
  const [kind, another] = KINDS_OF_TEST.filter((each) => data[each] !== undefined);
  if (!kind || another)
    throw yaml.failure(another ? [...path, another] : path, "A test needs exactly one of call, read and prompt.");
  if (kind === "read" && data.arguments) throw yaml.failure([...path, "arguments"], "read takes no arguments.");
  const { ignore, result, structured } = data.expect ?? {};
  if (ignore && !result && structured === undefined)
    throw yaml.failure([...path, "expect", "ignore"], "ignore needs result or structured.");
  const subject = data[kind] as string;
  return { ...data, name: data.name ?? subject, kind, subject, path };
}

/** `name` is what errors call it. */
export function parseTests(name: string, text: string): Omit<TestFile, "path"> {
  const yaml = new YamlFile(name, text);
  const { data } = yaml;
  if (isEmpty(data)) return { yaml, tests: [] };
  const top: JsonObject = asObject(data);
  const version = asValues(top.version);
  if (typeof version === "number" && version > FORMAT)
    throw yaml.failure(["version"], `Format ${version} is that of a newer reloaderoo. This one reads ${FORMAT}.`);
  const tests = Array.isArray(top.tests)
    ? asArray(top.tests).map(typed)
    : asValues(top.tests) === null
      ? []
      : asValues(top.tests);
  const parsed = v.safeParse(testFileSchema, isObject(data) ? { ...top, version, tests } : asValues(data));
  if (parsed.success)
    return { yaml, tests: parsed.output.tests.map((test, index) => checkTest(yaml, test, ["tests", index])) };
  // A mistyped key also makes the right one missing.
  const issue = parsed.issues.find(({ expected }) => expected === "never") ?? parsed.issues[0];
  const path = (issue.path ?? []).map(({ key }) => key as string | number);
  // To the schema's library a list is a mapping, whose keys are numbers.
  const last = issue.path?.at(-1);
  if (last?.type === "object" && Array.isArray(last.input))
    throw yaml.failure(path.slice(0, -1), `${subjectAt(path.slice(0, -1))} must be a mapping, not a list.`);
  throw yaml.failure(path, explain(issue, path));
}

export const nameOf = (path: string, cwd: string): string => slashed(relative(cwd, path));

export const readTestFile = (path: string, cwd: string): TestFile => ({
  path,
  ...parseTests(nameOf(path, cwd), readTextFile(path)),
});
