/** Flattens references, unions and intersections, so that equivalent schemas compare as equal. */

import { attempt } from "../base/attempt.ts";
import { asArray, isObject, type JsonObject } from "../base/record.ts";
import { fingerprint, isNumeric } from "../jsonrpc/equality.ts";
import { type Resolver, resolverFor } from "./schema-walk.ts";

export const KINDS = ["string", "number", "boolean", "object", "array", "null"] as const;
export type Kind = (typeof KINDS)[number];

/** One way for a value of one kind to match a schema. */
export interface Branch {
  /** The value must match the keywords of all of these. */
  parts: JsonObject[];
  /** The only values allowed, by fingerprint, if they are listed. */
  values: Map<string, unknown> | undefined;
}

/** Unions inside intersections expand exponentially. Past this bound they throw a `RangeError`, as deep nesting does. */
const MAX_STEPS = 200_000;

function alternativesOf(schemas: unknown[], resolve: Resolver): JsonObject[][] {
  let steps = 0;
  const ancestors = new Set<JsonObject>();
  const countSteps = (count: number) => {
    steps += count;
    if (steps > MAX_STEPS) throw new RangeError("The schema is too complex");
  };
  const intersect = (left: JsonObject[][], right: JsonObject[][]) => {
    countSteps(left.length * right.length);
    return left.flatMap((first) => right.map((second) => [...new Set([...first, ...second])]));
  };
  const intersectAll = (members: unknown[]) => members.map(expand).reduce(intersect, [[]]);
  function expand(schema: unknown): JsonObject[][] {
    countSteps(1);
    if (!isObject(schema)) return schema === false ? [] : [[]];
    if (ancestors.has(schema)) return [];
    ancestors.add(schema);
    const target = typeof schema.$ref === "string" ? resolve(schema.$ref) : true;
    const own = target === undefined ? [schema, { "unresolved $ref": schema.$ref }] : [schema];
    let result = intersect([own], intersectAll([target, ...asArray(schema.allOf)]));
    for (const union of [schema.anyOf, schema.oneOf]) {
      if (Array.isArray(union)) result = intersect(result, union.flatMap(expand));
    }
    ancestors.delete(schema);
    return schema.nullable === true ? [...result, [{ type: "null" }]] : result;
  }
  return intersectAll(schemas);
}

function kindOf(value: unknown): string {
  if (isNumeric(value)) return "number";
  return value === null ? "null" : Array.isArray(value) ? "array" : typeof value;
}

/** The values of a schema's `const` or `enum`. */
export const enumOf = (schema: JsonObject): unknown[] => ("const" in schema ? [schema.const] : asArray(schema.enum));

/** The types that a schema names, or `otherwise`. */
export const typesOf = (schema: JsonObject, otherwise: readonly unknown[] = KINDS): unknown[] =>
  [schema.type ?? otherwise].flat();

/** The types that a schema names, or else that its other keywords suggest. None means any. */
export const likelyTypesOf = (schema: JsonObject): unknown[] =>
  typesOf(schema, schema.properties ? ["object"] : schema.items ? ["array"] : enumOf(schema).map(kindOf));

/** Every schema that takes part in some way of matching `schema`. Null comes last, where people write it. */
export function partsOf(schema: unknown, root: JsonObject): JsonObject[] {
  const known = partsByRoot.get(root) ?? new Map();
  partsByRoot.set(root, known);
  if (!known.has(schema)) known.set(schema, findParts(schema, root));
  return known.get(schema);
}

const partsByRoot = new WeakMap<JsonObject, Map<unknown, JsonObject[]>>();

function findParts(schema: unknown, root: JsonObject): JsonObject[] {
  const ways = attempt(() => alternativesOf([schema], resolverFor(root))) ?? [[schema].filter(isObject)];
  const hasType = (way: JsonObject[]) => way.flatMap(likelyTypesOf).length > 0;
  // Beside typed alternatives, one that takes anything must still show.
  const parts = [...ways.flat(), ...(ways.some(hasType) && !ways.every(hasType) ? [{ type: "any" }] : [])];
  return [...new Set(parts)].sort((a, b) => Number(a.type === "null") - Number(b.type === "null"));
}

const allows = (schema: JsonObject, kind: Kind) =>
  typesOf(schema).some((type) => type === kind || (type === "integer" && kind === "number"));

function listedValues(parts: JsonObject[], kind: Kind): Branch["values"] {
  const lists = parts.flatMap((part) => [
    ...("const" in part ? [[part.const]] : []),
    ...[part.enum].filter(Array.isArray),
  ]);
  if (kind === "boolean") lists.push([false, true]);
  if (kind === "null") lists.push([null]);
  let values: Branch["values"];
  for (const list of lists) {
    const entries = list.filter((value) => kindOf(value) === kind).map((value) => [fingerprint(value), value] as const);
    values = new Map(entries.filter(([key]) => values?.has(key) ?? true));
  }
  return values;
}

/** A union of constants is equivalent to one enum. */
function mergeEnums(branches: Branch[]): Branch[] {
  const listed = branches.filter(({ values }) => values);
  if (listed.length < 2) return branches;
  const values = new Map(listed.flatMap((branch) => [...(branch.values ?? [])]));
  return [{ parts: [], values }, ...branches.filter((branch) => !branch.values)];
}

/** The ways to match all of `schemas`, for each kind of value that can. */
export function branchesOf(schemas: unknown[], resolve: Resolver): Map<Kind, Branch[]> {
  const alternatives = alternativesOf(schemas, resolve);
  const byKind = new Map<Kind, Branch[]>();
  for (const kind of KINDS) {
    const branches = alternatives
      .filter((parts) => parts.every((part) => allows(part, kind)))
      .map((parts) => ({ parts, values: listedValues(parts, kind) }))
      .filter(({ values }) => values?.size !== 0);
    if (branches.length > 0) byKind.set(kind, mergeEnums(branches));
  }
  return byKind;
}

/** Each value that the branch's parts give to `keyword`. */
export const valuesOf = ({ parts }: Branch, keyword: string): unknown[] =>
  parts.filter((part) => part[keyword] !== undefined).map((part) => part[keyword]);

/** The schemas that the branch has for each name under `keyword`. */
export function schemasByName(branch: Branch, keyword: string): Map<string, unknown[]> {
  const named = new Map<string, unknown[]>();
  for (const [name, schema] of valuesOf(branch, keyword).filter(isObject).flatMap(Object.entries)) {
    named.set(name, [...(named.get(name) ?? []), schema]);
  }
  return named;
}
