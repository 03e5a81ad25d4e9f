import { Failure, messageOf } from "../../base/failure.ts";
import { PendingMap } from "../../base/pending-map.ts";
import { deferred, within } from "../../base/time.ts";
import type { JsonText } from "../../jsonrpc/json-text.ts";
import { errorFor, type Id, type Message, type Request, readMessage } from "../../jsonrpc/message.ts";
import type { Post } from "../../jsonrpc/post.ts";
import type { Wire, WireListener, WireOptions } from "../../jsonrpc/wire.ts";
import { type Connection, type Passthrough, Unreachable } from "../../mcp/connection.ts";
import { eraOf, eraOpenedBy, TRAITS } from "../../mcp/era.ts";
import { Channel } from "./channel.ts";
import { type Endpoint, publicUrl } from "./endpoint.ts";
import { Abort, HttpClient } from "./exchange.ts";
import { ConnectionFailure, NotReceived, safeExcerpt } from "./failures.ts";
import { ParamHeaders } from "./param-headers.ts";

const TRANSPORT_ERROR = -32000;
/** How long closing waits for unsent messages, and then for the session to be deleted. */
const CLOSE_TIMEOUT_MS = 1000;
/** How long the other requests of a lost session get, to show whether they had reached the server. */
const LAST_REQUESTS_MS = 1000;

export interface HttpConnectionOptions {
  /** Use the older transport without trying the newer. */
  sse?: boolean | undefined;
  /** Whether its owner opens a new session when this one is lost, and sends again what the server has not received. */
  isRenewed?: boolean;
  client?: Passthrough | undefined;
  /** Resolves when the server's process has turned out to be alive, whose end would explain a broken request better. */
  survives?(): Promise<unknown>;
}

/** One session with a server over HTTP. */
export class HttpConnection implements Connection {
  private readonly loss = deferred();
  readonly lost = this.loss.promise;
  private readonly end = deferred<Failure>();
  readonly ended = this.end.promise;
  private session:
    | ({ http: HttpClient; channel: Channel; headers: ParamHeaders; receive(json: JsonText): void } & Pick<
        WireListener,
        "failed"
      >)
    | undefined;
  private readonly running = new PendingMap<Id, { abort: Abort; method: string }>();
  private onSettled: (() => void) | undefined;
  private readonly sending = new Set<Promise<unknown>>();
  private lastProblem = "";
  private isLost = false;
  private closing: Promise<boolean> | undefined;

  constructor(
    private readonly endpoint: Endpoint,
    private readonly options: HttpConnectionOptions = {},
  ) {}

  readonly peer = (wireOptions: WireOptions, listener: WireListener): Wire => {
    const { endpoint, options } = this;
    const http = new HttpClient(endpoint, wireOptions);
    const channel = new Channel(http, options.sse, options.client, {
      message: (message, post) => this.deliver(message, post),
      noise: (text) => {
        this.lastProblem = `An event that is not JSON-RPC: ${safeExcerpt(endpoint, text)}`;
      },
      lost: (failure) => this.lose(failure),
    });
    const receive = (json: JsonText) => {
      wireOptions.trace?.("in", json);
      listener.json(json);
    };
    const headers = new ParamHeaders((...request) => channel.ask(...request));
    this.session = { http, channel, headers, receive, failed: listener.failed };
    return {
      send: (json) => {
        wireOptions.trace?.("out", json);
        this.forward(json, channel, headers);
      },
    };
  };

  silenceHint(): string {
    return silenceHintFor(this.endpoint);
  }

  evidence(): string {
    return this.lastProblem;
  }

  /** Ends the session at the server too. */
  close(): Promise<boolean> {
    this.closing ??= this.shutDown();
    return this.closing;
  }

  /** Drops its sockets without a word. */
  destroy(): void {
    this.closing ??= Promise.resolve(true);
    this.loss.resolve();
    this.end.resolve(new Failure("The connection was closed."));
    this.session?.http.close();
  }

  private async shutDown(): Promise<boolean> {
    await within(Promise.all(this.sending), CLOSE_TIMEOUT_MS);
    if (this.session && !this.isLost) await within(this.session.channel.endSession(), CLOSE_TIMEOUT_MS).catch(() => {});
    this.destroy();
    return true;
  }

