import { basename } from "node:path";
import type { Scope } from "./scope.ts";
import type { ChangeListener, ChangeSource } from "./source.ts";
import { statOf, walk } from "./walk.ts";

const SHORTEST_INTERVAL_MS = 200;
/** Keeps the sweeps of a large tree to a tenth of one core. */
const REST_PER_SWEEP = 10;

/** Compares the files with how they last were, for file systems that send no events. */
export class Poller implements ChangeSource {
  readonly foundFiles: boolean;
  readonly pathsAtStart = new Set<string>();
  private known: Map<string, string>;
  private readonly counted = new Map<string, boolean>();
  private closed = false;
  private timer: NodeJS.Timeout | undefined;

  constructor(
    private readonly scope: Scope,
    private readonly listener: ChangeListener,
  ) {
    this.known = this.snapshot((path) => this.pathsAtStart.add(path));
    for (const path of this.known.keys()) this.pathsAtStart.add(path);
    this.foundFiles = [...this.known.keys()].some((path) => !scope.settings.files.includes(path));
  }

  flush(done: () => void): void {
    this.sweep();
    done();
  }

  close(): void {
    this.closed = true;
    clearTimeout(this.timer);
  }

  private snapshot(folder?: (path: string) => void): Map<string, string> {
    const startedAt = performance.now();
    const stamps = new Map<string, string>();
    const file = (path: string) => {
      if (!this.counted.has(path)) this.counted.set(path, this.scope.counts(path));
      const stats = this.counted.get(path) && statOf(path);
      if (stats) stamps.set(path, `${stats.mtimeMs} ${stats.ctimeMs} ${stats.size} ${stats.ino}`);
    };
    for (const anchor of this.scope.anchors()) walk(this.scope, anchor, { file, folder });
    clearTimeout(this.timer);
    const restMs = Math.max(SHORTEST_INTERVAL_MS, (performance.now() - startedAt) * REST_PER_SWEEP);
    this.timer = setTimeout(() => this.sweep(), restMs).unref();
    return stamps;
  }

  private sweep(): void {
    if (this.closed) return;
    const before = this.known;
    this.known = this.snapshot();
    const changed = [...this.known.keys()].filter((path) => before.get(path) !== this.known.get(path));
    for (const path of before.keys()) if (!this.known.has(path)) changed.push(path);
    for (const path of changed) this.listener.changed(path);
    if (changed.some((path) => basename(path) === ".gitignore")) this.listener.outdated(false);
  }
}
