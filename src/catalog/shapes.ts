/** The protocol's schema for listed items, as far as the official clients enforce it. */

import * as v from "valibot";
import { anyObject } from "../base/any-object.ts";
import { isNumeric } from "../jsonrpc/equality.ts";
import type { ListName } from "../mcp/methods.ts";
import type { Problem } from "./finding.ts";
import { formatValue } from "./schema-limits.ts";
import { pointer } from "./schema-walk.ts";

// Valibot's own object schemas let arrays through.
export const object = (entries: v.ObjectEntries) => v.pipe(anyObject, v.looseObject(entries));
export const array = (item: v.GenericSchema) => v.array(item, "an array");
export const string = v.string("a string");
export const boolean = v.boolean("true or false");
export const oneOf = (...words: string[]) => v.picklist(words, words.map((word) => `"${word}"`).join(" or "));
export const number = (wanted: string, accepts: (value: number) => boolean) =>
  v.custom((value) => isNumeric(value) && accepts(Number(value)), wanted);
export const optional = (entries: Record<string, v.GenericSchema>): v.ObjectEntries =>
  Object.fromEntries(Object.entries(entries).map(([key, schema]) => [key, v.optional(schema)]));

const icon = object({
  src: string,
  ...optional({ mimeType: string, sizes: array(string), theme: oneOf("light", "dark") }),
});
export const named = { name: string, ...optional({ title: string, description: string, icons: array(icon) }) };
const item = { ...named, ...optional({ _meta: anyObject }) };

const TIMESTAMP = /^\d{4}-\d\d-\d\dT\d\d:\d\d(:\d\d(\.\d+)?)?(Z|[+-]\d\d:\d\d)$/;
const resourceMembers = optional({
  mimeType: string,
  annotations: object(
    optional({
      audience: array(oneOf("user", "assistant")),
      priority: number("a number from 0 to 1", (value) => value >= 0 && value <= 1),
      lastModified: v.pipe(string, v.regex(TIMESTAMP, "an ISO 8601 time with a time zone")),
    }),
  ),
});
const hints = { readOnlyHint: boolean, destructiveHint: boolean, idempotentHint: boolean, openWorldHint: boolean };
const promptArgument = object({ name: string, ...optional({ description: string, required: boolean }) });

export const ITEM_SHAPES: Record<ListName, v.GenericSchema> = {
  tools: object({
    ...item,
    inputSchema: anyObject,
    ...optional({
      outputSchema: anyObject,
      annotations: object(optional({ title: string, ...hints })),
      execution: object(optional({ taskSupport: oneOf("required", "optional", "forbidden") })),
    }),
  }),
  prompts: object({ ...item, ...optional({ arguments: array(promptArgument) }) }),
  resources: object({
    ...item,
    uri: string,
    ...resourceMembers,
    ...optional({ size: number("a number", () => true) }),
  }),
  resourceTemplates: object({ ...item, uriTemplate: string, ...resourceMembers }),
};

/** `sentence` makes the message from words such as "is missing". */
export function shapeProblems(shape: v.GenericSchema, value: unknown, sentence: (fault: string) => string): Problem[] {
  return (v.safeParse(shape, value).issues ?? []).map(({ path = [], input, message: wanted }) => {
    const at = path.reduce((prefix, { key }) => pointer(prefix, String(key)), "");
    if (input === undefined) return ["protocol", at, sentence("is missing"), `Add ${path.at(-1)?.key}.`];
    const remedy = `Send ${wanted}${input === null ? ", or leave out an optional member that has no value" : ""}.`;
    return ["protocol", at, sentence(`is ${formatValue(input)}, not ${wanted}`), remedy];
  });
}
