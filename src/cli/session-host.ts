import { Failure } from "../base/failure.ts";
import type { Host } from "../base/host.ts";
import { deferred, sleep, within } from "../base/time.ts";
import { commandLine } from "../child/command.ts";
import type { Plan } from "../config/plan.ts";
import { sessionAddress, sessionAddresses } from "../sessions/address.ts";
import { type Door, openDoor, whenFree } from "../sessions/door.ts";
import type { Session } from "../sessions/session.ts";
import { askSession, statusAt } from "../sessions/status.ts";
import { limitOf } from "../sessions/visit.ts";
import type { Invocation } from "./command.ts";
import type { ProxyRun } from "./proxy-run.ts";

const RETRY_MS = 50;
/** How long the first start waits to hear who holds the name, and then for a background session to end. */
const HOLDER_ANSWER_MS = 250;
const HOLDER_STOP_MS = 3000;
const LAST_VISITS_MS = 500;

export interface Hosting {
  name: string;
  /** The folder that the name belongs to. */
  dir: string;
  /** Set for a session in the background. One that an editor owns lasts as long as the editor's connection. */
  idleMs?: number;
  /** Whether a background session of the same name and command is ended, so that one server is left. */
  replacesBackground?: boolean;
}

/** Opens a running proxy to terminals. */
export class SessionHost {
  private readonly ending = deferred();
  private readonly closed = deferred();
  private door: Door | undefined;
  private visits = 0;
  private timer: NodeJS.Timeout | undefined;
  private readonly closing = new AbortController();
  private readonly session: Session;

  constructor(
    private readonly hosting: Hosting,
    private readonly proxyRun: ProxyRun,
    private readonly runner: Invocation<never>["runInside"],
  ) {
    const { name, dir, idleMs } = hosting;
    const openCommands = () => this.visits;
    this.session = {
      name,
      dir,
      inBackground: idleMs !== undefined,
      startedAt: Date.now(),
      proxy: proxyRun.proxy,
      ring: proxyRun.context.ring,
      get plan(): Plan {
        return proxyRun.plan;
      },
      get openCommands(): number {
        return openCommands();
      },
      stop: () => {
        if (idleMs === undefined) {
          throw new Failure(`Session '${name}' belongs to a client's connection. Disconnect that client to end it.`);
        }
        this.ending.resolve();
        return this.closed.promise;
      },
    };
  }

  /** Resolves when the session has been stopped or has been idle for too long. */
  get ended(): Promise<void> {
    return this.ending.promise;
  }

  /** Says whether the name was free. */
  async open(): Promise<boolean> {
    const { dir, name } = this.hosting;
    this.door = await openDoor(sessionAddress(dir, name), (argv, host) => this.receive(argv, host));
    if (this.closing.signal.aborted) void this.door?.close();
    else if (this.door) this.awaitVisits();
    return this.door !== undefined;
  }

  /**
   * Opens the session now or later, and never fails: the client comes first. Resolves when the server may start, which
   * is at once unless a background session must first let go of its ports and files.
   */
  async openWhenFree(): Promise<void> {
    const { name, dir, replacesBackground } = this.hosting;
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
    this.proxyRun.context.report("warning", `Terminals cannot reach session '${this.hosting.name}': ${reason}`);
  }

  /** The holder may be another editor, or a twin that a client started only to probe. Those are waited for. */
  private async takeName(address: string, onHolder: (holder: { stopped?: Promise<unknown> }) => void): Promise<void> {
    const { name, replacesBackground } = this.hosting;
    const { context, proxy } = this.proxyRun;
    const { signal } = this.closing;
    const patience = limitOf(Number.POSITIVE_INFINITY);
    let [hasWaited, hasReplaced] = [false, false];
    while (!(await this.open())) {
      const holder = await statusAt(address, signal, patience).catch(() => undefined);
      const isOurs =
        replacesBackground &&
        holder?.owner === "background" &&
        holder.command === commandLine(this.proxyRun.plan.server);
      // A terminal's call is never cut off for this.
      if (isOurs && !holder.openCommands) {
        context.report("info", `Taking session '${name}' over from the background`);
        const stopped = askSession(address, ["stop", name], signal, patience).catch(() => {});
        onHolder({ stopped });
        hasReplaced = Boolean(await stopped);
        if (hasReplaced) continue;
      } else if (holder) {
        onHolder({});
        if (!hasWaited)
          context.report("notice", `Session '${name}' is held by another process. Waiting for it to end.`);
        hasWaited = true;
        if (!isOurs) await whenFree(address);
      }
      await sleep(RETRY_MS, signal);
    }
    context.report("info", `Session '${name}' is open`);
    // The other server may have held a port or a lock that ours needed.
    if (hasReplaced && ["down", "broken"].includes(proxy.supervisor.phase))
      void proxy.supervisor.reload({ kind: "request", cause: "Reloading: the background session has ended" });
  }

  /** The name is kept until `serverStopped`, so that a new session's server cannot meet the old one. */
  async close(serverStopped: Promise<unknown>): Promise<void> {
    this.closing.abort();
    clearTimeout(this.timer);
    await serverStopped;
    const visitsOver = this.door?.close();
    this.closed.resolve();
    if (visitsOver) await within(visitsOver, LAST_VISITS_MS);
  }

  private async receive(argv: string[], host: Host): Promise<number> {
    // Listing the sessions is no use of them.
    if (argv[1] === "list") return this.runner(argv, host, this.session);
    this.visits++;
    clearTimeout(this.timer);
    try {
      return await this.runner(argv, host, this.session);
    } finally {
      if (--this.visits === 0) this.awaitVisits();
    }
  }

  private awaitVisits(): void {
    const { idleMs } = this.hosting;
    if (idleMs !== undefined && !this.closing.signal.aborted) this.timer = setTimeout(this.ending.resolve, idleMs);
  }
}
