import { deferred } from "../../base/time.ts";
import type { JsonText } from "../../jsonrpc/json-text.ts";
import { errorFor, METHOD_NOT_FOUND, type Notification, type Request, resultFor } from "../../jsonrpc/message.ts";
import type { Call } from "../../mcp/client-link.ts";
import { type Era, eraOpenedBy } from "../../mcp/era.ts";
import { PROGRESS_TOKEN_PREFIX } from "../../mcp/methods.ts";
import type { Upstream } from "../upstream/upstream.ts";
import type { Client } from "./client.ts";
import { ServerRequests } from "./server-requests.ts";

/**
 * The connected clients, and which of them gets what the server says unasked. A server on stdio has only one
 * connection, so it gets the handshake of one client, the primary, and the others share its session.
 */
export class ClientRouter {
  readonly serverRequests = new ServerRequests();
  private readonly clients = new Set<Client>();
  /** It stays after it has disconnected, because the server still has its handshake. */
  primary: Client | undefined;
  private opening = deferred();

  get all(): Client[] {
    return [...this.clients];
  }

  get listeners(): Client[] {
    return this.all.filter((client) => client.isListening);
  }

  /** Resolves when there is a primary client. */
  get whenOpened(): Promise<void> {
    return this.opening.promise;
  }

  /** The era of the server's session, once there is one. */
  get era(): Era | undefined {
    return this.primary?.handshake.era;
  }

  add(client: Client): void {
    this.clients.add(client);
  }

  remove(client: Client, upstream: Upstream | undefined): void {
    this.clients.delete(client);
    client.link.cancelAll();
    for (const error of this.serverRequests.abandonedBy(client.link)) upstream?.send(error);
  }

  /** Learns from a request. The first client to make one becomes the primary. */
  note(client: Client, call: Call): void {
    if (!this.era) this.primary = client;
    client.handshake.note(call);
    this.opening.resolve();
  }

  /** Whether the primary's session matters more than this client's. */
  outranks(client: Client): boolean {
    return this.primary !== undefined && this.primary.priority > client.priority;
  }

  /** Forgets a primary of lower priority than `client`, and says whether there was one. The server must then restart. */
  yieldTo(client: Client): boolean {
    if (!this.primary || this.primary.priority >= client.priority) return false;
    this.forgetPrimary();
    return true;
  }

  /** Answers the opening of a client that joins the session, from what the server told the primary. Says if it did. */
  answerJoining(client: Client, call: Call, upstream: Upstream | undefined): boolean {
    const { era, primary } = this;
    // An editor that we answer for keeps its handshake. Otherwise the mended server may want the other era's.
    if (!upstream && !client.isListening && !this.outranks(client) && !primary?.handshake.advertised)
      this.forgetPrimary();
    // A terminal sends both eras' openings to a slow server. An old server may exit on the second, so it is answered here.
    const isOwn = client === primary && (client.isListening || call === client.handshake.unanswered);
    if (!upstream || !era || isOwn) return false;
    const response =
      eraOpenedBy(call.method) === era ? upstream.handshake.describeTo(call) : client.joinOtherEra(call, upstream, era);
    if (response) client.answered(call, response, upstream);
    return response !== undefined;
  }

  serverRequest(request: Request, upstream: Upstream): void {
    const canAnswer = (client: Client) => !client.isListening || client.handshake.hasSession || client === this.primary;
    // Roots last beyond one call, so a terminal must not answer for an editor.
    const client =
      (request.method === "roots/list" ? this.listeners.find(canAnswer) : undefined) ??
      this.concerned(upstream).findLast(canAnswer) ??
      this.callers.at(-1);
    const json = client?.view(request, latestCallOf(client, upstream));
    if (client && json) this.serverRequests.relay({ ...request, json }, client.link);
    else if (request.method === "ping") upstream.send(resultFor(request.json, {}));
    else if (request.method === "roots/list") upstream.send(resultFor(request.json, { roots: [] }));
    else upstream.send(errorFor(request.json, METHOD_NOT_FOUND, "No client is attached to this session"));
  }

  serverNotification(notification: Notification, upstream: Upstream): void {
    const { method, json } = notification;
    if (method === "notifications/cancelled") return void this.serverRequests.cancel(json);
    const isLog = method === "notifications/message";
    const isForCallers = method === "notifications/progress" && isForTerminal(json);
    for (const client of isLog ? this.concerned(upstream) : isForCallers ? this.callers : this.listeners) {
      const seen = client.view(notification, isLog ? latestCallOf(client, upstream) : undefined);
      if (seen) client.link.send(seen);
    }
  }

  /** Something to wait for while a listener is behind with its reading. */
  congestion(): Promise<unknown> | undefined {
    for (const client of this.clients) {
      const wait = client.isListening && client.link.wire.congestion?.();
      if (wait) return wait;
    }
    return undefined;
  }

  /** Before a new server is opened: a primary that has left gives its place to an editor that has not. */
  replaceDepartedPrimary(): void {
    if (!this.primary || this.clients.has(this.primary)) return;
    const { era } = this;
    this.primary = this.listeners.find(({ handshake }) => handshake.era === era) ?? this.primary;
  }

  /** Those that get only what belongs to their own calls. */
  private get callers(): Client[] {
    return this.all.filter((client) => !client.isListening && client.handshake.era);
  }

  /** A message does not say which call it belongs to, so it concerns those with open calls, or else the listeners. */
  private concerned(upstream: Upstream): Client[] {
    const calling = new Set(upstream.calls.map(([, caller]) => caller as Client));
    const isCalling = (client: Client) => calling.has(client);
    const listeners = [...calling].filter((client) => client.isListening);
    return calling.size > 0 ? [...this.callers.filter(isCalling), ...listeners] : this.listeners;
  }

  private forgetPrimary(): void {
    if (this.primary) this.opening = deferred();
    this.primary = undefined;
  }
}

const latestCallOf = (client: Client, { calls }: Upstream) => calls.findLast(([, caller]) => caller === client)?.[0];

const isForTerminal = (progress: JsonText) =>
  progress.source("params", "progressToken")?.startsWith(`"${PROGRESS_TOKEN_PREFIX}`);
