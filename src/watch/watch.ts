import { relative, resolve } from "node:path";
import type { LogLevel } from "../base/log.ts";
import { plural } from "../base/text.ts";
import { dropBytecode } from "./bytecode.ts";
import { EventWatcher } from "./event-watcher.ts";
import { slashed } from "./git-ignores.ts";
import { fingerprintOf, LoopGuard, type Situation } from "./loop-guard.ts";
import { Poller } from "./poller.ts";
import { Scope, type WatchSettings } from "./scope.ts";
import type { ChangeListener, ChangeSource } from "./source.ts";

/** Long enough for the steps of one save to fall together. A longer burst supersedes the reload that it began. */
const QUIET_MS = 15;
/** A file that never stops changing cannot put the reload off for longer than this. */
const LONGEST_WAIT_MS = 500;

export interface Reloadable {
  situation(): Situation & { waiting: boolean };
  reload(cause: string, delayMs: number): void;
  report(level: LogLevel, message: string): void;
}

/** Turns changes of the project's files into reloads. */
export class Watch {
  private source: ChangeSource | undefined;
  private settings: WatchSettings | undefined;
  private readonly guard = new LoopGuard((file) => fingerprintOf(this.pathOf(file)));
  /** The files behind the coming reload, and when each first changed. */
  private readonly burst = new Map<string, number>();
  private readonly changedPython = new Set<string>();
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
  readonly flush = (done: () => void): void => (this.source ? this.source.flush(done) : done());

  attemptBegins(): void {
    this.burst.clear();
    this.guard.attemptBegins();
  }

  beforeLaunch(): void {
    for (const path of this.changedPython) dropBytecode(path);
    this.changedPython.clear();
  }

  /** Sees that what a build or a start wrote is put down to it, and reloads if it may have missed a save. */
  async stepEnded(isLast: boolean): Promise<void> {
    await new Promise<void>((done) => setImmediate(this.flush, done));
    const { blamed, missed } = this.guard.stepEnded();
    this.name(blamed);
    if (missed) this.target.reload(`Reloading: ${missed.file} changed`, QUIET_MS + missed.pauseMs);
    else if (isLast && this.burst.size === 0) this.guard.reloadEnded();
  }

  close(): void {
    this.source?.close();
  }

  private pathOf(file: string): string {
    return resolve((this.settings as WatchSettings).dir, file);
  }

  private open(poll: boolean): void {
    const listener: ChangeListener = {
      changed: (path) => this.changed(path),
      outdated: () => this.open(poll),
      exhausted: ({ message }) => {
        const remedy = "Raise fs.inotify.max_user_watches, or ignore large folders, for quicker reloads.";
        this.target.report(
          "warning",
          `The system has no more file watches (${message}), so files are polled. ${remedy}`,
        );
        this.open(true);
      },
    };
    const scope = new Scope(this.settings as WatchSettings);
    const previous = this.source;
    this.source = poll ? new Poller(scope, listener) : new EventWatcher(scope, listener);
    // What it has seen and not yet reported would be lost with it.
    if (previous) setImmediate(() => previous.flush(() => previous.close()));
  }

  private changed(path: string): void {
    const file = slashed(relative((this.settings as WatchSettings).dir, path)) || ".";
    if (path.endsWith(".py")) this.changedPython.add(path);
    const situation = this.target.situation();
    const since = this.burst.get(file);
    const verdict = this.guard.judge(file, situation);
    if (verdict === "blame") this.name([file]);
    if (verdict !== "reload" || (situation.waiting && performance.now() - (since ?? Number.NaN) > LONGEST_WAIT_MS))
      return;
    if (since === undefined) this.burst.set(file, performance.now());
    const others = this.burst.size - 1;
    this.target.reload(
      `Reloading: ${file}${others > 0 ? ` and ${plural(others, "other file")}` : ""} changed`,
      QUIET_MS,
    );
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
