import type { JsonObject } from "../../base/record.ts";
import type { Catalog } from "../../catalog/catalog.ts";
import type { ListName } from "../../mcp/methods.ts";

/**
 * The lists as a client knows them: as it first got them, or as `restart_server` last reported them. Later lists do not
 * count, since many clients fetch those and never show them to the model.
 */
export class KnownLists {
  private lists: Partial<Catalog> = {};

  listed(list: ListName, items: JsonObject[]): void {
    this.lists[list] ??= items;
  }

  /** For the lists that it never asked for, changes are counted from `fallback`. */
  orElse(fallback: Catalog): Catalog {
    return { ...fallback, ...this.lists };
  }

  reported(catalog: Catalog): void {
    this.lists = catalog;
  }
}
