/** One HTTP request. It uses node:http because `fetch` aborts after five idle minutes and refuses some ports. */
import type { Agent, ClientRequest, IncomingMessage, RequestOptions } from "node:http";
import type { Socket } from "node:net";
import { urlToHttpOptions } from "node:url";
import { createParser, type EventSourceMessage } from "eventsource-parser";
import { Failure } from "../../base/failure.ts";
import { VERSION } from "../../base/version.ts";
import { joined } from "../../jsonrpc/json-text.ts";
import type { HeaderMap, ResponseHead } from "../../jsonrpc/post.ts";
import type { WireOptions } from "../../jsonrpc/wire.ts";
import type { Endpoint } from "./endpoint.ts";
import { NotReceived, overLimit, statusFailure, unfollowedRedirect, unreachable } from "./failures.ts";

const MAX_REDIRECTS = 5;
/** Less than any server's own limit, so that no call is written to a socket that the server is just closing. */
const IDLE_SOCKET_MS = 1500;

export interface HttpRequest {
  method: string;
  url?: URL | undefined;
  /** With names in lower case. They win over the user's. */
  headers: HeaderMap;
  body?: Buffer;
  abort?: Abort;
  /** Gets the response that is final, good or bad. */
  onHead?: ((head: ResponseHead) => void) | undefined;
}

/** Ends a request and those that follow from it. An `AbortSignal` would add a tenth to the time of each call. */
export class Abort {
  isAborted = false;
  request: ClientRequest | undefined;

  abort(): void {
    this.isAborted = true;
    this.request?.destroy();
  }
}

/** An agent would hand out an idle socket that the server has closed, until our side has closed it too. */
function dropWhenEnded(socket: Socket): void {
  if (!socket.listeners("end").includes(socket.destroy)) socket.on("end", socket.destroy);
}

/** Requests to one server, on sockets of their own. */
export class HttpClient {
  isClosed = false;
  private transport: { agent: Agent; request(options: RequestOptions): ClientRequest } | undefined;
  private readonly address: RequestOptions;
  private readonly headers: HeaderMap;

  constructor(
    readonly endpoint: Endpoint,
    private readonly options: WireOptions,
  ) {
    // Not the rest: Node 18 takes options with an `href` for a URL, and then ignores another `path`.
    const { protocol, hostname, port, path } = urlToHttpOptions(endpoint.url);
    this.address = { protocol, hostname, port, path };
    this.headers = { "user-agent": `reloaderoo/${VERSION}` };
    for (const [name, value] of endpoint.headers) {
      const key = name.toLowerCase();
      const earlier = key !== "user-agent" && this.headers[key];
      this.headers[key] = earlier ? `${earlier}${key === "cookie" ? ";" : ","} ${value}` : value;
    }
  }

  /** Gives a successful response, whose body is yet to be read. */
  async request({ method, url, headers: own, body, abort, onHead }: HttpRequest): Promise<IncomingMessage> {
    const { endpoint } = this;
    const headers: HeaderMap = Object.assign({}, this.headers, own);
    const signIn = headers.authorization ? undefined : endpoint.signIn;
    for (let redirects = 0, retries = 0; ; redirects++) {
      const auth = await signIn?.headers(method, url ?? endpoint.url);
      const signed = auth ? { ...headers, ...auth } : headers;
      const response = await this.send(url, { method, headers: signed }, abort, (request) => request.end(body));
      const head = { status: response.statusCode as number, headers: response.headers };
      const { status } = head;
      if (status < 300) {
        onHead?.(auth ? endpoint.secrets.hideInHead(head) : head);
        return response;
      }
      const { location, "www-authenticate": challenge } = response.headers;
      if (status >= 400 || !location) {
        const text = await this.readBody(response);
        let failure = statusFailure(endpoint, status, text, "mcp-session-id" in headers, challenge);
        if (signIn && (status === 401 || status === 403)) {
          const outcome = await signIn.recover(response, auth, retries++).catch(Failure.from);
          if (outcome === true) continue;
          failure = outcome || failure;
        }
        const whole = { ...head, body: text };
        if (!(failure instanceof NotReceived)) onHead?.(auth ? endpoint.secrets.hideInHead(whole) : whole);
        throw failure;
      }
      response.destroy();
      url = new URL(location, url ?? endpoint.url);
      // A server that builds addresses from the Host header names the one that its client has used.
      if (url.host === headers.host) url.host = endpoint.url.host;
      const keepsMethod = method === "GET" || status === 307 || status === 308;
      if (url.origin !== endpoint.url.origin || !keepsMethod) throw unfollowedRedirect(endpoint, status, url);
      if (redirects >= MAX_REDIRECTS) throw new Failure(`The server redirected more than ${MAX_REDIRECTS} times.`);
    }
  }

