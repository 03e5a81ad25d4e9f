import { Failure } from "../base/failure.ts";
import { TIMED_OUT, within } from "../base/time.ts";
import { Child, type Exit, type Grace } from "../child/child.ts";
import { isOutput } from "../child/log-line.ts";
import { compilePattern, type LogPage, type LogQuery, queryLog } from "../child/log-query.ts";
import { LogRing } from "../child/log-ring.ts";
import type { ProcessConfig } from "../config/processes-file.ts";
import { lineAppears, portAccepts, portOpens } from "./readiness.ts";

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
  private run: { child: Child; ended: Promise<void> } | undefined;
  private exitCode: Exit["code"] | undefined;
  private queue: Promise<unknown> = Promise.resolve();
  private newest: { superseded: AbortController; started?: Promise<StartResult> } | undefined;

  get pid(): number | undefined {
    return this.status === "starting" || this.status === "running" ? this.run?.child.pid : undefined;
  }

  /** Resolves when the current run is over, or at once when there is none. */
  get ended(): Promise<void> {
    return this.run?.ended ?? Promise.resolve();
  }

  readLog(query: LogQuery): LogPage {
    this.lastReadCursor = this.ring.cursor;
    return queryLog(this.ring, query);
  }

  restart(config: ProcessConfig): Promise<StartResult> {
    const pattern = config.readyPattern === undefined ? undefined : compilePattern(config.readyPattern, "readyPattern");
    const { done, signal } = this.enqueue(async (superseded) => {
      await this.end(STOP_GRACE);
      superseded.throwIfAborted();
      return this.start(config, pattern, superseded);
    });
    const started: Promise<StartResult> = done.catch((error) =>
      signal.aborted ? (this.newest?.started ?? { outcome: "failed" }) : Promise.reject(error),
    );
    Object.assign(this.newest ?? {}, { started });
    return started;
  }

  /** A short `grace` also speeds up a stop that is already under way. */
  async stop(grace: Grace): Promise<void> {
    await Promise.all([this.enqueue(() => this.end(grace)).done, this.run?.child.stop(grace)]);
  }

  private enqueue<T>(work: (superseded: AbortSignal) => Promise<T>): { done: Promise<T>; signal: AbortSignal } {
    this.newest?.superseded.abort();
    const superseded = new AbortController();
    this.newest = { superseded };
    const done = this.queue.then(() => work(superseded.signal));
    this.queue = done.catch(() => {});
    return { done, signal: superseded.signal };
  }

  private async end(grace: Grace): Promise<void> {
    const { run } = this;
    await run?.child.stop(grace);
    await run?.ended;
    this.run = undefined;
    this.status = "stopped";
    this.error = undefined;
  }

  private async start(
    config: ProcessConfig,
    pattern: RegExp | undefined,
    superseded: AbortSignal,
  ): Promise<StartResult> {
    const { ring } = this;
    const { command, readyPort } = config;
    ring.clear();
    const cursor = ring.cursor;
    this.lastReadCursor = cursor;
    try {
      // Another process's listener would be mistaken for ours being ready.
      if (readyPort && (await portAccepts(readyPort))) throw new Failure(`Port ${readyPort} is already in use`);
      await this.spawn(command);
    } catch (error) {
      this.status = "error";
      this.error = Failure.from(error).message;
      ring.add("error", this.error);
      return { outcome: "failed" };
    }

    const waiting = new AbortController();
    const checks = [
      ...(pattern ? [lineAppears(ring, { cursor, pattern, filter: isOutput }, waiting.signal)] : []),
      ...(readyPort ? [portOpens(readyPort, waiting.signal)] : []),
    ];
    const waitedMs = config.startupDelayMs ?? (checks.length > 0 ? READY_LIMIT_MS : FIXED_DELAY_MS);
    try {
      const first = await within(
        Promise.race([this.ended, ...checks.map((check) => check.then(() => "ready"))]),
        waitedMs,
        superseded,
      );
      // A process with a readiness check that exits before passing it has failed, even with code 0.
      if (!this.pid)
        return { outcome: this.exitCode === 0 && (checks.length === 0 || first === "ready") ? "finished" : "failed" };
      return first === TIMED_OUT && checks.length > 0 ? { outcome: "not ready", waitedMs } : { outcome: "ready" };
    } finally {
      waiting.abort();
      if (this.status === "starting") this.status = "running";
    }
  }

  private async spawn(command: ProcessConfig["command"]): Promise<void> {
    const { ring } = this;
    const child = await Child.start(command, { ring, capture: { stdout: "stdout", stderr: "stderr" } });
    ring.add("system", `Process started successfully (PID: ${child.pid})`);
    this.status = "starting";
    const ended = child.ended.then((exit) => {
      this.status = "stopped";
      this.exitCode = exit.code;
      ring.add("exit", describeExit(exit));
      void child.stop(STOP_GRACE);
    });
    this.run = { child, ended };
  }
}
