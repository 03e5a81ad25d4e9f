import type { Failure } from "../base/failure.ts";
import type { DebuggerState } from "../child/debugger.ts";
import type { Connection, HttpServer } from "../mcp/connection.ts";
import type { RequestKind } from "../mcp/methods.ts";

export type Phase = "waiting" | "building" | "draining" | "stopping" | "starting" | "ready" | "broken" | "down";

export interface PrepareOptions {
  /** Build everything. Otherwise only what saves have outdated is built, which after a crash is nothing. */
  rebuildAll: boolean;
  /** Drains and stops the old server now, for a build that it would get in the way of. */
  stopServer(): Promise<void>;
}

/** Builds and starts servers for the supervisor. */
export interface Launcher {
  /** Gets everything ready while the old server still runs. */
  prepare(signal: AbortSignal, options: PrepareOptions): Promise<void>;
  /** After a `prepare` for saves: whether the old server is as a new one would be, and so may stay. */
  readonly serverIsCurrent?: boolean;
  launch(): Promise<Connection | HttpServer>;
  /** Follows each start, good or bad, while requests are still held. It may ask for another reload. */
  started?(cameUp: boolean): Promise<void>;
  /** Given while files are watched. Calls `done` once every save made before now has started the reload that it needs. */
  readonly checkFiles?: ((done: () => void, kind: () => RequestKind) => void) | undefined;
  /** Of the server that was launched last. */
  debuggerState?(): DebuggerState;
  /** No further attempt follows. */
  reloadEnded?(): void;
}

export interface ReloadOutcome {
  cause: string;
  /** Whether a save was among its causes. */
  isForSave: boolean;
  failure: Failure | undefined;
  /** Where the time went, if a new server is ready. */
  times: string | undefined;
}

/** Told of each step of a reload, in the order of these methods. The proxy is the one listener. */
export interface SupervisorListener {
  /** Clients' new requests wait from now on. The old server still gets the next round of a paused call, and our own. */
  hold(): void;
  /** Resolves when the old server is running no call. */
  idle(): Promise<void>;
  /** Resolves when, besides, none is paused to wait for the client. */
  drained(): Promise<void>;
  /** The server is gone or about to be. A crash on a probe for the era is no fault, and is not counted as one. */
  detach(reason: Failure, crashed: boolean): { crashedOnProbe: boolean };
  /** Resolves when the new server can take requests. */
  attach(server: Connection | HttpServer, signal: AbortSignal): Promise<void>;
  /** Ends a hold. With a failure there is no server, or only one whose code is out of date. */
  resume(failure: Failure | undefined, options?: { quiet: boolean }): void;
  phaseChanged(phase: Phase): void;
  reloadEnded(outcome: ReloadOutcome): void;
  /** What a caller can do about a failure. */
  remedy(): string;
}
