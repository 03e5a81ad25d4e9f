import { isObject } from "../base/record.ts";
import { ExactNumber, stringifyExact } from "./exact.ts";

export type Numeric = number | ExactNumber;

export const isNumeric = (value: unknown): value is Numeric =>
  typeof value === "number" || value instanceof ExactNumber;

/** The number as sign × 0.digits × 10^exponent, with no zero at either end of the digits. */
function decimalOf(value: Numeric): { sign: number; digits: string; exponent: number } {
  const [mantissa = "", power = "0"] = String(value).toLowerCase().split("e");
  const [whole = "", fraction = ""] = mantissa.replace("-", "").split(".");
  const all = whole + fraction;
  const first = all.search(/[1-9]/);
  if (first < 0) return { sign: 0, digits: "", exponent: 0 };
  let end = all.length;
  while (all[end - 1] === "0") end--;
  const sign = mantissa.startsWith("-") ? -1 : 1;
  return { sign, digits: all.slice(first, end), exponent: Number(power) + whole.length - first };
}

/** By code unit, since a locale's order differs between machines. */
export const compareText = (a: string, b: string): number => (a < b ? -1 : Number(a > b));

/** Tells apart the 64-bit integers that round to one double. */
export function compareNumbers(a: Numeric, b: Numeric): number {
  const [left, right] = [decimalOf(a), decimalOf(b)];
  return (
    left.sign - right.sign || left.sign * (left.exponent - right.exponent || compareText(left.digits, right.digits))
  );
}

/** A canonical text: equal for equal JSON values, whatever their key order and number format. */
export function fingerprint(value: unknown): string {
  if (isNumeric(value)) {
    const { sign, digits, exponent } = decimalOf(value);
    return `${sign < 0 ? "-" : ""}0.${digits}e${exponent}`;
  }
  if (Array.isArray(value)) return `[${value.map(fingerprint)}]`;
  if (!isObject(value)) return String(JSON.stringify(value));
  const keys = Object.keys(value).sort();
  return `{${keys.map((key) => `${JSON.stringify(key)}:${fingerprint(value[key])}`)}}`;
}

/** Equal values usually serialize the same, so the cheap text comparison comes first. */
export const sameJson = (a: unknown, b: unknown): boolean =>
  stringifyExact(a) === stringifyExact(b) || fingerprint(a) === fingerprint(b);
