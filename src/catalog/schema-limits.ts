/** Compares two branches' constraints on a value itself, not those on its members. */
import { shorten } from "../base/text.ts";
import { compareNumbers, fingerprint, isNumeric, type Numeric } from "../jsonrpc/equality.ts";
import { stringifyExact } from "../jsonrpc/exact.ts";
import { type Branch, type Kind, typesOf, valuesOf } from "./schema-branches.ts";

/** What a difference does to the set of valid values. "shifts" may do both. */
export type Effect = "narrows" | "widens" | "shifts" | "none";
type Note = [effect: Effect, text: string];

const MAX_VALUES_SHOWN = 8;

export const formatValue = (value: unknown): string => shorten(stringifyExact(value), 60);

export function formatValues(values: unknown[]): string {
  const shown = values.slice(0, MAX_VALUES_SHOWN).map(formatValue);
  const leftOut = values.length - shown.length;
  return shown.join(", ") + (leftOut > 0 ? ` and ${leftOut} more` : "");
}

const BOUNDS: Partial<Record<Kind, [lower: string, upper: string]>> = {
  number: ["minimum", "maximum"],
  string: ["minLength", "maxLength"],
  array: ["minItems", "maxItems"],
  object: ["minProperties", "maxProperties"],
};
const EXCLUSIVE: Record<string, string> = { minimum: "exclusiveMinimum", maximum: "exclusiveMaximum" };

/** Keywords for which there is no telling whether a new value allows more or less than the old one. */
const INCOMPARABLE: Partial<Record<Kind, string[]>> = {
  string: ["pattern", "format"],
  array: ["uniqueItems", "contains", "minContains", "maxContains"],
  object: ["dependentRequired", "dependentSchemas", "dependencies"],
};
const INCOMPARABLE_FOR_ALL = ["not", "if", "then", "else", "$dynamicRef", "unresolved $ref"];

interface Bound {
  value: Numeric;
  exclusive: boolean;
}

/** Positive when `a` allows less than `b`. `direction` is 1 for a lower bound and -1 for an upper one. */
function tightness(a: Bound | undefined, b: Bound | undefined, direction: number): number {
  if (!a || !b) return Number(Boolean(a)) - Number(Boolean(b));
  return direction * compareNumbers(a.value, b.value) || Number(a.exclusive) - Number(b.exclusive);
}

function boundOf({ parts }: Branch, keyword: string, direction: number): Bound | undefined {
  const exclusiveKeyword = EXCLUSIVE[keyword];
  const bounds = parts.flatMap((part) => {
    // In draft 4 the exclusive keyword is a switch on the plain one.
    const exclusive = exclusiveKeyword && part[exclusiveKeyword];
    return [
      { value: part[keyword], exclusive: exclusive === true },
      { value: exclusive, exclusive: true },
    ];
  });
  const isNoLimit = (value: Numeric) => !exclusiveKeyword && direction > 0 && Number(value) === 0;
  return bounds
    .filter((bound): bound is Bound => isNumeric(bound.value) && !isNoLimit(bound.value))
    .sort((a, b) => tightness(b, a, direction))[0];
}

function* boundNotes(kind: Kind, before: Branch, after: Branch): Generator<Note> {
  const describe = (bound?: Bound) => (bound ? `${bound.value}${bound.exclusive ? " (exclusive)" : ""}` : "none");
  for (const [index, keyword] of (BOUNDS[kind] ?? []).entries()) {
    const direction = index === 0 ? 1 : -1;
    const [old, now] = [boundOf(before, keyword, direction), boundOf(after, keyword, direction)];
    const change = tightness(now, old, direction);
    if (change) yield [change > 0 ? "narrows" : "widens", `${keyword} went from ${describe(old)} to ${describe(now)}`];
  }
}

export const isInteger = ({ parts }: Branch): boolean => parts.some((part) => !typesOf(part).includes("number"));

function* numberNotes(before: Branch, after: Branch): Generator<Note> {
  if (isInteger(after) && !isInteger(before)) yield ["narrows", "type went from number to integer"];
  if (isInteger(before) && !isInteger(after)) yield ["widens", "type went from integer to number"];
  const [old, now] = [before, after].map((branch) => valuesOf(branch, "multipleOf").find(isNumeric));
  if (fingerprint(old) === fingerprint(now)) return;
  const divides = (step?: Numeric, other?: Numeric) => !step || Number.isInteger(Number(other) / Number(step));
  const effect = divides(now, old) ? "widens" : divides(old, now) ? "narrows" : "shifts";
  yield [effect, `multipleOf went from ${old ?? "none"} to ${now ?? "none"}`];
}

function* keywordNotes(keyword: string, before: Branch, after: Branch): Generator<Note> {
  const stated = (branch: Branch) =>
    valuesOf(branch, keyword).filter((value) => keyword !== "uniqueItems" || value !== false);
  const [old, now] = [stated(before), stated(after)];
  if (fingerprint(old) === fingerprint(now)) return;
  if (old.length === 0) yield ["narrows", `gained ${keyword} ${formatValues(now)}`];
  else if (now.length === 0) yield ["widens", `lost ${keyword} ${formatValues(old)}`];
  else yield ["shifts", `${keyword} went from ${formatValues(old)} to ${formatValues(now)}`];
}

export function* limitNotes(kind: Kind, before: Branch, after: Branch): Generator<Note> {
  const [old, now] = [before.values, after.values];
  const lost = [...(old ?? [])].filter(([key]) => !now?.has(key)).map(([, value]) => value);
  const gained = [...(now ?? [])].filter(([key]) => !old?.has(key)).map(([, value]) => value);
  if (old && now) {
    if (lost.length > 0) yield ["narrows", `enum lost ${formatValues(lost)}`];
    if (gained.length > 0) yield ["widens", `enum gained ${formatValues(gained)}`];
    // If both are enums, no other keyword matters.
    return;
  }
  if (now) yield ["narrows", `is now limited to ${formatValues(gained)}`];
  if (old) yield ["widens", `is no longer limited to ${formatValues(lost)}`];
  yield* boundNotes(kind, before, after);
  if (kind === "number") yield* numberNotes(before, after);
  for (const keyword of [...(INCOMPARABLE[kind] ?? []), ...INCOMPARABLE_FOR_ALL])
    yield* keywordNotes(keyword, before, after);
}
