import type { ServerResponse } from "node:http";
import { MIB } from "../../base/text.ts";
import type { JsonText } from "../../jsonrpc/json-text.ts";
import { errorFor, INVALID_REQUEST, isError } from "../../jsonrpc/message.ts";
import type { HeaderMap, Post, ResponseHead } from "../../jsonrpc/post.ts";
import { isEventStream } from "../http/exchange.ts";
import { errorIn } from "../http/read-body.ts";
import type { Refusal } from "./guard.ts";
import { NOT_IN_SESSIONS, without } from "./headers.ts";

/** A client that is this far behind is cut off, so that it holds up neither the others nor our memory. */
export const MAX_UNREAD_BYTES = 64 * MIB;
const STREAM_HEADERS = { "content-type": "text/event-stream", "cache-control": "no-cache", "x-accel-buffering": "no" };
const [EVENT_START, EVENT_END] = [Buffer.from("event: message\ndata: "), Buffer.from("\n\n")];

/** CORS is ours to answer, since the origins that we allow are not the server's. */
const NOT_MIRRORED = { has: (name: string) => NOT_IN_SESSIONS.has(name) || name.startsWith("access-control-") };

export function sendJson(
  response: ServerResponse,
  status: number,
  headers: HeaderMap | undefined,
  { parts }: JsonText,
): void {
  const body = parts.length === 1 ? (parts[0] as Buffer) : Buffer.concat(parts);
  response
    .writeHead(status, { ...headers, "content-type": "application/json", "content-length": body.length })
    .end(body);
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
  /** Changes the server's challenge to name our address. */
  readdress(text: string): string;
}

/** Our response to one request of a client: a JSON body, or an event stream if anything comes before the answer. */
export class Reply implements Post {
  onCancel?: () => void;
  readonly headers: HeaderMap;
  /** Whether it was answered with a result. */
  hasSucceeded = false;
  private head: ResponseHead | undefined;

  constructor(
    private readonly response: ServerResponse,
    private readonly options: ReplyOptions,
  ) {
    this.headers = options.headers;
  }

  get isOpen(): boolean {
    return !this.response.writableEnded && !this.response.destroyed;
  }

  mirror(head: ResponseHead): void {
    this.head = head;
    // The client signs in when it sees these, so nothing of ours may stand in for them.
    if (head.status === 401 || head.status === 403) this.passOn(head);
  }

  openStream(): void {
    if (this.isOpen && !this.response.headersSent)
      this.response.writeHead(200, { ...this.serverHeaders, ...STREAM_HEADERS });
  }

  /** Sends a message that is not the answer. */
  send(json: JsonText): void {
    if (!this.isOpen || !this.options.takesStream) return;
    if (this.response.writableLength > MAX_UNREAD_BYTES) return void this.response.destroy();
    this.openStream();
    this.response.write(eventOf(json));
  }

  /** Keeps proxies and clients from closing a quiet stream. */
  keepAlive(): void {
    if (this.isOpen && this.response.headersSent) this.response.write(":\n\n");
  }

  answer(json: JsonText | undefined): void {
    const { response, head, options } = this;
    if (!this.isOpen) return;
    this.hasSucceeded = json !== undefined && !isError(json);
    const hasFailed = json && head?.body !== undefined && (isError(json) || json.get("result", "isError") === true);
    if (response.headersSent || (json && head && isEventStream(head) && options.takesStream)) {
      this.openStream();
      response.end(json && eventOf(json));
    } else if (!json) response.writeHead(202, { "content-length": 0 }).end();
    else if (hasFailed && !errorIn(head.body as string)) this.passOn(head);
    else
      sendJson(
        response,
        hasFailed ? head.status : head ? 200 : (options.statusOf?.(json) ?? 200),
        this.serverHeaders,
        json,
      );
  }

  private get serverHeaders(): HeaderMap | undefined {
    return this.head && without(this.head.headers, NOT_MIRRORED);
  }

  private passOn({ status, body }: ResponseHead): void {
    const { response, serverHeaders: headers = {} } = this;
    if (!this.isOpen) return;
    if (response.headersSent) return void response.end();
    const challenge = headers["www-authenticate"];
    if (challenge) headers["www-authenticate"] = this.options.readdress(String(challenge));
    response.removeHeader("mcp-session-id");
    response.writeHead(status, headers).end(body);
  }
}

const eventOf = ({ parts }: JsonText) => Buffer.concat([EVENT_START, ...parts, EVENT_END]);
