import { Failure, messageOf } from "../base/failure.ts";
import { type TIMED_OUT, within } from "../base/time.ts";
import { Child, type Exit, type Grace } from "../child/child.ts";
import { isOutput } from "../child/log-line.ts";
import { compilePattern, type LogPage, type LogQuery, queryLog } from "../child/log-query.ts";
import { LogRing } from "../child/log-ring.ts";
import type { ProcessConfig } from "../config/processes-file.ts";
import { lineAppears, portAccepts, portOpens, type Sign } from "./readiness.ts";

const FIXED_DELAY_MS = 3000;
const READY_LIMIT_MS = 30_000;
export const STOP_GRACE: Grace = { stdinMs: 0, termMs: 5000 };

export type StartResult = { outcome: "ready" | "finished" | "failed" } | { outcome: "not ready"; waitedMs: number };

const describeExit = ({ code, signal }: Exit) =>
  signal ? `Process terminated by signal ${signal}` : `Process exited with code ${code}`;

/** One configured process, across its runs. Restarts and stops run in order, and each cancels the one before. */
export class ManagedProcess {
  readonly ring = new LogRing();
  status: "stopped" | "starting" | "running" | "error" = "stopped";
  error: string | undefined;
  /** The last cursor that a client was given. */
  lastReadCursor = 0;
  private child: Child | undefined;
  /** Settled whenever no run is under way. */
  private ended: Promise<Exit | undefined> = Promise.resolve(undefined);
  private queue: Promise<unknown> = Promise.resolve();
  private newest = new AbortController();
  /** What a cancelled restart gives instead: the result of the restart that replaced it, unless a stop did. */
  private newestStart: Promise<StartResult> | undefined;

  get pid(): number | undefined {
    return this.status === "starting" || this.status === "running" ? this.child?.pid : undefined;
  }

  readLog(query: LogQuery): LogPage {
    this.lastReadCursor = this.ring.cursor;
    return queryLog(this.ring, query);
  }

  /** Waits for the first of the `signs` or for the end of the run, for at most `ms`. */
  async waitFor(signs: Sign[], ms: number, signal: AbortSignal): Promise<"seen" | "ended" | typeof TIMED_OUT> {
    const waiting = new AbortController();
    const seen = signs.map((sign) => sign(waiting.signal).then(() => "seen" as const));
    const ended = this.ended.then(() => "ended" as const);
    return within(Promise.race([...seen, ended]), ms, signal).finally(() => waiting.abort());
  }

  restart(config: ProcessConfig): Promise<StartResult> {
    const pattern = config.readyPattern === undefined ? undefined : compilePattern(config.readyPattern, "readyPattern");
    const signal = this.endRun(STOP_GRACE);
    const started = this.queue.then(() => this.start(config, pattern, signal));
    this.queue = started.catch(() => {});
    this.newestStart = started.catch((error) => {
      if (!signal.aborted) throw error;
      return this.newestStart ?? { outcome: "failed" };
    });
    return this.newestStart;
  }

  /** A short `grace` also speeds up a stop that is already under way. */
  async stop(grace: Grace): Promise<void> {
    this.endRun(grace);
    await Promise.all([this.queue, this.child?.stop(grace)]);
  }

  /** Cancels the work before it, and queues the end of the run. The next call aborts the signal that it returns. */
  private endRun(grace: Grace): AbortSignal {
    this.newest.abort();
    this.newest = new AbortController();
    this.newestStart = undefined;
    this.queue = this.queue.then(async () => {
      await this.child?.stop(grace);
      await this.ended;
      this.status = "stopped";
      this.error = undefined;
    });
    return this.newest.signal;
  }

  private async start(config: ProcessConfig, pattern: RegExp | undefined, signal: AbortSignal): Promise<StartResult> {
    signal.throwIfAborted();
    const { ring } = this;
    const { command, readyPort } = config;
    ring.clear();
    const { cursor } = ring;
    this.lastReadCursor = cursor;
    try {
      // Another process's listener would be mistaken for ours being ready.
      if (readyPort && (await portAccepts(readyPort))) throw new Failure(`Port ${readyPort} is already in use`);
      await this.spawn(command);
    } catch (error) {
      this.status = "error";
      this.error = messageOf(error);
      ring.add("error", this.error);
      return { outcome: "failed" };
    }

    const signs = pattern ? [lineAppears(ring, cursor, pattern, isOutput)] : [];
    if (readyPort) signs.push(portOpens(readyPort));
    const waitedMs = config.startupDelayMs ?? (signs.length > 0 ? READY_LIMIT_MS : FIXED_DELAY_MS);
    const first = await this.waitFor(signs, waitedMs, signal).finally(() => {
      if (this.status === "starting") this.status = "running";
    });
    const isReady = signs.length === 0 || first === "seen";
    if (this.pid) return isReady ? { outcome: "ready" } : { outcome: "not ready", waitedMs };
    // A process that exits before its sign of readiness has failed, even with code 0.
    return { outcome: isReady && (await this.ended)?.code === 0 ? "finished" : "failed" };
  }

  private async spawn(command: ProcessConfig["command"]): Promise<void> {
    const { ring } = this;
    const child = await Child.start(command, { ring, capture: { stdout: "stdout", stderr: "stderr" } });
    ring.add("system", `Process started successfully (PID: ${child.pid})`);
    this.child = child;
    this.status = "starting";
    this.ended = child.ended.then((exit) => {
      this.status = "stopped";
      ring.add("exit", describeExit(exit));
      void child.stop(STOP_GRACE);
      return exit;
    });
  }
}
