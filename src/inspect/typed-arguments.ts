/** Turns `key=value` words into a tool's arguments. The schema decides each type, so nothing is guessed. */
import { Failure, messageOf } from "../base/failure.ts";
import { didYouMean } from "../base/nearest.ts";
import { asArray, asObject, isObject, type JsonObject } from "../base/record.ts";
import { parseExact } from "../jsonrpc/exact.ts";
import type { Pair } from "./pairs.ts";
import { branchesOf, typesOf } from "./schema-types.ts";

const NOT_JSON = Symbol("not JSON");

function asJson(text: string): unknown {
  try {
    return parseExact(text);
  } catch {
    return NOT_JSON;
  }
}

function asScalar(text: string, types: Set<unknown>): unknown {
  const number = text
    .replace(/^\+/, "")
    .replace(/^(-?)0+(?=\d)/, "$1")
    .replace(/^(-?)\./, "$10.");
  if (types.has("integer") && /^-?\d+$/.test(number)) return parseExact(number);
  if (types.has("number") && /^-?\d+(\.\d+)?(e[+-]?\d+)?$/i.test(number)) return parseExact(number);
  if (types.has("boolean") && /^(true|false)$/i.test(text)) return text.toLowerCase() === "true";
  return types.has("null") && text === "null" ? null : NOT_JSON;
}

function convert(text: string, branches: JsonObject[], root: JsonObject, name: string): unknown {
  const types = new Set(branches.flatMap(typesOf));
  const opener = text.trimStart()[0];
  const structured = (opener === "[" && types.has("array")) || (opener === "{" && types.has("object"));
  const parsed = structured ? asJson(text) : NOT_JSON;
  if (parsed !== NOT_JSON) return parsed;

  const allowsText = (branch: JsonObject) => {
    const words = "const" in branch ? [branch.const] : branch.enum;
    return typesOf(branch).includes("string") && (!Array.isArray(words) || words.includes(text));
  };
  if (types.size === 0 || branches.some(allowsText)) return text;
  const scalar = asScalar(text, types);
  if (scalar !== NOT_JSON) return scalar;
  // A word outside an enum is the server's to refuse.
  if (types.has("string")) return text;
  if (types.has("array") && !structured) {
    return [
      convert(
        text,
        branches.flatMap(({ items }) => branchesOf(items, root)),
        root,
        `an item of ${name}`,
      ),
    ];
  }
  const expected = [...types].map((type) => (type === "array" || type === "object" ? `a JSON ${type}` : type));
  throw new Failure(`${name} must be ${expected.join(" or ")}, not '${text}'`);
}

function propertyBranches(branches: JsonObject[], key: string, root: JsonObject): JsonObject[] | undefined {
  const declaring = branches.filter(({ properties }) => Object.hasOwn(asObject(properties), key));
  return declaring.length > 0
    ? declaring.flatMap(({ properties }) => branchesOf(asObject(properties)[key], root))
    : undefined;
}

/** Keys are defined, not assigned, so that `__proto__` is a key like any other. */
const set = (target: JsonObject, key: string, value: unknown) =>
  Object.defineProperty(target, key, { value, enumerable: true, writable: true, configurable: true });

class Filler {
  private readonly arraysFilled = new Set<string>();

  constructor(private readonly root: JsonObject) {}

  /** `key` is what is left of the pair's key at this depth. */
  fill(target: JsonObject, branches: JsonObject[], key: string, pair: Pair): void {
    const declared = propertyBranches(branches, key, this.root);
    const [outer = "", ...inner] = key.split(".");
    const nested = !declared && inner.length > 0 && propertyBranches(branches, outer, this.root);
    if (nested) {
      if (!Object.hasOwn(target, outer) || !isObject(target[outer])) set(target, outer, {});
      this.fill(target[outer] as JsonObject, nested, inner.join("."), pair);
      return;
    }
    const value = this.valueOf(pair, declared ?? this.undeclared(branches, key));
    const extend = Array.isArray(value) && this.arraysFilled.has(pair.key);
    set(target, key, extend ? [...asArray(target[key]), ...value] : value);
    if (Array.isArray(value)) this.arraysFilled.add(pair.key);
  }

  private valueOf({ key, value, isJson }: Pair, branches: JsonObject[]): unknown {
    if (!isJson) return convert(value, branches, this.root, key);
    try {
      return parseExact(value);
    } catch (error) {
      throw new Failure(`${key}:= needs JSON: ${messageOf(error)}`);
    }
  }

  /** A schema that lists its properties and says nothing of others most likely means that this one is a typo. */
  private undeclared(branches: JsonObject[], key: string): JsonObject[] {
    const names = branches.flatMap(({ properties }) => Object.keys(asObject(properties)));
    const open = branches.some((branch) => branch.additionalProperties || branch.patternProperties);
    const closed = names.length > 0 || branches.some((branch) => branch.additionalProperties === false);
    if (open || !closed) return branches.flatMap((branch) => branchesOf(branch.additionalProperties, this.root));
    throw new Failure(
      `Unknown argument '${key}'.${didYouMean(key, names) || ` The arguments are: ${names.join(", ") || "none"}`}`,
    );
  }
}

/** `base` with the pairs laid over it. */
export function typedArguments(inputSchema: unknown, pairs: Pair[], base: JsonObject = {}): JsonObject {
  const root = asObject(inputSchema);
  const filler = new Filler(root);
  for (const pair of pairs) filler.fill(base, branchesOf(root, root), pair.key, pair);
  return base;
}
