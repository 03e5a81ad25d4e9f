import { asArray } from "../base/record.ts";
import { fingerprint } from "../jsonrpc/equality.ts";
import { type Branch, branchesOf, KINDS, type Kind, namedUnder, TooIntricate, valuesOf } from "./schema-branches.ts";
import { type Effect, isInteger, limitNotes, show } from "./schema-limits.ts";
import { pairBranches, tagOf } from "./schema-pairs.ts";
import { type Resolver, resolverFor } from "./schema-walk.ts";

export interface Difference {
  /** Where in the value, such as `filter.tags[]`. Empty for the whole. */
  path: string;
  effect: Effect;
  text: string;
}

const member = (path: string, name: string) => (path ? `${path}.${name}` : name);
const union = <Key>(a: Iterable<Key>, b: Iterable<Key>) => new Set([...a, ...b]);

const requiredBy = (branch: Branch) => new Set(valuesOf(branch, "required").flatMap(asArray).map(String));
const extrasOf = (branch: Branch) => [
  ...valuesOf(branch, "additionalProperties"),
  ...valuesOf(branch, "unevaluatedProperties"),
];

/** The schemas of an array's first elements and of the rest, in the spelling of any draft. */
function elementsOf(branch: Branch): { first: unknown[]; rest: unknown[] } {
  const items = valuesOf(branch, "items");
  const tuple = items.find(Array.isArray);
  if (tuple) return { first: tuple, rest: valuesOf(branch, "additionalItems") };
  const first = asArray(valuesOf(branch, "prefixItems")[0]);
  return { first, rest: items.length > 0 ? items : valuesOf(branch, "unevaluatedItems") };
}

function spellTypes(kinds: Map<Kind, Branch[]>): string {
  if (kinds.size === KINDS.length) return "any";
  const names = [...kinds].map(([kind, branches]) =>
    kind === "number" && branches.every(isInteger) ? "integer" : kind,
  );
  return names.join(" or ") || "nothing";
}

/** Walks two schemas side by side. Each pair of subschemas is met once, which ends cycles and keeps the time linear. */
class Comparison {
  readonly differences: Difference[] = [];
  private readonly queue: [before: unknown[], after: unknown[], path: string][] = [];
  private readonly met = new Set<string>();
  private readonly ids = new Map<unknown, number>();

  constructor(
    private readonly resolveBefore: Resolver,
    private readonly resolveAfter: Resolver,
  ) {}

  run(before: unknown, after: unknown): void {
    this.visit([before], [after], "");
    for (const [old, now, path] of this.queue) {
      try {
        this.compare(old, now, path);
      } catch (error) {
        if (!(error instanceof TooIntricate || error instanceof RangeError)) throw error;
        this.note(path, "shifts", "is too intricate to compare");
      }
    }
  }

  private visit(before: unknown[], after: unknown[], path: string): void {
    const idsOf = (schemas: unknown[]) =>
      [...new Set(schemas)]
        .map((schema) => this.ids.get(schema) ?? this.ids.set(schema, this.ids.size).size - 1)
        .sort();
    const key = `${idsOf(before)}|${idsOf(after)}`;
    if (this.met.has(key)) return;
    this.met.add(key);
    this.queue.push([before, after, path]);
  }

  private note(path: string, effect: Effect, text: string): void {
    this.differences.push({ path, effect, text });
  }

  private compare(before: unknown[], after: unknown[], path: string): void {
    const old = branchesOf(before, this.resolveBefore);
    const now = branchesOf(after, this.resolveAfter);
    const { size } = union(old.keys(), now.keys());
    if (size > now.size || size > old.size) {
      const effect = size === old.size ? "narrows" : size === now.size ? "widens" : "shifts";
      this.note(path, effect, `type went from ${spellTypes(old)} to ${spellTypes(now)}`);
    }
    for (const [kind, branches] of old) {
      const successors = now.get(kind);
      if (successors) this.compareUnions(kind, branches, successors, path);
    }
  }

