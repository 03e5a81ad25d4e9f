import type { JsonObject } from "../base/record.ts";
import type { Catalog } from "../catalog/catalog.ts";
import type { ListName } from "../mcp/era.ts";

/**
 * The lists as a client knows them: as it first got them, or as `restart_server` last reported them. Later lists do not
 * count, since many clients fetch those and never show them to the model.
 */
export class KnownLists {
  private lists: Partial<Catalog> = {};

  listed(list: ListName, items: JsonObject[]): void {
    this.lists[list] ??= items;
  }

  /** For the lists that it never asked for, changes are counted from this catalog. */
  assume(catalog: Catalog): Catalog {
    const known = { ...catalog, ...this.lists };
    this.lists = known;
    return known;
  }

  reported(catalog: Catalog): void {
    this.lists = catalog;
  }
}
