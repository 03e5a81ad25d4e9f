import { basename, dirname, join } from "node:path";
import { bun } from "../base/bun.ts";
import { errnoOf } from "../base/failure.ts";
import { contains, statOf } from "../base/folders.ts";
import { Inotify } from "./inotify.ts";
import type { Scope } from "./scope.ts";
import type { ChangeSource, SourceListener } from "./source.ts";
import { type EventListener, RuntimeEvents, type SystemEvents } from "./system-events.ts";
import { isLink, walk } from "./walk.ts";

const isExhaustion = (error: unknown) => errnoOf(error) === "ENOSPC" || errnoOf(error) === "EMFILE";

export const openSystemEvents = (overflowed: () => void): SystemEvents =>
  bun && process.platform === "linux" ? new Inotify(overflowed) : new RuntimeEvents(overflowed);

/** Reports the system's file events, without debouncing. The constructor throws if the system runs out of watches. */
export class EventWatcher implements ChangeSource {
  private readonly events: SystemEvents;
  private readonly watches = new Map<string, () => void>();
  /** Each known folder, with the known folders in it. */
  private readonly folders = new Map<string, Set<string>>();
  private recursiveRoots: string[] = [];
  private readonly projectInode: number | undefined;
  private closed = false;

  constructor(
    private readonly scope: Scope,
    private readonly listener: SourceListener,
    openEvents: typeof openSystemEvents,
  ) {
    this.events = openEvents(() => listener.outdated());
    this.projectInode = statOf(scope.settings.dir)?.ino;
    try {
      for (const top of scope.fileSystemRoots()) this.add(top, listener.found);
    } catch (error) {
      this.close();
      throw error;
    }
  }

  follow(path: string): void {
    // The highest folder on the way that is not watched yet.
    let first = path;
    while (!this.folders.has(dirname(first)) && dirname(first) !== first) first = dirname(first);
    if (!this.folders.has(first)) this.catchExhaustion(() => this.watchEntry(first));
  }

  flush(done: () => void): void {
    const { dir } = this.scope.settings;
    // The folders above the project are not watched, so no event says that it was moved or recreated.
    if (this.events.recursive && statOf(dir)?.ino !== this.projectInode) this.listener.outdated();
    if (this.closed) done();
    else this.events.flush(this.recursiveRoots.length > 0 ? this.recursiveRoots : [dir], done);
  }

  close(): void {
    this.closed = true;
    for (const end of this.watches.values()) end();
    this.watches.clear();
    this.events.close();
  }

  /** Watches a folder and all beneath it. */
  private add(dir: string, found?: (file: string) => void): void {
    walk(this.scope, dir, {
      folder: (path) => this.watchFolder(path),
      file: (path, linked) => {
        if (linked && this.scope.watches(path)) this.watchLink(path);
        found?.(path);
      },
    });
  }

  private watchEntry(path: string): void {
    if (statOf(path)?.isDirectory()) this.add(path);
    else if (isLink(path) && this.scope.watches(path)) this.watchLink(path);
  }

  private watchFolder(dir: string): void {
    const { scope, events } = this;
    this.folders.set(dir, new Set());
    if (dirname(dir) !== dir) this.folders.get(dirname(dir))?.add(dir);
    const recursive = events.recursive && scope.covers(dir);
    if (events.recursive) {
      if (!isLink(dir) && this.recursiveRoots.some((root) => contains(root, dir))) return;
      // A watch that far up would get every change on the disk.
      if (!recursive && contains(dir, dirname(scope.repository))) return;
      if (recursive) this.recursiveRoots.push(dir);
    }
    this.open(dir, recursive, (event, name) => {
      if (name) this.onEvent(event, join(dir, name));
      else if (events.recursive) this.listener.folderTouched(dir);
    });
  }

  /** A folder's watch misses changes to a link's target. Renewed on each event, as a save may replace the target. */
  private watchLink(path: string): void {
    this.open(path, false, () => {
      this.watchLink(path);
      this.listener.touched(path);
    });
  }

  private open(path: string, recursive: boolean, listener: EventListener): void {
    const endPrevious = this.watches.get(path);
    this.watches.delete(path);
    try {
      const end = this.events.watch(path, recursive, (event, name) =>
        this.catchExhaustion(() => listener(event, name)),
      );
      this.watches.set(path, end);
    } catch (error) {
      // Any other error means that the path is gone or unreadable.
      if (isExhaustion(error)) throw error;
    } finally {
      endPrevious?.();
    }
  }

  private catchExhaustion(work: () => void): void {
    try {
      if (!this.closed) work();
    } catch (error) {
      if (!isExhaustion(error)) throw error;
      this.listener.exhausted(error as Error);
    }
  }

  private remove(dir: string): void {
    for (const inner of this.folders.get(dir) ?? []) this.remove(inner);
    this.watches.get(dir)?.();
    this.watches.delete(dir);
    this.folders.delete(dir);
    this.folders.get(dirname(dir))?.delete(dir);
    this.recursiveRoots = this.recursiveRoots.filter((root) => root !== dir);
  }

  private onEvent(event: string, path: string): void {
    const { scope, listener } = this;
    const parent = dirname(path);
    if (basename(path) === ".gitignore" && this.folders.has(parent)) queueMicrotask(listener.outdated);
    const wasFolder = this.folders.has(path);
    if (wasFolder ? event === "change" : !scope.routesFrom(parent)?.has(path) && !scope.covers(parent)) return;
    if (wasFolder) this.remove(path);
    this.watchEntry(path);
    if (wasFolder || this.folders.has(path)) listener.folderTouched(path);
    if (!this.folders.has(path)) listener.touched(path);
  }
}
