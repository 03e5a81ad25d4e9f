/** The rules for `x-mcp-header`, which has an argument sent as an HTTP header too. */
import { stringifyExact } from "../jsonrpc/exact.ts";
import { schemasIn } from "./schema-walk.ts";

export const HEADER_MARK = "x-mcp-header";
export const HEADER_NAME = /^[\w!#$%&'*+.^`|~-]+$/;
const HEADER_TYPES: unknown[] = ["string", "integer", "boolean"];

/** Each invalid use in an input schema. `problem` completes the sentence "x-mcp-header …". */
export function invalidMarks(inputSchema: unknown): { path: string; problem: string }[] {
  const taken = new Set<string>();
  const problemWith = (name: unknown, type: unknown, path: string) => {
    if (!/^(\/properties\/[^/]*)+$/.test(path)) return "is not on a property that `properties` alone leads to";
    if (typeof name !== "string" || !HEADER_NAME.test(name)) return `is ${stringifyExact(name)}, not a header's name`;
    if (!HEADER_TYPES.includes(type)) return "is on a property whose type is not string, integer or boolean";
    if (taken.has(name.toLowerCase())) return `names the header ${name} a second time`;
    taken.add(name.toLowerCase());
    return undefined;
  };
  return schemasIn(inputSchema).flatMap(([schema, path]) => {
    const problem = HEADER_MARK in schema && problemWith(schema[HEADER_MARK], schema.type, path);
    return problem ? [{ path, problem }] : [];
  });
}
