import { Failure } from "../base/failure.ts";
import { deferred, formatDuration, TIMED_OUT, within } from "../base/time.ts";
import type { Peer } from "../jsonrpc/wire.ts";
import { type Connection, type HttpServer, lastOutput, type Passthrough } from "../mcp/connection.ts";
import type { Launcher, Phase, ReloadOutcome, SupervisorListener } from "../supervisor/interfaces.ts";
import { Supervisor } from "../supervisor/supervisor.ts";
import type { Client } from "./client/client.ts";
import type { KnownLists } from "./client/known-lists.ts";
import type { ProxyContext } from "./context.ts";
import { Reconnector, type ServerState } from "./reconnector.ts";
import { type ClientKind, Relay } from "./relay.ts";

interface Route {
  relay: Relay;
  reconnector: Reconnector;
}

const noLongerHttp = () => new Failure("The server no longer speaks HTTP.", { remedy: "Connect again." });

/**
 * Keeps clients attached while servers come and go. The supervisor drives it through each reload, and it passes each
 * step on to its relays: the shared one, and one for each client that has its own session with an HTTP server.
 */
export class ReloadProxy implements SupervisorListener {
  readonly supervisor: Supervisor;
  private state: ServerState = { isHeld: true, quiet: false };
  private server: Connection | HttpServer | undefined;
  private readonly shared: Route;
  private readonly own = new Map<Client, Route>();
  private resumed = deferred();
  private connections = 0;
  private starts = 0;
  /** Of the last HTTP server that was started. */
  serverUrl: URL | undefined;

  constructor(
    private readonly launcher: Launcher,
    private readonly context: ProxyContext,
  ) {
    const { settings, report, ring, events } = context;
    this.supervisor = new Supervisor(launcher, this, settings, report);
    this.shared = this.createRoute(undefined);
    ring.follow((newLines) => {
      const { log } = events.emit;
      if (log) for (const { stream, text } of newLines()) log({ stream, text });
    });
  }

  /** A transport brings a client here. With `passthrough`, it gets its own session with an HTTP server. */
  connect(kind: ClientKind, peer: Peer, passthrough?: Passthrough): Client {
    const route = passthrough ? this.createRoute(passthrough) : this.shared;
    const client = route.relay.connect(kind, `${kind.split(" ").at(-1)} ${++this.connections}`, peer);
    if (passthrough) this.own.set(client, route);
    if (passthrough && this.state.failure) route.reconnector.update();
    return client;
  }

  /** Opens the session of a client that has begun to listen, if a reload has left it closed. */
  wake(client: Client): void {
    this.own.get(client)?.reconnector.connect();
  }

  /** Cancels the client's open requests. */
  disconnect(client: Client): void {
    const route = this.own.get(client);
    this.own.delete(client);
    (route ?? this.shared).relay.disconnect(client);
    route?.reconnector.close();
  }

  /** For an HTTP request that is no message of a session: waits like a call, and gives the server or the reason. */
  async currentServer(): Promise<HttpServer | Failure> {
    const { checkFiles } = this.launcher;
    if (checkFiles) await new Promise<void>((done) => checkFiles(done, () => "call"));
    const deadline = performance.now() + this.context.settings().holdMs;
    while (this.state.isHeld)
      if ((await within(this.resumed.promise, deadline - performance.now())) === TIMED_OUT) break;
    const { isHeld, failure, http } = this.state;
    return (!isHeld && (failure ?? http)) || this.notReady("The server is still not ready.", this.shared);
  }

  async close(): Promise<void> {
    for (const { reconnector } of this.routes) reconnector.stop();
    this.state = { isHeld: true, quiet: false };
    await this.supervisor.close();
    for (const { relay } of this.routes) relay.close();
  }

  /** What `restart_server` does and says. `known` is what its caller has seen of the lists. */
  restart(force: boolean, known: KnownLists): Promise<string> {
    return this.shared.relay.restart(force, known);
  }

  get handshakeCapabilities(): unknown {
    return this.shared.relay.handshakeCapabilities;
  }

  get lists(): Relay["lists"] {
    return this.shared.relay.lists;
  }

  /** Why calls fail, while they do. */
  get failure(): Failure | undefined {
    return this.state.failure ?? this.shared.reconnector.problem;
  }

