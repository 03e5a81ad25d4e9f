import { readFileSync } from "node:fs";
import { attempt } from "../base/attempt.ts";
import { cachePath, writeToCache } from "../base/cache-folder.ts";
import { asObject } from "../base/record.ts";
import { type Catalog, itemsOf } from "../catalog/catalog.ts";
import { parseExact, stringifyExact } from "../jsonrpc/exact.ts";
import { readDescription, type ServerDescription } from "../mcp/description.ts";
import { DEFAULT_ERA } from "../mcp/era.ts";
import { LIST_NAMES } from "../mcp/methods.ts";

const FORMAT = 1;
/** The lists come one by one, and the first calls go before the cache. */
const SAVE_AFTER_MS = 300;

/** What a server said and listed when it last ran. */
export interface LastStart {
  description: ServerDescription;
  /** Undefined until a client of that era has used it. */
  speaksStateless: boolean | undefined;
  catalog: Catalog;
}

/** Keeps one server's last good start between runs. It is only a cache, so a file that cannot be used counts as none. */
export class LastStartCache {
  private readonly path: string;
  /** As last saved. A client of the other era does not find it out. */
  private speaksStateless: boolean | undefined;
  private unsaved: { start: LastStart; timer: NodeJS.Timeout } | undefined;

  /** `server` is whatever tells it from other servers. */
  constructor(server: unknown, env: NodeJS.ProcessEnv) {
    this.path = cachePath("starts", server, env);
  }

  load(): LastStart | undefined {
    const stored = attempt(() => parseExact(readFileSync(this.path, "utf8")));
    const { format, description, speaksStateless, catalog } = asObject(stored);
    if (format !== FORMAT) return undefined;
    return {
      description: readDescription(DEFAULT_ERA, description),
      speaksStateless: speaksStateless === true,
      catalog: Object.fromEntries(LIST_NAMES.map((list) => [list, itemsOf(asObject(catalog), list)])) as Catalog,
    };
  }

  saveSoon(start: LastStart): void {
    this.unsaved = { start, timer: this.unsaved?.timer ?? setTimeout(() => this.flush(), SAVE_AFTER_MS).unref() };
  }

  flush(): void {
    if (!this.unsaved) return;
    const { start, timer } = this.unsaved;
    this.unsaved = undefined;
    clearTimeout(timer);
    this.speaksStateless = start.speaksStateless ?? this.speaksStateless ?? this.load()?.speaksStateless ?? false;
    const stored = { format: FORMAT, ...start, speaksStateless: this.speaksStateless };
    attempt(() => writeToCache(this.path, stringifyExact(stored)));
  }
}
