import { Failure } from "../base/failure.ts";
import { formatDuration, unlessAborted } from "../base/time.ts";
import type { Catalog } from "../catalog/catalog.ts";
import { sameJson } from "../jsonrpc/equality.ts";
import type { JsonText } from "../jsonrpc/json-text.ts";
import type { Notification } from "../jsonrpc/message.ts";
import type { Peer } from "../jsonrpc/wire.ts";
import type { Call } from "../mcp/client-link.ts";
import type { Connection } from "../mcp/connection.ts";
import { kindChangedBy } from "../mcp/methods.ts";
import type { Launcher } from "../supervisor/interfaces.ts";
import type { Supervisor } from "../supervisor/supervisor.ts";
import type { Client } from "./client/client.ts";
import { ClientRouter } from "./client/client-router.ts";
import { EditorClient, type EditorContext } from "./client/editor-client.ts";
import type { KnownLists } from "./client/known-lists.ts";
import { SharedEditor } from "./client/shared-editor.ts";
import { TerminalClient } from "./client/terminal-client.ts";
import type { ProxyContext } from "./context.ts";
import { RequestRouter } from "./request-router.ts";
import { shownName } from "./tools/names.ts";
import { RESTART_TOOL } from "./tools/restart-server.ts";
import { CatalogCache } from "./upstream/catalog-cache.ts";
import { PausedCalls } from "./upstream/paused-calls.ts";
import { Probes } from "./upstream/probes.ts";
import type { UpstreamState } from "./upstream/state.ts";
import { Upstream } from "./upstream/upstream.ts";

/** A server that has stopped reading must not keep `restart_server` from being read. */
const STALLED_SERVER_MS = 1000;

const CLIENT_KINDS = {
  editor: EditorClient,
  "shared editor": SharedEditor,
  terminal: TerminalClient,
  page: TerminalClient,
  check: TerminalClient,
};
export type ClientKind = keyof typeof CLIENT_KINDS;

/** What the proxy gives each of its relays. */
export interface RelayContext extends ProxyContext {
  supervisor: Supervisor;
  checkFiles: Launcher["checkFiles"];
  /** Called before each request. */
  needsServer(): void;
  /** Restarts the server, and throws if this relay cannot use the new one. */
  restart(force: boolean): Promise<void>;
  /** A failure with `message`, and with what is known of why there is no server yet. */
  notReady(message: string): Failure;
}

/** One connection to the server, made anew for each generation, and the clients that share it. */
export class Relay {
  private state: UpstreamState = { status: "reloading", upstream: undefined };
  private readonly clients = new ClientRouter();
  private readonly pausedCalls = new PausedCalls();
  private readonly probes = new Probes();
  private readonly catalog: CatalogCache;
  private readonly router: RequestRouter;
  private generation = 0;
  private isFirstStart = true;
  /** The lists that clients may still have, from the moment a new server replaces theirs until they are told. */
  private outdatedLists: Catalog | undefined;
  /** A new server's own list changes are dropped while it starts, since the reload's end announces them all. */
  private isReplacing = false;

  constructor(private readonly context: RelayContext) {
    const { settings, lastStart } = context;
    const { clients, pausedCalls, probes } = this;
    this.catalog = new CatalogCache(({ handshake: { description, speaksStateless } }, catalog) => {
      if (description) lastStart.saveSoon({ description, speaksStateless, catalog });
    });
    this.router = new RequestRouter({
      settings,
      state: () => this.state,
      clients,
      catalog: this.catalog,
      pausedCalls,
      probes,
      checkFiles: context.checkFiles,
      timeoutFailure: () => this.timeoutFailure(),
      restartHint: () => this.restartHint,
    });
  }

  get upstream(): Upstream | undefined {
    return this.state.upstream;
  }

  /** What each server is told in `initialize`. In the stateless era there is none: each request brings its own. */
  get handshakeCapabilities(): unknown {
    return this.clients.primary?.handshake.initialize?.json.getExact("params", "capabilities");
  }

