/** Paths into a result, such as `structuredContent.items.0.id`. One may go on into a text that is JSON. */
import { attempt } from "../base/attempt.ts";
import { isObject } from "../base/record.ts";
import { sameJson } from "../jsonrpc/equality.ts";
import { parseExact, stringifyExact } from "../jsonrpc/exact.ts";

export type Path = (string | number)[];

export const stepsOf = (path: string): Path => path.replace(/\[(\d+|\*)\]/g, ".$1").split(".");

function collectionIn(value: unknown): Record<string, unknown> | unknown[] | undefined {
  const parsed = typeof value === "string" ? attempt(() => parseExact(value)) : value;
  return isObject(parsed) || Array.isArray(parsed) ? parsed : undefined;
}

export function valueAt(data: unknown, path: Path): unknown {
  return path.reduce((value, step) => {
    const collection = collectionIn(value);
    return collection && Object.hasOwn(collection, step) ? (collection as Record<string, unknown>)[step] : undefined;
  }, data);
}

/** Makes what takes the place of `text`, from the edited copy of its JSON. */
type Encode = (edited: unknown, text: string, source: unknown) => unknown;

/** A copy that has at the path what `source` has there. If that is nothing, an item of a list keeps its place. */
function replaced(value: unknown, source: unknown, [step, ...rest]: Path, encode: Encode): unknown {
  const collection = collectionIn(value);
  if (!collection) return value;
  const others = collectionIn(source) ?? {};
  const at = (key: Path[number]) => {
    const own = valueAt(collection, [key]);
    if (step !== "*" && step !== String(key)) return own;
    return rest.length > 0 ? replaced(own, valueAt(others, [key]), rest, encode) : valueAt(others, [key]);
  };
  const edited = Array.isArray(collection)
    ? collection.map((_, index) => at(index) ?? null)
    : Object.fromEntries(
        Object.keys({ ...collection, ...others })
          .map((key) => [key, at(key)])
          .filter(([, inner]) => inner !== undefined),
      );
  return typeof value === "string" ? encode(edited, value, source) : edited;
}

/** A text that a path goes into is left parsed. */
export const withoutPaths = (data: unknown, paths: string[]): unknown =>
  paths.reduce((value, path) => replaced(value, undefined, stepsOf(path), (edited) => edited), data);

const asText: Encode = (edited, text, source) =>
  sameJson(edited, collectionIn(source)) ? source : stringifyExact(edited, /\n( *)/.exec(text)?.[1]?.length);

/** `data` with what `source` has at `paths`. */
export const withPathsFrom = (source: unknown, data: unknown, paths: string[]): unknown =>
  paths.reduce((value, path) => replaced(value, source, stepsOf(path), asText), data);
