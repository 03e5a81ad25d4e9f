// Writes the JSON Schemas of reloaderoo.toml and of test files, which editors use for completion and checks.
import { writeFileSync } from "node:fs";
import { toJsonSchema } from "@valibot/to-json-schema";
import { projectFileSchema } from "../src/config/file-schema.ts";
import { testFileSchema } from "../src/testing/format.ts";

export const generateSchemas = () => ({
  "reloaderoo.schema.json": {
    title: "reloaderoo.toml",
    // The reader only warns of an unknown key, but an editor should mark it.
    ...toJsonSchema(projectFileSchema, {
      overrideSchema: ({ valibotSchema, jsonSchema }) =>
        valibotSchema.type === "object" ? { ...jsonSchema, additionalProperties: false } : undefined,
    }),
  },
  "mcp-test.schema.json": {
    title: "*.mcp.yaml",
    ...toJsonSchema(testFileSchema, {
      overrideSchema({ valibotSchema, jsonSchema }) {
        if (valibotSchema.type === "custom") return { ...jsonSchema, type: "object" };
        if (valibotSchema.type === "record")
          return { ...jsonSchema, propertyNames: { ...(jsonSchema.propertyNames as object), type: "string" } };
        // Where a text is wanted, the reader takes an unquoted number or boolean as it is written.
        return valibotSchema.type === "string" ? { ...jsonSchema, type: ["string", "number", "boolean"] } : undefined;
      },
    }),
  },
});

if (process.argv.includes("--write"))
  for (const [name, schema] of Object.entries(generateSchemas()))
    writeFileSync(new URL(`../${name}`, import.meta.url), `${JSON.stringify(schema, null, 2)}\n`);
