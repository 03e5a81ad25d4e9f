import type { JsonObject } from "../base/record.ts";
import { LIST_NAMES, LISTS, type ListName } from "../mcp/era.ts";
import { sameJson } from "./canonical.ts";
import { type Catalog, indexOf } from "./catalog.ts";

export interface Change {
  list: ListName;
  name: string;
  type: "added" | "removed" | "changed";
  /** What differs, for a changed item. */
  details: string[];
  /** The item as it is now, unless it was removed. */
  item?: JsonObject;
}

export function diffCatalogs(before: Catalog, after: Catalog): Change[] {
  return LIST_NAMES.flatMap((list) => {
    const old = indexOf(list, before[list]);
    const changes: Change[] = [];
    for (const [name, item] of indexOf(list, after[list])) {
      const previous = old.get(name);
      old.delete(name);
      if (!previous) changes.push({ list, name, type: "added", details: [], item });
      else if (!sameJson(previous, item)) {
        const keys = [...new Set([...Object.keys(previous), ...Object.keys(item)])];
        changes.push({
          list,
          name,
          type: "changed",
          details: keys.filter((key) => !sameJson(previous[key], item[key])),
          item,
        });
      }
    }
    for (const name of old.keys()) changes.push({ list, name, type: "removed", details: [] });
    return changes;
  });
}

const VERBS = { added: "Added", removed: "Removed", changed: "Changed" };

export const describeChange = ({ list, name, type, details }: Change): string =>
  `${VERBS[type]} ${LISTS[list].noun} ${name}${details.length > 0 ? `: ${details.join("; ")}` : ""}`;
