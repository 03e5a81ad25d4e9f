/** Holds a tool's result to its output schema, as the official clients do. */
import addFormats from "ajv-formats";
import { messageOf } from "../base/failure.ts";
import type { JsonObject } from "../base/record.ts";
import { HIDDEN } from "../base/secrets.ts";
import { ajvFor, draftOf } from "../catalog/dialects.ts";
import { stringifyExact } from "../jsonrpc/exact.ts";

const MAX_SHOWN = 10;

/** Ajv would take a number that keeps its digits for an object. */
const plain = (value: unknown) => JSON.parse(stringifyExact(value));

/** One line for each way in which `content` breaks `schema`. */
export function violations(schema: JsonObject, content: unknown): string[] {
  const ajv = addFormats(ajvFor(draftOf(schema) ?? "2020-12", { validateFormats: true, logger: false }));
  try {
    ajv.validate(plain({ ...schema, $async: undefined }), plain(content));
  } catch (error) {
    return [`The schema cannot be compiled: ${messageOf(error)}`];
  }
  const lines = (ajv.errors ?? [])
    // A value from which we took a credential is no longer the server's.
    .filter(({ data }) => !(typeof data === "string" && data.includes(HIDDEN)))
    .map(({ instancePath, message, params }) => {
      const extra = params.additionalProperty ?? params.unevaluatedProperty;
      return `structuredContent${instancePath} ${message}${extra === undefined ? "" : `: ${extra}`}`;
    });
  return lines.length > MAX_SHOWN ? [...lines.slice(0, MAX_SHOWN), `and ${lines.length - MAX_SHOWN} more`] : lines;
}
