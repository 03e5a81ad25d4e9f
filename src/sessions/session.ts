import type { EventStream } from "../base/events.ts";
import { Failure } from "../base/failure.ts";
import type { Host } from "../base/host.ts";
import type { LogLevel } from "../base/log.ts";
import { deferred, sleep, within } from "../base/time.ts";
import { VERSION } from "../base/version.ts";
import type { LogRing } from "../child/log-ring.ts";
import type { Plan } from "../config/plan.ts";
import { serverName } from "../config/plan.ts";
import { DEV_SESSION } from "../config/proxy-options.ts";
import type { Journal } from "../journal/journal.ts";
import { KnownLists } from "../proxy/client/known-lists.ts";
import type { ProxyEvents } from "../proxy/context.ts";
import type { ReloadProxy } from "../proxy/proxy.ts";
import { sessionAddress, sessionAddresses } from "./address.ts";
import { limitOf } from "./client.ts";
import { listenForTerminals, type SessionServer, whenFree } from "./server.ts";
import { askSession, type Status, statusAt } from "./status.ts";

const RETRY_MS = 50;
/** How long the first start waits for the status of the name's holder, and then for a background holder to stop. */
const HOLDER_ANSWER_MS = 250;
const HOLDER_STOP_MS = 3000;
const DRAIN_COMMANDS_MS = 500;

/** Runs a terminal's command line inside the session's process. */
export type CommandRunner = (argv: string[], host: Host, session: Session) => Promise<number>;

export interface SessionOptions {
  name: string;
  /** The folder that the name belongs to. */
  dir: string;
  /** Set for a session in the background. One that an editor owns lasts as long as the editor's connection. */
  idleMs?: number;
  /** Whether a background session of the same name and command is ended, so that one server is left. */
  replacesBackground?: boolean;
  runCommand: CommandRunner;
}

/** The running proxy that a session shares with terminals. */
export interface SessionProxy {
  proxy: ReloadProxy;
  ring: LogRing;
  journal: Journal;
  events: EventStream<ProxyEvents>;
  readonly plan: Plan;
  report(level: LogLevel, message: string): void;
}

/** A named proxy that runs terminals' commands until it is stopped or idle. */
export class Session {
  /** The lists as the last restart from a terminal reported them. */
  readonly known = new KnownLists();
  private readonly startedAt = Date.now();
  private readonly ending = deferred();
  private readonly closed = deferred();
  private server: SessionServer | undefined;
  private commandCount = 0;
  /** Those of the commands that run until they are interrupted. They need not finish. */
  private followerCount = 0;
  private timer: NodeJS.Timeout | undefined;
  private readonly closing = new AbortController();

  constructor(
    readonly options: SessionOptions,
    readonly app: SessionProxy,
  ) {}

  get status(): Status {
    const { name, dir, idleMs } = this.options;
    return {
      name,
      state: this.app.proxy.supervisor.phase,
      owner: idleMs === undefined ? "client" : "background",
      pid: process.pid,
      uptimeMs: Date.now() - this.startedAt,
      dir,
      command: serverName(this.app.plan),
      version: VERSION,
      openCommands: this.commandCount - this.followerCount,
    };
  }

  /** Returns the message for the terminal. */
  async stop(): Promise<string> {
    const { name, owner } = this.status;
    if (owner === "background") {
      this.ending.resolve();
      return this.closed.promise.then(() => `Stopped session '${name}'`);
    }
    // Not an error: the caller may not know that an editor had this name, and has nothing to clean up.
    if (name === DEV_SESSION) return `Session '${name}' belongs to a client, and ends when that disconnects`;
    throw new Failure(`Session '${name}' belongs to a client's connection. Disconnect that client to end it.`);
  }

  /** Resolves when the session has been stopped or has been idle for too long. */
  get ended(): Promise<void> {
    return this.ending.promise;
  }

  /** Runs a command's `work` until its terminal has left or the session ends. */
  async follow(terminal: AbortSignal, work: (signal: AbortSignal) => Promise<void>): Promise<void> {
    const over = new AbortController();
    const signals = [terminal, this.closing.signal];
    const end = () => over.abort();
    for (const signal of signals) signal.addEventListener("abort", end);
    this.followerCount++;
    try {
      if (!signals.some(({ aborted }) => aborted)) await work(over.signal);
    } catch (error) {
      if (!over.signal.aborted) throw error;
    } finally {
      this.followerCount--;
      for (const signal of signals) signal.removeEventListener("abort", end);
    }
  }

