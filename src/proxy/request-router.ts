import { Failure, messageOf } from "../base/failure.ts";
import { formatBytes } from "../base/text.ts";
import type { JsonText } from "../jsonrpc/json-text.ts";
import { errorFor, METHOD_NOT_FOUND, type Notification, type Response, resultFor } from "../jsonrpc/message.ts";
import { Call } from "../mcp/client-link.ts";
import { eraOpenedBy, isProbe, refusesProbes } from "../mcp/era.ts";
import { BEFORE_INITIALIZED, type RequestKind, requestKindOf } from "../mcp/methods.ts";
import type { Launcher } from "../supervisor/interfaces.ts";
import type { Client } from "./client/client.ts";
import type { ClientRouter } from "./client/client-router.ts";
import type { ProxySettings } from "./context.ts";
import { MAX_HELD_BYTES, type QueuedMessage, RequestQueue } from "./request-queue.ts";
import type { CatalogCache } from "./upstream/catalog-cache.ts";
import type { PausedCalls } from "./upstream/paused-calls.ts";
import type { Probes } from "./upstream/probes.ts";
import type { UpstreamState } from "./upstream/state.ts";
import type { Upstream } from "./upstream/upstream.ts";

export interface RequestRouterParts {
  settings(): Readonly<ProxySettings>;
  state(): UpstreamState;
  clients: ClientRouter;
  catalog: CatalogCache;
  pausedCalls: PausedCalls;
  probes: Probes;
  checkFiles: Launcher["checkFiles"];
  timeoutFailure(): Failure | undefined;
  restartHint(): string;
}

/** What these messages need of the server: the most that any one needs. */
function kindOf(queued: QueuedMessage[]): RequestKind {
  const kinds = queued.map(
    ({ client, message }) => message instanceof Call && !client.isForOwnTool(message) && requestKindOf(message.method),
  );
  return kinds.includes("call") ? "call" : kinds.includes("read") ? "read" : undefined;
}

/** Takes each client's message towards the server: at once, or through the queue. */
export class RequestRouter {
  private readonly queue: RequestQueue;

  constructor(private readonly parts: RequestRouterParts) {
    const { settings, checkFiles } = parts;
    this.queue = new RequestQueue({
      isHolding: () => this.isHolding,
      dispatch: (client, message) => {
        try {
          return this.dispatch(client, message);
        } catch (error) {
          // Otherwise it would stay first in the queue, and block the rest.
          if (message instanceof Call)
            client.reject(message, new Failure(`The request could not be handled: ${messageOf(error)}`));
          return undefined;
        }
      },
      checkFiles: checkFiles && ((done, queued) => checkFiles(done, () => kindOf(queued))),
      timeoutMs: () => settings().holdMs,
      timeoutFailure: parts.timeoutFailure,
    });
  }

  request(client: Client, call: Call): void {
    const { clients, pausedCalls, probes, settings } = this.parts;
    if (!clients.era && isProbe(call.method, settings().era)) this.probe(client, call);
    else if (!clients.era && call.method === "ping") call.answer(resultFor(call.json, {}));
    else {
      clients.note(client, call);
      // A server that got the abandoned probe as well might take the connection for one of the other era.
      if (call.method === "initialize") probes.failAll(new Failure("The client went on to initialize."), client);
      const paused = pausedCalls.nextRound(call);
      // The next round of a paused call is not held, since a reload is waiting for that call to end.
      if (paused === "open") this.continuePausedCall(client, call);
      else if (paused) client.serverUnavailable(call, paused);
      else if (!this.isHolding || !this.handleWithoutQueue(client, call)) this.queue.push(client, call);
    }
  }

  notification(client: Client, notification: Notification): void {
    const { clients, state } = this.parts;
    const { method, json } = notification;
    if (method === "notifications/progress") this.sendAtOnce(clients.serverRequests.progress(json));
    else if (clients.outranks(client)) return;
    // The old server gets the end of its handshake even during a reload, so that it can still be asked for its lists.
    else if (method === "notifications/initialized" && state().upstream?.handshake.isHalfOpen)
      this.dispatch(client, notification);
    else this.queue.push(client, notification);
  }

