import { fstatSync } from "node:fs";
import { dirname, extname, relative, resolve } from "node:path";
import type { LogLevel } from "../base/log.ts";
import { plural } from "../base/text.ts";
import { EventWatcher } from "./event-watcher.ts";
import { isAuthored } from "./file-kinds.ts";
import { slashed } from "./git-ignores.ts";
import { Poller } from "./poller.ts";
import { ReloadWrites, type Step } from "./reload-writes.ts";
import { Scope, type WatchSettings } from "./scope.ts";
import { type ServerState, ServerWrites, type Verdict } from "./server-writes.ts";
import type { ChangeListener, ChangeSource } from "./source.ts";
import { statOf } from "./walk.ts";

/** Long enough for the steps of one save to fall together. A longer burst supersedes the reload that it began. */
const QUIET_MS = 15;
/** A file that never stops changing cannot put the reload off for longer than this. */
const LONGEST_WAIT_MS = 500;

export interface Reloadable {
  /** What our own processes are doing. */
  situation(): { step: Step | undefined; server: ServerState | undefined };
  reload(cause: string, delayMs: number): void;
  report(level: LogLevel, message: string): void;
}

/** Turns changes of the project's files into reloads. */
export class Watch {
  private source: ChangeSource | undefined;
  private settings: WatchSettings | undefined;
  /** The inode that the project's folder had when the source was opened. */
  private folderId: number | undefined;
  private readonly reloadWrites = new ReloadWrites(
    (file) => this.pathOf(file),
    (file) => this.kindOfNew(file),
  );
  private readonly serverWrites = new ServerWrites((file) => this.kindOfNew(file));
  private readonly stderr = fstatSync(2);
  /** The files behind the coming reload, and when each first changed. */
  private readonly burst = new Map<string, number>();
  private readonly changedPython = new Set<string>();
  /** When a pause that tests a suspicion is over. Further changes do not cut it short. */
  private pausedUntil = 0;
  private readonly named = new Set<string>();

  constructor(private readonly target: Reloadable) {}

  configure(settings: WatchSettings): void {
    if (JSON.stringify(settings) === JSON.stringify(this.settings)) return;
    this.settings = settings;
    this.open(settings.poll);
    const watched = [...settings.paths, ...settings.files.map((file) => relative(settings.dir, file))].join(", ");
    this.target.report("info", `Watching ${watched} in ${settings.dir}${settings.poll ? " by polling" : ""}`);
    if (!this.source?.foundFiles) {
      this.target.report(
        "warning",
        `No file matches ${settings.paths.join(", ")} yet, so edits will not reload the server.`,
      );
    }
  }

  /** Calls `done` once every save made before the current turn of the event loop has had its effect. */
  readonly flush = (done: () => void): void => {
    if (this.followFolder()) this.changed(this.pathOf("."));
    if (this.source) this.source.flush(done);
    else done();
  };

  attemptBegins(): void {
    this.followFolder();
    this.burst.clear();
    this.reloadWrites.attemptBegins();
  }

  /** The folders in which Python source has changed since this was last asked. */
  takePythonFolders(): string[] {
    const folders = [...this.changedPython];
    this.changedPython.clear();
    return folders;
  }

  /** Sees that what a build or a start wrote is put down to it, and reloads if it may have missed a save. */
  async stepEnded(step: Step, isLast: boolean): Promise<void> {
    await new Promise<void>((done) => setImmediate(this.flush, done));
    const { blamed, missed } = this.reloadWrites.stepEnded(step);
    this.name(blamed);
    if (missed) this.reload(missed.file, missed.pauseMs);
    else if (isLast && this.burst.size === 0) this.reloadWrites.reloadEnded();
  }

  close(): void {
    this.source?.close();
  }

  private kindOfNew(file: string): string | undefined {
    const path = this.pathOf(file);
    const known = this.source?.pathsAtStart;
    if (!known || known.has(path)) return undefined;
    let folder = dirname(path);
    while (!known.has(folder) && dirname(folder) !== folder) folder = dirname(folder);
    return `${folder} ${extname(path)}`;
  }

