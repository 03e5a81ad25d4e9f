import { asArray, asObject, isObject, type JsonObject } from "../base/record.ts";
import { fingerprint } from "../jsonrpc/equality.ts";
import { stringifyExact } from "../jsonrpc/exact.ts";
import { LIST_NAMES, LISTS, type ListName } from "../mcp/methods.ts";
import { type Catalog, indexOf } from "./catalog.ts";
import { diffSchemas } from "./schema-diff.ts";
import type { SchemaKey } from "./schema-walk.ts";
import { stableItem } from "./stable.ts";

export interface Change {
  list: ListName;
  name: string;
  type: "added" | "removed" | "changed";
  /** Whether a caller that worked before may now fail. */
  breaking: boolean;
  /** Why it is breaking. */
  reasons: string[];
  /** What else differs, for a changed item. */
  details: string[];
  /** The item as it is now, unless it was removed. */
  item?: JsonObject;
}

type ItemDifference = [breaking: boolean, text: string];

/** Callers break when the input accepts less, or when the output may hold more. */
const SCHEMA_ROLES = {
  inputSchema: { whole: "the input", part: "argument", breaksIf: "narrows" },
  outputSchema: { whole: "the output", part: "output", breaksIf: "widens" },
} as const;

function schemaDifferences(key: SchemaKey, before: unknown, after: unknown): ItemDifference[] {
  if (before === undefined) return [[false, `${key} was added`]];
  if (after === undefined) return [[true, `${key} was removed`]];
  const { whole, part, breaksIf } = SCHEMA_ROLES[key];
  return diffSchemas(before, after).map(([path, effect, text]) => [
    effect === breaksIf || effect === "shifts",
    `${path ? `${part} ${path}` : whole} ${text}`,
  ]);
}

/** A prompt's arguments, as the schema that a tool would have for them. */
function asSchema(promptArguments: unknown): JsonObject {
  const all = asArray(promptArguments).filter(isObject);
  return {
    properties: Object.fromEntries(all.map(({ name }) => [name, true])),
    required: all.filter(({ required }) => required).map(({ name }) => name),
  };
}

function fieldDifferences(list: ListName, key: string, before: unknown, after: unknown): ItemDifference[] {
  if (list === "prompts" && key === "arguments")
    return schemaDifferences("inputSchema", asSchema(before), asSchema(after));
  if (list !== "tools") return [];
  if (key === "inputSchema" || key === "outputSchema") return schemaDifferences(key, before, after);
  const needsTask = (execution: unknown) => asObject(execution).taskSupport === "required";
  return key === "execution" && needsTask(after) && !needsTask(before)
    ? [[true, "it must now be called as a task"]]
    : [];
}

function compareItems(list: ListName, before: JsonObject, after: JsonObject): ItemDifference[] {
  // A fast path: most items are unchanged, and a reload waits for this comparison.
  if (stringifyExact(before) === stringifyExact(after)) return [];
  const [old, now] = [stableItem(before), stableItem(after)];
  return [...new Set([...Object.keys(old), ...Object.keys(now)])]
    .filter((key) => fingerprint(old[key]) !== fingerprint(now[key]))
    .flatMap((key): ItemDifference[] => {
      const differences = fieldDifferences(list, key, old[key], now[key]);
      return differences.length > 0 ? differences : [[false, key]];
    });
}

function changeOf(list: ListName, name: string, old: JsonObject | undefined, item: JsonObject | undefined): Change {
  const type = old && item ? "changed" : old ? "removed" : "added";
  const [reasons, details] = [new Set<string>(), new Set<string>()];
  if (!item) reasons.add(`the ${LISTS[list].noun} was removed`);
  for (const [breaking, text] of old && item ? compareItems(list, old, item) : [])
    (breaking ? reasons : details).add(text);
  return { list, name, type, breaking: reasons.size > 0, reasons: [...reasons], details: [...details], item };
}

export const diffCatalogs = (before: Catalog, after: Catalog): Change[] =>
  LIST_NAMES.flatMap((list) => {
    const [old, now] = [indexOf(list, before[list]), indexOf(list, after[list])];
    return [...new Set([...now.keys(), ...old.keys()])]
      .map((name) => changeOf(list, name, old.get(name), now.get(name)))
      .filter(({ type, breaking, details }) => type !== "changed" || breaking || details.length > 0);
  });

const VERBS = { added: "Added", removed: "Removed", changed: "Changed" };
const MAX_DIFFERENCES_SHOWN = 20;

function joinShortened(texts: string[]): string {
  const leftOut = texts.length - MAX_DIFFERENCES_SHOWN;
  return texts.slice(0, MAX_DIFFERENCES_SHOWN).join("; ") + (leftOut > 0 ? `; and ${leftOut} more` : "");
}

export function describeChange({ list, name, type, breaking, reasons, details }: Change): string {
  const heading = `${VERBS[type]} ${LISTS[list].noun} ${name}${breaking ? " (breaking)" : ""}`;
  if (type !== "changed") return heading;
  return `${heading}: ${[joinShortened(reasons), joinShortened(details)].filter(Boolean).join(". Also: ")}`;
}
