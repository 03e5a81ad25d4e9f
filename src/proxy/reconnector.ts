import { Failure } from "../base/failure.ts";
import { type Deferred, deferred, sleep, unlessAborted } from "../base/time.ts";
import { SHUTDOWN_GRACE } from "../child/child.ts";
import { type Connection, type HttpServer, type Passthrough, Unreachable } from "../mcp/connection.ts";
import type { Relay } from "./relay.ts";

const RETRY_STEP_MS = 10;
const LONGEST_RETRY_MS = 250;
/** A session that is lost sooner than this counts as one more failed attempt. */
const SOUND_SESSION_MS = 1000;

/** The server, as the supervisor has last left it. */
export interface ServerState {
  isHeld: boolean;
  failure?: Failure | undefined;
  /** Whether the reload tells clients only of lists that have changed. */
  quiet: boolean;
  /** Set while an HTTP server takes connections. */
  http?: HttpServer | undefined;
}

/** Keeps a relay in a session with an HTTP server, which can be lost while the server's process lives. */
export class Reconnector {
  /** Why the last attempt has failed. */
  problem: Failure | undefined;
  private running: AbortController | undefined;
  private connection: Connection | undefined;
  /** Set until the attempts under way have ended in a session or a refusal. */
  private connecting: Deferred<void> | undefined;

  constructor(
    private readonly relay: Relay,
    private readonly server: () => ServerState,
    private readonly report: (message: string) => void,
    private readonly client?: Passthrough,
  ) {}

  /** Whether a session is worth opening unasked. Many clients never end theirs, so an idle one's waits for a request. */
  get isWanted(): boolean {
    return this.client?.isActive ?? true;
  }

  /** Opens a session unless there is one. After a refusal, each request tries again: it may have other credentials. */
  connect(): Promise<void> | undefined {
    const { http } = this.server();
    if (http && !this.running) {
      this.running = new AbortController();
      this.keepConnected(http, this.running.signal).catch(() => {});
    }
    return this.connecting?.promise;
  }

  /** Has the relay hold requests or let them go, whichever the server and the session allow. */
  update(): void {
    const { isHeld, failure, quiet } = this.server();
    if (isHeld || this.connecting) this.relay.hold();
    else this.relay.resume(failure ?? this.problem, { quiet });
  }

  /** Makes no more attempts, until `connect` is called. */
  stop(): void {
    this.running?.abort();
    this.connecting?.resolve();
    this.running = this.connecting = this.problem = undefined;
  }

  /** The client has left. */
  close(): void {
    this.stop();
    this.relay.detach(new Failure("The client has left."), false);
    void this.connection?.close(SHUTDOWN_GRACE);
  }

  private async keepConnected(server: HttpServer, signal: AbortSignal): Promise<void> {
    for (let attempts = 0; ; attempts++) {
      const [connection, startedAt] = [server.connect(this.client), performance.now()];
      this.connection = connection;
      this.beginConnecting();
      // At once, so that a request which comes back unsent is held.
      void connection.lost.then(() => signal.aborted || connection !== this.connection || this.beginConnecting());
      const attempt = new AbortController();
      const opened = this.relay.attach(connection, attempt.signal).then(() => {
        if (signal.aborted || connection !== this.connection) return connection.ended;
        if (this.problem) this.report("The session with the server is open again");
        this.endConnecting(undefined);
        return connection.ended;
      });
      const outcome = Promise.race([opened.catch(Failure.from), connection.ended]);
      const failure = await unlessAborted(outcome, signal).finally(() => attempt.abort());
      signal.throwIfAborted();
      this.connection = undefined;
      this.beginConnecting();
      this.relay.detach(failure, false);
      void connection.close(SHUTDOWN_GRACE);
      if (failure.message !== this.problem?.message) this.report(failure.message);
      this.problem = failure;
      if (!(failure instanceof Unreachable)) {
        this.running = undefined;
        return this.endConnecting(failure);
      }
      if (performance.now() - startedAt > SOUND_SESSION_MS) attempts = 0;
      await sleep(Math.min(attempts * RETRY_STEP_MS, LONGEST_RETRY_MS), signal);
      if (!this.isWanted) return this.stop();
    }
  }

  private beginConnecting(): void {
    if (this.connecting) return;
    this.connecting = deferred();
    this.update();
  }

  private endConnecting(problem: Failure | undefined): void {
    this.connecting?.resolve();
    this.connecting = undefined;
    this.problem = problem;
    this.update();
  }
}