  response(response: Response): void {
    this.sendAtOnce(this.parts.clients.serverRequests.answer(response));
  }

  /** Holds a request again that never reached the server. */
  resend(client: Client, call: Call): void {
    this.queue.push(client, call);
  }

  /** Answers the waiting requests that need no server. */
  answerWithoutServer(): void {
    const { clients, probes } = this.parts;
    if (!this.isHolding) return;
    probes.takeWhere((client, call) => client.answerDuringReload(call));
    const { primary } = clients;
    if (primary?.handshake.unanswered) primary.answerDuringReload(primary.handshake.unanswered);
    this.queue.takeWhere((client, call) => this.isHolding && this.handleWithoutQueue(client, call));
  }

  /** Sends on what was held, now that the reload is over. */
  resume(): void {
    const { primary } = this.parts.clients;
    const initialize = primary?.handshake.unanswered;
    if (primary && initialize) {
      this.queue.takeWhere((_, call) => call === initialize);
      this.dispatch(primary, initialize);
    }
    this.queue.release();
  }

  private get isHolding(): boolean {
    return this.parts.state().status === "reloading";
  }

  /** Says whether the call needs no place in the queue. The primary's `initialize` is not queued: it opens the new server. */
  private handleWithoutQueue(client: Client, call: Call): boolean {
    return client.answerDuringReload(call) || call === this.parts.clients.primary?.handshake.unanswered;
  }

  /** A client's progress and answers are never held: a call that waits for them would never drain. */
  private sendAtOnce(json: JsonText | undefined): void {
    if (json) this.parts.state().upstream?.send(json);
  }

  private probe(client: Client, call: Call): void {
    const state = this.parts.state();
    client.handshake.noteProbe();
    if (refusesProbes(this.parts.settings().era))
      client.answered(call, errorFor(call.json, METHOD_NOT_FOUND, "Method not found"));
    else if ("failure" in state) client.serverUnavailable(call, state.failure);
    else if (!this.isHolding || !client.answerDuringReload(call)) this.parts.probes.add(client, call, state.upstream);
  }

  private continuePausedCall(client: Client, call: Call): void {
    const request = client.translate(call, undefined);
    if (request) this.parts.state().upstream?.forward(client, call, request);
  }

  private dispatch(client: Client, message: Call | Notification): Promise<unknown> | undefined {
    const { catalog, clients } = this.parts;
    const state = this.parts.state();
    const { upstream } = state;
    if (upstream && clients.era && !BEFORE_INITIALIZED.has(message.method)) catalog.follow(upstream);
    if (!(message instanceof Call)) return void upstream?.handshake.notify(message);
    if (eraOpenedBy(message.method) && clients.answerJoining(client, message, upstream)) return undefined;
    const wait = client.prepare(message);
    if (wait) return wait;
    const request = client.translate(message, "failure" in state ? state.failure : undefined);
    if (!request) return undefined;
    message.translated = request;
    if (state.status === "down" || (state.status === "outdated" && !client.acceptsOutdated(message)))
      client.serverUnavailable(message, state.failure);
    else if (upstream) this.send(client, message, request, upstream);
    return undefined;
  }

  private send(client: Client, call: Call, request: JsonText, upstream: Upstream): void {
    if (upstream.handshake.lacks(call.method)) client.answered(call, resultFor(request, {}), upstream);
    else if (call.method === "subscriptions/listen") client.subscriptions.listen(call, upstream);
    else if ((upstream.link.wire.unsentBytes ?? 0) <= MAX_HELD_BYTES) upstream.forward(client, call, request);
    else {
      const message = `The server has stopped reading, and held requests are at their limit of ${formatBytes(MAX_HELD_BYTES)}.`;
      client.reject(call, new Failure(message, { remedy: `To start afresh, ${this.parts.restartHint()}.` }));
    }
  }
}
