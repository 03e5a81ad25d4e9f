/** What makes clients refuse a tool's schema. Validity under its draft takes a validator, which only `check` loads. */

import { attempt } from "../base/attempt.ts";
import { asObject, type JsonObject } from "../base/record.ts";
import { type Era, TRAITS } from "../mcp/era.ts";
import type { Problem } from "./finding.ts";
import { HEADER_MARK, invalidMarks } from "./header-marks.ts";
import { formatValue } from "./schema-limits.ts";
import { pointer, type Resolver, resolverFor, type SchemaKey, schemasIn } from "./schema-walk.ts";

const COMBINATORS = ["anyOf", "oneOf", "allOf"];
const PORTABLE_KEY = /^[\w.-]{1,64}$/;
const TYPES: unknown[] = ["string", "number", "integer", "boolean", "object", "array", "null"];

function* rootProblems(root: JsonObject, key: SchemaKey, era: Era): Generator<Problem> {
  const path = `/${key}`;
  const combinators = COMBINATORS.filter((keyword) => keyword in root);
  const flatten = "Put every argument under properties, or move the combinator into one property.";
  const { needsObjectSchemas } = TRAITS[era];
  if (root.type !== "object" && (key === "inputSchema" || needsObjectSchemas)) {
    const instead = [...combinators, "$ref"].find((keyword) => keyword in root);
    const has =
      root.type === undefined ? `${instead ? `${instead} and ` : ""}no type` : `type ${formatValue(root.type)}`;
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

/** Clients compile an output schema, so what cannot be compiled is an error there. */
function* compileProblems(schema: JsonObject, path: string, key: SchemaKey, resolve: Resolver): Generator<Problem> {
  const { $ref, type, required, pattern, patternProperties } = schema;
  const isOutput = key === "outputSchema";
  const consequence = isOutput ? ", so 1.x SDK clients drop all of the server's tools" : "";
  if (typeof $ref === "string" && resolve($ref) === undefined && (isOutput || $ref.startsWith("#"))) {
    const remedy = "Add the definition to this schema, or write it in place of the reference.";
    const message = `${formatValue($ref)} points to nothing in this schema${consequence}.`;
    yield ["invalid-schema", `${path}/$ref`, message, remedy];
  }
  if (type !== undefined && ![type].flat().every((each) => TYPES.includes(each))) {
    const message = `${formatValue(type)} is not a JSON Schema type${consequence}.`;
    yield ["invalid-schema", `${path}/type`, message, `Use one of ${TYPES.join(", ")}.`];
  }
  if (required !== undefined && !(Array.isArray(required) && required.every((name) => typeof name === "string"))) {
    const remedy = "List the names of the required properties in an array, beside properties.";
    const message = `It is ${formatValue(required)}, not an array of names${consequence}.`;
    yield ["invalid-schema", `${path}/required`, message, remedy];
  }
  const patterns = Object.keys(asObject(patternProperties)).map((each) => [each, `${path}/patternProperties`]);
  if (typeof pattern === "string") patterns.push([pattern, `${path}/pattern`]);
  for (const [source = "", at = ""] of patterns) {
    if (attempt(() => new RegExp(source, "u"))) continue;
    const message = `JavaScript cannot compile the pattern ${formatValue(source)}${consequence}.`;
    const remedy = "Write it as a JavaScript regular expression for the u flag.";
    yield [isOutput ? "invalid-schema" : "pattern", at, message, remedy];
  }
}

/** Valid schemas that one client or another refuses to show to its model. */
function* portabilityProblems(schema: JsonObject, path: string): Generator<Problem> {
  if ([schema.type].flat().includes("array") && schema.items === undefined) {
    const message = "The array has no items, which VS Code and OpenAI's models refuse.";
    yield ["array-items", path, message, 'Add items, such as "items": {"type": "string"}.'];
  }
  for (const name of Object.keys(asObject(schema.properties))) {
    if (PORTABLE_KEY.test(name)) continue;
    const message = `Claude's clients refuse the property key ${formatValue(name)}.`;
    const remedy = "Use 1 to 64 ASCII letters, digits, _, . or -.";
    yield ["property-key", pointer(`${path}/properties`, name), message, remedy];
  }
  if (typeof schema.$ref === "string") {
    const message = `Some clients, such as Gemini CLI, do not follow ${formatValue(schema.$ref)}.`;
    yield ["reference", `${path}/$ref`, message, "Write the definition in place of the reference."];
  }
}

export function* schemaProblems(root: JsonObject, key: SchemaKey, era: Era): Generator<Problem> {
  const resolve = resolverFor(root);
  yield* rootProblems(root, key, era);
  for (const [schema, path] of schemasIn(root, `/${key}`)) {
    yield* compileProblems(schema, path, key, resolve);
    if (key === "inputSchema") yield* portabilityProblems(schema, path);
  }
  for (const { path, problem } of key === "inputSchema" ? invalidMarks(root) : []) {
    const message = `${HEADER_MARK} ${problem}, so HTTP clients of 2026-07-28 drop the tool.`;
    const remedy = "Mark only string, integer and boolean properties, each with a header name of its own.";
    yield ["header-mark", `/${key}${path}/${HEADER_MARK}`, message, remedy];
  }
}
