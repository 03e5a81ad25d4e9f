/** Verifies a skill's file against the server's own listing, as the skills extension requires of hosts. */

import { createHash } from "node:crypto";
import { isDeepStrictEqual } from "node:util";
import { parse } from "yaml";
import { attempt } from "../base/attempt.ts";
import { asArray, asObject, type JsonObject } from "../base/record.ts";
import { stringifyExact } from "../jsonrpc/exact.ts";
import type { Requester } from "../mcp/requests.ts";

/** The listed skills that have the file at `uri`. A nested skill's files belong to the outer one too. */
async function skillsWith(request: Requester, uri: string): Promise<JsonObject[]> {
  const skills: JsonObject[] = [];
  const seen = new Set<unknown>();
  for (let cursor: unknown; !seen.has(cursor); ) {
    seen.add(cursor);
    // With plain numbers, as YAML gives them.
    const page = asObject(JSON.parse(stringifyExact(await request("skills/list", { cursor }))));
    skills.push(...asArray(page.skills).map(asObject));
    cursor = page.nextCursor ?? undefined;
  }
  return skills.filter((skill) => skill.uri === uri || fileIn(skill, uri));
}

/** A skill whose `resources` is "dynamic" lists no files. */
const fileIn = ({ resources }: JsonObject, uri: string) =>
  asArray(resources)
    .map(asObject)
    .find((file) => file.uri === uri);

function frontmatterOf(text: string): JsonObject {
  const yaml = /^\uFEFF?---[ \t]*\r?\n(.*?)^---[ \t]*\r?$/ms.exec(text)?.[1] ?? "";
  return asObject(attempt(() => parse(yaml, { logLevel: "error" })));
}

function differences(label: string, listed: JsonObject, read: JsonObject): string[] {
  const shown = (value: unknown) => JSON.stringify(value) ?? "absent";
  return Object.keys({ ...listed, ...read })
    .filter((key) => !isDeepStrictEqual(listed[key], read[key]))
    .map((key) => `${label}${key} is ${shown(read[key])}, but is listed as ${shown(listed[key])}`);
}

/** One line for each way in which the `result` of reading `uri` differs from its entries in `skills/list`. */
export async function skillMismatches(request: Requester, uri: string, result: JsonObject): Promise<string[]> {
  const contents = asArray(result.contents).map(asObject);
  const { text = "", blob } = contents.find((content) => content.uri === uri) ?? asObject(contents[0]);
  const bytes = typeof blob === "string" ? Buffer.from(blob, "base64") : Buffer.from(String(text));
  const read = { size: bytes.length, digest: `sha256:${createHash("sha256").update(bytes).digest("hex")}` };
  const lines = (await skillsWith(request, uri)).flatMap((skill) => {
    const file = fileIn(skill, uri);
    return [
      ...(file ? differences("", { size: file.size, digest: file.digest }, read) : []),
      ...(skill.uri === uri
        ? differences("frontmatter.", asObject(skill.frontmatter), frontmatterOf(String(bytes)))
        : []),
    ];
  });
  return [...new Set(lines)];
}
