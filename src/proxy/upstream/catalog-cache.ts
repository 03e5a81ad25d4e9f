import { messageOf } from "../../base/failure.ts";
import type { JsonObject } from "../../base/record.ts";
import { formatDuration, sleep, within } from "../../base/time.ts";
import { type Catalog, emptyCatalog, fetchList, identityOf, offers } from "../../catalog/catalog.ts";
import { METHOD_NOT_FOUND } from "../../jsonrpc/message.ts";
import { type Kind, LIST_NAMES, LISTS, type ListName } from "../../mcp/methods.ts";
import { RpcError } from "../../mcp/requests.ts";
import type { Upstream } from "./upstream.ts";

/** Lets the client's own first requests go first. */
const FETCH_DELAY_MS = 100;
const TIME_LIMIT_MS = 3000;
const LATE_ITEMS_LIMIT_MS = 5000;
const ASK_AGAIN_MS = 50;

const keysOf = (list: ListName, items: JsonObject[]) => items.map((item) => identityOf(list, item));

/** Keeps the last good answer to each of the server's lists. */
export class CatalogCache {
  /** Replaced, never changed, so that a reader can keep one to compare with. */
  current: Catalog = emptyCatalog();
  /** The lists of the first server, once that has gone. */
  original: Catalog | undefined;
  /** Those of the server that went last. */
  beforeReload: Catalog | undefined;
  /** Of the server that was last followed, or 0. */
  generation = 0;
  /** Why a list of the current server could not be fetched. */
  readonly problems = new Map<ListName, string>();
  private upstream: Upstream | undefined;
  private readonly stale = new Set<ListName>();
  private readonly fetching = new Map<ListName, Promise<unknown>>();
  private timer: NodeJS.Timeout | undefined;

  private followedAt = 0;
  /** For each list, how long after its handshake a server was last seen to add to it. */
  private readonly completeAfterMs = new Map<ListName, number>();
  private readonly received = new Set<ListName>();
  private hasHadServer = false;

  constructor(private readonly onUpdate: (upstream: Upstream, catalog: Catalog) => void) {}

  /** Until a server has been asked, the lists of an earlier run are the best that there is. */
  assume(catalog: Catalog): void {
    if (!this.hasHadServer) this.current = catalog;
  }

  /** Starts to fetch a new server's lists. */
  follow(upstream: Upstream): void {
    if (this.upstream === upstream) return;
    this.upstream = upstream;
    this.generation = upstream.generation;
    this.followedAt = performance.now();
    this.outdate(LIST_NAMES);
  }

  unfollow(): void {
    if (this.upstream) {
      this.original ??= this.current;
      this.beforeReload = this.current;
    }
    this.upstream = undefined;
    for (const each of [this.fetching, this.stale, this.problems, this.received]) each.clear();
  }

  changed(kind: Kind): void {
    const lists = LIST_NAMES.filter((list) => LISTS[list].kind === kind);
    // Asking again at once would never end with a server that announces a change with every list.
    if (lists.some((list) => this.fetching.has(list))) for (const list of lists) this.stale.add(list);
    else if (this.upstream) this.outdate(lists);
  }

  /** Takes a whole list that passed by, which saves asking for it. */
  saw(list: ListName, items: JsonObject[]): void {
    this.stale.delete(list);
    this.keep(list, items);
  }

  /** A server may register items a while after its handshake. Waits for them about as long as the last server took. */
  async awaitItemsOf(earlier: Catalog): Promise<void> {
    const { upstream } = this;
    const isAwaited = (list: ListName) => {
      const present = new Set(keysOf(list, this.current[list]));
      const limitMs = Math.min(LATE_ITEMS_LIMIT_MS, 2 * (this.completeAfterMs.get(list) ?? 0) + FETCH_DELAY_MS);
      return (
        performance.now() - this.followedAt < limitMs && keysOf(list, earlier[list]).some((key) => !present.has(key))
      );
    };
    for (let lists = LIST_NAMES.filter(isAwaited); lists.length > 0; lists = lists.filter(isAwaited)) {
      await sleep(ASK_AGAIN_MS);
      if (!upstream || this.upstream !== upstream) return;
      for (const list of lists) this.stale.add(list);
      await this.refresh(lists);
    }
  }

  /** Something to wait for, or nothing when these lists are as current as they can be. */
  refresh(lists: readonly ListName[] = LIST_NAMES): Promise<unknown> | undefined {
    const { upstream } = this;
    for (const list of lists)
      if (upstream && !this.fetching.has(list) && this.stale.delete(list)) this.fetch(list, upstream);
    const waits = lists.flatMap((list) => this.fetching.get(list) ?? []);
    return waits.length > 0 ? Promise.all(waits) : undefined;
  }

  /** Calls `done` when these lists are as current as they can be, which may be at once. */
  whenCurrent(lists: readonly ListName[], done: () => void): void {
    const wait = this.refresh(lists);
    if (wait) void wait.then(done);
    else done();
  }

  private keep(list: ListName, items: JsonObject[]): void {
    // The first answer may have come after late items, and a later one that has more surely did.
    const ageMs = performance.now() - this.followedAt;
    if (this.received.has(list) ? items.length > this.current[list].length : !this.completeAfterMs.has(list))
      this.completeAfterMs.set(list, ageMs);
    this.received.add(list);
    this.hasHadServer = true;
    this.current = { ...this.current, [list]: items };
    if (this.upstream) this.onUpdate(this.upstream, this.current);
  }

  private outdate(lists: ListName[]): void {
    for (const list of lists) this.stale.add(list);
    this.timer ??= setTimeout(async () => {
      await Promise.all(this.fetching.values());
      this.timer = undefined;
      void this.refresh();
    }, FETCH_DELAY_MS).unref();
  }

  private fetch(list: ListName, upstream: Upstream): void {
    const keep = (items: JsonObject[]) => {
      if (this.upstream !== upstream) return;
      this.keep(list, items);
      this.problems.delete(list);
    };
    if (!offers(upstream.handshake.description, list)) {
      keep([]);
      return;
    }
    this.problems.set(list, `${LISTS[list].method} was not answered within ${formatDuration(TIME_LIMIT_MS)}`);
    const fetched = fetchList(upstream.handshake.request, list).then(keep, (error) => {
      if (error instanceof RpcError && error.code === METHOD_NOT_FOUND) keep([]);
      else if (this.upstream === upstream) this.problems.set(list, `${LISTS[list].method} failed: ${messageOf(error)}`);
    });
    const wait = within(fetched, TIME_LIMIT_MS).then(() => this.upstream === upstream && this.fetching.delete(list));
    this.fetching.set(list, wait);
  }
}
