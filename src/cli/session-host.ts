import { Failure } from "../base/failure.ts";
import type { Host } from "../base/host.ts";
import { deferred, within } from "../base/time.ts";
import type { Plan } from "../config/plan.ts";
import { sessionAddress } from "../sessions/address.ts";
import { type Door, openDoor } from "../sessions/door.ts";
import type { Session } from "../sessions/session.ts";
import type { Invocation } from "./command.ts";
import type { ProxyRun } from "./proxy-run.ts";

const RETRY_MS = 250;
const LAST_VISITS_MS = 500;

export interface Hosting {
  name: string;
  /** The folder that the name belongs to. */
  dir: string;
  /** Set for a session in the background. One that an editor owns lasts as long as the editor's connection. */
  idleMs?: number;
}

/** Opens a running proxy to terminals. */
export class SessionHost {
  private readonly ending = deferred();
  private readonly closed = deferred();
  private door: Door | undefined;
  private visits = 0;
  private timer: NodeJS.Timeout | undefined;
  private closing = false;
  private readonly session: Session;

  constructor(
    private readonly hosting: Hosting,
    private readonly proxyRun: ProxyRun,
    private readonly runner: Invocation<never>["runInside"],
  ) {
    const { name, dir, idleMs } = hosting;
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
    if (this.closing) void this.door?.close();
    else if (this.door) this.awaitVisits();
    return this.door !== undefined;
  }

  /** The holder may be a twin that a client started only to probe, so the name is taken as soon as it is free. */
  async openWhenFree(): Promise<void> {
    const { report } = this.proxyRun.context;
    const attempt = async (isFirst: boolean) => {
      if (await this.open()) report("info", `Session '${this.hosting.name}' is open`);
      else if (!this.closing) {
        if (isFirst)
          report("notice", `Session '${this.hosting.name}' is held by another process. Waiting for it to end.`);
        this.timer = setTimeout(() => attempt(false).catch(() => {}), RETRY_MS).unref();
      }
    };
    await attempt(true);
  }

  /** The name is kept until `serverStopped`, so that a new session's server cannot meet the old one. */
  async close(serverStopped: Promise<unknown>): Promise<void> {
    this.closing = true;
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
    if (idleMs !== undefined && !this.closing) this.timer = setTimeout(this.ending.resolve, idleMs);
  }
}
