import { randomUUID } from "node:crypto";
import type { ServerResponse } from "node:http";
import { MIB } from "../../base/text.ts";
import { forWriting, type JsonText, sizeOf } from "../../jsonrpc/json-text.ts";
import { errorFor, INVALID_REQUEST, isError } from "../../jsonrpc/message.ts";
import type { HeaderMap, Post, ResponseHead } from "../../jsonrpc/post.ts";
import { isEventStream } from "../http/exchange.ts";
import { errorIn } from "../http/read-body.ts";
import { type Backlog, type EventId, idText } from "./backlog.ts";
import type { Refusal } from "./guard.ts";
import { NOT_IN_SESSIONS, without } from "./headers.ts";

/** A client that is this far behind is cut off, so that it holds up neither the others nor our memory. */
const MAX_UNREAD_BYTES = 64 * MIB;
/** How long a client should wait before it resumes a stream. */
const RETRY_MS = 500;
export const STREAM_HEADERS = {
  "content-type": "text/event-stream",
  "cache-control": "no-cache",
  "x-accel-buffering": "no",
};
const JSON_HEADERS = { "content-type": "application/json" };
const [EVENT_START, EVENT_END] = [Buffer.from("event: message\ndata: "), Buffer.from("\n\n")];

/** CORS is ours to answer, since the origins that we allow are not the server's. */
const NOT_MIRRORED = { has: (name: string) => NOT_IN_SESSIONS.has(name) || name.startsWith("access-control-") };

function endWith(response: ServerResponse, parts: Buffer[]): void {
  if (parts.length <= 1) return void response.end(parts[0]);
  response.cork();
  for (const part of parts) response.write(part);
  response.end();
}

/** Adds the length to `headers`, which spares both sides the chunked encoding. */
function sendWhole(response: ServerResponse, status: number, headers: HeaderMap, parts: Buffer[]): void {
  headers["content-length"] = String(sizeOf(parts));
  endWith(response.writeHead(status, headers), forWriting(parts));
}

export function sendJson(response: ServerResponse, status: number, headers: HeaderMap | undefined, json: JsonText) {
  sendWhole(response, status, Object.assign({}, headers, JSON_HEADERS), json.parts);
}

export function refuse(
  response: ServerResponse,
  { status, message, headers }: Refusal,
  code = INVALID_REQUEST,
  request?: JsonText,
): void {
  sendJson(response, status, headers, errorFor(request, code, message));
}

export interface ReplyOptions {
  headers: HeaderMap;
  /** Whether the client takes an event stream. If not, it gets only the answer. */
  takesStream: boolean;
  /** The status for an answer that no HTTP server has given one. */
  statusOf?: ((answer: JsonText) => number) | undefined;
  /** Whether the status is 200 whatever the answer, so that the response can begin before it. */
  isAlwaysOk: boolean;
  /** Set if the client can resume a stream. */
  backlog?: Backlog | undefined;
  /** Changes the server's challenge to name our address. */
  readdress(text: string): string;
}

/** Our response to one request of a client: a JSON body, or an event stream if the answer is slow or not all there is. */
export class Reply implements Post {
  onCancel?: () => void;
  onAnswered?: () => void;
  readonly headers: HeaderMap;
  readonly receivedAt = performance.now();
  /** Whether it was answered with a result. */
  hasSucceeded = false;
  /** Of its last event, once the client has been given an id to resume from. */
  lastId: EventId | undefined;
  private head: ResponseHead | undefined;
  private isAnswered = false;
  private onResumed: (() => void) | undefined;
  private isSlow = false;

  constructor(
    private response: ServerResponse,
    private readonly options: ReplyOptions,
  ) {
    this.headers = options.headers;
  }

  get isOpen(): boolean {
    return !this.response.writableEnded && !this.response.destroyed;
  }

  /** Whether a message that is sent here reaches the client, now or when it resumes. */
  get takesMessages(): boolean {
    return this.options.takesStream && !this.isAnswered && (this.isOpen || this.lastId !== undefined);
  }

  /** Has the response begin without waiting for the answer. */
  markSlow(): void {
    if (this.isSlow) return;
    this.isSlow = true;
    this.beginIfStatusIsKnown();
  }

