import { asArray, isObject, type JsonObject } from "../base/record.ts";
import { resolverFor } from "../catalog/schema-walk.ts";

/** A schema and all that it stands for, through local references and combinations. */
export function branchesOf(schema: unknown, root: JsonObject): JsonObject[] {
  const found = new Set([schema].filter(isObject));
  for (const { $ref, anyOf, oneOf, allOf } of found) {
    for (const inner of [
      typeof $ref === "string" && resolverFor(root)($ref),
      ...[anyOf, oneOf, allOf].flatMap(asArray),
    ])
      if (isObject(inner)) found.add(inner);
  }
  // Null goes last, where people write it.
  return [...found].sort((a, b) => Number(a.type === "null") - Number(b.type === "null"));
}

function typeOfValue(value: unknown): string {
  if (value === null) return "null";
  if (Array.isArray(value)) return "array";
  return isObject(value) ? "object" : typeof (value as object).valueOf();
}

/** The JSON types that one branch names or implies. */
export function typesOf(branch: JsonObject): unknown[] {
  if (branch.type) return [branch.type, ...(branch.nullable ? ["null"] : [])].flat();
  if ("const" in branch) return [typeOfValue(branch.const)];
  return branch.properties ? ["object"] : branch.items ? ["array"] : asArray(branch.enum).map(typeOfValue);
}
