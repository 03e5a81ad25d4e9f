import { asArray } from "../base/record.ts";
import { fingerprint } from "../jsonrpc/equality.ts";
import { type Branch, branchesOf, KINDS, type Kind, schemasByName, valuesOf } from "./schema-branches.ts";
import { type Effect, formatValues, isInteger, limitNotes } from "./schema-limits.ts";
import { pairBranches, tagOf } from "./schema-pairs.ts";
import { resolverFor } from "./schema-walk.ts";

/** `path` says where in the value, such as `filter.tags[]`, and is empty for the whole. */
type Difference = [path: string, effect: Effect, text: string];
/** Subschemas that are still to be compared. A value must match all of a side's. */
type Pair = { before: unknown[]; after: unknown[]; path: string };
type Steps = Generator<Difference | Pair>;

const ANY_KEY = { type: "string" };

const memberPath = (path: string, name: string) => (path ? `${path}.${name}` : name);
const union = <Key>(a: Iterable<Key>, b: Iterable<Key>) => new Set([...a, ...b]);

const requiredBy = (branch: Branch) => new Set(valuesOf(branch, "required").flatMap(asArray).map(String));
const extrasOf = (branch: Branch) => [
  ...valuesOf(branch, "additionalProperties"),
  ...valuesOf(branch, "unevaluatedProperties"),
];

/** The schemas of an array's first elements and of the rest, in the syntax of any draft. */
function elementsOf(branch: Branch): { first: unknown[]; rest: unknown[] } {
  const items = valuesOf(branch, "items");
  const tuple = items.find(Array.isArray);
  if (tuple) return { first: tuple, rest: valuesOf(branch, "additionalItems") };
  const first = asArray(valuesOf(branch, "prefixItems")[0]);
  return { first, rest: items.length > 0 ? items : valuesOf(branch, "unevaluatedItems") };
}

function describeTypes(kinds: Map<Kind, Branch[]>): string {
  if (kinds.size === KINDS.length) return "any";
  const names = [...kinds].map(([kind, branches]) =>
    kind === "number" && branches.every(isInteger) ? "integer" : kind,
  );
  return names.join(" or ") || "nothing";
}

function* compareKinds(old: Map<Kind, Branch[]>, now: Map<Kind, Branch[]>, path: string): Steps {
  const { size } = union(old.keys(), now.keys());
  if (size > now.size || size > old.size) {
    const effect = size === old.size ? "narrows" : size === now.size ? "widens" : "shifts";
    yield [path, effect, `type went from ${describeTypes(old)} to ${describeTypes(now)}`];
  }
  for (const [kind, branches] of old) {
    const newBranches = now.get(kind);
    if (newBranches) yield* compareUnions(kind, branches, newBranches, path);
  }
}

function* compareUnions(kind: Kind, before: Branch[], after: Branch[], path: string): Steps {
  const { pairs, removed, added } = pairBranches(before, after);
  for (const [old, now] of pairs) {
    for (const [effect, text] of limitNotes(kind, old, now)) yield [path, effect, text];
    const [was, is] = [valuesOf(old, "default").slice(0, 1), valuesOf(now, "default").slice(0, 1)];
    if (fingerprint(was) !== fingerprint(is)) {
      yield [path, "none", `default went from ${formatValues(was) || "none"} to ${formatValues(is) || "none"}`];
    }
    if (kind === "object") yield* compareObjects(old, now, path);
    if (kind === "array") yield* compareArrays(old, now, path);
  }
  const hasMembers = kind === "object" || kind === "array";
  const isCovered = (branch: Branch, others: Branch[]) =>
    !hasMembers &&
    others.some((other) => [...limitNotes(kind, branch, other)].every(([effect]) => effect === "widens"));
  const describe = (branch: Branch) =>
    `${kind} alternative ${tagOf(branch) || formatValues(branch.parts.slice(-1))}`.trimEnd();
  for (const old of removed) if (!isCovered(old, after)) yield [path, "narrows", `lost the ${describe(old)}`];
  for (const now of added) if (!isCovered(now, before)) yield [path, "widens", `gained the ${describe(now)}`];
}