  private async lose(failure: Failure): Promise<void> {
    if (this.isLost) return;
    this.isLost = true;
    this.loss.resolve();
    if (this.options.isRenewed) {
      const { promise, resolve } = deferred();
      this.onSettled = () => [...this.running.values()].every(({ method }) => isListen(method)) && resolve();
      this.onSettled();
      await within(promise, LAST_REQUESTS_MS);
    }
    this.end.resolve(failure);
    void this.close();
  }

  private deliver(message: Message, post?: Post): void {
    this.session?.receive(this.endpoint.secrets.hideIn(message).via(post));
  }

  private forward(line: JsonText, channel: Channel, headers: ParamHeaders): void {
    const message = readMessage(line);
    if (!message || this.closing) return;
    if (message.kind === "request") return void this.ask(message, headers);
    const cancels = message.kind === "notification" && message.method === "notifications/cancelled";
    const id = cancels ? (line.get("params", "requestId") as Id) : undefined;
    const cancelled = id === undefined ? undefined : this.running.take(id);
    if (cancelled) channel.forget(id as Id);
    cancelled?.abort.abort();
    // In the stateless era, closing the response is the whole cancellation.
    if (!cancels || TRAITS[eraOf(line)].hasSession) this.send(message, channel);
  }

  private async ask(request: Request, headers: ParamHeaders): Promise<void> {
    const { id, method } = request;
    const abort = new Abort();
    this.running.set(id, { abort, method });
    let json: JsonText;
    try {
      json = await headers.ask(request, abort);
    } catch (error) {
      if (abort.isAborted || this.closing) return;
      await this.fail(request, this.explain(error));
      if (!abort.isAborted) this.running.take(id);
      return this.onSettled?.();
    }
    this.running.take(id);
    this.deliver({ kind: "response", id, json });
    this.onSettled?.();
  }

  private async fail({ id, method, json }: Request, failure: Failure): Promise<void> {
    const { isRenewed, survives } = this.options;
    const isAway = failure instanceof Unreachable;
    const isOpening = eraOpenedBy(method) !== undefined;
    // If the other era's handshake is still running, it may yet succeed.
    const endsSession =
      isOpening || !isRenewed
        ? isAway || failure instanceof ConnectionFailure || (isOpening && this.running.size === 1)
        : failure instanceof NotReceived || (isAway && isListen(method));
    if (isAway && !(failure instanceof NotReceived)) await survives?.();
    if (endsSession) void this.lose(failure);
    if (isRenewed && !isOpening) {
      // Whoever holds requests while there is no session hears of the loss first.
      if (endsSession) await this.lost;
      const mayHaveRun = isAway && !endsSession;
      const told = mayHaveRun ? failure.withRemedy("It may have run, so it was not sent again.") : failure;
      this.session?.failed?.(id, told, failure instanceof NotReceived);
    } else if (!endsSession) this.session?.receive(errorFor(json, TRANSPORT_ERROR, failure.report));
  }

  private send(message: Message, channel: Channel): void {
    const sent = channel.send(message).catch((error) => {
      const failure = this.explain(error);
      const isFatal = failure instanceof Unreachable || failure instanceof ConnectionFailure;
      if (this.options.isRenewed ? failure instanceof NotReceived : isFatal) void this.lose(failure);
      else this.lastProblem = `A ${message.kind} was refused: ${failure.message} ${failure.evidence ?? ""}`.trim();
    });
    this.sending.add(sent);
    void sent.then(() => this.sending.delete(sent));
  }

  /** Our own failures hold no secrets. Node's may. */
  private explain(error: unknown): Failure {
    if (error instanceof Failure) return error;
    return new Failure(safeExcerpt(this.endpoint, messageOf(error)) ?? "Request failed");
  }
}

const isListen = (method: string) => method === "subscriptions/listen";

export const silenceHintFor = ({ url }: Endpoint): string =>
  `Check that ${publicUrl(url)} is an MCP endpoint, and that its server is not paused.`;
