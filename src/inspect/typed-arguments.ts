/** Turns `key=value` words into a tool's arguments. The schema decides each type, so nothing is guessed. */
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
    const value = this.valueOf(pair, declared ?? this.undeclared(parts, key));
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

  /** A schema that lists its properties and says nothing of others most likely means that this one is a typo. */
  private undeclared(parts: JsonObject[], key: string): JsonObject[] {
    const names = parts.flatMap(({ properties }) => Object.keys(asObject(properties)));
    const open = parts.some((part) => part.additionalProperties || part.patternProperties);
    const closed = names.length > 0 || parts.some((part) => part.additionalProperties === false);
    if (open || !closed) return parts.flatMap((part) => partsOf(part.additionalProperties, this.root));
    throw new Failure(
      `Unknown argument '${key}'.${didYouMean(key, names) || ` The arguments are: ${names.join(", ") || "none"}`}`,
    );
  }
}

/** Sets the pairs in `base`, and returns it. */
export function typedArguments(inputSchema: unknown, pairs: Pair[], base: JsonObject): JsonObject {
  const root = asObject(inputSchema);
  const builder = new ArgumentBuilder(root);
  for (const pair of pairs) builder.fill(base, partsOf(root, root), pair.key, pair);
  return base;
}