  mirror(head: ResponseHead): void {
    this.head = head;
    // The client signs in when it sees these, so nothing of ours may stand in for them.
    if (head.status === 401 || head.status === 403) this.passOn(head);
    else if (this.isSlow) this.beginIfStatusIsKnown();
  }

  suspend(retryMs: number): Promise<void> | undefined {
    if (!this.options.backlog || !this.takesMessages) return undefined;
    this.openStream();
    if (this.isOpen) this.response.end(`retry: ${retryMs}\n\n`);
    return new Promise((resolve) => {
      this.onResumed = resolve;
    });
  }

  /** Goes on with the response in which the client has resumed its stream. */
  moveTo(response: ServerResponse): void {
    this.response.destroy();
    this.response = response;
    this.onResumed?.();
  }

  openStream(): void {
    const { response } = this;
    if (!this.isOpen || response.headersSent) return;
    response.writeHead(200, { ...this.serverHeaders, ...STREAM_HEADERS });
    if (!this.options.backlog || this.isAnswered) return;
    this.lastId = { stream: randomUUID(), place: 0 };
    response.write(`id: ${idText(this.lastId)}\nretry: ${RETRY_MS}\ndata: \n\n`);
  }

  /** Sends a message that is not the answer. */
  send(json: JsonText): void {
    if (this.response.writableLength > MAX_UNREAD_BYTES) this.response.destroy();
    this.openStream();
    const event = this.record(json);
    if (this.isOpen) for (const part of event) this.response.write(part);
  }

  /** Keeps proxies and clients from closing a quiet stream. */
  keepAlive(): void {
    if (this.isOpen && this.response.headersSent) this.response.write(":\n\n");
  }

  answer(json: JsonText | undefined): void {
    const { response, head, options } = this;
    if (this.isAnswered) return;
    this.isAnswered = true;
    this.onAnswered?.();
    if (!this.isOpen) return void (json && this.lastId && this.record(json));
    this.hasSucceeded = json !== undefined && !isError(json);
    const hasFailed = json && head?.body !== undefined && (isError(json) || json.get("result", "isError") === true);
    if (response.headersSent) endWith(response, json ? this.record(json) : []);
    else if (!json) response.writeHead(202, { "content-length": 0 }).end();
    else if (head && isEventStream(head) && options.takesStream)
      sendWhole(response, 200, Object.assign(without(head.headers, NOT_MIRRORED), STREAM_HEADERS), this.record(json));
    else if (hasFailed && !errorIn(head.body as string)) this.passOn(head);
    else
      sendJson(
        response,
        hasFailed ? head.status : head ? 200 : (options.statusOf?.(json) ?? 200),
        this.serverHeaders,
        json,
      );
  }

  private beginIfStatusIsKnown(): void {
    if (!this.takesMessages || !(this.head ? isEventStream(this.head) : this.options.isAlwaysOk)) return;
    this.openStream();
    if (!this.lastId) this.keepAlive();
  }

  /** The event for a message, which is kept if the stream can be resumed. */
  private record({ parts }: JsonText): Buffer[] {
    if (!this.lastId) return forWriting([EVENT_START, ...parts, EVENT_END]);
    this.lastId = { ...this.lastId, place: this.lastId.place + 1 };
    const event = forWriting([Buffer.from(`id: ${idText(this.lastId)}\n`), EVENT_START, ...parts, EVENT_END]);
    this.options.backlog?.add(this.lastId, event);
    return event;
  }

  private get serverHeaders(): HeaderMap | undefined {
    return this.head && without(this.head.headers, NOT_MIRRORED);
  }

  private passOn({ status, body }: ResponseHead): void {
    const { response, serverHeaders: headers = {} } = this;
    // A response that has begun gets the failure as its answer.
    if (!this.isOpen || response.headersSent) return;
    const challenge = headers["www-authenticate"];
    if (challenge) headers["www-authenticate"] = this.options.readdress(String(challenge));
    response.removeHeader("mcp-session-id");
    response.writeHead(status, headers).end(body);
  }
}
