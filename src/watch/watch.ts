import { dirname, relative } from "node:path";
import { Failure } from "../base/failure.ts";
import type { LogLevel } from "../base/log.ts";
import { plural } from "../base/text.ts";
import type { Command } from "../child/command.ts";
import type { RequestKind } from "../mcp/methods.ts";
import { blamesHook } from "../runtime/inject.ts";
import { type Change, Changes } from "./changes.ts";
import { exists } from "./fingerprint.ts";
import { slashed } from "./git-ignores.ts";
import { LoopGuard } from "./loop-guard.ts";
import { type Effect, effectOf } from "./rules.ts";
import type { WatchSettings } from "./settings.ts";
import type { Writer } from "./writes.ts";

/** Long enough for the steps of one save to fall together. A request does not wait for it. */
const QUIET_MS = 15;
/** A file that never stops changing cannot put the others off for longer than this. */
const LONGEST_WAIT_MS = 100;
/** A save empties the file first, and a busy machine may be slow to go on. A request does not wait for it. */
const REFILL_MS = 500;

export type Step = "build" | "start";

export interface WatchListener {
  reload(request: { cause: string; waitsForCalls: boolean; quiet: boolean }): void;
  report(level: LogLevel, message: string): void;
}

type Edit = Change & Effect;

/** Decides when the changes of the project's files reload the server, and what that reload has to do. */
export class Watch {
  private readonly changes: Changes;
  private readonly loops = new LoopGuard();
  /** Edits that the running server lacks and that no attempt has begun on, by path. */
  private readonly pending = new Map<string, Edit>();
  private needsRestart = false;
  private subfoldersBeforeBuild = "";
  private step: Step | undefined;
  /** A request has come after a change that is judged only when the step ends. */
  private hasWaitingRequest = false;
  private readonly changedPython = new Set<string>();
  private timer: NodeJS.Timeout | undefined;
  private refillTimer: NodeJS.Timeout | undefined;
  private firstTouchAt = 0;

  constructor(
    settings: WatchSettings,
    private readonly listener: WatchListener,
  ) {
    this.changes = new Changes(settings, { touched: () => this.settleSoon(), report: listener.report });
    this.announce();
  }

  get isHooked(): boolean {
    return this.changes.access.isHooked;
  }

  /** Whether a build has left the server as a new one would be. */
  get serverIsCurrent(): boolean {
    return this.isHooked && this.settings.hasBuild && !this.needsRestart;
  }

  configure(settings: WatchSettings): void {
    if (JSON.stringify(settings) === JSON.stringify(this.settings)) return;
    this.changes.reopen(settings);
    this.announce();
  }

  withHooks(command: Command, role: Writer): Command | undefined {
    return this.settings.hooks ? this.changes.access.withHooks(command, role, this.changes.scope) : undefined;
  }

  readonly blamesHook = blamesHook;

  /** Calls `done` once every save made before now has had its effect on the requests of this `kind`. */
  readonly checkFiles = (done: () => void, kind: () => RequestKind): void => {
    this.changes.flush(() => {
      if (!this.changes.isSettled || this.pending.size > 0 || this.loops.isCounting) this.beforeRequest(kind());
      done();
    });
  };

