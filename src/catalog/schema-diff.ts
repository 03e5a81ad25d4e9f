import { asArray } from "../base/record.ts";
import { fingerprint } from "../jsonrpc/equality.ts";
import {
  type Branch,
  branchesOf,
  KINDS,
  type Kind,
  SchemaTooComplex,
  schemasByName,
  valuesOf,
} from "./schema-branches.ts";
import { type Effect, formatValues, isInteger, limitNotes } from "./schema-limits.ts";
import { pairBranches, tagOf } from "./schema-pairs.ts";
import { type Resolver, resolverFor } from "./schema-walk.ts";

export interface Difference {
  /** Where in the value, such as `filter.tags[]`. Empty for the whole. */
  path: string;
  effect: Effect;
  text: string;
}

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

/** Walks two schemas side by side. Each pair of subschemas is compared once, so cycles end and the time is linear. */
class Comparison {
  private readonly differences: Difference[] = [];
  private readonly queue: [before: unknown[], after: unknown[], path: string][] = [];
  private readonly seen = new Set<string>();
  private readonly ids = new Map<unknown, number>();

  constructor(
    private readonly resolveBefore: Resolver,
    private readonly resolveAfter: Resolver,
  ) {}

  run(before: unknown, after: unknown): Difference[] {
    this.enqueue([before], [after], "");
    for (const [old, now, path] of this.queue) {
      try {
        this.compare(old, now, path);
      } catch (error) {
        if (!(error instanceof SchemaTooComplex || error instanceof RangeError)) throw error;
        this.record(path, "shifts", "is too intricate to compare");
      }
    }
    return this.differences;
  }

  private enqueue(before: unknown[], after: unknown[], path: string): void {
    const idsOf = (schemas: unknown[]) =>
      [...new Set(schemas)]
        .map((schema) => this.ids.get(schema) ?? this.ids.set(schema, this.ids.size).size - 1)
        .sort();
    const key = `${idsOf(before)}|${idsOf(after)}`;
    if (this.seen.has(key)) return;
    this.seen.add(key);
    this.queue.push([before, after, path]);
  }

  private record(path: string, effect: Effect, text: string): void {
    this.differences.push({ path, effect, text });
  }

  private compare(before: unknown[], after: unknown[], path: string): void {
    const old = branchesOf(before, this.resolveBefore);
    const now = branchesOf(after, this.resolveAfter);
    const { size } = union(old.keys(), now.keys());
    if (size > now.size || size > old.size) {
      const effect = size === old.size ? "narrows" : size === now.size ? "widens" : "shifts";
      this.record(path, effect, `type went from ${describeTypes(old)} to ${describeTypes(now)}`);
    }
    for (const [kind, branches] of old) {
      const newBranches = now.get(kind);
      if (newBranches) this.compareUnions(kind, branches, newBranches, path);
    }
  }

  private compareUnions(kind: Kind, before: Branch[], after: Branch[], path: string): void {
    const { pairs, removed, added } = pairBranches(before, after);
    for (const [old, now] of pairs) {
      for (const [effect, text] of limitNotes(kind, old, now)) this.record(path, effect, text);
      const [was, is] = [valuesOf(old, "default").slice(0, 1), valuesOf(now, "default").slice(0, 1)];
      if (fingerprint(was) !== fingerprint(is)) {
        this.record(path, "none", `default went from ${formatValues(was) || "none"} to ${formatValues(is) || "none"}`);
      }
      if (kind === "object") this.compareObjects(old, now, path);
      if (kind === "array") this.compareArrays(old, now, path);
    }
    const hasMembers = kind === "object" || kind === "array";
    const isCovered = (branch: Branch, others: Branch[]) =>
      !hasMembers && others.some((other) => limitNotes(kind, branch, other).every(([effect]) => effect === "widens"));
    const describe = (branch: Branch) =>
      `${kind} alternative ${tagOf(branch) || formatValues(branch.parts.slice(-1))}`.trimEnd();
    for (const old of removed) if (!isCovered(old, after)) this.record(path, "narrows", `lost the ${describe(old)}`);
    for (const now of added) if (!isCovered(now, before)) this.record(path, "widens", `gained the ${describe(now)}`);
  }

  private compareObjects(before: Branch, after: Branch, path: string): void {
    const [old, now] = [schemasByName(before, "properties"), schemasByName(after, "properties")];
    const [oldRequired, nowRequired] = [requiredBy(before), requiredBy(after)];
    const [oldExtras, nowExtras] = [extrasOf(before), extrasOf(after)];
    const [wasClosed, isClosed] = [oldExtras.includes(false), nowExtras.includes(false)];

    for (const name of union(union(old.keys(), now.keys()), union(oldRequired, nowRequired))) {
      const at = memberPath(path, name);
      const [was, is] = [old.get(name), now.get(name)];
      if (was && is) this.enqueue(was, is, at);
      else if (was && isClosed) this.record(at, "narrows", "was removed, and extra properties are refused");
      else if (is && wasClosed) this.record(at, "widens", "was added, where extra properties were refused");
      else if (was || is) {
        this.record(at, "none", was ? "was removed" : "was added");
        // A property that is not declared on one side is checked there by `additionalProperties`.
        if ((was ? nowExtras : oldExtras).some((extra) => extra !== true && fingerprint(extra) !== "{}")) {
          this.enqueue(was ?? oldExtras, is ?? nowExtras, at);
        }
      }
      if (nowRequired.has(name) && !oldRequired.has(name)) this.record(at, "narrows", "is now required");
      if (oldRequired.has(name) && !nowRequired.has(name)) this.record(at, "widens", "is no longer required");
    }

    if (isClosed && !wasClosed) this.record(path, "narrows", "now refuses extra properties");
    else if (wasClosed && !isClosed) this.record(path, "widens", "now allows extra properties");
    else this.enqueue(oldExtras, nowExtras, memberPath(path, "*"));
    const oldPatterns = schemasByName(before, "patternProperties");
    const nowPatterns = schemasByName(after, "patternProperties");
    for (const pattern of union(oldPatterns.keys(), nowPatterns.keys())) {
      const at = memberPath(path, `/${pattern}/`);
      this.enqueue(oldPatterns.get(pattern) ?? oldExtras, nowPatterns.get(pattern) ?? nowExtras, at);
    }
    const keysOf = (branch: Branch) => [ANY_KEY, ...valuesOf(branch, "propertyNames")];
    this.enqueue(keysOf(before), keysOf(after), memberPath(path, "(keys)"));
  }

  private compareArrays(before: Branch, after: Branch, path: string): void {
    const [old, now] = [elementsOf(before), elementsOf(after)];
    for (let index = 0; index < Math.max(old.first.length, now.first.length); index++) {
      const at = ({ first, rest }: typeof old) => (index < first.length ? [first[index]] : rest);
      this.enqueue(at(old), at(now), `${path}[${index}]`);
    }
    this.enqueue(old.rest, now.rest, `${path}[]`);
  }
}

/** How the values that `after` allows differ from those that `before` allowed. */
export const diffSchemas = (before: unknown, after: unknown): Difference[] =>
  new Comparison(resolverFor(before), resolverFor(after)).run(before, after);
