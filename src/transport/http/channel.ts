import { setMaxListeners } from "node:events";
import type { IncomingMessage } from "node:http";
import type { EventSourceMessage } from "eventsource-parser";
import { Failure } from "../../base/failure.ts";
import { sleep, TIMED_OUT, unlessAborted, within } from "../../base/time.ts";
import type { JsonText } from "../../jsonrpc/json-text.ts";
import { type Id, idSource, type Message, type Request } from "../../jsonrpc/message.ts";
import { eraOpenedBy, UNSUPPORTED_VERSION } from "../../mcp/era.ts";
import { RUNS_CODE } from "../../mcp/methods.ts";
import { type Endpoint, publicUrl } from "./endpoint.ts";
import { type HttpRequest, httpRequest, isEventStream, readBody, readEvents } from "./exchange.ts";
import { ConnectionFailure, foreignEndpoint, HttpStatusError, noAnswer } from "./failures.ts";
import { HEADER_MISMATCH, routingHeaders } from "./param-headers.ts";
import { errorIn, messagesIn } from "./read-body.ts";

const MISSING_CAPABILITY = -32021;
const STATELESS_ERRORS: unknown[] = [HEADER_MISMATCH, MISSING_CAPABILITY, UNSUPPORTED_VERSION];
const OLDER_TRANSPORT_STATUSES = [400, 404, 405];
/** An event stream that names no endpoint in this time is not the older transport. */
const ENDPOINT_WAIT_MS = 5000;
/** Some servers send the headers of their event stream only with its first event. */
const LISTENING_WAIT_MS = 500;
const DEFAULT_RETRY_MS = 1000;

export interface ChannelListener {
  /** A request or a notification of the server's. */
  message(message: Message): void;
  /** An event that is not JSON-RPC. */
  noise(text: string): void;
  lost(failure: Failure): void;
}

/** Requests and their answers over Streamable HTTP, or over the older SSE transport if that is all the server has. */
export class Channel {
  private readonly closed = new AbortController();
  /** The session's id and the protocol version from the handshake, sent with every later request. */
  private readonly sessionHeaders: Record<string, string> = {};
  private readonly pending = new Map<Id | null, (response: JsonText) => void>();
  /** The URL to post to, once the older SSE transport is in use. */
  private sseUrl: URL | undefined;
  private sseAttempt: Promise<void> | undefined;
  private ready: Promise<unknown> | undefined;
  private listening: Promise<unknown> | undefined;

  constructor(
    private readonly endpoint: Endpoint,
    sse: boolean,
    private readonly listener: ChannelListener,
  ) {
    setMaxListeners(0, this.closed.signal);
    if (sse) this.ready = this.switchToSse(Number.POSITIVE_INFINITY);
    this.ready?.catch(listener.lost);
  }

  /** Gives the whole response, which may be an error. An abort closes the request's own stream. */
  async ask(request: Request, signal: AbortSignal, headers: Record<string, string> = {}): Promise<JsonText> {
    await this.ready;
    // A server drops its own requests, such as for sampling, while the event stream is not open.
    if (RUNS_CODE.has(request.method)) await this.listening;
    const wasStreamable = !this.sseUrl;
    try {
      const answered = new Promise<JsonText>((resolve, reject) => {
        this.pending.set(request.id, resolve);
        this.postRequest(request, signal, headers).catch(reject);
      });
      const response = await unlessAborted(answered, signal).finally(() => this.pending.delete(request.id));
      const version = request.method === "initialize" && response.get("result", "protocolVersion");
      if (typeof version === "string") this.sessionHeaders["mcp-protocol-version"] = version;
      return response;
    } catch (error) {
      if (!(error instanceof HttpStatusError)) throw error;
      const answer = errorIn(error.body);
      if (wasStreamable && eraOpenedBy(request.method) && !STATELESS_ERRORS.includes(answer?.get("error", "code"))) {
        if (request.method === "initialize" && OLDER_TRANSPORT_STATUSES.includes(error.status)) {
          this.sseAttempt ??= this.switchToSse(ENDPOINT_WAIT_MS).catch((failure) => {
            if (failure instanceof ConnectionFailure) throw failure;
          });
        }
        await this.sseAttempt;
        if (this.sseUrl) return this.ask(request, signal, headers);
      }
      if (!answer) throw error;
      return answer.with(["id"], idSource(request.json));
    }
  }

  /** Sends a notification or a response. */
  send(message: Message): Promise<unknown> {
    const sent = this.post(message, this.closed.signal).then((response) => response.resume());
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
    if (this.sessionHeaders["mcp-session-id"]) (await this.sendHttp("DELETE", {})).resume();
  }

