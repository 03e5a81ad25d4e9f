import type { IncomingMessage } from "node:http";
import type { EventSourceMessage } from "eventsource-parser";
import { Failure } from "../../base/failure.ts";
import { PendingMap } from "../../base/pending-map.ts";
import { sleep, TIMED_OUT, within } from "../../base/time.ts";
import { type JsonText, joined } from "../../jsonrpc/json-text.ts";
import { type Id, idSource, type Message, type Request } from "../../jsonrpc/message.ts";
import type { HeaderMap, Post, ResponseHead } from "../../jsonrpc/post.ts";
import { type Passthrough, Unreachable } from "../../mcp/connection.ts";
import { eraOpenedBy, MISSING_CAPABILITY, UNSUPPORTED_VERSION } from "../../mcp/era.ts";
import { RUNS_CODE } from "../../mcp/methods.ts";
import { HEADER_MISMATCH, routingHeaders } from "../../mcp/routing-headers.ts";
import { publicUrl } from "./endpoint.ts";
import { type Abort, bytesOf, type HttpClient, isEventStream } from "./exchange.ts";
import { brokenOff, ConnectionFailure, foreignEndpoint, HttpStatusError, NotReceived, noAnswer } from "./failures.ts";
import { isAsPosted } from "./param-headers.ts";
import { errorIn, jsonIn, messagesIn } from "./read-body.ts";

const STATELESS_ERRORS: unknown[] = [HEADER_MISMATCH, MISSING_CAPABILITY, UNSUPPORTED_VERSION];
const OLDER_TRANSPORT_STATUSES = [400, 404, 405];
/** An event stream that names no endpoint in this time is not the older transport. */
const ENDPOINT_WAIT_MS = 5000;
/** Some servers send the headers of their event stream only with its first event. */
const LISTENING_WAIT_MS = 500;
const DEFAULT_RETRY_MS = 1000;
const POST_HEADERS = { "content-type": "application/json", accept: "application/json, text/event-stream" };

export interface ChannelListener {
  /** A request or a notification of the server's, and the client's request on whose stream it came. */
  message(message: Message, post: Post | undefined): void;
  /** An event that is not JSON-RPC. */
  noise(text: string): void;
  lost(failure: Failure): void;
}

/** Requests and their answers over Streamable HTTP, or over the older SSE transport if that is all the server has. */
export class Channel {
  /** The session's id and the protocol version from the handshake, sent with every later request. */
  private readonly sessionHeaders: HeaderMap = {};
  private readonly pending = new PendingMap<Id | null, (response: JsonText) => void>();
  /** The URL to post to, once the older SSE transport is in use. */
  private sseUrl: URL | undefined;
  private sseAttempt: Promise<void> | undefined;
  private ready: Promise<unknown> | undefined;
  private listening: Promise<unknown> | undefined;

  constructor(
    private readonly http: HttpClient,
    sse: boolean | undefined,
    private readonly client: Passthrough | undefined,
    private readonly listener: ChannelListener,
  ) {
    if (sse) this.ready = this.switchToSse(Number.POSITIVE_INFINITY);
    this.ready?.catch(listener.lost);
  }

  /** Gives the whole response, which may be an error. An abort closes the request's own stream. */
  async ask(request: Request, abort: Abort, headers?: HeaderMap): Promise<JsonText> {
    await this.ready;
    // A server drops its own requests, such as for sampling, while the event stream is not open.
    if (RUNS_CODE.has(request.method)) await this.listening;
    const wasStreamable = !this.sseUrl;
    let own: unknown;
    // Once it is cancelled, its id may be another request's.
    const isOpen = () => this.pending.get(request.id) === own;
    try {
      const response = await new Promise<JsonText>((resolve, reject) => {
        own = resolve;
        this.pending.set(request.id, resolve);
        this.postRequest(request, abort, headers, isOpen).catch(reject);
      });
      const version = request.method === "initialize" && response.get("result", "protocolVersion");
      if (typeof version === "string") this.sessionHeaders["mcp-protocol-version"] = version;
      return response;
    } catch (error) {
      if (isOpen()) this.forget(request.id);
      if (!(error instanceof HttpStatusError)) throw error;
      const answer = errorIn(error.body);
      if (wasStreamable && eraOpenedBy(request.method) && !STATELESS_ERRORS.includes(answer?.get("error", "code"))) {
        if (request.method === "initialize" && OLDER_TRANSPORT_STATUSES.includes(error.status)) {
          this.sseAttempt ??= this.switchToSse(ENDPOINT_WAIT_MS).catch((failure) => {
            if (failure instanceof ConnectionFailure || failure instanceof Unreachable) throw failure;
          });
        }
        await this.sseAttempt;
        if (this.sseUrl) return this.ask(request, abort, headers);
      }
      if (!answer) throw error;
      return answer.with(["id"], idSource(request.json));
    }
  }

  forget(id: Id): void {
    this.pending.take(id);
  }

  /** Sends a notification or a response. */
  send(message: Message): Promise<unknown> {
    const sent = this.post(message).then((response) => response.resume());
    if (message.kind === "notification" && message.method === "notifications/initialized") {
      // Later requests wait for this one, since separate POSTs may arrive out of order.
      this.ready = sent.then(
        () => this.sseUrl || this.listen(),
        () => {},
      );
    }
    return sent;
  }

  async endSession(): Promise<void> {
    if (this.sessionHeaders["mcp-session-id"]) (await this.request("DELETE")).resume();
  }

