import { Failure } from "../base/failure.ts";
import type { LogLevel } from "../base/log.ts";
import {
  type Deferred,
  deferred,
  formatDuration,
  sleep,
  TIMED_OUT,
  unlessAborted,
  whenAborted,
  within,
} from "../base/time.ts";
import { RELOAD_GRACE, SHUTDOWN_GRACE } from "../child/child.ts";
import type { Connection, HttpServer, Lifetime } from "../mcp/connection.ts";
import type { Launcher, Phase, SupervisorListener } from "./interfaces.ts";
import { Retries, type RetrySettings } from "./retries.ts";

const DEBUGGER_CHECK_MS = 500;

export interface SupervisorSettings extends RetrySettings {
  drainTimeout: number;
}

export interface ReloadEvent {
  /** A `launch` is the first start or a retry of it. A `reset` asks for a new server of the same build. */
  kind: "launch" | "request" | "save" | "crash" | "reset";
  /** For the log. */
  cause: string;
  /** A pause to wait for first. Each further event starts it anew. */
  delayMs?: number;
  /** Do not wait for open calls. */
  force?: boolean;
  /** Wait for open calls however long they take. */
  waitsForCalls?: boolean;
  /** Tell the client only if the lists have changed. */
  quiet?: boolean;
}

interface Reload {
  event: ReloadEvent;
  /** To abort it asks for another attempt. Each further event does, since this one could have missed its change. */
  attempt: AbortController;
  /** Aborted by the first event that may interrupt calls, with its cause. */
  limitDrain: AbortController;
  skipDrain: AbortController;
  /** The kinds of all its events. */
  kinds: Set<ReloadEvent["kind"]>;
  quiet: boolean;
  times?: string;
  outcome: Deferred<Failure | undefined>;
}

interface RunningServer {
  connection: Connection | HttpServer;
  /** When it became ready, if it has. */
  readyAt?: number;
  isLost?: boolean;
  /** What the log last said that a debugger holds up. */
  waitedFor?: string;
}

/** The one owner of the reload states. Callers queue an event and await the outcome. */
export class Supervisor {
  phase: Phase = "down";
  /** Where the time of the last good reload went. */
  lastTimes = "";
  private server: RunningServer | undefined;
  private reloading: Reload | undefined;
  private running: Promise<void> | undefined;
  /** Servers being stopped. No other starts until they are gone, because servers hold ports and locks. */
  private readonly stopping = new Map<Lifetime, Promise<unknown>>();
  private readonly retries: Retries;
  private retryTimer: NodeJS.Timeout | undefined;
  private ignoresEndOfInput = false;
  private closed = false;

  constructor(
    private readonly launcher: Launcher,
    private readonly listener: SupervisorListener,
    private readonly settings: () => Readonly<SupervisorSettings>,
    private readonly report: (level: LogLevel, message: string) => void,
  ) {
    this.retries = new Retries(settings);
  }

  /** Resolves with the failure, or with nothing once the new server is ready. Requests are held before it returns. */
  reload(event: ReloadEvent): Promise<Failure | undefined> {
    if (this.closed) return Promise.resolve(new Failure("reloaderoo is shutting down."));
    clearTimeout(this.retryTimer);
    if (event.kind === "request" || event.kind === "save") this.retries.reset();
    const underWay = this.reloading;
    const reload: Reload = underWay ?? {
      event,
      attempt: new AbortController(),
      limitDrain: new AbortController(),
      skipDrain: new AbortController(),
      kinds: new Set(),
      quiet: true,
      outcome: deferred(),
    };
    reload.kinds.add(event.kind);
    reload.quiet &&= event.quiet === true;
    if (!event.waitsForCalls) reload.limitDrain.abort(event.cause);
    if (event.force) reload.skipDrain.abort();
    if (underWay) {
      reload.event = event;
      reload.attempt.abort();
    } else {
      this.reloading = reload;
      this.listener.hold();
      this.running = this.run(reload);
    }
    return reload.outcome.promise;
  }