  private compareUnions(kind: Kind, before: Branch[], after: Branch[], path: string): void {
    const { pairs, removed, added } = pairBranches(before, after);
    for (const [old, now] of pairs) {
      for (const [effect, text] of limitNotes(kind, old, now)) this.note(path, effect, text);
      const [was, is] = [valuesOf(old, "default").slice(0, 1), valuesOf(now, "default").slice(0, 1)];
      if (fingerprint(was) !== fingerprint(is)) {
        this.note(path, "none", `default went from ${show(was) || "none"} to ${show(is) || "none"}`);
      }
      if (kind === "object") this.compareObjects(old, now, path);
      if (kind === "array") this.compareArrays(old, now, path);
    }
    const hasMembers = kind === "object" || kind === "array";
    const isCovered = (branch: Branch, others: Branch[]) =>
      !hasMembers && others.some((other) => limitNotes(kind, branch, other).every(([effect]) => effect === "widens"));
    const spell = (branch: Branch) => `${kind} alternative ${tagOf(branch) || show(branch.parts.slice(-1))}`.trimEnd();
    for (const old of removed) if (!isCovered(old, after)) this.note(path, "narrows", `lost the ${spell(old)}`);
    for (const now of added) if (!isCovered(now, before)) this.note(path, "widens", `gained the ${spell(now)}`);
  }

  private compareObjects(before: Branch, after: Branch, path: string): void {
    const [old, now] = [namedUnder(before, "properties"), namedUnder(after, "properties")];
    const [oldRequired, nowRequired] = [requiredBy(before), requiredBy(after)];
    const [oldExtras, nowExtras] = [extrasOf(before), extrasOf(after)];
    const [wasClosed, isClosed] = [oldExtras.includes(false), nowExtras.includes(false)];

    for (const name of union(union(old.keys(), now.keys()), union(oldRequired, nowRequired))) {
      const at = member(path, name);
      const [was, is] = [old.get(name), now.get(name)];
      if (was && is) this.visit(was, is, at);
      else if (was && isClosed) this.note(at, "narrows", "was removed, and extra properties are refused");
      else if (is && wasClosed) this.note(at, "widens", "was added, where extra properties were refused");
      else if (was || is) {
        this.note(at, "none", was ? "was removed" : "was added");
        // The schema for extras takes over a removed property, and gives up an added one.
        if ((was ? nowExtras : oldExtras).some((extra) => extra !== true && fingerprint(extra) !== "{}")) {
          this.visit(was ?? oldExtras, is ?? nowExtras, at);
        }
      }
      if (nowRequired.has(name) && !oldRequired.has(name)) this.note(at, "narrows", "is now required");
      if (oldRequired.has(name) && !nowRequired.has(name)) this.note(at, "widens", "is no longer required");
    }

    if (isClosed && !wasClosed) this.note(path, "narrows", "now refuses extra properties");
    else if (wasClosed && !isClosed) this.note(path, "widens", "now allows extra properties");
    else this.visit(oldExtras, nowExtras, member(path, "*"));
    const [oldPatterns, nowPatterns] = [
      namedUnder(before, "patternProperties"),
      namedUnder(after, "patternProperties"),
    ];
    for (const pattern of union(oldPatterns.keys(), nowPatterns.keys())) {
      const at = member(path, `/${pattern}/`);
      this.visit(oldPatterns.get(pattern) ?? oldExtras, nowPatterns.get(pattern) ?? nowExtras, at);
    }
    const keysOf = (branch: Branch) => [ANY_KEY, ...valuesOf(branch, "propertyNames")];
    this.visit(keysOf(before), keysOf(after), member(path, "(keys)"));
  }

  private compareArrays(before: Branch, after: Branch, path: string): void {
    const [old, now] = [elementsOf(before), elementsOf(after)];
    for (let index = 0; index < Math.max(old.first.length, now.first.length); index++) {
      const at = ({ first, rest }: typeof old) => (index < first.length ? [first[index]] : rest);
      this.visit(at(old), at(now), `${path}[${index}]`);
    }
    this.visit(old.rest, now.rest, `${path}[]`);
  }
}

const ANY_KEY = { type: "string" };

/** How the values that `after` allows differ from those that `before` allowed. */
export function diffSchemas(before: unknown, after: unknown): Difference[] {
  const comparison = new Comparison(resolverFor(before), resolverFor(after));
  comparison.run(before, after);
  return comparison.differences;
}
