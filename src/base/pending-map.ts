/**
 * A map for things that come and go by the thousand. V8 chains each table of a `Map` to the next, so a long-lived one
 * drags all that ever passed through it into the old heap. Starting afresh whenever it is empty breaks the chain.
 */
export class PendingMap<Key, Value> {
  private entries = new Map<Key, Value>();

  get size(): number {
    return this.entries.size;
  }

  get(key: Key): Value | undefined {
    return this.entries.get(key);
  }

  set(key: Key, value: Value): void {
    this.entries.set(key, value);
  }

  take(key: Key): Value | undefined {
    const value = this.entries.get(key);
    if (this.entries.delete(key) && this.entries.size === 0) this.entries = new Map();
    return value;
  }

  /** Entries may be taken meanwhile. One that is set after the last was taken is not reached. */
  values(): IterableIterator<Value> {
    return this.entries.values();
  }
}
