import { fstatSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { messageOf } from "../base/failure.ts";
import { entriesOf } from "../base/folders.ts";
import type { LogLevel } from "../base/log.ts";
import { Baseline } from "./baseline.ts";
import { EventWatcher, openSystemEvents } from "./event-watcher.ts";
import { FileAccess } from "./file-access.ts";
import { exists, type Fingerprint, fingerprintOf, isUntouched, stampOf, UNKNOWN } from "./fingerprint.ts";
import { Poller } from "./poller.ts";
import type { ChangedFile } from "./rules.ts";
import { Scope } from "./scope.ts";
import type { WatchSettings } from "./settings.ts";
import type { ChangeListener, ChangeSource } from "./source.ts";
import { statOf, walk } from "./walk.ts";

/** How often the hooks' reports are read when nothing else makes us look. */
const REPORTS_EVERY_MS = 200;
/** A server that never stops writing a file must not keep us looking at it. */
const MAX_LOOKS = 3;

export interface Change extends ChangedFile {
  path: string;
  by: "editor" | "build";
  before: Fingerprint;
  current: Fingerprint;
}

export interface ChangesListener {
  /** There is something for `take` to look at. */
  touched(): void;
  report(level: LogLevel, message: string): void;
}

/** Turns file events into the changes of content that the server did not make itself. */
export class Changes {
  scope: Scope;
  readonly access: FileAccess;
  /** Whether the watched paths matched any file at the start. */
  foundFiles = false;
  private source: ChangeSource;
  private readonly baseline = new Baseline((path) => this.scope.watches(path));
  private readonly followed = new Set<string>();
  private readonly touchedFiles = new Set<string>();
  private readonly touchedFolders = new Set<string>();
  /** Changed files that `take` was told to leave for later. */
  private readonly postponed = new Set<string>();
  private readonly stderr = fstatSync(2);
  private readonly timer = setInterval(() => this.access.maintain(this.isSettled), REPORTS_EVERY_MS).unref();
  private mustPoll = false;
  private closed = false;

  constructor(
    settings: WatchSettings,
    private readonly listener: ChangesListener,
    private readonly openEvents = openSystemEvents,
  ) {
    this.scope = new Scope(settings, this.followed);
    this.access = new FileAccess(this.scope, {
      read: (path, state) => this.followFile(path, state),
      listed: (dir, modifiedMs) => this.followFolder(dir, modifiedMs),
      written: (path) => this.touch(path),
    });
    this.source = this.openSource(undefined);
  }

  get isSettled(): boolean {
    return !this.hasNews && this.postponed.size === 0;
  }

  /** Whether anything has been touched since `take` was last called. */
  get hasNews(): boolean {
    return this.touchedFiles.size > 0 || this.touchedFolders.size > 0;
  }

  /** Starts afresh, and looks at every file, since the old source may have held back or lost events. */
  reopen(settings = this.scope.settings): void {
    if (this.closed) return;
    const previous = this.scope;
    this.source.close();
    this.scope = new Scope(settings, this.followed);
    this.source = this.openSource(previous);
    for (const top of this.scope.tops()) this.touchFolder(top);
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
      const current = this.look(path);
      // Looking may bring the report that the server has read another state than the one we knew.
      const before = this.baseline.get(path);
      const by = this.touchedFiles.has(path) ? "unfinished" : this.access.authorOf(path, before, current);
      if (by === "unfinished") return [];
      const change = (by === "editor" || by === "build") && this.describe(path, by, before, current);
      if (change && isDue && !isDue(change)) {
        this.postponed.add(path);
        return [];
      }
      this.baseline.set(path, current);
      return change && !this.isOurStderr(current) ? change : [];
    });
  }

  close(): void {
    if (this.closed) return;
    this.closed = true;
    clearInterval(this.timer);
    this.source.close();
    this.baseline.close();
    this.access.close();
  }

  /** A write is reported before it happens, so the reports that are read after the file cover all that was seen. */
  private look(path: string): Fingerprint {
    for (let looks = 1; ; looks++) {
      this.touchedFiles.delete(path);
      const current = fingerprintOf(path);
      this.access.update();
      if (!this.touchedFiles.has(path) || looks === MAX_LOOKS) return current;
    }
  }

  private describe(path: string, by: Change["by"], before: Fingerprint, current: Fingerprint): Change {
    const { access, scope } = this;
    const name = basename(path);
    const reach = scope.reach(path);
    const changesAListing =
      exists(before) !== exists(current) && (reach ? access.hasListedAbove(path) : access.hasListed(dirname(path)));
    const kind = scope.kindOf(path);
    return { path, name, kind, reach, isRead: access.hasRead(path) || changesAListing, by, before, current };
  }

  /** Our log is no edit, also when stderr has been sent into the project. */
  private isOurStderr({ inode }: Fingerprint): boolean {
    return this.stderr.isFile() && inode === this.stderr.ino;
  }

  private touch(path: string): void {
    if (this.touchedFiles.has(path) || !this.scope.watches(path)) return;
    if (this.scope.kindOf(path) === "database or log" && this.scope.reach(path) !== "named file") return;
    this.touchedFiles.add(path);
    this.listener.touched();
  }

  private touchFolder(dir: string): void {
    this.touchedFolders.add(dir);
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

  /** The report of a read comes late, so the file may have been changed before anything watched it. */
  private followFile(path: string, state: string): void {
    const wasWatched = this.scope.watches(path);
    if (this.scope.follow(path) && !wasWatched) this.source.follow(path);
    // For a watched file, any later change than the one that we know is on its way as an event.
    const current = wasWatched && state.startsWith("@") ? this.baseline.get(path) : stampOf(path);
    const isAsRead = state.startsWith("@")
      ? (current.ctimeMs ?? 0) <= Number(state.slice(1))
      : state === current.stamp || state === "d";
    if (isAsRead || (state.startsWith("@") && this.access.hasWritten(path))) {
      if (!wasWatched) this.baseline.add(path, current);
      return;
    }
    if (this.baseline.get(path).stamp !== state)
      this.baseline.set(path, state.startsWith("@") ? UNKNOWN : { stamp: state });
    this.touch(path);
  }

  /** An entry that is newer than the folder was when it was listed has come since. */
  private followFolder(dir: string, modifiedMs: number): void {
    const entries = () => entriesOf(dir).map(({ name }) => join(dir, name));
    const watched = new Set(entries().filter((path) => this.scope.watches(path)));
    if (!this.scope.follow(dir)) return;
    this.source.follow(dir);
    const hasChanged = Math.floor(statOf(dir)?.mtimeMs ?? 0) > modifiedMs;
    for (const path of entries().filter((each) => !watched.has(each))) {
      const current = stampOf(path);
      if (hasChanged && (current.ctimeMs ?? 0) > modifiedMs) this.touch(path);
      else this.baseline.add(path, current);
    }
  }

  private openSource(previous: Scope | undefined): ChangeSource {
    const { scope } = this;
    const listener: ChangeListener = {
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
