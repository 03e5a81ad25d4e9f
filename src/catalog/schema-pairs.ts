import { asArray, asObject } from "../base/record.ts";
import { fingerprint } from "../jsonrpc/equality.ts";
import { stringifyExact } from "../jsonrpc/exact.ts";
import { type Branch, namedUnder } from "./schema-branches.ts";

/** The properties that have one possible value, which tell the members of a tagged union apart. */
function constantsOf(branch: Branch): Map<string, unknown> {
  const constants = new Map<string, unknown>();
  for (const [name, [schema]] of namedUnder(branch, "properties")) {
    const property = asObject(schema);
    const values = "const" in property ? [property.const] : asArray(property.enum);
    if (values.length === 1) constants.set(name, values[0]);
  }
  return constants;
}

export const tagOf = (branch: Branch, counts = (_name: string) => true): string =>
  [...constantsOf(branch)]
    .flatMap(([name, value]) => (counts(name) ? `${name}=${stringifyExact(value)}` : []))
    .sort()
    .join(", ");

/** Signs that two of these branches are versions of one, surest first. An empty sign matches nothing. */
function signsAmong(branches: Branch[]): ((branch: Branch) => string)[] {
  const uses = new Map<string, number>();
  for (const name of branches.flatMap((branch) => [...constantsOf(branch).keys()])) {
    uses.set(name, (uses.get(name) ?? 0) + 1);
  }
  const sharedTag = (branch: Branch) => tagOf(branch, (name) => uses.get(name) === branches.length);
  return [
    ({ parts, values }) => (values ? "listed" : fingerprint(parts.at(-1))),
    (branch) => tagOf(branch),
    sharedTag,
    (branch) => (sharedTag(branch) ? "" : [...namedUnder(branch, "properties").keys()].sort().join()),
    (branch) => (tagOf(branch) ? "" : "untagged"),
  ];
}

/** Matches the members of two unions, whatever their order. */
export function pairBranches(before: Branch[], after: Branch[]) {
  const pairs: [Branch, Branch][] = [];
  const removed = new Set(before);
  const added = new Set(after);
  for (const signOf of before.length === 1 && after.length === 1
    ? [() => "the only one"]
    : signsAmong([...before, ...after])) {
    const candidates = new Map<string, Branch[]>();
    for (const branch of [...added].reverse()) {
      const sign = signOf(branch);
      if (sign && !candidates.get(sign)?.push(branch)) candidates.set(sign, [branch]);
    }
    for (const old of removed) {
      const now = candidates.get(signOf(old))?.pop();
      if (!now) continue;
      pairs.push([old, now]);
      removed.delete(old);
      added.delete(now);
    }
  }
  return { pairs, removed: [...removed], added: [...added] };
}