  private request(method: string, own?: HeaderMap, abort?: Abort): Promise<IncomingMessage> {
    return this.http.request({ method, headers: { ...this.client?.headers, ...this.sessionHeaders, ...own }, abort });
  }

  private post(message: Message, abort?: Abort, extra?: HeaderMap): Promise<IncomingMessage> {
    const { client } = this;
    const { parts, post } = message.json;
    const own = client && message.kind === "request" && post?.isOpen ? post : undefined;
    const isPosted = isAsPosted(message.json);
    // Of several objects, V8 copies much quicker by `assign` than by spreading.
    const headers: HeaderMap = Object.assign(
      {},
      own && isPosted ? undefined : client?.headers,
      this.sessionHeaders,
      POST_HEADERS,
      isPosted ? own?.headers : routingHeaders(message),
      extra,
    );
    const isOpening = message.kind === "request" && eraOpenedBy(message.method);
    const onHead = (head: ResponseHead) => (own ? own.mirror(head) : isOpening && client?.refuse(head));
    const body = joined(parts);
    return this.http.request({ method: "POST", url: this.sseUrl, headers, body, abort, onHead: client && onHead });
  }

  private openStream(abort?: Abort, lastId?: string): Promise<IncomingMessage> {
    const headers = { accept: "text/event-stream", ...(lastId && { "last-event-id": lastId }) };
    return this.request("GET", headers, abort);
  }

  /** Posts a request, and fails if its response ends while it `isOpen`. */
  private async postRequest(request: Request, abort: Abort, headers: HeaderMap | undefined, isOpen: () => boolean) {
    const { http } = this;
    const response = await this.post(request, abort, headers);
    if (this.sseUrl) return void response.resume();
    const session = request.method === "initialize" && response.headers["mcp-session-id"];
    if (session) this.sessionHeaders["mcp-session-id"] = String(session);
    const { post } = request.json;
    let body: Buffer | undefined;
    if (isEventStream(response)) {
      await this.readStream(response, abort, post, (lastId) => Boolean(lastId) && isOpen()).catch((error) => {
        // Only the attempt to resume has not been received. The request itself has.
        throw error instanceof NotReceived ? new Unreachable(error.message) : error;
      });
    } else {
      body = await http.readBytes(response);
      this.receive(messagesIn(jsonIn(body)), post);
    }
    if (!isOpen()) return;
    if (!body?.length || !response.complete) throw brokenOff(http.endpoint);
    const error = errorIn(body.toString());
    if (!error) throw noAnswer(http.endpoint, body.toString());
    this.pending.take(request.id)?.(error.with(["id"], idSource(request.json)));
  }

  /** Reads an event stream, and opens it again after its last event for as long as `resumes` says. */
  private async readStream(
    response: IncomingMessage,
    abort: Abort | undefined,
    post: Post | undefined,
    resumes: (lastId?: string) => boolean,
  ): Promise<void> {
    let lastId: string | undefined;
    let retryMs = DEFAULT_RETRY_MS;
    while (isEventStream(response)) {
      await this.http.readEvents(response, {
        onRetry(ms) {
          retryMs = ms;
        },
        onEvent: (event) => {
          lastId = event.id ?? lastId;
          this.receiveEvent(event, post);
        },
      });
      if (!resumes(lastId) || this.http.isClosed) return;
      const resumed = response.complete && post?.suspend(retryMs);
      await (resumed ? within(resumed, retryMs) : sleep(retryMs));
      response = await this.openStream(abort, lastId);
    }
    response.destroy();
  }

  /** Opens the stream on which a server may send messages of its own. It need not offer one. */
  private listen(): void {
    const opened = this.openStream();
    this.listening = within(opened, LISTENING_WAIT_MS).catch(() => {});
    const onEnd = (error: unknown) => error instanceof NotReceived && this.listener.lost(error);
    opened.then((response) => this.readStream(response, undefined, undefined, () => true).catch(onEnd)).catch(() => {});
  }

  private receiveEvent(event: EventSourceMessage, post?: Post): void {
    if ((event.event ?? "message") !== "message" || event.data === "") return;
    const messages = messagesIn(jsonIn(bytesOf(event)));
    if (messages.length === 0) this.listener.noise(bytesOf(event).toString());
    this.receive(messages, post);
  }

  private receive(messages: Message[], post: Post | undefined): void {
    for (const message of messages) {
      if (message.kind === "response") this.pending.take(message.id)?.(message.json);
      else this.listener.message(message, post);
    }
  }

  private async switchToSse(timeoutMs: number): Promise<void> {
    const { endpoint } = this.http;
    const where = publicUrl(endpoint.url);
    const notSse = new Failure(`${where} does not serve the SSE transport.`);
    const named = new Promise<URL>((resolve, reject) => {
      const onEvent = (event: EventSourceMessage) => {
        if (event.event !== "endpoint") return this.receiveEvent(event);
        const url = new URL(bytesOf(event).toString(), endpoint.url);
        if (url.host === this.client?.headers.host) url.host = endpoint.url.host;
        if (url.origin !== endpoint.url.origin) throw foreignEndpoint(endpoint, url);
        resolve(url);
      };
      this.openStream()
        .then(async (response) => {
          if (isEventStream(response)) await this.http.readEvents(response, { onEvent });
          throw this.sseUrl ? new Unreachable(`${where} closed its event stream.`) : notSse;
        })
        .catch((error) => (this.sseUrl ? this.listener.lost(Failure.from(error)) : reject(error)));
    });
    const url = await within(named, timeoutMs);
    if (url === TIMED_OUT) throw notSse;
    this.sseUrl = url;
  }
}
