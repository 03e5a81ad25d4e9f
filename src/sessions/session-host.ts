import { Failure } from "../base/failure.ts";
import type { Host } from "../base/host.ts";
import type { LogLevel } from "../base/log.ts";
import { deferred, sleep, within } from "../base/time.ts";
import { commandLine } from "../child/command.ts";
import type { Plan } from "../config/plan.ts";
import { DEV_SESSION } from "../config/proxy-options.ts";
import { KnownLists } from "../proxy/client/known-lists.ts";
import { sessionAddress, sessionAddresses } from "./address.ts";
import { limitOf } from "./client.ts";
import { listenForTerminals, type SessionServer, whenFree } from "./server.ts";
import type { CommandRunner, Session } from "./session.ts";
import { askSession, statusAt } from "./status.ts";

const RETRY_MS = 50;
/** How long the first start waits to hear who holds the name, and then for a background session to end. */
const HOLDER_ANSWER_MS = 250;
const HOLDER_STOP_MS = 3000;
const LAST_COMMANDS_MS = 500;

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

/** The running proxy that a session opens to terminals. */
export interface SessionProxy extends Pick<Session, "proxy" | "ring" | "plan"> {
  report(level: LogLevel, message: string): void;
}

/** A session's life: takes its name, runs terminals' commands, and ends when stopped or idle. */
export class SessionHost implements Session {
  readonly name: string;
  readonly dir: string;
  readonly inBackground: boolean;
  readonly startedAt = Date.now();
  readonly proxy: Session["proxy"];
  readonly ring: Session["ring"];
  readonly known = new KnownLists();
  private readonly ending = deferred();
  private readonly closed = deferred();
  private server: SessionServer | undefined;
  private commandCount = 0;
  private timer: NodeJS.Timeout | undefined;
  private readonly closing = new AbortController();

  constructor(
    private readonly options: SessionOptions,
    private readonly app: SessionProxy,
  ) {
    this.name = options.name;
    this.dir = options.dir;
    this.inBackground = options.idleMs !== undefined;
    this.proxy = app.proxy;
    this.ring = app.ring;
  }

  get plan(): Plan {
    return this.app.plan;
  }

  get openCommands(): number {
    return this.commandCount;
  }

  async stop(): Promise<string> {
    const { name } = this;
    if (this.inBackground) {
      this.ending.resolve();
      return this.closed.promise.then(() => `Stopped session '${name}'`);
    }
    // Whoever used this name need not know that an editor had it, and has nothing to clean up.
    if (name === DEV_SESSION) return `Session '${name}' belongs to a client, and ends when that disconnects`;
    throw new Failure(`Session '${name}' belongs to a client's connection. Disconnect that client to end it.`);
  }

  /** Resolves when the session has been stopped or has been idle for too long. */
  get ended(): Promise<void> {
    return this.ending.promise;
  }

  /** Says whether the name was free. */
  async open(): Promise<boolean> {
    const { dir, name } = this.options;
    this.server = await listenForTerminals(sessionAddress(dir, name), (argv, host) => this.receive(argv, host));
    if (this.closing.signal.aborted) void this.server?.close();
    else if (this.server) this.startIdleTimer();
    return this.server !== undefined;
  }

  /**
   * Opens the session now or later, and never fails: the client comes first. Resolves when the server may start, which
   * is at once unless a background session must first let go of its ports and files.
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
        replacesBackground && holder?.owner === "background" && holder.command === commandLine(this.app.plan.server);
      // A terminal's call is never cut off for this.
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

  /** The name is kept until `serverStopped`, so that a new session's server cannot meet the old one. */
  async close(serverStopped: Promise<unknown>): Promise<void> {
    this.closing.abort();
    clearTimeout(this.timer);
    await serverStopped;
    const commandsOver = this.server?.close();
    this.closed.resolve();
    if (commandsOver) await within(commandsOver, LAST_COMMANDS_MS);
  }

  private async receive(argv: string[], host: Host): Promise<number> {
    // Listing the sessions is no use of them.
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
