/** Results as text for people. */

import { asArray, asObject, type JsonObject } from "../base/record.ts";
import { formatBytes, plainText } from "../base/text.ts";
import { enumOf, likelyTypesOf, partsOf } from "../catalog/schema-branches.ts";
import { stringifyExact } from "../jsonrpc/exact.ts";

function indent(text: unknown): string {
  const trimmed = String(text).trim();
  return text ? `\n${trimmed.replace(/^(?=.)/gm, "    ")}` : "";
}

function typeName(schema: unknown, root: JsonObject, depth = 0): string {
  const names = partsOf(schema, root).flatMap((part) => {
    const values = enumOf(part);
    if (values.length > 0) return values.map((value) => stringifyExact(value));
    return likelyTypesOf(part).map((type) => {
      if (type !== "array" || depth > 2) return String(type);
      const item = typeName(part.items, root, depth + 1);
      return item.includes(" | ") ? `(${item})[]` : `${item}[]`;
    });
  });
  return [...new Set(names)].join(" | ") || "any";
}

function tool({ name, description, inputSchema }: JsonObject): string {
  const root = asObject(inputSchema);
  const properties = Object.entries(asObject(root.properties));
  const required = new Set(asArray(root.required));
  const signature = properties.map(
    ([key, schema]) => `${key}${required.has(key) ? "" : "?"}: ${typeName(schema, root)}`,
  );
  const notes = properties.map(
    ([key, schema]) => asObject(schema).description && `${key}: ${asObject(schema).description}`,
  );
  return `${name}(${signature.join(", ")})${[description, ...notes].map(indent).join("")}`;
}

function prompt({ name, description, arguments: args }: JsonObject): string {
  const signature = asArray(args)
    .map(asObject)
    .map((each) => `${each.name}${each.required ? "" : "?"}`);
  return `${name}(${signature.join(", ")})${indent(description)}`;
}

const resource = ({ uri, uriTemplate, name, mimeType, description }: JsonObject) =>
  [uri ?? uriTemplate, name, mimeType && `(${mimeType})`].filter(Boolean).join("  ") + indent(description);

function content(item: JsonObject): string {
  const { type = "resource", text, data, blob, mimeType, uri, savedTo, bytes } = item;
  if (typeof text === "string") return text;
  if (item.resource) return content(asObject(item.resource));
  const encoded = data ?? blob;
  const size = typeof encoded === "string" ? Buffer.byteLength(encoded, "base64") : bytes;
  const details = [typeof size === "number" && formatBytes(size), savedTo && `saved to ${savedTo}`];
  return `[${[type, uri, mimeType, ...details].filter(Boolean).join(", ")}]`;
}

const message = ({ role, content: body }: JsonObject) => `${role}:${indent(content(asObject(body)))}`;

const LISTS: [key: string, render: (item: JsonObject) => string, gap: string][] = [
  // First, because a tool's result may have other members of any name.
  ["content", content, "\n"],
  ["tools", tool, "\n\n"],
  ["prompts", prompt, "\n\n"],
  ["resources", resource, "\n"],
  ["resourceTemplates", resource, "\n"],
  ["contents", content, "\n"],
  ["messages", message, "\n"],
];

function render(result: JsonObject): string {
  for (const [key, each, gap] of LISTS) {
    const items = result[key];
    if (!Array.isArray(items)) continue;
    if (items.length > 0) return items.map(asObject).map(each).join(gap);
    return result.structuredContent ? stringifyExact(result.structuredContent, 2) : `(no ${key})`;
  }
  if (result.completion) return asArray(asObject(result.completion).values).join("\n");
  if (result.protocolVersion) {
    const { name, version } = asObject(result.serverInfo);
    const capabilities = Object.keys(asObject(result.capabilities)).join(", ");
    const instructions = result.instructions ? `\nInstructions:${indent(result.instructions)}` : "";
    return `${name} ${version}\nProtocol: ${result.protocolVersion}\nCapabilities: ${capabilities}${instructions}`;
  }
  return Object.keys(result).length === 0 ? "ok" : stringifyExact(result, 2);
}

export const pretty = (result: JsonObject): string => plainText(render(result));