  remedy(): string {
    const bySaving = this.context.settings().watching ? "save a watched file or " : "";
    return `Fix the error, then ${bySaving}${this.shared.relay.restartHint}.`;
  }

  phaseChanged(phase: Phase): void {
    this.context.events.emit.phase?.({ phase, at: performance.now() });
  }

  reloadEnded(outcome: ReloadOutcome): void {
    this.context.events.emit.reload?.(outcome);
  }

  hold(): void {
    this.state = { isHeld: true, quiet: false, http: this.state.http };
    for (const { relay } of this.routes) relay.hold();
  }

  async idle(): Promise<void> {
    await Promise.all(this.routes.map(({ relay }) => relay.idle()));
  }

  async drained(): Promise<void> {
    await Promise.all(this.routes.map(({ relay }) => relay.drained()));
  }

  detach(reason: Failure, crashed: boolean): { crashedOnProbe: boolean } {
    const isHttp = this.server !== undefined && "connect" in this.server;
    this.server = undefined;
    this.state = { ...this.state, http: undefined };
    const outcomes = this.routes.map(({ relay, reconnector }) => {
      reconnector.stop();
      return relay.detach(reason, crashed);
    });
    return { crashedOnProbe: !isHttp && outcomes.some(({ crashedOnProbe }) => crashedOnProbe) };
  }

  async attach(server: Connection | HttpServer, signal: AbortSignal): Promise<void> {
    this.server = server;
    // A first launch may be installing its dependencies, so it is waited for however long it takes.
    const limitMs = ++this.starts === 1 ? Number.POSITIVE_INFINITY : this.context.settings().restartTimeout;
    const limit = async (start: Promise<void>) => {
      if ((await this.supervisor.withinUnlessDebugging(start, limitMs, signal)) !== TIMED_OUT) return;
      const message = `The server did not answer within ${formatDuration(limitMs)} (--restart-timeout).`;
      throw this.notReady(message, this.shared);
    };
    if (!("connect" in server)) {
      // Now, since this start waits for a client, which may be one of these when it has connected again.
      for (const { relay } of this.own.values()) relay.resume(noLongerHttp());
      return this.shared.relay.attach(server, signal, limit);
    }
    this.serverUrl = server.url;
    await limit(server.ready);
    if (this.server !== server) return;
    this.state = { ...this.state, http: server };
    for (const { reconnector } of this.routes) if (reconnector.isWanted) reconnector.connect();
  }

  resume(failure: Failure | undefined, { quiet } = { quiet: false }): void {
    const { http } = this.state;
    this.state = { isHeld: false, failure, quiet, http };
    this.shared.reconnector.update();
    for (const { relay, reconnector } of this.own.values()) {
      if (http || failure) reconnector.update();
      else relay.resume(noLongerHttp());
    }
    this.resumed.resolve();
    this.resumed = deferred();
  }

  private get routes(): Route[] {
    return [this.shared, ...this.own.values()];
  }

  private createRoute(passthrough: Passthrough | undefined): Route {
    const { context, supervisor } = this;
    const relay = new Relay({
      ...context,
      supervisor,
      checkFiles: this.launcher.checkFiles,
      needsServer: () => reconnector.connect(),
      restart: (force) => this.restartFor(route, force),
      notReady: (message) => this.notReady(message, route),
    });
    const report = (message: string) => context.report(passthrough ? "debug" : "notice", message);
    const reconnector: Reconnector = new Reconnector(relay, () => this.state, report, passthrough);
    const route: Route = { relay, reconnector };
    return route;
  }

  private async restartFor({ reconnector }: Route, force: boolean): Promise<void> {
    let failure = await this.supervisor.reload({ kind: "request", cause: "Reloading: a restart was requested", force });
    const connecting = !failure && reconnector.connect();
    if (connecting && (await within(connecting, this.context.settings().restartTimeout)) === TIMED_OUT)
      failure = new Failure("The server has not answered its handshake.");
    failure = reconnector.problem ?? failure;
    if (failure) throw new Failure(`Failed to restart child server: ${failure.report}`);
  }

  private notReady(message: string, { relay, reconnector: { problem } }: Route): Failure {
    const { server } = this;
    const wire = relay.upstream?.link.wire;
    if (problem) return new Failure(`${message} ${problem.message}`, problem);
    return new Failure(message, server && { evidence: lastOutput(server, wire), remedy: server.silenceHint(wire) });
  }
}
