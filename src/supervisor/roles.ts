import type { Failure } from "../base/failure.ts";
import type { DebuggerState } from "../child/debugger.ts";
import type { Connection } from "../mcp/connection.ts";

export interface PrepareOptions {
  /** Build everything. Otherwise only what saves have outdated is built, which after a crash is nothing. */
  build: boolean;
  /** Drains and stops the old server now, for a build that it would get in the way of. */
  stopServer(): Promise<void>;
}

/** Makes servers. */
export interface Launcher {
  /** Gets everything ready while the old server still runs. */
  prepare(signal: AbortSignal, options: PrepareOptions): Promise<void>;
  /** After a `prepare` for saves: whether the old server is as a new one would be, and so may stay. */
  readonly serverIsCurrent?: boolean;
  launch(): Promise<Connection>;
  /** Follows each start, good or bad, while requests are still held. It may ask for another reload. */
  started?(cameUp: boolean): Promise<void>;
  /** Of the server that was launched last. */
  debuggerState?(): DebuggerState;
  /** No further attempt follows. */
  reloadEnded?(): void;
}

/** Uses the server that the supervisor keeps. */
export interface Tenant {
  /** From now on no request may reach the old server. */
  hold(): void;
  /** Resolves when the old server is running no call. */
  idle(): Promise<void>;
  /** Resolves when, besides, none is paused to wait for the client. */
  drained(): Promise<void>;
  /** The server is gone or about to be. Says whether the tenant itself provoked a `crashed` server's exit. */
  retire(reason: Failure, crashed: boolean): boolean;
  /** Resolves when the new server can take requests. */
  adopt(server: Connection, signal: AbortSignal): Promise<void>;
  /** Ends a hold. With a failure there is no server, or only one whose code is out of date. */
  resume(failure: Failure | undefined, options?: { quiet: boolean }): void;
}
