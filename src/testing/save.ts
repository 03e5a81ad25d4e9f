/** Turns recorded calls into tests. */

import { existsSync } from "node:fs";
import { attempt } from "../base/attempt.ts";
import { Failure } from "../base/failure.ts";
import { asObject, isObject, type JsonObject, mapLeaves } from "../base/record.ts";
import { readTextFile } from "../config/read-text.ts";
import { followSchema, Untyped } from "../inspect/typed-arguments.ts";
import { type CallEntry, oneLine, recordedReplies, requireWhole, textOf } from "../journal/entry.ts";
import { sameJson } from "../jsonrpc/equality.ts";
import { stringifyExact } from "../jsonrpc/exact.ts";
import { withoutEra } from "../mcp/era.ts";
import type { Expectation, TestData } from "./format.ts";
import { parseTests } from "./test-file.ts";
import type { Variables } from "./variables.ts";
import { appending, writeEdits } from "./yaml-write.ts";

const KEYS: Record<string, string> = { "tools/call": "call", "resources/read": "read", "prompts/get": "prompt" };

/** None where the answer was not the server's: the call must then succeed. */
function expectationOf({ result, error, answeredByServer }: CallEntry): Expectation | undefined {
  if (!answeredByServer) return undefined;
  if (!result) return { error: String(error?.message) };
  const { isError, ...rest } = withoutEra(result);
  const text = textOf(rest);
  if ((isError && isError !== true) || !sameJson(rest, { content: [{ type: "text", text }] }))
    return { result: withoutEra(result) };
  return isError ? { error: text } : { text };
}

/** Whether a test that follows the schema would send these very arguments. */
function fitsSchema({ method, arguments: args = {} }: CallEntry, tool: JsonObject | undefined): boolean {
  if (method !== "tools/call") return Object.values(asObject(args)).every((value) => typeof value === "string");
  const untyped = mapLeaves(args, (leaf) => new Untyped(String(leaf), leaf));
  return (
    tool !== undefined &&
    sameJson(
      args,
      attempt(() => followSchema(untyped, asObject(tool.inputSchema))),
    )
  );
}

function testOf(entry: CallEntry, tools: JsonObject[], variables: Variables): TestData {
  const { number, method, name, state, result } = requireWhole(entry, "saved");
  const refuse = (reason: string) => new Failure(`Call ${number} cannot be saved: ${reason}.`);
  if (!KEYS[method] || name === undefined) throw refuse("a test calls a tool, reads a resource or gets a prompt");
  if (state === "open") throw refuse("it has not ended");
  if (entry.arguments !== undefined && !isObject(entry.arguments)) throw refuse("its arguments are no object");
  if (result?.inputRequests || result?.requestState) throw refuse("it only asked for input. Save its last round");
  const isTask = result?.task !== undefined || result?.resultType === "task";
  const hasArguments = Object.keys(asObject(entry.arguments)).length > 0;
  const test = {
    [KEYS[method]]: name,
    arguments: hasArguments ? entry.arguments : undefined,
    exact:
      hasArguments &&
      !fitsSchema(
        entry,
        tools.find((tool) => tool.name === name),
      )
        ? true
        : undefined,
    ...recordedReplies(entry),
    expect: isTask ? undefined : expectationOf(entry),
  };
  const concealed = variables.conceal(test) as TestData;
  // From what is concealed, since cutting could leave the first half of a secret.
  const pairs = Object.entries(concealed.arguments ?? {}).map(
    ([key, value]) => `${key}=${typeof value === "string" ? value : stringifyExact(value)}`,
  );
  return { name: oneLine([concealed.call ?? concealed.read ?? concealed.prompt, ...pairs].join(" ")), ...concealed };
}

/** Adds a test for each call to the file at `path`, which is made if need be. Returns the tests. */
export function saveCalls(path: string, entries: CallEntry[], tools: JsonObject[], variables: Variables): TestData[] {
  const tests = entries.map((entry) => testOf(entry, tools, variables));
  const { yaml } = parseTests(path, existsSync(path) ? readTextFile(path) : "");
  writeEdits(path, yaml, [appending(yaml, tests)]);
  return tests;
}