  /** Whether a debugger may be what the reload under way is waiting for. Says so in the log, once for each wait. */
  checkForDebugger(): boolean {
    const { phase, server } = this;
    const state =
      server && (phase === "draining" || phase === "starting") ? this.launcher.debuggerState?.() : undefined;
    if (!server || !state || (phase === "draining" && state === "awaited")) return false;
    const what =
      phase === "draining"
        ? "an open call, since a debugger is attached"
        : `the server's start, since a debugger is ${state}`;
    if (server.waitedFor !== what) this.report("notice", `Waiting for ${what}. A forced restart does not wait.`);
    server.waitedFor = what;
    return true;
  }

  /** A server that is paused in a debugger is not stuck, so the time limit starts anew for as long as one is there. */
  async withinUnlessDebugging<T>(work: Promise<T>, ms: number, signal?: AbortSignal): Promise<T | typeof TIMED_OUT> {
    let outcome = await within(work, ms, signal);
    while (outcome === TIMED_OUT && this.checkForDebugger())
      outcome = await within(work, Math.max(ms, DEBUGGER_CHECK_MS), signal);
    return outcome;
  }

  async close(): Promise<void> {
    this.closed = true;
    clearTimeout(this.retryTimer);
    this.reloading?.attempt.abort();
    this.reloading?.limitDrain.abort("");
    this.reloading?.skipDrain.abort();
    const { server } = this;
    this.server = undefined;
    const connections = [...this.stopping.keys(), ...(server ? [server.connection] : [])];
    await Promise.all([this.running, ...connections.map((connection) => connection.close(SHUTDOWN_GRACE))]);
  }

  private enter(phase: Phase): void {
    this.phase = phase;
    this.listener.phaseChanged(phase);
  }

  private async run(reload: Reload): Promise<void> {
    let failure: Failure | undefined;
    do {
      reload.attempt = new AbortController();
      failure = await this.attempt(reload).then(() => undefined, Failure.from);
      if (failure && !reload.attempt.signal.aborted) failure = this.failed(reload, failure);
    } while (reload.attempt.signal.aborted && !this.closed);

    this.reloading = undefined;
    this.launcher.reloadEnded?.();
    if (this.closed) failure = new Failure("reloaderoo is shutting down.");
    else {
      this.enter(!failure ? "ready" : this.phase === "building" ? "broken" : "down");
      const { event, kinds, times } = reload;
      this.listener.reloadEnded({
        cause: event.cause,
        isForSave: kinds.has("save"),
        failure,
        times: failure ? undefined : times,
      });
      this.listener.resume(failure, reload);
    }
    reload.outcome.resolve(failure);
  }

  private async attempt(reload: Reload): Promise<void> {
    const { event, kinds } = reload;
    const { signal } = reload.attempt;
    this.enter("waiting");
    if (event.delayMs) await sleep(event.delayMs, signal);
    this.report("info", event.cause);
    const startedAt = performance.now();

    this.enter("building");
    const stopServer = async () => {
      await this.stop(reload);
      this.enter("building");
    };
    const rebuildAll = kinds.has("request") || (kinds.has("launch") && this.retries.count === 0);
    await this.launcher.prepare(signal, { rebuildAll, stopServer });
    signal.throwIfAborted();
    const { server } = this;
    if (kinds.size === 1 && kinds.has("save") && server?.readyAt && !server.isLost && this.launcher.serverIsCurrent) {
      this.report("info", "The build changed nothing that the server has read, so it stays up");
      return;
    }

    const builtAt = performance.now();
    await this.stop(reload);
    signal.throwIfAborted();
    const stoppedAt = performance.now();

    this.enter("starting");
    try {
      await this.start(signal);
    } catch (error) {
      await this.launcher.started?.(false);
      throw error;
    }
    signal.throwIfAborted();
    const readyAt = performance.now();
    const [buildTime, stopTime, startTime] = [builtAt - startedAt, stoppedAt - builtAt, readyAt - stoppedAt].map(
      formatDuration,
    );
    this.lastTimes = `build ${buildTime}, stop ${stopTime}, start ${startTime}`;
    reload.times = this.lastTimes;
    this.report("info", `Server ready in ${formatDuration(readyAt - startedAt)} (${this.lastTimes})`);
  }

