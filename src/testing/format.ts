/** The format of a `*.mcp.yaml` file. */
import * as v from "valibot";
import { anyObject } from "../base/any-object.ts";

export const FORMAT = 1;

const key = <Schema extends v.GenericSchema>(schema: Schema, description: string) =>
  v.optional(v.pipe(schema, v.description(description)));
const mapping = <Entries extends v.ObjectEntries>(entries: Entries) => v.strictObject(entries, "must be a mapping");
const text = v.string("must be a text");
const texts = v.union([text, v.array(text)], "must be a text or a list of texts");
const object = v.message(anyObject, "must be a mapping");
const MILLISECONDS = "must be a whole number of milliseconds";

const expectation = mapping({
  text: key(text, "The result's texts, one below the other, are exactly this"),
  contains: key(texts, "They contain this, or each of these"),
  matches: key(text, "They match this regular expression. Its named groups are kept for later tests"),
  structured: key(v.unknown(), "The result's structuredContent has at least these members"),
  result: key(object, "The whole result is this"),
  ignore: key(texts, "Paths in the result that are not compared, such as structuredContent.items.*.id"),
  error: key(
    v.union([v.boolean(), v.number(), text], "must be true, a text or an error code"),
    "The call fails: in any way, with a message that contains this text, or with this JSON-RPC code",
  ),
});

const test = mapping({
  name: key(text, "What the report calls it"),
  call: key(text, "The tool to call"),
  read: key(text, "The URI of the resource to read"),
  prompt: key(text, "The prompt to get"),
  arguments: key(object, "The tool's or the prompt's arguments"),
  exact: key(
    v.boolean("must be true or false"),
    "Send the arguments as they are written, whatever the tool's schema says",
  ),
  sampling: key(
    v.union([text, object], "must be a text or a mapping"),
    "The reply to a sampling request: a text, or a whole result",
  ),
  elicitation: key(
    v.union([v.picklist(["accept", "decline", "cancel"]), object], "must be a mapping, accept, decline or cancel"),
    "The reply to an elicitation request: the form's content, a whole result, or only the action",
  ),
  timeout: key(
    v.pipe(
      v.number(MILLISECONDS),
      v.integer(MILLISECONDS),
      v.minValue(1, MILLISECONDS),
      v.maxValue(2 ** 31 - 1, MILLISECONDS),
    ),
    "Its time limit in ms",
  ),
  keep: key(
    v.record(
      v.pipe(v.string(), v.regex(/^[A-Za-z_]\w*$/, "must be a name of letters, digits and _")),
      text,
      "must be a mapping",
    ),
    "Values for later tests: each variable's path in the result",
  ),
  expect: key(expectation, "With none, the call must succeed"),
});

export const testFileSchema = mapping({
  version: key(v.literal(FORMAT, `must be ${FORMAT}`), "The version of this format"),
  tests: v.pipe(v.array(test, "must be a list"), v.description("They run in order, on one fresh server")),
});

export type TestData = v.InferOutput<typeof test>;
export type Expectation = v.InferOutput<typeof expectation>;
export const KINDS_OF_TEST = ["call", "read", "prompt"] as const;