  get lists(): Pick<CatalogCache, "current" | "beforeReload"> {
    return this.catalog;
  }

  get restartHint(): string {
    const { restartHint, devTools, prefix } = this.context.settings();
    const tool = shownName(RESTART_TOOL, prefix, this.catalog.current);
    return restartHint ?? (devTools === "none" ? "reconnect" : `call ${tool}`);
  }

  connect(kind: ClientKind, name: string, peer: Peer): Client {
    const client = new CLIENT_KINDS[kind](name, peer, this.clientContext);
    this.clients.add(client);
    return client;
  }

  /** Cancels the client's open requests. */
  disconnect(client: Client): void {
    this.clients.remove(client, this.state.upstream);
  }

  /** Answers every request that is still open. */
  close(): void {
    for (const { link } of this.clients.all) link.abandon();
  }

  /** What `restart_server` does and says. `known` is what its caller has seen of the lists. */
  async restart(force: boolean, known: KnownLists): Promise<string> {
    const { catalog, clients } = this;
    const startedAt = performance.now();
    const earlier = catalog.current;
    // The report's code loads while the server starts.
    const [, { restartReport }] = await Promise.all([this.context.restart(force), import("./tools/restart-report.ts")]);
    await catalog.refresh();
    const before = known.orElse(catalog.original ?? earlier);
    await catalog.awaitItemsOf(before);
    known.reported(catalog.current);
    const took = `${formatDuration(performance.now() - startedAt)} (${this.context.supervisor.lastTimes})`;
    return restartReport(before, catalog.current, took, {
      prefix: this.context.settings().prefix,
      era: clients.primary?.handshake.era,
      problems: [...catalog.problems.values()],
      ...clients.primary?.limits(this.state.upstream),
    });
  }

  hold(): void {
    this.state = { status: "reloading", upstream: this.state.upstream };
    queueMicrotask(() => this.router.answerWithoutServer());
  }

  async idle(): Promise<void> {
    await this.state.upstream?.idle();
  }

  async drained(): Promise<void> {
    // The first server's lists are what a restart's report compares with, so it is asked before it goes.
    await Promise.all([this.state.upstream?.drained(), !this.catalog.original && this.catalog.refresh()]);
  }

  detach(reason: Failure, crashed: boolean): { crashedOnProbe: boolean } {
    const { state, probes } = this;
    this.state =
      "failure" in state ? { status: "down", failure: state.failure } : { status: "reloading", upstream: undefined };
    this.catalog.unfollow();
    this.clients.serverRequests.cancelAll(reason.message);
    state.upstream?.close(reason);
    const crashedOnProbe = crashed && probes.size > 0;
    if (crashed) probes.failAll(reason);
    return { crashedOnProbe };
  }

  /** Resolves once a client has come and the server has its handshake. `limit` bounds the handshake alone. */
  async attach(connection: Connection, signal: AbortSignal, limit = (opening: Promise<void>) => opening) {
    const upstream = this.createUpstream(connection);
    this.state = { status: "reloading", upstream };
    this.isReplacing = upstream.generation > 1;
    this.clients.replaceDepartedPrimary();
    this.probes.sendAll(upstream);
    await unlessAborted(this.clients.whenOpened, signal);
    await limit(this.open(upstream));
    this.isReplacing = false;
  }

  resume(failure: Failure | undefined, { quiet } = { quiet: false }): void {
    const { upstream } = this.state;
    if (failure) this.state = upstream ? { status: "outdated", upstream, failure } : { status: "down", failure };
    else if (upstream) this.state = { status: "ready", upstream };
    this.isFirstStart = false;
    if (failure) this.probes.failAll(failure);
    else if (this.outdatedLists) void this.announce(this.outdatedLists, quiet);
    this.router.resume();
  }

