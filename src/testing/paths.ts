/** Paths into a result, such as `structuredContent.items.0.id`. One may go on into a text that is JSON. */
import { attempt } from "../base/attempt.ts";
import { isObject } from "../base/record.ts";
import { parseExact } from "../jsonrpc/exact.ts";

const stepsOf = (path: string) => path.replace(/\[(\d+|\*)\]/g, ".$1").split(".");

function collectionIn(value: unknown): Record<string, unknown> | unknown[] | undefined {
  const parsed = typeof value === "string" ? attempt(() => parseExact(value)) : value;
  return isObject(parsed) || Array.isArray(parsed) ? parsed : undefined;
}

export function valueAt(data: unknown, path: string): unknown {
  return stepsOf(path).reduce((value, step) => {
    const collection = collectionIn(value);
    return collection && Object.hasOwn(collection, step) ? (collection as Record<string, unknown>)[step] : undefined;
  }, data);
}

/** A copy without what `steps` lead to. An item of a list keeps its place. */
function without(value: unknown, [step, ...rest]: string[]): unknown {
  const collection = collectionIn(value);
  if (!collection) return value;
  const isNamed = (key: unknown) => step === "*" || step === String(key);
  if (Array.isArray(collection))
    return collection.map((item, index) => (!isNamed(index) ? item : rest.length > 0 ? without(item, rest) : null));
  const entries = Object.entries(collection).filter(([key]) => !isNamed(key) || rest.length > 0);
  return Object.fromEntries(entries.map(([key, inner]) => [key, isNamed(key) ? without(inner, rest) : inner]));
}

export const withoutPaths = (data: unknown, paths: string[]): unknown => paths.map(stepsOf).reduce(without, data);
