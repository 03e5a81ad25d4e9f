/** The drafts of JSON Schema that we validate by. This loads Ajv, so it is imported only on demand. */

import { Ajv, type Options } from "ajv";
import { Ajv2019 } from "ajv/dist/2019.js";
import { Ajv2020 } from "ajv/dist/2020.js";
import draft6 from "ajv/dist/refs/json-schema-draft-06.json" with { type: "json" };
import Ajv4 from "ajv-draft-04";
import type { JsonObject } from "../base/record.ts";
import { stringifyExact } from "../jsonrpc/exact.ts";

const OPTIONS: Options = {
  strict: false,
  allErrors: true,
  verbose: true,
  validateFormats: false,
  validateSchema: false,
  code: { optimize: false },
};

export const DRAFTS = {
  "2020-12": { id: "https://json-schema.org/draft/2020-12/schema", Validator: Ajv2020 },
  "2019-09": { id: "https://json-schema.org/draft/2019-09/schema", Validator: Ajv2019 },
  "draft-07": { id: "http://json-schema.org/draft-07/schema", Validator: Ajv },
  "draft-06": { id: "http://json-schema.org/draft-06/schema", Validator: Ajv },
  "draft-04": { id: "http://json-schema.org/draft-04/schema", Validator: Ajv4 },
};
export type Draft = keyof typeof DRAFTS;

export function ajvFor(draft: Draft, options: Options = {}): Ajv {
  const ajv = new DRAFTS[draft].Validator({ ...OPTIONS, ...options });
  return draft === "draft-06" ? ajv.addMetaSchema(draft6) : ajv;
}

export function draftOf({ $schema }: JsonObject): Draft | undefined {
  if (typeof $schema !== "string") return "2020-12";
  const bare = (id: string) => id.replace(/^https?:|#$/g, "");
  return (Object.keys(DRAFTS) as Draft[]).find((draft) => bare(DRAFTS[draft].id) === bare($schema));
}

/** Ajv would treat an `ExactNumber` as an object. */
export const withPlainNumbers = (value: unknown) => JSON.parse(stringifyExact(value));