function* compareObjects(before: Branch, after: Branch, path: string): Steps {
  const [old, now] = [schemasByName(before, "properties"), schemasByName(after, "properties")];
  const [oldRequired, nowRequired] = [requiredBy(before), requiredBy(after)];
  const [oldExtras, nowExtras] = [extrasOf(before), extrasOf(after)];
  const [wasClosed, isClosed] = [oldExtras.includes(false), nowExtras.includes(false)];

  for (const name of union(union(old.keys(), now.keys()), union(oldRequired, nowRequired))) {
    const at = memberPath(path, name);
    const [was, is] = [old.get(name), now.get(name)];
    if (was && is) yield { before: was, after: is, path: at };
    else if (was && isClosed) yield [at, "narrows", "was removed, and extra properties are refused"];
    else if (is && wasClosed) yield [at, "widens", "was added, where extra properties were refused"];
    else if (was || is) {
      yield [at, "none", was ? "was removed" : "was added"];
      // A property that is not declared on one side is checked there by `additionalProperties`.
      if ((was ? nowExtras : oldExtras).some((extra) => extra !== true && fingerprint(extra) !== "{}")) {
        yield { before: was ?? oldExtras, after: is ?? nowExtras, path: at };
      }
    }
    if (nowRequired.has(name) && !oldRequired.has(name)) yield [at, "narrows", "is now required"];
    if (oldRequired.has(name) && !nowRequired.has(name)) yield [at, "widens", "is no longer required"];
  }

  if (isClosed && !wasClosed) yield [path, "narrows", "now refuses extra properties"];
  else if (wasClosed && !isClosed) yield [path, "widens", "now allows extra properties"];
  else yield { before: oldExtras, after: nowExtras, path: memberPath(path, "*") };
  const oldPatterns = schemasByName(before, "patternProperties");
  const nowPatterns = schemasByName(after, "patternProperties");
  for (const pattern of union(oldPatterns.keys(), nowPatterns.keys())) {
    const at = memberPath(path, `/${pattern}/`);
    yield { before: oldPatterns.get(pattern) ?? oldExtras, after: nowPatterns.get(pattern) ?? nowExtras, path: at };
  }
  const keysOf = (branch: Branch) => [ANY_KEY, ...valuesOf(branch, "propertyNames")];
  yield { before: keysOf(before), after: keysOf(after), path: memberPath(path, "(keys)") };
}

function* compareArrays(before: Branch, after: Branch, path: string): Steps {
  const [old, now] = [elementsOf(before), elementsOf(after)];
  for (let index = 0; index < Math.max(old.first.length, now.first.length); index++) {
    const at = ({ first, rest }: typeof old) => (index < first.length ? [first[index]] : rest);
    yield { before: at(old), after: at(now), path: `${path}[${index}]` };
  }
  yield { before: old.rest, after: now.rest, path: `${path}[]` };
}

/**
 * How the values that `now` allows differ from those that `old` allowed. Each pair of subschemas is compared once, at
 * its shortest path, so cycles end and the time is linear.
 */
export function diffSchemas(old: unknown, now: unknown): Difference[] {
  const [resolveOld, resolveNow] = [resolverFor(old), resolverFor(now)];
  const ids = new Map<unknown, number>();
  const idsOf = (schemas: unknown[]) =>
    [...new Set(schemas)].map((schema) => ids.get(schema) ?? ids.set(schema, ids.size).size - 1).sort();
  const keyOf = ({ before, after }: Pair) => `${idsOf(before)}|${idsOf(after)}`;
  const root = { before: [old], after: [now], path: "" };
  const pairs = new Map<string, Pair>([[keyOf(root), root]]);
  const differences: Difference[] = [];
  for (const { before, after, path } of pairs.values()) {
    try {
      for (const step of compareKinds(branchesOf(before, resolveOld), branchesOf(after, resolveNow), path)) {
        if (Array.isArray(step)) differences.push(step);
        else if (!pairs.has(keyOf(step))) pairs.set(keyOf(step), step);
      }
    } catch (error) {
      if (!(error instanceof RangeError)) throw error;
      differences.push([path, "shifts", "is too intricate to compare"]);
    }
  }
  return differences;
}
