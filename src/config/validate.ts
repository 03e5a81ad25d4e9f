import * as v from "valibot";
import { Failure } from "../base/failure.ts";
import { didYouMean } from "../base/nearest.ts";
import { isObject } from "../base/record.ts";

type Shape = { wrapped?: Shape; entries?: Record<string, Shape>; value?: Shape };

/** A warning for each key that `schema` does not know. */
export function unknownKeys(schema: unknown, value: unknown, path: string[] = []): string[] {
  const { wrapped, entries, value: member } = schema as Shape;
  if (wrapped) return unknownKeys(wrapped, value, path);
  if (!isObject(value) || !(entries || member)) return [];
  return Object.entries(value).flatMap(([key, inner]) => {
    const known = member ?? (Object.hasOwn(entries ?? {}, key) ? entries?.[key] : undefined);
    if (known) return unknownKeys(known, inner, [...path, key]);
    return key === "$schema"
      ? []
      : `Unknown key ${[...path, key].join(".")}.${didYouMean(key, Object.keys(entries ?? {}))}`;
  });
}

/** `value` as `schema` types it. An error names the file and the key, and not the value, which may be a secret. */
export function validate<Schema extends v.GenericSchema>(
  schema: Schema,
  value: unknown,
  file: string,
): v.InferOutput<Schema> {
  const result = v.safeParse(schema, value);
  if (result.success) return result.output;
  const problems = result.issues.map(
    (issue) => `${v.getDotPath(issue) ?? "the top level"} ${issue.input === undefined ? "is required" : issue.message}`,
  );
  throw new Failure(`${file}: ${problems.join("; ")}`);
}