  /** Takes on the edits so far. Gives the paths of those that call for a build. */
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
    this.subfoldersBeforeBuild = this.changes.access.listedSubfolders();
  }

  /** The new server will read the files as they are now. Gives the folders in which Python source has changed. */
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
    Object.assign(this, { step: undefined, hasWaitingRequest: false });
    if (step === "build") {
      const { access } = this.changes;
      access.buildEnded();
      this.needsRestart ||= access.listedSubfolders() !== this.subfoldersBeforeBuild;
    }
    const edits = this.record(this.changes.take(), step);
    // One more build takes in a file that the build itself may have written, before a request has to wait for that.
    const due = edits.filter(
      (edit) => edit.when !== "request" || hasWaitingRequest || (step === "build" && this.loops.attemptsOf(edit) === 0),
    );
    const endless = this.loops.countAttempt(due);
    if (endless) {
      for (const edit of edits) edit.when = "request";
      const during = step === "build" ? "builds" : "starts";
      throw new Failure(
        `${this.nameOf(endless)} keeps changing while the server ${during}, so it may be out of date.`,
        {
          remedy: `${this.howToIgnore(endless)} The next call or save tries again.`,
        },
      );
    }
    if (due.length > 0) this.reload(due);
  }

  reloadEnded(): void {
    this.loops.reloadEnded();
  }

  close(): void {
    clearTimeout(this.timer);
    clearTimeout(this.refillTimer);
    this.changes.close();
  }

  private get settings(): WatchSettings {
    return this.changes.scope.settings;
  }

  private announce(): void {
    const { dir, wholeProject, paths, links, files, poll } = this.settings;
    const others = [...links, ...files].map((path) => slashed(relative(dir, path)));
    const watched = [...(wholeProject ? ["the project"] : []), ...paths, ...others].join(", ");
    this.listener.report("info", `Watching ${watched} in ${dir}${poll ? " by polling" : ""}`);
    if (!this.changes.foundFiles && !wholeProject)
      this.listener.report("warning", `No file matches ${paths.join(", ")} yet, so edits will not reload the server.`);
  }

  private settleSoon(): void {
    const now = performance.now();
    if (!this.timer) this.firstTouchAt = now;
    else if (now - this.firstTouchAt > LONGEST_WAIT_MS) return;
    clearTimeout(this.timer);
    this.timer = setTimeout(() => this.settle(this.isFinishedSave), QUIET_MS).unref();
  }

  private readonly isFinishedSave = ({ before, current }: Change): boolean => {
    if (current.size !== 0 || !exists(before)) return true;
    clearTimeout(this.refillTimer);
    this.refillTimer = setTimeout(() => this.settle(), REFILL_MS).unref();
    return false;
  };

  private settle(isDueBetweenSteps?: (change: Change) => boolean): void {
    clearTimeout(this.timer);
    this.timer = undefined;
    if (this.step ? !this.changes.hasNews : this.changes.isSettled) return;
    // The rest is compared when the step ends, by when a build has put back what it removed or emptied.
    const isDue = this.step ? (change: Change) => this.cutsStepShort(change) : isDueBetweenSteps;
    const due = this.record(this.changes.take(isDue)).filter(({ when }) => when !== "request");
    if (this.step) this.loops.countAttempt(due);
    else for (const edit of this.loops.countSaves(due) as Edit[]) edit.when = "request";
    if (due.some(({ when }) => when !== "request")) this.reload(due);
  }

  private cutsStepShort(change: Change): boolean {
    const { by, kind, reach, before, current } = change;
    const isSave = by === "editor" && reach && exists(before) && current.size;
    return !!isSave && (kind === "source" || kind === "manifest") && this.loops.allowsCuttingShort(change);
  }

  private beforeRequest(kind: RequestKind): void {
    if (kind === "call") this.loops.called();
    this.settle();
    if (!kind) return;
    this.hasWaitingRequest ||= this.step !== undefined && !this.changes.isSettled;
    const waiting = [...this.pending.values()].filter(({ when }) => when === "request");
    if (waiting.length > 0) this.reload(waiting, kind === "read");
  }

  /** Notes what each change calls for, and gives those that are edits. */
  private record(changes: Change[], during?: Step): Edit[] {
    const { scope } = this.changes;
    return changes.flatMap((change) => {
      const { path, by, reach, isRead } = change;
      if (path.endsWith(".py")) this.changedPython.add(dirname(path));
      const { hasBuild } = this.settings;
      const effect = effectOf(change, { hasBuild, isHooked: this.isHooked });
      // These set off nothing, but the next build must not leave the server up. With no build of our own, none comes.
      if ((by === "build" && hasBuild) || (!reach && (during === "build" || scope.userIgnores(path)))) {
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
    // Asked for once: the next request finds this reload under way.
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
