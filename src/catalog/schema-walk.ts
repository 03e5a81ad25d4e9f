import { attempt } from "../base/attempt.ts";
import { isObject, type JsonObject } from "../base/record.ts";

export const SCHEMA_KEYS = ["inputSchema", "outputSchema"] as const;
export type SchemaKey = (typeof SCHEMA_KEYS)[number];

/** Only these keywords hold schemas. Under `default` or `enum`, a `$ref` is only data. */
const HOLDS_SCHEMAS = new Set([
  ...["allOf", "anyOf", "oneOf", "not", "if", "then", "else", "contentSchema"],
  ...["items", "prefixItems", "additionalItems", "unevaluatedItems", "contains"],
  ...["additionalProperties", "unevaluatedProperties", "propertyNames"],
]);
const HOLDS_NAMED_SCHEMAS = new Set([
  ...["properties", "patternProperties", "dependentSchemas", "dependencies"],
  ...["$defs", "definitions"],
]);

/** Appends `key` to a JSON Pointer. */
export const pointer = (path: string, key: string | number): string =>
  `${path}/${String(key).replaceAll("~", "~0").replaceAll("/", "~1")}`;

/** `root` and every schema within it, each with its path. References are not followed. */
export function schemasIn(root: unknown, rootPath = ""): [JsonObject, string][] {
  const found: [JsonObject, string][] = isObject(root) ? [[root, rootPath]] : [];
  for (const [schema, path] of found) {
    for (const [keyword, value] of Object.entries(schema)) {
      if (isObject(value) && HOLDS_SCHEMAS.has(keyword)) found.push([value, pointer(path, keyword)]);
      const holdsSeveral = isObject(value) ? HOLDS_NAMED_SCHEMAS : Array.isArray(value) ? HOLDS_SCHEMAS : undefined;
      if (!holdsSeveral?.has(keyword)) continue;
      for (const [key, inner] of Object.entries(value as object)) {
        if (isObject(inner)) found.push([inner, pointer(pointer(path, keyword), key)]);
      }
    }
  }
  return found;
}

function resolvePointer(start: unknown, fragment: string): unknown {
  const step = (value: unknown, token: string) => {
    const key = decodeURIComponent(token).replaceAll("~1", "/").replaceAll("~0", "~");
    return Object.hasOwn(value as object, key) ? (value as JsonObject)[key] : undefined;
  };
  // A step past the end throws, and so does a malformed escape.
  const value = attempt(() => fragment.split("/").slice(1).reduce(step, start));
  return isObject(value) || typeof value === "boolean" ? value : undefined;
}

/** The schemas that have an `$id` or an anchor, under the references that can name them. */
function namedSchemas(root: unknown): Map<string, JsonObject> {
  const named = new Map<string, JsonObject>();
  for (const [schema] of schemasIn(root)) {
    for (const anchor of [schema.$anchor, schema.$dynamicAnchor]) if (anchor) named.set(`#${anchor}`, schema);
    if (typeof schema.$id !== "string") continue;
    const id = schema.$id.replace(/#$/, "");
    named.set(id, schema).set(id.slice(id.lastIndexOf("/") + 1), schema);
  }
  return named;
}

export type Resolver = (reference: string) => unknown;

/** Finds the target of a `$ref` within `root`, or gives undefined. Nothing is ever fetched. */
export function resolverFor(root: unknown): Resolver {
  let named: Map<string, JsonObject> | undefined;
  return (reference) => {
    const [base = "", fragment = ""] = reference.split("#");
    const isPointer = fragment === "" || fragment.startsWith("/");
    const direct = base === "" && isPointer ? resolvePointer(root, fragment) : undefined;
    if (direct !== undefined) return direct;
    named ??= namedSchemas(root);
    if (!isPointer) return named.get(`#${fragment}`);
    if (base !== "") return resolvePointer(named.get(base), fragment);
    // Within a schema that has an `$id`, "#" means that schema.
    const embedded = [...named.values()].filter((schema) => schema.$id !== undefined);
    return embedded.map((schema) => resolvePointer(schema, fragment)).find((target) => target !== undefined);
  };
}
