/** Validates each tool's schemas against the metaschema of their draft. The server's schemas are never compiled. */

import type { ErrorObject, ValidateFunction } from "ajv";
import { isObject, type JsonObject } from "../base/record.ts";
import { ajvFor, DRAFTS, type Draft, draftOf, withPlainNumbers } from "../catalog/dialects.ts";
import type { Problem } from "../catalog/finding.ts";
import { formatValue } from "../catalog/schema-limits.ts";
import { SCHEMA_KEYS } from "../catalog/schema-walk.ts";
import { fingerprint } from "../jsonrpc/equality.ts";

const MAX_ERRORS_PER_SCHEMA = 200;
const validators = new Map<Draft, ValidateFunction>();

export function validatorFor(draft: Draft): ValidateFunction {
  let validate = validators.get(draft);
  if (validate) return validate;
  const ajv = ajvFor(draft);
  // Ajv's own `uniqueItems` compares every pair, which takes seconds on a long enum.
  ajv.removeKeyword("uniqueItems").addKeyword({
    keyword: "uniqueItems",
    type: "array",
    errors: false,
    error: { message: "must not repeat a value" },
    validate: (_wanted: boolean, values: unknown[]) => new Set(values.map(fingerprint)).size === values.length,
  });
  validate = ajv.getSchema(DRAFTS[draft].id) as ValidateFunction;
  validators.set(draft, validate);
  return validate;
}

/** A union in the metaschema reports an error for each alternative. The deepest errors are the relevant ones. */
function deepestErrors(errors: ErrorObject[]): ErrorObject[] {
  const first = errors.slice(0, MAX_ERRORS_PER_SCHEMA);
  return first.filter(({ instancePath }) => !first.some((other) => other.instancePath.startsWith(`${instancePath}/`)));
}

function remedyFor({ instancePath, data }: ErrorObject, draft: Draft): string {
  if (instancePath.endsWith("/items") && Array.isArray(data) && draft === "2020-12") {
    return "Write a tuple with prefixItems, or name draft-07 in $schema.";
  }
  if (/\/exclusiveM(in|ax)imum$/.test(instancePath) && typeof data === "boolean") return "Give the bound itself here.";
  return data === null ? "Leave out a keyword that has no value." : "Correct the value, or remove the keyword.";
}

export function* draftProblems(tool: JsonObject): Generator<Problem> {
  for (const key of SCHEMA_KEYS) {
    const schema = tool[key];
    if (!isObject(schema)) continue;
    const draft = draftOf(schema);
    if (!draft || draft === "draft-04") {
      const message = `Some clients do not support the dialect ${formatValue(schema.$schema)}.${draft ? "" : " It was not validated."}`;
      yield ["dialect", `/${key}/$schema`, message, "Use JSON Schema 2020-12, which needs no $schema."];
    }
    const validate = draft && validatorFor(draft);
    if (!validate || validate(withPlainNumbers(schema))) continue;
    for (const error of deepestErrors(validate.errors ?? [])) {
      const message = `${formatValue(error.data)} is not valid in JSON Schema ${draft}: it ${error.message}.`;
      yield ["invalid-schema", `/${key}${error.instancePath}`, message, remedyFor(error, draft)];
    }
  }
}
