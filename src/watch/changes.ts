import { fstatSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { messageOf } from "../base/failure.ts";
import { entriesOf, statOf } from "../base/folders.ts";
import type { LogLevel } from "../base/log.ts";
import { Baseline } from "./baseline.ts";
import { EventWatcher, openSystemEvents } from "./event-watcher.ts";
import { FileAccess } from "./file-access.ts";
import { TOOL_FOLDERS } from "./file-kinds.ts";
import { exists, type Fingerprint, FOLDER, fingerprintOf, isUntouched, stampOf, UNKNOWN } from "./fingerprint.ts";
import { Poller } from "./poller.ts";
import type { ChangedFile } from "./rules.ts";
import { Scope } from "./scope.ts";
import type { WatchSettings } from "./settings.ts";
import type { ChangeSource, SourceListener } from "./source.ts";
import { walk } from "./walk.ts";

/** How often the hooks' reports are read while idle. */
const REPORTS_EVERY_MS = 200;
/** Bounds the rereads of a file that the server keeps writing. */
const MAX_READS = 3;

export interface Change extends ChangedFile {
  path: string;
  by: "editor" | "build";
  before: Fingerprint;
  current: Fingerprint;
}

export interface TrackerListener {
  /** A path has had an event, so `take` should be called. */
  touched(): void;
  report(level: LogLevel, message: string): void;
}

/** Turns file events into the changes of content that the server did not make itself. */
export class ChangeTracker {
  scope: Scope;
  readonly access: FileAccess;
  /** Whether the watched paths matched any file at the start. */
  foundFiles = false;
  private source: ChangeSource;
  private readonly baseline = new Baseline((path) => this.scope.watches(path));
  private readonly followed = new Set<string>();
  private readonly inputs = new Set<string>();
  private readonly touchedFiles = new Set<string>();
  private readonly touchedFolders = new Set<string>();
  /** Changed files that the `isDue` filter of `take` has refused. */
  private readonly postponed = new Set<string>();
  /** Files that had other content while they were postponed, and for which `take` has returned no change. */
  private readonly seenEdited = new Set<string>();
  private readonly stderr = fstatSync(2);
  private readonly timer = setInterval(() => this.access.maintain(this.isSettled), REPORTS_EVERY_MS).unref();
  private mustPoll = false;
  private closed = false;

  constructor(
    settings: WatchSettings,
    private readonly listener: TrackerListener,
    private readonly openEvents = openSystemEvents,
  ) {
    this.scope = new Scope(settings, this.followed, this.inputs);
    this.access = new FileAccess(this.scope, {
      read: (path, state) => this.followFile(path, state),
      listed: (dir, modifiedMs) => this.followFolder(dir, modifiedMs),
      written: (path) => this.touch(path),
    });
    this.source = this.openSource(undefined);
  }

  get isSettled(): boolean {
    return !this.hasTouchedPaths && this.postponed.size === 0;
  }

  /** Whether anything has been touched since `take` was last called. */
  get hasTouchedPaths(): boolean {
    return this.touchedFiles.size > 0 || this.touchedFolders.size > 0;
  }

  /** Replaces the source and rechecks every file, since the old source may have delayed or lost events. */
  reopen(settings = this.scope.settings): void {
    if (this.closed) return;
    const previous = this.scope;
    this.source.close();
    this.scope = new Scope(settings, this.followed, this.inputs);
    this.source = this.openSource(previous);
    for (const top of this.scope.fileSystemRoots()) this.touchFolder(top);
  }

  /** Calls `done` once all that was saved before this call has been seen. */
  flush(done: () => void): void {
    this.source.flush(() => {
      if (!this.closed) this.access.update(["server"]);
      done();
    });
  }

  /** The changes since it was last called. Those that `isDue` refuses wait for a call without it. */
  take(isDue?: (change: Change) => boolean): Change[] {
    if (this.closed) return [];
    this.expandFolders();
    const paths = new Set([...this.touchedFiles, ...(isDue ? [] : this.postponed)]);
    return [...paths].flatMap((path) => {
      this.postponed.delete(path);
      const current = this.readFingerprint(path);
      // Read after the fingerprint, which takes in hook reports that may correct the baseline.
      const before = this.baseline.get(path);
      const by = this.touchedFiles.has(path) ? "unfinished" : this.access.authorOf(path, before, current);
      if (by === "unfinished") return [];
      const change = (by === "editor" || by === "build") && this.describe(path, by, before, current);
      if (change && isDue && !isDue(change)) {
        this.postponed.add(path);
        if (by === "editor" && exists(before) && current.size !== 0) this.seenEdited.add(path);
        return [];
      }
      this.baseline.set(path, current);
      if (by === "editor") this.access.forgetWrites(path);
      if (by !== "nobody") this.seenEdited.delete(path);
      return change && !this.isOurStderr(current) ? change : [];
    });
  }

  /** The edits that were postponed and then undone. Call it after a `take` with no filter. */
  takeUndone(): Change[] {
    const paths = [...this.seenEdited].filter((path) => this.scope.inclusion(path));
    this.seenEdited.clear();
    return paths.map((path) => this.describe(path, "editor", this.baseline.get(path), this.baseline.get(path)));
  }

  /** Watches these as the project's own files from now on. One that has changed after `sinceMs` counts as edited. */
  followInputs(paths: string[], sinceMs: number): void {
    for (const path of paths) {
      const stats = this.scope.lacksInput(path) ? statOf(path) : undefined;
      // What git ignores and has changed during the build is taken for the build's own product.
      if (!stats?.isFile() || !this.scope.lacksInput(path, stats.ctimeMs < sinceMs)) continue;
      this.followFile(path, `@${sinceMs}`);
      this.inputs.add(path);
    }
  }

  close(): void {
    if (this.closed) return;
    this.closed = true;
    clearInterval(this.timer);
    this.source.close();
    this.baseline.close();
    this.access.close();
  }

  /** Hooks report a write before making it, so reports read after the file cover every write that it shows. */
  private readFingerprint(path: string): Fingerprint {
    for (let reads = 1; ; reads++) {
      this.touchedFiles.delete(path);
      const current = fingerprintOf(path);
      this.access.update();
      if (!this.touchedFiles.has(path) || reads === MAX_READS) return current;
    }
  }

  private describe(path: string, by: Change["by"], before: Fingerprint, current: Fingerprint): Change {
    const { access, scope } = this;
    const name = basename(path);
    if ([before, current].includes(FOLDER) && [before, current].every((state) => state === FOLDER || !exists(state))) {
      // A folder counts only as a name in a listing. The files in it have changes of their own.
      const isRead = before !== current && access.hasListed(dirname(path)) && !TOOL_FOLDERS.has(name);
      return { path, name, kind: "other", inclusion: undefined, isRead, by, before, current };
    }
    const inclusion = scope.inclusion(path);
    const changesAListing =
      exists(before) !== exists(current) && (inclusion ? access.hasListedAbove(path) : access.hasListed(dirname(path)));
    const kind = scope.kindOf(path);
    return { path, name, kind, inclusion, isRead: access.hasRead(path) || changesAListing, by, before, current };
  }

  /** Stderr may be redirected into the project, and our own log must not count as an edit. */
  private isOurStderr({ inode }: Fingerprint): boolean {
    return this.stderr.isFile() && inode === this.stderr.ino;
  }

  private touch(path: string): void {
    if (this.touchedFiles.has(path) || !this.scope.watches(path)) return;
    if (this.scope.kindOf(path) === "database or log" && this.scope.inclusion(path) !== "named file") return;
    this.touchedFiles.add(path);
    this.listener.touched();
  }

  private touchFolder(dir: string): void {
    this.touchedFolders.add(dir);
    if (this.scope.isFollowed(dirname(dir))) this.touch(dir);
    this.listener.touched();
  }

  private expandFolders(): void {
    if (this.touchedFolders.size === 0) return;
    const folders = new Set(this.touchedFolders);
    this.touchedFolders.clear();
    const isBeneath = (path: string): boolean =>
      dirname(path) !== path && (folders.has(dirname(path)) || isBeneath(dirname(path)));
    const files = new Set([...this.baseline.paths()].filter(isBeneath));
    for (const dir of folders) if (!isBeneath(dir)) walk(this.scope, dir, { file: (path) => files.add(path) });
    for (const path of files) if (!isUntouched(this.baseline.get(path), stampOf(path))) this.touch(path);
  }

  /** Starts watching a file that the server read. The report comes late, so the file may have changed since. */
  private followFile(path: string, state: string): void {
    const readAtMs = state.startsWith("@") ? Number(state.slice(1)) : undefined;
    const isStamp = readAtMs === undefined;
    const wasWatched = this.scope.watches(path);
    if (this.scope.follow(path) && !wasWatched) this.source.follow(path);
    // A watched file needs no stat: any change since the baseline will arrive as an event.
    const current = wasWatched && !isStamp ? this.baseline.get(path) : stampOf(path);
    const needsNoCheck = isStamp
      ? state === current.stamp || state === "d"
      : (current.ctimeMs ?? 0) <= readAtMs || this.access.hasWritten(path);
    if (needsNoCheck) {
      if (!wasWatched) this.baseline.add(path, current);
      return;
    }
    if (this.baseline.get(path).stamp !== state) this.baseline.set(path, isStamp ? { stamp: state } : UNKNOWN);
    this.touch(path);
  }

  /** Starts watching a folder that the server listed. Entries newer than `modifiedMs` count as changes. */
  private followFolder(dir: string, modifiedMs: number): void {
    const entries = () => entriesOf(dir).map(({ name }) => join(dir, name));
    const watched = new Set(entries().filter((path) => this.scope.watches(path) && stampOf(path) !== FOLDER));
    if (!this.scope.follow(dir)) return;
    this.source.follow(dir);
    const hasChanged = Math.floor(statOf(dir)?.mtimeMs ?? 0) > modifiedMs;
    for (const path of entries().filter((each) => !watched.has(each))) {
      const current = stampOf(path);
      const changedMs = current === FOLDER ? statOf(path)?.birthtimeMs : current.ctimeMs;
      if (hasChanged && (changedMs ?? 0) > modifiedMs) this.touch(path);
      else this.baseline.add(path, current);
    }
  }

  private openSource(previous: Scope | undefined): ChangeSource {
    const { scope } = this;
    const listener: SourceListener = {
      found: (path) => {
        if (!previous?.watches(path)) this.baseline.add(path, stampOf(path));
        this.foundFiles ||= !scope.settings.files.includes(path) && scope.watches(path);
      },
      touched: (path) => this.touch(path),
      folderTouched: (dir) => this.touchFolder(dir),
      outdated: () => this.scope === scope && this.reopen(),
      exhausted: (error) => {
        this.fallBackToPolling(error);
        this.reopen();
      },
    };
    try {
      if (!scope.settings.poll && !this.mustPoll) return new EventWatcher(scope, listener, this.openEvents);
    } catch (error) {
      this.fallBackToPolling(error);
    }
    return new Poller(scope, listener);
  }

  private fallBackToPolling(error: unknown): void {
    this.mustPoll = true;
    const remedy = "Raise fs.inotify.max_user_watches, or ignore large folders, for quicker reloads.";
    this.listener.report(
      "warning",
      `The system has no more file watches (${messageOf(error)}), so files are polled. ${remedy}`,
    );
  }
}
