import { type FSWatcher, type WatchListener, watch } from "node:fs";
import { basename, dirname, join } from "node:path";
import { errnoOf } from "../base/failure.ts";
import { sleep } from "../base/time.ts";
import { Cookies } from "./cookies.ts";
import { contains, type Scope } from "./scope.ts";
import { SharedCookie } from "./shared-cookie.ts";
import type { ChangeListener, ChangeSource } from "./source.ts";
import { isLink, statOf, walk } from "./walk.ts";

/** Linux queues 16,384 events and then drops the rest unannounced. */
const EVENTS_THAT_MAY_OVERFLOW = 16_000;
const REPEAT_DROPPED_MS = 3;

/** Only Linux needs a watch for each folder. Elsewhere that is slow, or locks the folders. */
const PER_FOLDER = process.platform === "linux";
/** Node reads inotify on its own loop, so one turn of that loop sees every event. Others read on another thread. */
const EVENTS_ARE_PROMPT = PER_FOLDER && !process.versions.bun && !process.versions.deno;
const sharedCookie = PER_FOLDER && !EVENTS_ARE_PROMPT ? new SharedCookie() : undefined;

/** Reports changes from the system's own events, raw and at once. */
export class EventWatcher implements ChangeSource {
  foundFiles = false;
  readonly pathsAtStart = new Set<string>();
  private readonly watchers = new Map<string, FSWatcher>();
  /** Each known folder, with the known folders in it. */
  private readonly folders = new Map<string, Set<string>>();
  private recursiveRoots: string[] = [];
  private readonly cookies = new Cookies();
  private eventsThisTurn = 0;
  private rulesChanged = false;
  private started = false;
  private lastSecondLook: Promise<void> | undefined;
  private closed = false;

  constructor(
    private readonly scope: Scope,
    private readonly listener: ChangeListener,
  ) {
    for (const anchor of scope.anchors()) {
      if (!this.folders.has(anchor)) this.add(anchor);
    }
    this.claimWatch(() => sharedCookie?.open());
    this.started = true;
  }

  flush(done: () => void): void {
    // What a second look finds belongs to the step that made the folder, not to the next one.
    const looked = () => (this.lastSecondLook ? void this.lastSecondLook.then(done) : done());
    if (EVENTS_ARE_PROMPT) setImmediate(done);
    else if (sharedCookie) sharedCookie.send(looked);
    else this.cookies.send(this.recursiveRoots.length > 0 ? this.recursiveRoots : [this.scope.settings.dir], looked);
  }

  close(): void {
    this.closed = true;
    for (const watcher of this.watchers.values()) watcher.close();
  }

  /** Watches a folder and all beneath it. Gives a file in it that counts, if there is one. */
  private add(dir: string): string | undefined {
    let found: string | undefined;
    walk(this.scope, dir, {
      folder: (path) => this.watchFolder(path),
      file: (path, linked) => {
        if (!this.started) this.pathsAtStart.add(path);
        if ((found && this.foundFiles && !linked) || !this.scope.counts(path)) return;
        found ??= path;
        this.foundFiles ||= !this.scope.settings.files.includes(path);
        if (linked) this.watchLink(path);
      },
    });
    return found;
  }

  private watchFolder(dir: string): void {
    if (!this.started) this.pathsAtStart.add(dir);
    this.folders.set(dir, new Set());
    if (dirname(dir) !== dir) this.folders.get(dirname(dir))?.add(dir);
    const recursive = !PER_FOLDER && this.scope.covers(dir);
    if (recursive) {
      if (!isLink(dir) && this.recursiveRoots.some((root) => contains(root, dir))) return;
      this.recursiveRoots.push(dir);
    }
    this.open(dir, recursive, (event, name) => {
      // Windows gives no name when its buffer has overflowed.
      if (name) this.onEvent(event, join(dir, name));
      else if (!PER_FOLDER) this.onEvent("rename", dir);
    });
  }

  /** A link's folder hears nothing of its target. The watch is renewed because a save may replace the target. */
  private watchLink(path: string): void {
    this.open(path, false, () => {
      this.watchLink(path);
      this.listener.changed(path);
    });
  }

  private open(path: string, recursive: boolean, onEvent: WatchListener<string>): void {
    this.claimWatch(() => {
      this.watchers.get(path)?.close();
      const watcher = watch(path, { recursive, persistent: false }, onEvent);
      this.watchers.set(
        path,
        watcher.on("error", () => {}),
      );
    });
  }

  private claimWatch(claim: () => void): void {
    if (this.closed) return;
    try {
      claim();
    } catch (error) {
      if (errnoOf(error) !== "ENOSPC" && errnoOf(error) !== "EMFILE") return;
      this.close();
      const { started } = this;
      queueMicrotask(() => this.listener.exhausted(error as Error, started));
    }
  }

  private remove(dir: string): void {
    for (const inner of this.folders.get(dir) ?? []) this.remove(inner);
    this.watchers.get(dir)?.close();
    this.watchers.delete(dir);
    this.folders.delete(dir);
    this.folders.get(dirname(dir))?.delete(dir);
    this.recursiveRoots = this.recursiveRoots.filter((root) => root !== dir);
  }

  private onEvent(event: string, path: string): void {
    if (this.closed || this.cookies.returned(path)) return;
    if (this.eventsThisTurn++ === 0) setImmediate(() => this.endTurn());
    if (this.eventsThisTurn === EVENTS_THAT_MAY_OVERFLOW) this.listener.outdated(true);
    const { scope } = this;
    const wasFolder = this.folders.has(path);
    const inCovered = scope.covers(dirname(path));
    if (basename(path) === ".gitignore" && (inCovered || scope.leadsToRoot(dirname(path)))) this.rulesChanged = true;
    const counts = !wasFolder && scope.counts(path);
    if (wasFolder ? event === "change" : !counts && !inCovered && !scope.leadsToRoot(path)) return;

    if (!this.look(path, counts) || EVENTS_ARE_PROMPT) return;
    // Bun drops an event that repeats the last within a millisecond, as a folder's return does its removal.
    const secondLook = sleep(REPEAT_DROPPED_MS).then(() => {
      if (this.lastSecondLook === secondLook) this.lastSecondLook = undefined;
      if (!this.closed) this.look(path, false, false);
    });
    this.lastSecondLook = secondLook;
  }

  /** Brings the watches up to date with what is at `path` now, and reports it. Says whether that is or was a folder. */
  private look(path: string, counts: boolean, isNews = true): boolean {
    const wasFolder = this.folders.has(path);
    if (wasFolder) this.remove(path);
    if (statOf(path)?.isDirectory()) {
      const found = this.add(path);
      if (found || (wasFolder && isNews)) this.listener.changed(found ?? path);
      return this.folders.has(path);
    }
    if (counts || wasFolder) {
      if (isLink(path)) this.watchLink(path);
      this.listener.changed(path);
    }
    return wasFolder;
  }

  private endTurn(): void {
    if (this.rulesChanged && !this.closed) this.listener.outdated(false);
    this.eventsThisTurn = 0;
  }
}
