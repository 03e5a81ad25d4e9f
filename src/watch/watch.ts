import { dirname, relative } from "node:path";
import { Failure } from "../base/failure.ts";
import type { LogLevel } from "../base/log.ts";
import { plural } from "../base/text.ts";
import type { Command } from "../child/command.ts";
import type { RequestKind } from "../mcp/methods.ts";
import { blamesHook } from "../runtime/inject.ts";
import { type Change, ChangeTracker } from "./changes.ts";
import { exists } from "./fingerprint.ts";
import { slashed } from "./git-ignores.ts";
import { LoopGuard } from "./loop-guard.ts";
import { type Effect, effectOf } from "./rules.ts";
import { outerManifests } from "./scope.ts";
import type { WatchSettings } from "./settings.ts";
import type { Writer } from "./writes.ts";

/** Long enough to merge the events of one save. A request does not wait for it. */
const DEBOUNCE_MS = 15;
/** The longest that a file that keeps changing can delay the others. */
const MAX_DEBOUNCE_MS = 100;
/** How long an emptied file gets to be written again, as a save truncates it first. A request does not wait for it. */
const TRUNCATED_WAIT_MS = 500;

export type Step = "build" | "start";

export interface WatchListener {
  reload(request: { cause: string; waitsForCalls: boolean; quiet: boolean }): void;
  report(level: LogLevel, message: string): void;
}

type Edit = Change & Effect;

/** Decides when the changes of the project's files reload the server, and what that reload has to do. */
export class Watch {
  private readonly changes: ChangeTracker;
  private readonly loops = new LoopGuard();
  /** Edits that no reload attempt has picked up yet, by path. */
  private readonly pending = new Map<string, Edit>();
  private needsRestart = false;
  private step: Step | undefined;
  /** A request arrived after a change that is evaluated only when the step ends. */
  private hasWaitingRequest = false;
  private readonly changedPython = new Set<string>();
  private timer: NodeJS.Timeout | undefined;
  private truncatedTimer: NodeJS.Timeout | undefined;
  private firstTouchAt = 0;

  constructor(
    settings: WatchSettings,
    private readonly listener: WatchListener,
  ) {
    this.changes = new ChangeTracker(settings, { touched: () => this.debounce(), report: listener.report });
    this.reportWatchedPaths();
    this.followOuterManifests();
  }

  get isHooked(): boolean {
    return this.changes.access.isHooked;
  }

  /** Whether the build changed nothing that the running server uses, so that it need not restart. */
  get serverIsCurrent(): boolean {
    return this.isHooked && this.settings.hasBuild && !this.needsRestart;
  }

  configure(settings: WatchSettings): void {
    if (JSON.stringify(settings) !== JSON.stringify(this.settings)) {
      this.changes.reopen(settings);
      this.reportWatchedPaths();
    }
    this.followOuterManifests();
  }

  withHooks(command: Command, role: Writer): Command | undefined {
    return this.settings.hooks ? this.changes.access.withHooks(command, role, this.changes.scope) : undefined;
  }

  /** Exposed here so that callers need not load the hooks when nothing is watched. */
  readonly blamesHook = blamesHook;

  /** Calls `done` once every earlier save has been seen, and any reload that this `kind` of request needs has begun. */
  readonly checkFiles = (done: () => void, kind: () => RequestKind): void => {
    this.changes.flush(() => {
      if (!this.changes.isSettled || this.pending.size > 0 || this.loops.isCounting) this.beforeRequest(kind());
      done();
    });
  };

  /** Moves the pending edits into this attempt. Returns the paths of those that need a build. */
  beginAttempt(): string[] {
    this.loops.attemptBegins();
    this.record(this.changes.take());
    const edits = [...this.pending.values()];
    this.pending.clear();
    this.needsRestart ||= edits.some(({ restart }) => restart);
    return edits.filter(({ build }) => build).map(({ path }) => path);
  }

  beginBuild(): void {
    this.step = "build";
  }

  /** `paths` are what a build that began at `sinceMs` has read. */
  followInputs(paths: string[], sinceMs: number): void {
    this.changes.followInputs(paths, sinceMs);
  }

  /** Drops the pending edits that the new server will read anyway. Returns the folders with changed Python source. */
  beginStart(): string[] {
    this.settle();
    for (const { path, build } of this.pending.values())
      if (!build || !this.settings.hasBuild) this.pending.delete(path);
    this.needsRestart = false;
    this.step = "start";
    const folders = [...this.changedPython];
    this.changedPython.clear();
    return folders;
  }

  /** `run` marks the new server's processes. */
  serverStarted(run: string): void {
    this.changes.access.serverStarted(run);
  }

  /** Asks for another attempt if the step may have missed an edit. Throws when that keeps happening. */
  async endStep(): Promise<void> {
    if (!this.step) return;
    await new Promise<void>((done) => this.changes.flush(done));
    const { step, hasWaitingRequest } = this;
    this.step = undefined;
    this.hasWaitingRequest = false;
    if (step === "build") this.changes.access.buildEnded();
    const changed = this.changes.take();
    const undone = this.loops.undoneByHand(step, this.changes.takeUndone());
    const edits = this.record([...changed, ...undone], step);
    // The build may have written the file itself. Build once more now, so that a request need not wait for that.
    const due = edits.filter(
      (edit) => edit.when !== "request" || hasWaitingRequest || (step === "build" && this.loops.attemptsOf(edit) === 0),
    );
    const endless = this.loops.countAttempt(due);
    if (endless) {
      for (const edit of edits) edit.when = "request";
      const during = step === "build" ? "builds" : "starts";
      const message = `${this.nameOf(endless)} keeps changing while the server ${during}, so it may be out of date.`;
      throw new Failure(message, { remedy: `${this.howToIgnore(endless)} The next call or save tries again.` });
    }
    if (due.length > 0) this.reload(due);
  }

