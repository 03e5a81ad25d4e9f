/** Between a schema, the texts in a form, and the arguments that they stand for. */
import { attempt } from "../../base/attempt.ts";
import { Failure, messageOf } from "../../base/failure.ts";
import { asArray, asObject, isObject, type JsonObject } from "../../base/record.ts";
import { branchesOf, likelyTypesOf, partsOf } from "../../catalog/schema-branches.ts";
import { resolverFor } from "../../catalog/schema-walk.ts";
import { typedArguments } from "../../inspect/typed-arguments.ts";
import { sameJson } from "../../jsonrpc/equality.ts";
import { parseExact, stringifyExact } from "../../jsonrpc/exact.ts";

const NUMBERS = ["number", "integer", "null"];

export interface Field {
  key: string;
  isRequired: boolean;
  /** As it is shown, such as `string | null`. */
  type: string;
  input: "text" | "number" | "choice" | "json";
  choices: unknown[];
  description: string;
  default: unknown;
}

/** What has been typed: into the fields, and into the JSON editor while that is in use. */
export interface Draft {
  texts: [key: string, text: string][];
  json?: string | undefined;
  /** The call that it was taken from, and the session's process that has it. */
  editOf?: { run: unknown; number: number } | undefined;
}

/** The values that a schema allows, if it lists them all. */
function choicesOf(schema: unknown, root: JsonObject): unknown[] | undefined {
  const branches = [...(attempt(() => branchesOf([schema], resolverFor(root)))?.values() ?? [])].flat();
  const isListed = branches.length > 0 && branches.every(({ values }) => values);
  return isListed ? branches.flatMap(({ values }) => [...(values?.values() ?? [])]) : undefined;
}

export function fieldsOf(root: JsonObject): Field[] {
  const properties = new Map(partsOf(root, root).flatMap((part) => Object.entries(asObject(part.properties))));
  return [...properties].map(([key, schema]) => {
    const [parts, choices] = [partsOf(schema, root), choicesOf(schema, root)];
    const types = [...new Set(parts.flatMap(likelyTypesOf))];
    const isAll = (...allowed: unknown[]) => types.length > 0 && types.every((type) => allowed.includes(type));
    const typed = isAll(...NUMBERS) ? "number" : isAll(...NUMBERS, "string", "boolean") ? "text" : "json";
    return {
      key,
      isRequired: asArray(root.required).includes(key),
      type: types.join(" | ") || "any",
      input: choices ? "choice" : typed,
      choices: choices ?? [],
      description: String(parts.find((part) => part.description)?.description ?? asObject(schema).title ?? ""),
      default: parts.find((part) => "default" in part)?.default,
    };
  });
}

const isJson = ({ input }: Field) => input === "json" || input === "choice";

function jsonIn(text: string, what: string): unknown {
  try {
    return parseExact(text);
  } catch (error) {
    throw new Failure(`${what} must be JSON: ${messageOf(error)}`);
  }
}

/** A field is converted as `key=value` is on the command line. An empty one is left out, unless it must be a text. */
export function argumentsOf({ texts, json }: Draft, schema: JsonObject): JsonObject {
  if (json !== undefined) {
    const value = jsonIn(json, "The arguments");
    if (isObject(value)) return value;
    throw new Failure("The arguments must be a JSON object.");
  }
  const typed = new Map(texts);
  const pairs = fieldsOf(schema).flatMap((field) => {
    const { key, isRequired, input } = field;
    const value = typed.get(key) ?? "";
    if (value === "" && !(isRequired && input === "text")) return [];
    if (isJson(field)) jsonIn(value, key);
    return { key, value, isJson: isJson(field) };
  });
  return typedArguments(schema, pairs, {});
}

/** In the form if that gives these very arguments, and otherwise as JSON. */
export function draftOf(args: JsonObject, schema: JsonObject): Draft {
  const texts = fieldsOf(schema).flatMap((field): Draft["texts"] => {
    const { key, input } = field;
    if (!Object.hasOwn(args, key)) return [];
    const isText = typeof args[key] === "string" && !isJson(field);
    return [[key, isText ? String(args[key]) : stringifyExact(args[key], input === "json" ? 2 : undefined)]];
  });
  // A text area turns a carriage return into a line feed.
  const fits =
    sameJson(
      args,
      attempt(() => argumentsOf({ texts }, schema)),
    ) && !texts.join().includes("\r");
  return { texts, json: fits ? undefined : stringifyExact(args, 2) };
}
