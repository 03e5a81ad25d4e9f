import { messageOf } from "../base/failure.ts";
import type { LogLevel } from "../base/log.ts";
import { deferred, TIMED_OUT, within } from "../base/time.ts";
import type { Child } from "../child/child.ts";
import type { Command } from "../child/command.ts";
import { type StdioOptions, startServer } from "../transport/stdio.ts";
import { Hooked } from "./hooked.ts";
import { preloadable } from "./preloadable.ts";
import { type Runtime, runtimeOf } from "./runtime.ts";
import { type Report, Spare } from "./spare.ts";

/** The calls that waited for a reload go first. */
const SETTLE_MS = 50;
const REPORT_MS = 2000;
/** A spare that is still loading is ahead of a cold start, unless it is stuck. */
const LOADING_MS = 5000;

/** Starts servers from a spare where it can, and keeps the next spare ready. */
export class WarmPool {
  private current: { hooked: Hooked; command: Command; runtime: Runtime } | undefined;
  private spare: Promise<Spare | undefined> | undefined;
  /** The latest report, which outlasts a server that fails to start, and the command that it holds for. */
  private learned: { report: Report; command: string } | undefined;
  private readonly offenders = new Set<string>();
  private readonly said = new Set<string>();
  private timer: NodeJS.Timeout | undefined;
  private closed = false;
  private readonly closing = deferred<undefined>();

  constructor(
    private readonly stdio: StdioOptions,
    private readonly log: (level: LogLevel, message: string) => void,
  ) {}

  async launch(command: Command): Promise<Child> {
    clearTimeout(this.timer);
    this.current = undefined;
    const runtime = runtimeOf(command);
    const spare = await this.takeSpare(command);
    if (!runtime) {
      this.sayOnce(
        "--warm supports node, tsx and Python commands that preload no code of their own, so reloads are cold.",
      );
      return startServer(command, this.stdio);
    }
    if (spare) {
      spare.tell({ command: "go" });
      spare.child.startCapture();
      this.log("info", "Starting from the warm spare");
    }
    const hooked = spare ?? (await Hooked.start(command, runtime, this.stdio, false));
    this.current = { hooked, command, runtime };
    return hooked.child;
  }

  /** Call it when a start is over, whether or not the server came up. `skip` names packages not to load early. */
  prepareNext(skip: string[] = []): void {
    const { current } = this;
    if (!current || this.closed) return;
    this.timer = setTimeout(async () => {
      const report = await within(current.hooked.ask<Report>({ command: "report" }), REPORT_MS);
      const command = JSON.stringify(current.command);
      if (report && report !== TIMED_OUT) this.learned = { report, command };
      if (this.current !== current) return;
      // Without a report nothing shows that the hook loads, and a spare without it would run the project's code.
      if (this.learned?.command === command)
        this.replaceSpare(current.command, current.runtime, this.learned.report, skip);
      else this.sayOnce("--warm could not learn what the server imports, so reloads are cold.");
    }, SETTLE_MS).unref();
  }

  async close(): Promise<void> {
    this.closed = true;
    this.closing.resolve(undefined);
    clearTimeout(this.timer);
    this.current?.hooked.stopListening();
    this.current = undefined;
    await (await this.spare)?.discard();
  }

  private replaceSpare(command: Command, runtime: Runtime, report: Report, names: string[]): void {
    const skip = runtime.kind === "python" ? names.map((name) => name.replaceAll("-", "_")) : names;
    const { imports, patcher } = preloadable(report, [...skip, ...this.offenders]);
    if (patcher) this.sayOnce(`${patcher} may change what is imported after it, so --warm loads only the runtime.`);

    const starting = Spare.start(command, runtime, this.stdio, { ...report, imports }, skip).catch((error) => {
      this.sayOnce(`No spare could be started, so reloads are cold: ${messageOf(error)}`);
      return undefined;
    });
    this.spare = starting;
    void starting.then(async (spare) => {
      const loaded = await spare?.loaded;
      if (loaded && "offender" in loaded) {
        this.offenders.add(loaded.offender);
        this.sayOnce(`--warm does not load ${loaded.offender} early: ${loaded.objection}.`);
        await spare?.discard();
        if (this.spare === starting && !this.closed) this.replaceSpare(command, runtime, report, names);
      } else if (loaded && this.spare === starting) this.log("info", "A warm spare is ready");
    });
  }

  private async takeSpare(command: Command): Promise<Hooked | undefined> {
    const pending = this.spare;
    this.spare = undefined;
    const spare = await pending;
    if (!spare) return undefined;
    const loaded = await within(Promise.race([spare.loaded, this.closing.promise]), LOADING_MS);
    const objection =
      loaded && loaded !== TIMED_OUT && "files" in loaded
        ? spare.objection(command, loaded)
        : "the spare did not get ready";
    if (!objection) return spare.hooked;
    this.log("info", `Starting cold: ${objection}`);
    await spare.discard();
    return undefined;
  }

  private sayOnce(message: string): void {
    if (!this.said.has(message)) this.log("notice", message);
    this.said.add(message);
  }
}
