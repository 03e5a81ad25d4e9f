/** Holds each tool's schemas to the metaschema of their own draft. Nothing of the server's is compiled. */
import type { ErrorObject, ValidateFunction } from "ajv";
import { isObject, type JsonObject } from "../base/record.ts";
import { ajvFor, DRAFTS, type Draft, draftOf } from "../catalog/dialects.ts";
import { type Finding, finding } from "../catalog/finding.ts";
import { labelOf } from "../catalog/lint.ts";
import { show } from "../catalog/schema-limits.ts";
import { SCHEMA_KEYS, type SchemaKey } from "../catalog/schema-walk.ts";
import { fingerprint } from "../jsonrpc/equality.ts";
import { stringifyExact } from "../jsonrpc/exact.ts";

const MAX_ERRORS_A_SCHEMA = 200;
const validators = new Map<Draft, ValidateFunction>();

export function validatorFor(draft: Draft): ValidateFunction {
  let validate = validators.get(draft);
  if (validate) return validate;
  const ajv = ajvFor(draft);
  // Ajv's own compares every pair, which takes seconds on a long enum.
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

/** A union in the metaschema reports each way that it failed, and the deepest is the one that was meant. */
function causes(errors: ErrorObject[]): ErrorObject[] {
  const first = errors.slice(0, MAX_ERRORS_A_SCHEMA);
  return first.filter(({ instancePath }) => !first.some((other) => other.instancePath.startsWith(`${instancePath}/`)));
}

function remedyFor({ instancePath, data }: ErrorObject, draft: Draft): string {
  if (instancePath.endsWith("/items") && Array.isArray(data) && draft === "2020-12") {
    return "Write a tuple with prefixItems, or name draft-07 in $schema.";
  }
  if (/\/exclusiveM(in|ax)imum$/.test(instancePath) && typeof data === "boolean") return "Give the bound itself here.";
  return data === null ? "Leave out a keyword that has no value." : "Correct the value, or remove the keyword.";
}

function schemaFindings(name: string, key: SchemaKey, schema: JsonObject): Finding[] {
  const at = (path: string) => ({ list: "tools", name, path: `/${key}${path}` }) as const;
  const draft = draftOf(schema);
  const findings: Finding[] = [];
  if (!draft || draft === "draft-04") {
    const message = `Some clients do not support the dialect ${show([schema.$schema])}.${draft ? "" : " It was not validated."}`;
    findings.push(finding("dialect", at("/$schema"), message, "Use JSON Schema 2020-12, which needs no $schema."));
  }
  if (!draft) return findings;
  const validate = validatorFor(draft);
  // Ajv would take a number that keeps its digits for an object.
  if (validate(JSON.parse(stringifyExact(schema)))) return findings;
  for (const error of causes(validate.errors ?? [])) {
    const message = `${show([error.data])} is not valid in JSON Schema ${draft}: it ${error.message}.`;
    findings.push(finding("invalid-schema", at(error.instancePath), message, remedyFor(error, draft)));
  }
  return findings;
}

export const draftFindings = (tools: JsonObject[]): Finding[] =>
  tools.flatMap((tool, index) =>
    SCHEMA_KEYS.flatMap((key) => {
      const schema = tool[key];
      return isObject(schema) ? schemaFindings(labelOf("tools", tool, index), key, schema) : [];
    }),
  );
