import type { ServerResponse } from "node:http";
import type { JsonText } from "../../jsonrpc/json-text.ts";
import type { HeaderMap, ResponseHead } from "../../jsonrpc/post.ts";
import type { Wire, WireListener, WireOptions } from "../../jsonrpc/wire.ts";
import type { Passthrough } from "../../mcp/connection.ts";
import type { EventId } from "./backlog.ts";
import { without } from "./headers.ts";
import { Reply, STREAM_HEADERS } from "./reply.ts";

/** How many messages wait for a client that has no stream open. Older ones are dropped. */
const MAX_WAITING = 100;
const MAX_WAITING_BYTES = 64 * 1024;
/** An answer that takes longer goes on a stream, which can be kept alive and resumed. A quick one costs less without. */
const QUICK_ANSWER_MS = 50;
/** These describe one message. */
const OF_ONE_MESSAGE = { has: (name: string) => /^(mcp-|accept$|content-type$)/.test(name) };

/** One HTTP client, as the proxy sees it: its requests come in as messages, and messages go out on its open responses. */
export class ClientSession implements Passthrough {
  lastUsedAt = performance.now();
  private latestHeaders: HeaderMap = {};
  private openResponses = 0;
  /** The requests that are yet to be answered, also those whose connection has dropped. */
  private readonly posts = new Set<Reply>();
  /** For messages that belong to no request. */
  private stream: Reply | undefined;
  private waiting: JsonText[] = [];
  /** One for all its requests, since setting and clearing one for each would slow every call. */
  private timer: NodeJS.Timeout | undefined;
  private receiver: ((json: JsonText) => void) | undefined;

  /** A stateless client cancels by closing its request, and has no stream but those of its requests. */
  constructor(private readonly isStateless: boolean) {}

  readonly peer = ({ trace }: WireOptions, listener: WireListener): Wire => {
    this.receiver = (json) => {
      trace?.("in", json);
      listener.json(json);
    };
    return {
      send: (json) => {
        trace?.("out", json);
        this.send(json);
      },
    };
  };

  get headers(): HeaderMap {
    return without(this.latestHeaders, OF_ONE_MESSAGE);
  }

  get isActive(): boolean {
    return this.posts.size > 0 || this.stream !== undefined;
  }

  get isConnected(): boolean {
    return this.openResponses > 0;
  }

  refuse(head: ResponseHead): void {
    if (head.status === 401 || head.status === 403) for (const post of [...this.posts]) post.mirror(head);
  }

  receive(json: JsonText, reply: Reply, response: ServerResponse): void {
    this.posts.add(reply);
    reply.onAnswered = () => this.posts.delete(reply);
    this.latestHeaders = reply.headers;
    this.use(response, () => {
      if (this.isStateless && !response.writableEnded) reply.onCancel?.();
    });
    this.receiver?.(json.via(reply));
    this.timer ??= setTimeout(this.markSlowPosts, QUICK_ANSWER_MS).unref();
  }

  /** Goes on with a request's stream after the event `last`. `missed` are the events since. */
  resume(last: EventId, missed: Buffer[], response: ServerResponse): void {
    const reply = [...this.posts].find(({ lastId }) => lastId?.stream === last.stream);
    // This status tells a client not to try again.
    if (!reply && missed.length === 0) return void response.writeHead(204).end();
    this.use(response);
    response.writeHead(200, STREAM_HEADERS).write(":\n\n");
    for (const event of missed) response.write(event);
    if (reply) reply.moveTo(response);
    else response.end();
  }

  /** A new stream replaces the last, which a client that has lost it cannot close. */
  listen(reply: Reply, response: ServerResponse): void {
    this.stream?.answer(undefined);
    this.stream = reply;
    this.latestHeaders = reply.headers;
    this.use(response, () => {
      if (this.stream === reply) this.stream = undefined;
    });
    reply.openStream();
    reply.keepAlive();
    for (const json of this.waiting.splice(0)) reply.send(json);
  }

  keepAlive(): void {
    for (const reply of [...this.posts, this.stream]) reply?.keepAlive();
  }

  close(): void {
    for (const reply of [...this.posts, this.stream]) reply?.answer(undefined);
  }

  private readonly markSlowPosts = (): void => {
    this.timer = undefined;
    for (const reply of this.posts) {
      const leftMs = reply.receivedAt + QUICK_ANSWER_MS - performance.now();
      if (leftMs <= 0) reply.markSlow();
      else this.timer ??= setTimeout(this.markSlowPosts, Math.ceil(leftMs)).unref();
    }
  };

  private use(response: ServerResponse, onClose?: () => void): void {
    this.openResponses++;
    response.on("close", () => {
      this.openResponses--;
      this.lastUsedAt = performance.now();
      onClose?.();
    });
  }

  private send(json: JsonText): void {
    const { post } = json;
    if (post instanceof Reply && post.takesMessages) return void post.send(json);
    if (this.isStateless) return;
    // A call may be waiting for the answer to the server's request.
    const open = this.stream ?? (json.has("id") ? [...this.posts].findLast((each) => each.takesMessages) : undefined);
    if (open) open.send(json);
    else if (json.size <= MAX_WAITING_BYTES) this.waiting = [...this.waiting.slice(1 - MAX_WAITING), json];
  }
}