  /** Our log is ignored also when stderr has been sent into the project. */
  private isOurStderr(path: string): boolean {
    const stats = this.stderr.isFile() && statOf(path);
    return !!stats && stats.ino === this.stderr.ino && stats.dev === this.stderr.dev;
  }

  private pathOf(file: string): string {
    return resolve((this.settings as WatchSettings).dir, file);
  }

  /** Watches stay with the old folder, and hear nothing, when one above it is moved or made anew. Says if that happened. */
  private followFolder(): boolean {
    const { settings } = this;
    if (!settings || statOf(settings.dir)?.ino === this.folderId) return false;
    this.open(settings.poll);
    return true;
  }

  private open(poll: boolean): void {
    const listener: ChangeListener = {
      changed: (path) => this.changed(path),
      outdated: (eventsLost) => {
        this.open(poll);
        if (eventsLost) this.target.reload("Reloading: more files changed than the system could report", QUIET_MS);
      },
      exhausted: ({ message }, eventsWereLost) => {
        const remedy = "Raise fs.inotify.max_user_watches, or ignore large folders, for quicker reloads.";
        this.target.report(
          "warning",
          `The system has no more file watches (${message}), so files are polled. ${remedy}`,
        );
        this.open(true);
        if (eventsWereLost) this.target.reload("Reloading: a save may have been missed", QUIET_MS);
      },
    };
    const scope = new Scope(this.settings as WatchSettings);
    this.folderId = statOf(scope.settings.dir)?.ino;
    const previous = this.source;
    this.source = poll ? new Poller(scope, listener) : new EventWatcher(scope, listener);
    // What it has seen and not yet reported would be lost with it.
    if (previous) setImmediate(() => previous.flush(() => previous.close()));
  }

  private changed(path: string): void {
    if (this.isOurStderr(path)) return;
    const file = slashed(relative((this.settings as WatchSettings).dir, path)) || ".";
    if (path.endsWith(".py")) this.changedPython.add(dirname(path));
    const { step, server } = this.target.situation();
    if (step) {
      const verdict = this.reloadWrites.judge(file, step);
      if (verdict === "blame") this.name([file]);
      if (verdict === "reload") this.reload(file);
      return;
    }
    const isWrittenAtStart = this.reloadWrites.isWrittenAtStart(file);
    const verdict: Verdict = server ? this.serverWrites.judge(file, server, isWrittenAtStart) : { action: "saved" };
    const { action, pauseMs, recurs } = verdict;
    if (recurs) {
      this.target.report(
        "notice",
        `${file} keeps reloading the server. If the server itself writes it, pass --ignore or add it to .gitignore.`,
      );
    }
    if (action === "ignore") return;
    if (action === "blame") this.name([file]);
    if (isAuthored(file) ? action !== "blame" : action === "saved" && !isWrittenAtStart) this.reloadWrites.acquit(file);
    this.reload(file, pauseMs);
  }

  /** A file that is in `burst` has not been read yet, so the reload that is due covers this change too. */
  private reload(file: string, pauseMs = 0): void {
    const now = performance.now();
    const since = this.burst.get(file) ?? now;
    if (now - since > LONGEST_WAIT_MS) return;
    this.burst.set(file, since);
    this.pausedUntil = Math.max(this.pausedUntil, now + pauseMs);
    const others = this.burst.size - 1;
    const cause = `Reloading: ${file}${others > 0 ? ` and ${plural(others, "other file")}` : ""} changed`;
    this.target.reload(cause, QUIET_MS + this.pausedUntil - now);
  }

  /** One line for each folder, since a build may write thousands of files. */
  private name(files: string[]): void {
    for (const file of files) {
      const [folder = file] = file.split("/");
      if (this.named.has(folder)) continue;
      this.named.add(folder);
      this.target.report(
        "warning",
        `${file} is written by the build or the server, so that no longer causes a reload. To say so yourself, pass --ignore or add it to .gitignore.`,
      );
    }
  }
}
