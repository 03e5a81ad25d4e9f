import { existsSync, readFileSync } from "node:fs";
import { isDeepStrictEqual } from "node:util";
import { attempt } from "../base/attempt.ts";
import { Failure } from "../base/failure.ts";
import { asObject, isObject, type JsonObject } from "../base/record.ts";
import type { Client } from "../config/clients.ts";
import { parseDataFile } from "../config/data-file.ts";
import { readTextFile } from "../config/read-text.ts";
import { entryFor, type ServerEntry, TIMEOUT_FLAG } from "./clients.ts";
import { setInJsonc } from "./edit-jsonc.ts";
import { setInToml } from "./edit-toml.ts";

const BOM = "\uFEFF";
const BY_HAND = "Or leave out --write, and add the printed entry yourself.";

const leavesOf = (value: unknown, path: string[]): [path: string[], value: unknown][] =>
  isObject(value) ? Object.entries(value).flatMap(([key, inner]) => leavesOf(inner, [...path, key])) : [[path, value]];

const valueAt = (content: unknown, path: string[]) =>
  path.reduce((outer, key) => (Object.hasOwn(asObject(outer), key) ? asObject(outer)[key] : undefined), content);

/** The flags that the user added to an earlier entry for this project. Any other entry is not ours to replace. */
function userFlags(old: JsonObject, { name, dir, endpoint }: ServerEntry, file: string): string[] {
  if (endpoint && Object.values(old).includes(endpoint.url)) return [];
  const words = [old.command, old.args ?? []].flat().map(String);
  const start = words.findIndex((word, index) => word === dir && words[index - 1] === "dev");
  if (endpoint || start === -1) {
    const difference = endpoint ? `is not at ${endpoint.url}` : `does not run \`dev ${dir}\``;
    throw new Failure(`${file} already has a server "${name}", which ${difference}.`, {
      remedy: `Remove it, or keep both with --name ${name}-dev.`,
    });
  }
  const flags = words.slice(start + 1);
  return flags.filter((word, index) => word.split("=")[0] !== TIMEOUT_FLAG && flags[index - 1] !== TIMEOUT_FLAG);
}

function merge(text: string, client: Client, server: ServerEntry, file: string): string {
  // An empty file is valid, since editors create their settings file that way.
  const content = parseDataFile(text, file) ?? {};
  if (!isObject(content) || !isObject(content[client.key] ?? {})) {
    throw new Failure(`${file}: ${isObject(content) ? client.key : "the top level"} must be an object`);
  }
  const place = [client.key, server.name];
  const old = valueAt(content, place);
  const entry = entryFor(client, server, old ? userFlags(asObject(old), server, file) : []);
  const changes = (from: unknown) =>
    leavesOf(entry, place).filter(([path, value]) => !isDeepStrictEqual(valueAt(from, path), value));

  const set = file.endsWith(".toml") ? setInToml : setInJsonc;
  const eol = /\r\n?|\n/.exec(text)?.[0] ?? "\n";
  const merged = changes(content).reduce((edited, [path, value]) => set(edited, path, value, eol), text);
  // A parse error is not shown, since its position is in a text that the user never sees.
  if (attempt(() => changes(parseDataFile(merged, file)))?.length === 0) return merged;
  throw new Failure(`Cannot add to ${client.key} in the form that it has in ${file}.`, {
    remedy: `Give each server a [${client.key}.NAME] table. ${BY_HAND}`,
  });
}

/** What the client's file must hold to have the server's entry, or nothing if it has it already. */
export function mergeEntry(client: Client, server: ServerEntry, file: string): string | undefined {
  try {
    const text = existsSync(file) ? readTextFile(file) : undefined;
    const merged = merge(text ?? "", client, server, file);
    if (merged === text) return undefined;
    return text !== undefined && readFileSync(file, "utf8").startsWith(BOM) ? BOM + merged : merged;
  } catch (error) {
    if (!(error instanceof Failure) || error.remedy) throw error;
    throw error.withRemedy(`Nothing was written. Mend the file and try again. ${BY_HAND}`);
  }
}
