/** Holds a server's answer against a test's expectation. */

import { lineDiff } from "../base/diff.ts";
import { Failure, messageOf } from "../base/failure.ts";
import { asArray, asObject, isObject, type JsonObject } from "../base/record.ts";
import { escapeRegExp, plainText, shorten } from "../base/text.ts";
import { hasFailed, type Outcome } from "../inspect/outcome.ts";
import { Untyped } from "../inspect/typed-arguments.ts";
import { textOf } from "../journal/entry.ts";
import { compareText, isNumeric, sameJson } from "../jsonrpc/equality.ts";
import { stringifyExact } from "../jsonrpc/exact.ts";
import { withoutEra } from "../mcp/era.ts";
import type { Expectation } from "./format.ts";
import { withoutPaths, withPathsFrom } from "./paths.ts";
import type { Variables } from "./variables.ts";

const SHOWN_CHARS = 4000;

export interface Mismatch {
  /** The key of `expect` that does not hold. */
  key: keyof Expectation | undefined;
  message: string;
  /** From expected to received. */
  diff?: string;
  /** What `--update` may write at that key. */
  received?: unknown;
}

function withSortedKeys(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(withSortedKeys);
  if (!isObject(value)) return value;
  const entries = Object.entries(value).sort(([a], [b]) => compareText(a, b));
  return Object.fromEntries(entries.map(([key, inner]) => [key, withSortedKeys(inner)]));
}

/** A text's line breaks are shown as such, so that a diff has only the lines that differ. */
export const comparable = (value: unknown): string =>
  (stringifyExact(withSortedKeys(value), 2) ?? "(none)").replace(/\\[\\n]/g, (escaped) =>
    escaped === "\\n" ? "\\n\n" : escaped,
  );

/** What `received` has at the members of `wanted`. Lists are compared item by item, and so must be as long. */
function partLike(wanted: unknown, received: unknown): unknown {
  if (Array.isArray(wanted) && Array.isArray(received))
    return received.map((item, index) => partLike(wanted[index] ?? wanted.at(-1), item));
  if (!isObject(wanted) || !isObject(received)) return received;
  const keys = Object.keys(wanted).filter((key) => Object.hasOwn(received, key));
  return Object.fromEntries(keys.map((key) => [key, partLike(wanted[key], received[key])]));
}

/** A variable's value is a text, and also stands for the number with the same digits. */
function typedLike(wanted: unknown, received: unknown): unknown {
  if (wanted instanceof Untyped)
    return isNumeric(received) && String(received) === wanted.text ? received : wanted.value;
  if (Array.isArray(wanted)) return wanted.map((item, index) => typedLike(item, asArray(received)[index]));
  if (!isObject(wanted)) return wanted;
  return Object.fromEntries(
    Object.entries(wanted).map(([key, inner]) => [key, typedLike(inner, asObject(received)[key])]),
  );
}

export const messageIn = ({ result, error }: Outcome): string => (result ? textOf(result) : String(error.message));

const listOf = (texts: string | string[] = []) => (typeof texts === "string" ? [texts] : texts);

function compile(pattern: string): RegExp {
  try {
    return new RegExp(pattern);
  } catch (error) {
    throw new Failure(`matches is not a regular expression: ${messageOf(error)}`);
  }
}

/** The ways in which `outcome` is not as expected. The named groups of `matches` are kept in `variables`. */
export function compare(expect: Expectation, outcome: Outcome, variables: Variables): Mismatch[] {
  const text = messageIn(outcome);
  const { result = {}, error } = outcome;
  const shown = () =>
    shorten(plainText(variables.mask.hide(text || stringifyExact(outcome.result ?? error))), SHOWN_CHARS);
  const diffOf = (wanted: string, received: string) =>
    lineDiff(variables.mask.hide(wanted), variables.mask.hide(received));
  const mustFail = expect.error === undefined ? expect.result?.isError === true : expect.error !== false;
  if (mustFail !== hasFailed(outcome)) {
    const what = mustFail
      ? "The call should have failed, and gave"
      : `The call failed${error ? ` with error ${error.code}` : ""}`;
    return [{ key: expect.error === undefined ? undefined : "error", message: `${what}: ${shown()}` }];
  }

  const found: Mismatch[] = [];
  if (typeof expect.error === "number" && expect.error !== Number(error?.code)) {
    const message = `Expected error ${expect.error}, and got ${error ? `error ${error.code}` : "a result with isError"}: ${shown()}`;
    found.push({ key: "error", message, received: error?.code });
  }
  const requirePart = (key: "error" | "contains", part: string) => {
    const wanted = variables.inText(part);
    if (text.includes(wanted)) return;
    const message = `The ${key === "error" ? "error" : "text"} does not contain what was expected.`;
    found.push({ key, message, diff: diffOf(wanted, text), received: key === "error" ? text : undefined });
  };
  if (typeof expect.error === "string") requirePart("error", expect.error);
  for (const part of listOf(expect.contains)) requirePart("contains", part);
  if (expect.text !== undefined && variables.inText(expect.text) !== text)
    found.push({
      key: "text",
      message: "The text differs.",
      diff: diffOf(variables.inText(expect.text), text),
      received: text,
    });
  if (expect.matches !== undefined) {
    const match = compile(variables.inText(expect.matches, escapeRegExp)).exec(text);
    if (!match)
      found.push({ key: "matches", message: "The text does not match.", diff: diffOf(`/${expect.matches}/`, text) });
    for (const [name, value] of Object.entries(match?.groups ?? {})) variables.kept.set(name, value);
  }

  const ignored = listOf(expect.ignore);
  const compared = (data: JsonObject) => withoutPaths(data, ignored) as JsonObject;
  const updated = (old: JsonObject) => withPathsFrom(old, result, ignored) as JsonObject;
  const expanded = (data: unknown, received: unknown) => typedLike(variables.expand(data), received);
  const textFor = (data: unknown) => comparable(variables.mask.hideIn(data));
  const compareData = (key: "structured" | "result", wanted: unknown, received: unknown, whole: unknown) => {
    if (sameJson(wanted, received)) return;
    const message = `The ${key === "result" ? "result" : "structuredContent"} differs.`;
    found.push({ key, message, diff: lineDiff(textFor(wanted), textFor(received)), received: whole });
  };
  if (expect.structured !== undefined) {
    const structuredContent = expanded(expect.structured, result.structuredContent);
    const wanted = compared({ structuredContent }).structuredContent;
    const received = partLike(wanted, compared(result).structuredContent);
    const update = partLike(structuredContent, updated({ structuredContent }).structuredContent);
    // An update must not drop a member that was asked for.
    const hasAll = sameJson(partLike(update, structuredContent), structuredContent);
    compareData("structured", wanted, received, hasAll ? update : undefined);
  }
  if (expect.result) {
    const wanted = withoutEra(expanded(expect.result, result) as JsonObject);
    const received = outcome.result ? compared(result) : { error };
    compareData("result", compared(wanted), received, outcome.result && updated(wanted));
  }
  return found;
}
