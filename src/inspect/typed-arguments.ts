/** Turns `key=value` words, or the scalars of a test file, into a tool's arguments. The schema decides each type, so nothing is guessed. */
import { attempt } from "../base/attempt.ts";
import { Failure, messageOf } from "../base/failure.ts";
import { didYouMean } from "../base/nearest.ts";
import { asArray, asObject, isObject, type JsonObject } from "../base/record.ts";
import { likelyTypesOf, partsOf } from "../catalog/schema-branches.ts";
import { parseExact } from "../jsonrpc/exact.ts";
import type { Pair } from "./pairs.ts";

/** Undefined if `text` is none of `types`. */
function asScalar(text: string, types: Set<unknown>): unknown {
  const number = text
    .replace(/^\+/, "")
    .replace(/^(-?)0+(?=\d)/, "$1")
    .replace(/^(-?)\./, "$10.");
  if (types.has("integer") && /^-?\d+$/.test(number)) return parseExact(number);
  if (types.has("number") && /^-?\d+(\.\d+)?(e[+-]?\d+)?$/i.test(number)) return parseExact(number);
  if (types.has("boolean") && /^(true|false)$/i.test(text)) return text.toLowerCase() === "true";
  return types.has("null") && text === "null" ? null : undefined;
}

function convert(text: string, parts: JsonObject[], root: JsonObject, name: string): unknown {
  const types = new Set(parts.flatMap(likelyTypesOf));
  const opener = text.trimStart()[0];
  const structured = (opener === "[" && types.has("array")) || (opener === "{" && types.has("object"));
  const parsed = structured ? attempt(() => parseExact(text)) : undefined;
  if (parsed !== undefined) return parsed;

  const allowsText = (part: JsonObject) => {
    const words = "const" in part ? [part.const] : part.enum;
    return likelyTypesOf(part).includes("string") && (!Array.isArray(words) || words.includes(text));
  };
  if (types.size === 0 || parts.some(allowsText)) return text;
  const scalar = asScalar(text, types);
  if (scalar !== undefined) return scalar;
  // A string outside the enum is sent anyway, for the server to reject.
  if (types.has("string") || types.has("any")) return text;
  if (types.has("array") && !structured) {
    const itemParts = parts.flatMap(({ items }) => partsOf(items, root));
    return [convert(text, itemParts, root, `an item of ${name}`)];
  }
  const expected = [...types].map((type) => (type === "array" || type === "object" ? `a JSON ${type}` : type));
  throw new Failure(`${name} must be ${expected.join(" or ")}, not '${text}'`);
}

function propertyParts(parts: JsonObject[], key: string, root: JsonObject): JsonObject[] | undefined {
  const declaring = parts.filter(({ properties }) => Object.hasOwn(asObject(properties), key));
  return declaring.length > 0
    ? declaring.flatMap(({ properties }) => partsOf(asObject(properties)[key], root))
    : undefined;
}

/** Keys are defined, not assigned, so that `__proto__` is a key like any other. */
const set = (target: JsonObject, key: string, value: unknown) =>
  Object.defineProperty(target, key, { value, enumerable: true, writable: true, configurable: true });

class ArgumentBuilder {
  private readonly arraysFilled = new Set<string>();

  constructor(private readonly root: JsonObject) {}

  /** `key` is what is left of the pair's key at this depth. */
  fill(target: JsonObject, parts: JsonObject[], key: string, pair: Pair): void {
    const declared = propertyParts(parts, key, this.root);
    const [outer = "", ...inner] = key.split(".");
    const nested = !declared && inner.length > 0 && propertyParts(parts, outer, this.root);
    if (nested) {
      if (!Object.hasOwn(target, outer) || !isObject(target[outer])) set(target, outer, {});
      this.fill(target[outer] as JsonObject, nested, inner.join("."), pair);
      return;
    }
    const value = this.valueOf(pair, declared ?? undeclaredParts(parts, key, this.root));
    const extend = Array.isArray(value) && this.arraysFilled.has(pair.key);
    set(target, key, extend ? [...asArray(target[key]), ...value] : value);
    if (Array.isArray(value)) this.arraysFilled.add(pair.key);
  }

  private valueOf({ key, value, isJson }: Pair, parts: JsonObject[]): unknown {
    if (!isJson) return convert(value, parts, this.root, key);
    try {
      return parseExact(value);
    } catch (error) {
      throw new Failure(`${key}:= needs JSON: ${messageOf(error)}`);
    }
  }
}

/** A schema that lists its properties and says nothing of others most likely means that this one is a typo. */
function undeclaredParts(parts: JsonObject[], key: string, root: JsonObject): JsonObject[] {
  const names = parts.flatMap(({ properties }) => Object.keys(asObject(properties)));
  const open = parts.some((part) => part.additionalProperties || part.patternProperties);
  const closed = names.length > 0 || parts.some((part) => part.additionalProperties === false);
  if (open || !closed) return parts.flatMap((part) => partsOf(part.additionalProperties, root));
  throw new UnknownArgument(
    key,
    `Unknown argument '${key}'.${didYouMean(key, names) || ` The arguments are: ${names.join(", ") || "none"}`}`,
  );
}

export class UnknownArgument extends Failure {
  constructor(
    readonly key: string,
    message: string,
  ) {
    super(message);
  }
}

/** A scalar whose type was not stated: its text, and the value that it would be with no schema. */
export class Untyped {
  constructor(
    readonly text: string,
    readonly value: unknown,
  ) {}

  toString(): string {
    return this.text;
  }
}

function typeScalar({ text, value }: Untyped, parts: JsonObject[], root: JsonObject): unknown {
  const types = new Set(parts.flatMap(likelyTypesOf));
  if (types.size === 0 || (value === null && types.has("null"))) return value;
  // Where a string would do too, a number or a boolean stays one only if it is written as in JSON.
  const fits = typeof value !== "string" && (types.has("any") || asScalar(text, types) !== undefined);
  if (fits && String(value) === text) return value;
  // What fits no type is sent anyway, for the server to reject.
  return attempt(() => convert(text, parts, root, "")) ?? value;
}

/** `value` with each `Untyped` in it as the schema wants it. */
export function followSchema(value: unknown, root: JsonObject, parts = partsOf(root, root)): unknown {
  if (value instanceof Untyped) return typeScalar(value, parts, root);
  if (Array.isArray(value)) {
    const schemaAt = ({ prefixItems, items }: JsonObject, index: number) =>
      asArray(prefixItems ?? items)[index] ?? (Array.isArray(items) ? undefined : items);
    return value.map((item, index) =>
      followSchema(
        item,
        root,
        parts.flatMap((part) => partsOf(schemaAt(part, index), root)),
      ),
    );
  }
  if (!isObject(value)) return value;
  const partsAt = (key: string) => propertyParts(parts, key, root) ?? undeclaredParts(parts, key, root);
  return Object.fromEntries(
    Object.entries(value).map(([key, inner]) => [key, followSchema(inner, root, partsAt(key))]),
  );
}

/** Sets the pairs in `base`, and returns it. */
export function typedArguments(inputSchema: unknown, pairs: Pair[], base: JsonObject): JsonObject {
  const root = asObject(inputSchema);
  const builder = new ArgumentBuilder(root);
  for (const pair of pairs) builder.fill(base, partsOf(root, root), pair.key, pair);
  return base;
}