  reloadEnded(): void {
    this.loops.reloadEnded();
  }

  close(): void {
    clearTimeout(this.timer);
    clearTimeout(this.truncatedTimer);
    this.changes.close();
  }

  private get settings(): WatchSettings {
    return this.changes.scope.settings;
  }

  private reportWatchedPaths(): void {
    const { dir, wholeProject, paths, links, files, poll } = this.settings;
    const others = [...links, ...files].map((path) => slashed(relative(dir, path)));
    const watched = [...(wholeProject ? ["the project"] : []), ...paths, ...others].join(", ");
    this.listener.report("info", `Watching ${watched} in ${dir}${poll ? " by polling" : ""}`);
    if (!this.changes.foundFiles && !wholeProject)
      this.listener.report("warning", `No file matches ${paths.join(", ")} yet, so edits will not reload the server.`);
  }

  private followOuterManifests(): void {
    this.changes.followInputs(outerManifests(this.changes.scope), Number.POSITIVE_INFINITY);
  }

  private debounce(): void {
    const now = performance.now();
    if (!this.timer) this.firstTouchAt = now;
    else if (now - this.firstTouchAt > MAX_DEBOUNCE_MS) return;
    clearTimeout(this.timer);
    this.timer = setTimeout(() => this.settle(this.isFinishedSave), DEBOUNCE_MS).unref();
  }

  private readonly isFinishedSave = ({ before, current }: Change): boolean => {
    if (current.size !== 0 || !exists(before)) return true;
    clearTimeout(this.truncatedTimer);
    this.truncatedTimer = setTimeout(() => this.settle(), TRUNCATED_WAIT_MS).unref();
    return false;
  };

  private settle(isDueBetweenSteps?: (change: Change) => boolean): void {
    clearTimeout(this.timer);
    this.timer = undefined;
    if (this.step ? !this.changes.hasTouchedPaths : this.changes.isSettled) return;
    // Other changes wait until the step ends, when a build has restored the files that it removed or emptied.
    const isDue = this.step ? (change: Change) => this.interruptsStep(change) : isDueBetweenSteps;
    const due = this.record(this.changes.take(isDue)).filter(({ when }) => when !== "request");
    if (this.step) this.loops.countAttempt(due);
    else for (const edit of this.loops.countSaves(due)) edit.when = "request";
    if (due.some(({ when }) => when !== "request")) this.reload(due);
  }

  private interruptsStep(change: Change): boolean {
    const { by, kind, inclusion, before, current } = change;
    const isSave = by === "editor" && inclusion && exists(before) && current.size;
    return !!isSave && (kind === "source" || kind === "manifest") && this.loops.allowsInterrupt(change);
  }

  private beforeRequest(kind: RequestKind): void {
    if (kind === "call") this.loops.onCall();
    this.settle();
    if (!kind) return;
    this.hasWaitingRequest ||= this.step !== undefined && !this.changes.isSettled;
    const waiting = [...this.pending.values()].filter(({ when }) => when === "request");
    if (waiting.length > 0) this.reload(waiting, kind === "read");
  }

  /** Records the effect of each change, and returns those that count as edits. */
  private record(changes: Change[], during?: Step): Edit[] {
    const { scope } = this.changes;
    return changes.flatMap((change) => {
      const { path, by, inclusion, isRead } = change;
      if (path.endsWith(".py")) this.changedPython.add(dirname(path));
      const { hasBuild } = this.settings;
      const effect = effectOf(change, { hasBuild, isHooked: this.isHooked });
      // These trigger no reload, but the next build must restart the server. Without a build, they count as edits.
      if ((by === "build" && hasBuild) || (!inclusion && (during === "build" || scope.userIgnores(path)))) {
        this.needsRestart ||= isRead;
        return [];
      }
      if (!effect) return [];
      const edit = { ...change, ...effect, restart: effect.restart || this.pending.get(path)?.restart === true };
      this.pending.set(path, edit);
      return edit;
    });
  }

  private reload(edits: Edit[], quiet = false): void {
    const first = edits.find(({ when }) => when === "now") ?? (edits[0] as Edit);
    const others = edits.length > 1 ? ` and ${plural(edits.length - 1, "other file")}` : "";
    const advice = first.when === "request" && !this.isHooked ? `. ${this.howToIgnore(first)}` : "";
    const waitsForCalls = first.when !== "now";
    // So that the next request does not ask for the same reload again.
    for (const edit of edits) if (edit.when === "request") edit.when = "idle";
    this.listener.reload({ cause: `Reloading: ${this.nameOf(first)}${others} changed${advice}`, waitsForCalls, quiet });
  }

  private nameOf({ path }: Change): string {
    return slashed(relative(this.settings.dir, path));
  }

  private howToIgnore(change: Change): string {
    const pattern = JSON.stringify(this.nameOf(change).replace(/^(?!\.\.\/)/, "./"));
    return `If the server or its build writes it, pass --ignore ${pattern}, or set ignore = [${pattern}] under [watch].`;
  }
}