  /** Starts listening. Returns whether the name was free. */
  async open(): Promise<boolean> {
    const { dir, name } = this.options;
    this.server = await listenForTerminals(sessionAddress(dir, name), (argv, host) => this.receive(argv, host));
    if (this.closing.signal.aborted) void this.server?.close();
    else if (this.server) this.startIdleTimer();
    return this.server !== undefined;
  }

  /**
   * Opens the session once its name is free. A failure is only a warning, so that the editor is still served. Resolves
   * when the server may start: at once, unless a background session must first release its ports and files.
   */
  async openWhenFree(): Promise<void> {
    const { name, dir, replacesBackground } = this.options;
    const holderKnown = deferred<{ stopped?: Promise<unknown> }>();
    try {
      const address = sessionAddress(dir, name);
      const mayBeHeld = replacesBackground && sessionAddresses(dir).includes(address);
      this.takeName(address, holderKnown.resolve)
        .catch((error) => this.warn(error))
        .finally(() => holderKnown.resolve({}));
      if (!mayBeHeld) return;
      const holder = await within(holderKnown.promise, HOLDER_ANSWER_MS);
      if (typeof holder === "object" && holder.stopped) await within(holder.stopped, HOLDER_STOP_MS);
    } catch (error) {
      this.warn(error);
    }
  }

  private warn(error: unknown): void {
    if (this.closing.signal.aborted) return;
    const reason = Failure.from(error).message;
    this.app.report("warning", `Terminals cannot reach session '${this.options.name}': ${reason}`);
  }

  /** The holder may be another editor, or a second copy that a client started only to probe. Those are waited for. */
  private async takeName(address: string, onHolder: (holder: { stopped?: Promise<unknown> }) => void): Promise<void> {
    const { name, replacesBackground } = this.options;
    const { report, proxy } = this.app;
    const { signal } = this.closing;
    const noLimit = limitOf(Number.POSITIVE_INFINITY);
    let [hasWaited, hasReplaced] = [false, false];
    while (!(await this.open())) {
      const holder = await statusAt(address, signal, noLimit).catch(() => undefined);
      const isOurs =
        replacesBackground && holder?.owner === "background" && holder.command === serverName(this.app.plan);
      // Never take over while a terminal's command is running.
      if (isOurs && !holder.openCommands) {
        report("info", `Taking session '${name}' over from the background`);
        const stopped = askSession(address, ["stop", name], signal, noLimit).catch(() => {});
        onHolder({ stopped });
        hasReplaced = Boolean(await stopped);
        if (hasReplaced) continue;
      } else if (holder) {
        onHolder({});
        if (!hasWaited) report("notice", `Session '${name}' is held by another process. Waiting for it to end.`);
        hasWaited = true;
        if (!isOurs) await whenFree(address);
      }
      await sleep(RETRY_MS, signal);
    }
    report("info", `Session '${name}' is open`);
    // The other server may have held a port or a lock that ours needed.
    if (hasReplaced && ["down", "broken"].includes(proxy.supervisor.phase))
      void proxy.supervisor.reload({ kind: "request", cause: "Reloading: the background session has ended" });
  }

  /** The name is kept until `serverStopped`, so that a new session's server never overlaps the old one. */
  async close(serverStopped: Promise<unknown>): Promise<void> {
    this.closing.abort();
    clearTimeout(this.timer);
    await serverStopped;
    const commandsOver = this.server?.close();
    this.closed.resolve();
    if (commandsOver) await within(commandsOver, DRAIN_COMMANDS_MS);
  }

  private async receive(argv: string[], host: Host): Promise<number> {
    // Listing does not reset the idle timer.
    if (argv[1] === "list") return this.options.runCommand(argv, host, this);
    this.commandCount++;
    clearTimeout(this.timer);
    try {
      return await this.options.runCommand(argv, host, this);
    } finally {
      if (--this.commandCount === 0) this.startIdleTimer();
    }
  }

  private startIdleTimer(): void {
    const { idleMs } = this.options;
    if (idleMs !== undefined && !this.closing.signal.aborted) this.timer = setTimeout(this.ending.resolve, idleMs);
  }
}
