// Writes the JSON Schema of reloaderoo.toml, which editors use for completion and checks.
import { writeFileSync } from "node:fs";
import { toJsonSchema } from "@valibot/to-json-schema";
import { projectFileSchema } from "../src/config/file-schema.ts";

export const schemaPath = new URL("../reloaderoo.schema.json", import.meta.url);

export const generateSchema = () => ({
  title: "reloaderoo.toml",
  // The reader only warns of an unknown key, but an editor should mark it.
  ...toJsonSchema(projectFileSchema, {
    overrideSchema: ({ valibotSchema, jsonSchema }) =>
      valibotSchema.type === "object" ? { ...jsonSchema, additionalProperties: false } : undefined,
  }),
});

if (process.argv.includes("--write")) writeFileSync(schemaPath, `${JSON.stringify(generateSchema(), null, 2)}\n`);
