import { bun } from "./bun.ts";

/**
 * A map for many short-lived entries. V8 links each rehashed table of a `Map` to the next, so a long-lived one moves
 * its deleted entries into the old heap. Replacing the `Map` whenever it is empty avoids that.
 */
export class PendingMap<Key, Value> {
  private map = new Map<Key, Value>();

  get size(): number {
    return this.map.size;
  }

  get(key: Key): Value | undefined {
    return this.map.get(key);
  }

  set(key: Key, value: Value): void {
    this.map.set(key, value);
  }

  take(key: Key): Value | undefined {
    const value = this.map.get(key);
    if (this.map.delete(key) && this.map.size === 0) this.map = new Map();
    return value;
  }

  entries(): [Key, Value][] {
    return [...this.map];
  }

  /** Entries may be taken during iteration. One that is set after the map became empty is not visited. */
  values(): IterableIterator<Value> {
    return this.map.values();
  }
}

/**
 * When thousands of requests outlive a garbage collection, V8 concludes that all later ones will, and allocates them in
 * the old heap, where a flood of refused ones adds 40 MB. The flag is not set from the start, since that slows loading.
 */
export const stopPretenuring = () =>
  bun || void import("node:v8").then((v8) => v8.setFlagsFromString("--no-allocation-site-pretenuring"));
