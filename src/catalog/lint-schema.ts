/** What makes clients refuse a tool's schema. Validity under its draft takes a validator, which only `check` loads. */

import { asObject, isObject, type JsonObject } from "../base/record.ts";
import type { Era } from "../mcp/era.ts";
import { TRAITS } from "../mcp/era.ts";
import { type Finding, finding, type Rule } from "./finding.ts";
import { HEADER_MARK, invalidMarks } from "./header-marks.ts";
import { show } from "./schema-limits.ts";
import { pointer, type Resolver, resolverFor, type SchemaKey, schemasIn } from "./schema-walk.ts";

type Flaw = [rule: Rule, path: string, message: string, remedy: string];

const COMBINATORS = ["anyOf", "oneOf", "allOf"];
const PORTABLE_KEY = /^[\w.-]{1,64}$/;
const TYPES: unknown[] = ["string", "number", "integer", "boolean", "object", "array", "null"];

function* rootFlaws(root: JsonObject, key: SchemaKey, era: Era): Generator<Flaw> {
  const path = `/${key}`;
  const combinators = COMBINATORS.filter((keyword) => keyword in root);
  const flatten = "Put every argument under properties, or move the combinator into one property.";
  const { needsObjectSchemas } = TRAITS[era];
  if (root.type !== "object" && (key === "inputSchema" || needsObjectSchemas)) {
    const instead = [...combinators, "$ref"].find((keyword) => keyword in root);
    const has = root.type === undefined ? `${instead ? `${instead} and ` : ""}no type` : `type ${show([root.type])}`;
    const remedy = `Give the root "type": "object". ${combinators.length > 0 ? flatten : ""}`.trimEnd();
    yield ["root-type", `${path}/type`, `The root has ${has}, so clients drop all of the server's tools.`, remedy];
  } else if (key === "inputSchema") {
    for (const keyword of combinators) {
      yield ["root-combinator", pointer(path, keyword), `Some clients drop a tool whose root has ${keyword}.`, flatten];
    }
  }
  if (!needsObjectSchemas) return;
  for (const [name, property] of Object.entries(asObject(root.properties))) {
    if (typeof property !== "boolean") continue;
    const message = `The schema is ${property}, not an object, so 1.x SDK clients drop all of the server's tools.`;
    yield ["protocol", pointer(`${path}/properties`, name), message, `Write ${property ? "{}" : '{"not": {}}'}.`];
  }
}

function isRegExp(pattern: string): boolean {
  try {
    return Boolean(new RegExp(pattern, "u"));
  } catch {
    return false;
  }
}

/** Clients compile an output schema, so what cannot be compiled is an error there. */
function* compileFlaws(schema: JsonObject, path: string, key: SchemaKey, resolve: Resolver): Generator<Flaw> {
  const { $ref, type, required, pattern, patternProperties } = schema;
  const isOutput = key === "outputSchema";
  const harm = isOutput ? ", so 1.x SDK clients drop all of the server's tools" : "";
  if (typeof $ref === "string" && resolve($ref) === undefined && (isOutput || $ref.startsWith("#"))) {
    const remedy = "Add the definition to this schema, or write it in place of the reference.";
    yield ["invalid-schema", `${path}/$ref`, `${show([$ref])} points to nothing in this schema${harm}.`, remedy];
  }
  if (type !== undefined && ![type].flat().every((each) => TYPES.includes(each))) {
    const message = `${show([type])} is not a JSON Schema type${harm}.`;
    yield ["invalid-schema", `${path}/type`, message, `Use one of ${TYPES.join(", ")}.`];
  }
  if (required !== undefined && !(Array.isArray(required) && required.every((name) => typeof name === "string"))) {
    const remedy = "List the names of the required properties in an array, beside properties.";
    yield ["invalid-schema", `${path}/required`, `It is ${show([required])}, not an array of names${harm}.`, remedy];
  }
  const patterns = Object.keys(asObject(patternProperties)).map((each) => [each, `${path}/patternProperties`]);
  if (typeof pattern === "string") patterns.push([pattern, `${path}/pattern`]);
  for (const [source = "", at = ""] of patterns) {
    if (isRegExp(source)) continue;
    const message = `JavaScript cannot compile the pattern ${show([source])}${harm}.`;
    yield [
      isOutput ? "invalid-schema" : "pattern",
      at,
      message,
      "Write it as a JavaScript regular expression for the u flag.",
    ];
  }
}

/** Valid schemas that one client or another refuses to show to its model. */
function* portabilityFlaws(schema: JsonObject, path: string): Generator<Flaw> {
  if ([schema.type].flat().includes("array") && schema.items === undefined) {
    const message = "The array has no items, which VS Code and OpenAI's models refuse.";
    yield ["array-items", path, message, 'Add items, such as "items": {"type": "string"}.'];
  }
  for (const name of Object.keys(asObject(schema.properties))) {
    if (PORTABLE_KEY.test(name)) continue;
    const message = `Claude's clients refuse the property key ${show([name])}.`;
    yield [
      "property-key",
      pointer(`${path}/properties`, name),
      message,
      "Use 1 to 64 ASCII letters, digits, _, . or -.",
    ];
  }
  if (typeof schema.$ref === "string") {
    const message = `Some clients, such as Gemini CLI, do not follow ${show([schema.$ref])}.`;
    yield ["reference", `${path}/$ref`, message, "Write the definition in place of the reference."];
  }
}

export function lintSchema(name: string, key: SchemaKey, root: unknown, era: Era): Finding[] {
  if (!isObject(root)) return [];
  const resolve = resolverFor(root);
  const flaws = [...rootFlaws(root, key, era)];
  for (const [schema, path] of schemasIn(root, `/${key}`)) {
    for (const flaw of compileFlaws(schema, path, key, resolve)) flaws.push(flaw);
    if (key === "inputSchema") for (const flaw of portabilityFlaws(schema, path)) flaws.push(flaw);
  }
  for (const { path, problem } of key === "inputSchema" ? invalidMarks(root) : []) {
    flaws.push([
      "header-mark",
      `/${key}${path}/${HEADER_MARK}`,
      `${HEADER_MARK} ${problem}, so HTTP clients of 2026-07-28 drop the tool.`,
      "Mark only string, integer and boolean properties, each with a header name of its own.",
    ]);
  }
  return flaws.map(([rule, path, message, remedy]) => finding(rule, { list: "tools", name, path }, message, remedy));
}
