import { asObject } from "../base/record.ts";
import { fingerprint } from "../jsonrpc/equality.ts";
import { stringifyExact } from "../jsonrpc/exact.ts";
import { type Branch, enumOf, schemasByName } from "./schema-branches.ts";

/** The properties that have one possible value, which tell the members of a tagged union apart. */
function constantsOf(branch: Branch): Map<string, unknown> {
  const constants = new Map<string, unknown>();
  for (const [name, [schema]] of schemasByName(branch, "properties")) {
    const values = enumOf(asObject(schema));
    if (values.length === 1) constants.set(name, values[0]);
  }
  return constants;
}

export const tagOf = (branch: Branch, includes = (_name: string) => true): string =>
  [...constantsOf(branch)]
    .flatMap(([name, value]) => (includes(name) ? `${name}=${stringifyExact(value)}` : []))
    .sort()
    .join(", ");

/** Keys by which to match an old branch with a new one, most reliable first. An empty key matches nothing. */
function matchKeysFor(branches: Branch[]): ((branch: Branch) => string)[] {
  const constants = branches.map(constantsOf);
  const shared = new Set([...(constants[0]?.keys() ?? [])].filter((name) => constants.every((own) => own.has(name))));
  const sharedTag = (branch: Branch) => tagOf(branch, (name) => shared.has(name));
  return [
    ({ parts, values }) => (values ? "listed" : fingerprint(parts.at(-1))),
    (branch) => tagOf(branch),
    sharedTag,
    (branch) => (sharedTag(branch) ? "" : [...schemasByName(branch, "properties").keys()].sort().join()),
    (branch) => (tagOf(branch) ? "" : "untagged"),
  ];
}

/** Matches the members of two unions, whatever their order. */
export function pairBranches(before: Branch[], after: Branch[]) {
  const pairs: [Branch, Branch][] = [];
  const removed = new Set(before);
  const added = new Set(after);
  const isSingle = before.length === 1 && after.length === 1;
  for (const keyOf of isSingle ? [() => "the only one"] : matchKeysFor([...before, ...after])) {
    const candidates = new Map<string, Branch[]>();
    for (const branch of [...added].reverse()) {
      const key = keyOf(branch);
      if (key && !candidates.get(key)?.push(branch)) candidates.set(key, [branch]);
    }
    for (const old of removed) {
      const now = candidates.get(keyOf(old))?.pop();
      if (!now) continue;
      pairs.push([old, now]);
      removed.delete(old);
      added.delete(now);
    }
  }
  return { pairs, removed, added };
}
