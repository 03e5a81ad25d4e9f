import { existsSync } from "node:fs";
import { Failure, messageOf } from "../base/failure.ts";
import { asObject, isObject, type JsonObject } from "../base/record.ts";
import { writeFileAtomically } from "../base/write-file.ts";
import { type Catalog, identityOf, perList } from "../catalog/catalog.ts";
import { stableItem } from "../catalog/stable.ts";
import { readTextFile } from "../config/read-text.ts";
import { compareText, isNumeric } from "../jsonrpc/equality.ts";
import { parseExact, stringifyExact } from "../jsonrpc/exact.ts";
import { LISTS, type ListName } from "../mcp/methods.ts";
import { CAPABILITY_CHOICES, type Capabilities } from "./examine.ts";

const VERSION_KEY = "reloaderooSnapshot";
/** Format 2 added `capabilities`. Format 1 was always listed with none. */
const FORMAT_VERSION = 2;

export interface Snapshot {
  /** The client capabilities with which the catalogue was listed. */
  capabilities: Capabilities;
  catalog: Catalog;
}

const corruptSnapshot = (path: string, problem: string) =>
  new Failure(`${path} ${problem}.`, { remedy: "Restore the file, or delete it and write it anew with --update." });

function itemsIn(snapshot: JsonObject, list: ListName, path: string): JsonObject[] {
  const items = snapshot[list];
  if (!Array.isArray(items)) throw corruptSnapshot(path, `has no "${list}" array`);
  const { identity, noun } = LISTS[list];
  const seen = new Set<string>();
  for (const [index, item] of items.entries()) {
    const name = isObject(item) && item[identity];
    if (typeof name !== "string") throw corruptSnapshot(path, `has no "${identity}" in ${list}[${index}]`);
    if (seen.has(name)) throw corruptSnapshot(path, `has the ${noun} ${name} twice`);
    seen.add(name);
  }
  return items;
}

function parse(text: string, path: string): JsonObject {
  try {
    return asObject(parseExact(text));
  } catch (error) {
    if (/^<{7} /m.test(text)) throw corruptSnapshot(path, "has an unresolved merge conflict");
    throw corruptSnapshot(path, `is not valid JSON: ${messageOf(error)}`);
  }
}

/** Gives nothing if there is no snapshot yet. Any other file is refused, so that `--update` cannot destroy it. */
export function readSnapshot(path: string): Snapshot | undefined {
  const text = existsSync(path) ? readTextFile(path) : "";
  if (text.trim() === "") return undefined;
  const snapshot = parse(text, path);
  const version = isNumeric(snapshot[VERSION_KEY]) ? Number(snapshot[VERSION_KEY]) : 0;
  if (version > FORMAT_VERSION) {
    throw new Failure(`${path} is in snapshot format ${version}, and this reloaderoo reads format ${FORMAT_VERSION}.`, {
      remedy: "Upgrade reloaderoo.",
    });
  }
  if (version !== 1 && version !== FORMAT_VERSION) {
    throw new Failure(`${path} is not a snapshot: it has no "${VERSION_KEY}": ${FORMAT_VERSION}.`, {
      remedy: "Name a file that --update wrote, or a new one.",
    });
  }
  const capabilities = version === 1 ? "none" : CAPABILITY_CHOICES.find((each) => each === snapshot.capabilities);
  if (!capabilities) throw corruptSnapshot(path, 'has no "capabilities" of "all" or "none"');
  return { capabilities, catalog: perList((list) => itemsIn(snapshot, list, path)) };
}

export function writeSnapshot(path: string, { capabilities, catalog }: Snapshot): void {
  const lists = perList((list) =>
    catalog[list].map(stableItem).sort((a, b) => compareText(identityOf(list, a), identityOf(list, b))),
  );
  writeFileAtomically(path, `${stringifyExact({ [VERSION_KEY]: FORMAT_VERSION, capabilities, ...lists }, 2)}\n`);
}