  /** Gives a new server the primary client's handshake, and the state that clients had set up in the last one. */
  private async open(upstream: Upstream): Promise<void> {
    const { primary, listeners } = this.clients;
    if (!primary) return;
    const { unanswered } = primary.handshake;
    const deliver = (call: Call, response: JsonText) => primary.answered(call, response, upstream);
    const { isReplay } = await upstream.handshake.open(
      primary.handshake,
      unanswered && primary.wireIdOf(unanswered),
      deliver,
    );
    if (isReplay) {
      this.outdatedLists ??= this.catalog.current;
      await Promise.all(
        [...new Set([primary, ...listeners])].map(({ subscriptions }) => subscriptions.replay(upstream)),
      );
    } else if (unanswered) return; // The router follows the server's lists once the client has ended its handshake.
    if (!upstream.closed) this.catalog.follow(upstream);
  }

  /** Clients answer an announcement by listing, so a `quiet` reload, which a list set off, announces only a change. */
  private async announce(before: Catalog, quiet: boolean): Promise<void> {
    const { catalog } = this;
    this.outdatedLists = undefined;
    if (quiet) await catalog.refresh();
    if (quiet && sameJson(before, catalog.current)) return;
    for (const { subscriptions, link } of this.clients.listeners) subscriptions.announce(link);
  }

  private createUpstream(connection: Connection): Upstream {
    const { clients } = this;
    const upstream: Upstream = new Upstream(++this.generation, connection, this.context, this.pausedCalls, {
      request: (request) => clients.serverRequest(request, upstream),
      notification: (notification) => this.serverNotification(notification, upstream),
      errorWithoutId(error) {
        for (const { link } of clients.listeners) link.send(error);
      },
      envelope: () => clients.primary?.handshake.envelope(),
      backPressure: () => (upstream.closed ? undefined : clients.congestion()),
    });
    return upstream;
  }

  private serverNotification(notification: Notification, upstream: Upstream): void {
    const { clients } = this;
    const changed = kindChangedBy(notification.method);
    if (changed) this.catalog.changed(changed);
    if (changed && this.isReplacing) return;
    if (!clients.all.some(({ subscriptions }) => subscriptions.intercept(notification, upstream)))
      clients.serverNotification(notification, upstream);
  }

  private get clientContext(): EditorContext {
    const { clients, router } = this;
    return {
      ...this.context,
      catalog: this.catalog,
      request: (client, call) => {
        // If a terminal did the handshake, restart so that the server gets the editor's version and capabilities.
        if (clients.yieldTo(client))
          void this.context.supervisor.reload({
            kind: "request",
            cause: "Reloading: the client has connected",
            force: true,
          });
        this.context.needsServer();
        router.request(client, call);
      },
      notification: (client, notification) => router.notification(client, notification),
      response: (response) => router.response(response),
      resend: (client, call) => router.resend(client, call),
      backPressure: () => this.state.upstream?.link.wire.congestion?.(STALLED_SERVER_MS),
      primary: () => clients.primary,
      clients: () => clients.all,
      restart: (force, known) => this.restart(force, known),
      isFirstStart: () => this.isFirstStart,
      explainWait: (waitedMs) => this.explainWait(waitedMs),
      answerWithoutServer: () => router.answerWithoutServer(),
    };
  }

  private explainWait(waitedMs: number): Failure {
    if (this.context.supervisor.phase === "building") return new Failure("The server is still building.");
    if (this.context.supervisor.checkForDebugger()) return new Failure("The server is waiting for a debugger.");
    return this.context.notReady(`The server has not answered within ${formatDuration(waitedMs)}.`);
  }

  private timeoutFailure(): Failure | undefined {
    if (this.context.supervisor.checkForDebugger()) return undefined;
    const message = "The server is still not ready, so the request was not sent.";
    if (this.context.supervisor.phase !== "draining") return this.context.notReady(message);
    const way = this.restartHint === "reconnect" ? "reconnect" : `${this.restartHint} with force`;
    const remedy = `A reload is waiting for a call that is still open. To end that call, ${way}.`;
    return new Failure(message, { remedy });
  }
}