  /** One request as it is, to `url` or else the endpoint. `write` sends its body. */
  async send(
    url: URL | undefined,
    options: RequestOptions,
    abort: Abort | undefined,
    write: (request: ClientRequest) => void,
  ): Promise<IncomingMessage> {
    const { agent, request: open } = this.transport ?? (await this.loadTransport());
    if (this.isClosed || abort?.isAborted) throw new Failure("The request was aborted.");
    const { protocol, hostname, port } = this.address;
    const path = url ? url.pathname + url.search : this.address.path;
    return new Promise((resolve, reject) => {
      const request = open(Object.assign({ protocol, hostname, port, path, agent }, options))
        .on("response", (response) => resolve(response.on("error", () => {})))
        .on("error", (error) => reject(unreachable(this.endpoint, error)));
      if (abort) abort.request = request;
      write(request);
    });
  }

  async readBody(response: IncomingMessage): Promise<string> {
    return (await this.readBytes(response)).toString();
  }

  async readBytes(response: IncomingMessage): Promise<Buffer> {
    const chunks: Buffer[] = [];
    let size = 0;
    await this.read(response, (chunk) => {
      size += chunk.length;
      if (size > this.options.maxMessageBytes) throw overLimit(this.endpoint, this.options);
      chunks.push(chunk);
    });
    return joined(chunks);
  }

  /** Reads an event stream to its end. Each character of an event is one byte of it, which `bytesOf` gives back. */
  readEvents(
    response: IncomingMessage,
    { onEvent, onRetry }: { onEvent(event: EventSourceMessage): void; onRetry?(ms: number): void },
  ): Promise<void> {
    const parser = createParser({
      onEvent,
      onRetry,
      maxBufferSize: this.options.maxMessageBytes,
      onError: ({ type }) => {
        if (type === "max-buffer-size-exceeded") throw overLimit(this.endpoint, this.options);
      },
    });
    return this.read(response, (chunk) => parser.feed(chunk.toString("latin1")));
  }

  /** Ends every request at once. An open stream would keep a server from exiting. */
  close(): void {
    this.isClosed = true;
    this.transport?.agent.destroy();
  }

  /** A body that breaks off is treated as one that ends there. */
  private read(response: IncomingMessage, take: (chunk: Buffer) => void): Promise<void> {
    return new Promise((resolve, reject) => {
      if (response.destroyed) return resolve();
      const takeOrFail = (chunk: Buffer) => {
        try {
          take(chunk);
        } catch (error) {
          reject(error);
          response.destroy();
        }
      };
      if (response.complete) {
        // Most short bodies come with their head, and need not wait for the stream's events.
        for (let chunk = response.read(); chunk; chunk = response.read()) takeOrFail(chunk);
        return resolve();
      }
      response.on("end", resolve).on("close", resolve);
      response.on("data", (chunk) => {
        takeOrFail(chunk);
        const wait = this.options.backPressure?.();
        if (wait) response.pause();
        void wait?.then(() => response.resume());
      });
    });
  }

  private async loadTransport() {
    const { Agent, request } = await (this.endpoint.url.protocol === "https:"
      ? import("node:https")
      : import("node:http"));
    // Without `autoSelectFamily`, Node 18 tries only one of the addresses of "localhost".
    const settings = { keepAlive: true, timeout: IDLE_SOCKET_MS, autoSelectFamily: true };
    this.transport ??= { agent: new Agent(settings).on("free", dropWhenEnded), request };
    return this.transport;
  }
}

export const bytesOf = ({ data }: EventSourceMessage): Buffer => Buffer.from(data, "latin1");

export const isEventStream = ({ headers }: { headers: HeaderMap }): boolean =>
  /^text\/event-stream/i.test(String(headers["content-type"]));
