import { basename, join } from "node:path";
import { entriesOf } from "../base/folders.ts";
import { type Fingerprint, isUntouched, MISSING, stampOf } from "./fingerprint.ts";
import type { Scope } from "./scope.ts";
import type { ChangeSource, SourceListener } from "./source.ts";
import { walk } from "./walk.ts";

const SHORTEST_INTERVAL_MS = 200;
/** The pause between scans, as a multiple of a scan's time. Keeps a large tree to a tenth of one core. */
const PAUSE_FACTOR = 10;

/** Finds changes by scanning, for file systems that send no events. */
export class Poller implements ChangeSource {
  private known: Map<string, Fingerprint>;
  private readonly watched = new Map<string, boolean>();
  private closed = false;
  private timer: NodeJS.Timeout | undefined;

  constructor(
    private readonly scope: Scope,
    private readonly listener: SourceListener,
  ) {
    this.known = this.snapshot();
    for (const path of this.known.keys()) listener.found(path);
  }

  follow(path: string): void {
    this.watched.clear();
    for (const each of [path, ...entriesOf(path).map(({ name }) => join(path, name))])
      if (!this.known.has(each)) this.known.set(each, stampOf(each));
  }

  flush(done: () => void): void {
    this.scan();
    done();
  }

  close(): void {
    this.closed = true;
    clearTimeout(this.timer);
  }

  private snapshot(): Map<string, Fingerprint> {
    const startedAt = performance.now();
    const stamps = new Map<string, Fingerprint>();
    const file = (path: string) => {
      if (!this.watched.has(path)) this.watched.set(path, basename(path) === ".gitignore" || this.scope.watches(path));
      if (this.watched.get(path)) stamps.set(path, stampOf(path));
    };
    for (const top of this.scope.fileSystemRoots()) walk(this.scope, top, { file });
    clearTimeout(this.timer);
    const pauseMs = Math.max(SHORTEST_INTERVAL_MS, (performance.now() - startedAt) * PAUSE_FACTOR);
    this.timer = setTimeout(() => this.scan(), pauseMs).unref();
    return stamps;
  }

  private scan(): void {
    if (this.closed) return;
    const before = this.known;
    this.known = this.snapshot();
    const changed = [...new Set([...before.keys(), ...this.known.keys()])].filter(
      (path) => !isUntouched(before.get(path) ?? MISSING, this.known.get(path) ?? MISSING),
    );
    for (const path of changed) this.listener.touched(path);
    if (changed.some((path) => basename(path) === ".gitignore")) this.listener.outdated();
  }
}
