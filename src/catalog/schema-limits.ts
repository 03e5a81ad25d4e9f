/** Compares two branches' constraints on a value itself, not those on its members. */
import { shorten } from "../base/text.ts";
import { compareNumbers, fingerprint, isNumeric, type Numeric } from "../jsonrpc/equality.ts";
import { stringifyExact } from "../jsonrpc/exact.ts";
import { type Branch, type Kind, typesOf, valuesOf } from "./schema-branches.ts";

/** What a difference does to the set of valid values. "shifts" may do both. */
export type Effect = "narrows" | "widens" | "shifts" | "none";
export type Note = [effect: Effect, text: string];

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

function boundNotes(kind: Kind, before: Branch, after: Branch): Note[] {
  const describe = (bound?: Bound) => (bound ? `${bound.value}${bound.exclusive ? " (exclusive)" : ""}` : "none");
  return (BOUNDS[kind] ?? []).flatMap((keyword, index): Note[] => {
    const direction = index === 0 ? 1 : -1;
    const [old, now] = [boundOf(before, keyword, direction), boundOf(after, keyword, direction)];
    const change = tightness(now, old, direction);
    const text = `${keyword} went from ${describe(old)} to ${describe(now)}`;
    return change ? [[change > 0 ? "narrows" : "widens", text]] : [];
  });
}

function enumNotes({ values: old }: Branch, { values: now }: Branch): Note[] {
  if (!old) return now ? [["narrows", `is now limited to ${formatValues([...now.values()])}`]] : [];
  if (!now) return [["widens", `is no longer limited to ${formatValues([...old.values()])}`]];
  const lost = [...old].filter(([key]) => !now.has(key)).map(([, value]) => value);
  const gained = [...now].filter(([key]) => !old.has(key)).map(([, value]) => value);
  const notes: Note[] = [];
  if (lost.length > 0) notes.push(["narrows", `enum lost ${formatValues(lost)}`]);
  if (gained.length > 0) notes.push(["widens", `enum gained ${formatValues(gained)}`]);
  return notes;
}

export const isInteger = ({ parts }: Branch): boolean => parts.some((part) => !typesOf(part).includes("number"));

function numberNotes(before: Branch, after: Branch): Note[] {
  const notes: Note[] = [];
  if (isInteger(after) && !isInteger(before)) notes.push(["narrows", "type went from number to integer"]);
  if (isInteger(before) && !isInteger(after)) notes.push(["widens", "type went from integer to number"]);
  const [old, now] = [before, after].map((branch) => valuesOf(branch, "multipleOf").find(isNumeric));
  if (fingerprint(old) === fingerprint(now)) return notes;
  const divides = (step?: Numeric, other?: Numeric) => !step || Number.isInteger(Number(other) / Number(step));
  const effect = divides(now, old) ? "widens" : divides(old, now) ? "narrows" : "shifts";
  return [...notes, [effect, `multipleOf went from ${old ?? "none"} to ${now ?? "none"}`]];
}

function keywordNotes(keyword: string, before: Branch, after: Branch): Note[] {
  const stated = (branch: Branch) =>
    valuesOf(branch, keyword).filter((value) => keyword !== "uniqueItems" || value !== false);
  const [old, now] = [stated(before), stated(after)];
  if (fingerprint(old) === fingerprint(now)) return [];
  if (old.length === 0) return [["narrows", `gained ${keyword} ${formatValues(now)}`]];
  if (now.length === 0) return [["widens", `lost ${keyword} ${formatValues(old)}`]];
  return [["shifts", `${keyword} went from ${formatValues(old)} to ${formatValues(now)}`]];
}

export function limitNotes(kind: Kind, before: Branch, after: Branch): Note[] {
  // If both are enums, no other keyword matters.
  if (before.values && after.values) return enumNotes(before, after);
  return [
    ...enumNotes(before, after),
    ...boundNotes(kind, before, after),
    ...(kind === "number" ? numberNotes(before, after) : []),
    ...[...(INCOMPARABLE[kind] ?? []), ...INCOMPARABLE_FOR_ALL].flatMap((keyword) =>
      keywordNotes(keyword, before, after),
    ),
  ];
}
