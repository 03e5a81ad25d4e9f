/** Validates a tool's result against its output schema, as the official clients do. */

import type { ValidateFunction } from "ajv";
import addFormats from "ajv-formats";
import { messageOf } from "../base/failure.ts";
import type { JsonObject } from "../base/record.ts";
import { HIDDEN } from "../base/secrets.ts";
import { ajvFor, draftOf, withPlainNumbers } from "../catalog/dialects.ts";

const MAX_SHOWN = 10;

/** Compiling takes far longer than a call, and tests call one tool many times. */
const compiled = new WeakMap<JsonObject, ValidateFunction>();

function validatorOf(schema: JsonObject): ValidateFunction {
  const create = () => addFormats(ajvFor(draftOf(schema) ?? "2020-12", { validateFormats: true, logger: false }));
  const validate = compiled.get(schema) ?? create().compile(withPlainNumbers({ ...schema, $async: undefined }));
  compiled.set(schema, validate);
  return validate;
}

/** One line for each way in which `content` breaks `schema`. */
export function violations(schema: JsonObject, content: unknown): string[] {
  try {
    validatorOf(schema)(withPlainNumbers(content));
  } catch (error) {
    return [`The schema cannot be compiled: ${messageOf(error)}`];
  }
  const lines = (validatorOf(schema).errors ?? [])
    // Masking a credential changes the value, so an error in it may be our doing.
    .filter(({ data }) => !(typeof data === "string" && data.includes(HIDDEN)))
    .map(({ instancePath, message, params }) => {
      const extra = params.additionalProperty ?? params.unevaluatedProperty;
      return `structuredContent${instancePath} ${message}${extra === undefined ? "" : `: ${extra}`}`;
    });
  return lines.length > MAX_SHOWN ? [...lines.slice(0, MAX_SHOWN), `and ${lines.length - MAX_SHOWN} more`] : lines;
}
