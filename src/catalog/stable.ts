import type { JsonObject } from "../base/record.ts";
import { canonical } from "./canonical.ts";
import { compareNumbers, compareText, fingerprint, isNumeric } from "./fingerprint.ts";
import { SCHEMA_KEYS, schemasIn } from "./schema-walk.ts";

/** Arrays that are sets. A server that builds them from a hash set orders them anew at each start. */
const UNORDERED = ["enum", "required", "type"];

function compareValues(a: unknown, b: unknown): number {
  if (isNumeric(a) && isNumeric(b)) return compareNumbers(a, b);
  return Number(isNumeric(b)) - Number(isNumeric(a)) || compareText(fingerprint(a), fingerprint(b));
}

/** A copy of a tool, prompt or resource with everything in order whose order means nothing. */
export function stableItem(item: JsonObject): JsonObject {
  const copy = canonical(item) as JsonObject;
  for (const [schema] of SCHEMA_KEYS.flatMap((key) => schemasIn(copy[key]))) {
    for (const keyword of UNORDERED) {
      const values = schema[keyword];
      if (Array.isArray(values)) values.sort(compareValues);
    }
  }
  return copy;
}