  close(): void {
    this.closed.abort();
  }

  private sendHttp(method: HttpRequest["method"], own: HttpRequest["headers"], rest: Partial<HttpRequest> = {}) {
    const defaults = { url: this.endpoint.url, signal: this.closed.signal };
    const headers = { ...this.sessionHeaders, ...own };
    return httpRequest(this.endpoint, { ...defaults, ...rest, method, headers });
  }

  private post(message: Message, signal: AbortSignal, headers: Record<string, string> = {}) {
    const types = { "content-type": "application/json", accept: "application/json, text/event-stream" };
    const rest = { url: this.sseUrl ?? this.endpoint.url, body: Buffer.concat(message.json.parts), signal };
    return this.sendHttp("POST", { ...types, ...routingHeaders(message), ...headers }, rest);
  }

  private openStream(signal: AbortSignal, lastId?: string) {
    const headers = { accept: "text/event-stream", ...(lastId && { "last-event-id": lastId }) };
    return this.sendHttp("GET", headers, { signal });
  }

  /** Posts a request, and fails if its response ends without the answer. */
  private async postRequest(request: Request, signal: AbortSignal, headers: Record<string, string>): Promise<void> {
    const response = await this.post(request, signal, headers);
    if (this.sseUrl) return void response.resume();
    const session = request.method === "initialize" && response.headers["mcp-session-id"];
    if (session) this.sessionHeaders["mcp-session-id"] = String(session);
    const isOpen = () => this.pending.has(request.id);
    let body = "";
    if (isEventStream(response)) await this.readStream(response, signal, (lastId) => Boolean(lastId) && isOpen());
    else {
      body = await readBody(this.endpoint, response);
      this.receive(messagesIn(body));
    }
    if (!isOpen()) return;
    const error = errorIn(body);
    if (!error) throw noAnswer(this.endpoint, body);
    this.pending.get(request.id)?.(error.with(["id"], idSource(request.json)));
  }

  /** Reads an event stream, and opens it again after its last event for as long as `resumes` says. */
  private async readStream(response: IncomingMessage, signal: AbortSignal, resumes: (lastId?: string) => boolean) {
    let lastId: string | undefined;
    let retryMs = DEFAULT_RETRY_MS;
    while (isEventStream(response)) {
      await readEvents(this.endpoint, response, {
        onRetry(ms) {
          retryMs = ms;
        },
        onEvent: (event) => {
          lastId = event.id ?? lastId;
          this.receiveEvent(event);
        },
      });
      if (!resumes(lastId)) return;
      await sleep(retryMs, signal);
      response = await this.openStream(signal, lastId);
    }
    response.destroy();
  }

  /** Opens the stream on which a server may send messages of its own. It need not offer one. */
  private listen(): void {
    const { signal } = this.closed;
    const opened = this.openStream(signal);
    this.listening = within(opened, LISTENING_WAIT_MS).catch(() => {});
    opened.then((response) => this.readStream(response, signal, () => true)).catch(() => {});
  }

  private receiveEvent({ event = "message", data }: EventSourceMessage): void {
    if (event !== "message" || data === "") return;
    const messages = messagesIn(data);
    if (messages.length === 0) this.listener.noise(data);
    this.receive(messages);
  }

  private receive(messages: Message[]): void {
    for (const message of messages) {
      if (message.kind !== "response") this.listener.message(message);
      else {
        this.pending.get(message.id)?.(message.json);
        this.pending.delete(message.id);
      }
    }
  }

  private async switchToSse(timeoutMs: number): Promise<void> {
    const { endpoint } = this;
    const where = publicUrl(endpoint.url);
    const notSse = new Failure(`${where} does not serve the SSE transport.`);
    const named = new Promise<URL>((resolve, reject) => {
      const onEvent = (event: EventSourceMessage) => {
        if (event.event !== "endpoint") return this.receiveEvent(event);
        const url = new URL(event.data, endpoint.url);
        if (url.origin !== endpoint.url.origin) throw foreignEndpoint(endpoint, url);
        resolve(url);
      };
      this.openStream(this.closed.signal)
        .then(async (response) => {
          if (isEventStream(response)) await readEvents(endpoint, response, { onEvent });
          throw this.sseUrl ? new Failure(`${where} closed its event stream.`) : notSse;
        })
        .catch((error) => (this.sseUrl ? this.listener.lost(Failure.from(error)) : reject(error)));
    });
    const url = await within(named, timeoutMs);
    if (url === TIMED_OUT) throw notSse;
    this.sseUrl = url;
  }
}