  private async stop({ limitDrain, skipDrain }: Reload): Promise<void> {
    if (this.server) {
      this.enter("draining");
      // Only a reload whose events all wait for calls waits here. The drain limit starts after that.
      await Promise.race([this.listener.idle(), whenAborted(limitDrain.signal)]);
      const drained = Promise.race([this.listener.drained(), whenAborted(skipDrain.signal)]);
      await this.withinUnlessDebugging(drained, this.settings().drainTimeout);
      const cause = String(limitDrain.signal.reason ?? this.reloading?.event.cause).replace(/^Reloading: /, "");
      this.detach(
        new Failure(`The call was interrupted by a reload: ${cause}.`, {
          remedy: "It had reached the old server and was not sent again. Repeat it if that is safe.",
        }),
      );
    }
    this.enter("stopping");
    await Promise.all(this.stopping.values());
  }

  private async start(signal: AbortSignal): Promise<void> {
    const server: RunningServer = { connection: await this.launcher.launch() };
    this.server = server;
    const { connection } = server;
    void connection.lost.then(() => {
      server.isLost = true;
    });
    let crash: Failure | undefined;
    const crashed = connection.ended.then((failure) => {
      crash = failure;
      throw failure;
    });
    crashed.catch(() => {});
    try {
      signal.throwIfAborted();
      await unlessAborted(Promise.race([this.listener.attach(connection, signal), crashed]), signal);
      await this.launcher.started?.(true);
      if (server.isLost) await crashed;
    } catch (error) {
      const { crashedOnProbe } = this.detach(Failure.from(error), error === crash);
      if (crashedOnProbe) this.reloading?.attempt.abort();
      throw error;
    }
    server.readyAt = performance.now();
    void connection.lost.then(() => this.lose(server));
  }

  /** Takes the server from the listener and starts to stop it. */
  private detach(reason: Failure, crashed = false): { crashedOnProbe: boolean } {
    const { server } = this;
    if (!server) return { crashedOnProbe: false };
    this.server = undefined;
    const outcome = this.listener.detach(reason, crashed);
    const { connection } = server;
    const grace = this.ignoresEndOfInput ? { ...RELOAD_GRACE, stdinMs: 0 } : RELOAD_GRACE;
    const stopped = connection.close(grace).then((exitedOnEndOfInput) => {
      // One that is still starting has not come to read its input yet, so it shows nothing.
      if (!exitedOnEndOfInput && !crashed && server.readyAt !== undefined) this.ignoresEndOfInput = true;
      this.stopping.delete(connection);
    });
    this.stopping.set(connection, stopped);
    return outcome;
  }

  private async lose(server: RunningServer): Promise<void> {
    if (this.server !== server) return;
    // Held at once: a request written to a dead server could never be sent again.
    if (this.phase === "ready") this.listener.hold();
    const failure = await server.connection.ended;
    if (this.server !== server) return;
    this.report("error", failure.message);
    if (this.phase !== "ready") {
      this.detach(failure, true);
      return;
    }
    const retry = this.retries.next(performance.now() - (server.readyAt ?? 0));
    const final = failure.withRemedy(
      retry ? "It is being restarted. Open calls are not sent again." : this.retries.givingUp(this.listener.remedy()),
    );
    this.detach(final, true);
    if (retry) void this.reload({ ...retry, kind: "crash" });
    else {
      this.enter("down");
      this.listener.resume(final);
    }
  }

  /** Reports a failed attempt, arranges the next where one is due, and adds the caller's next step. */
  private failed(reload: Reload, failure: Failure): Failure {
    this.report("error", failure.message);
    const { kind } = reload.event;
    const automatic = this.phase === "starting" && (kind === "launch" || kind === "crash");
    const retry = automatic ? this.retries.next() : undefined;
    if (retry && kind === "crash") {
      reload.event = { ...retry, kind };
      reload.attempt.abort();
    } else if (retry) {
      // The client is waiting for its handshake, so a first launch is retried without holding anything.
      this.retryTimer = setTimeout(() => this.reload({ ...retry, kind, delayMs: 0 }), retry.delayMs);
    }
    const next = automatic && !retry ? this.retries.givingUp(this.listener.remedy()) : this.listener.remedy();
    return failure.withRemedy(failure.remedy ? `${failure.remedy}\n${next}` : next);
  }
}
