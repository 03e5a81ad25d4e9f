import { isObject, type JsonObject } from "../base/record.ts";
import { compareNumbers, compareText, fingerprint, isNumeric } from "../jsonrpc/equality.ts";
import { SCHEMA_KEYS, schemasIn } from "./schema-walk.ts";

/** Arrays whose order means nothing. A server that builds them from a hash set may reorder them at each start. */
const UNORDERED = ["enum", "required", "type"];

function compareValues(a: unknown, b: unknown): number {
  if (isNumeric(a) && isNumeric(b)) return compareNumbers(a, b);
  return Number(isNumeric(b)) - Number(isNumeric(a)) || compareText(fingerprint(a), fingerprint(b));
}

function withSortedKeys(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(withSortedKeys);
  if (!isObject(value)) return value;
  const keys = Object.keys(value).sort();
  return Object.fromEntries(keys.map((key) => [key, withSortedKeys(value[key])]));
}

/** A copy of a tool, prompt or resource with its keys and unordered arrays sorted. */
export function stableItem(item: JsonObject): JsonObject {
  const copy = withSortedKeys(item) as JsonObject;
  for (const [schema] of SCHEMA_KEYS.flatMap((key) => schemasIn(copy[key]))) {
    for (const keyword of UNORDERED) {
      const values = schema[keyword];
      if (Array.isArray(values)) values.sort(compareValues);
    }
  }
  return copy;
}
