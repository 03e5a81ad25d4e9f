import { Failure, messageOf } from "../base/failure.ts";
import { PendingMap } from "../base/pending-map.ts";
import { JsonText } from "./json-text.ts";
import {
  errorFor,
  type Id,
  INVALID_REQUEST,
  idSource,
  type Message,
  type Notification,
  type Request,
  readMessage,
} from "./message.ts";
import { StreamWire } from "./stream-wire.ts";
import { type Peer, tooLarge, type Wire, type WireListener, type WireOptions } from "./wire.ts";

/** Our own ids are numbers, which even a hand-written server accepts, and far from those that clients use. */
const FIRST_PRIVATE_ID = 2_000_000_000;
const MAX_NOISE_BYTES = 20_000;
const MAX_RECOVERY_ATTEMPTS = 32;
const MAX_SERVER_REQUEST_IDS = 64;
const SERVER_METHODS = /^(sampling|elicitation|roots)\//;

/** The start of a line, up to its last whole string. Half a secret would get past whoever masks it later. */
function startOf(line: JsonText, maxBytes: number): string {
  const start = line.head(maxBytes);
  return line.size <= maxBytes ? start : `${/^(?:[^"]*"(?:[^"\\]|\\.)*")*/.exec(start)?.[0]}…`;
}

export interface ServerListener {
  request(request: Request): void;
  notification(notification: Notification): void;
  /** Output that is not JSON-RPC. */
  noise(text: string): void;
  /** An error that names no request, such as a parse error. */
  errorWithoutId?(error: JsonText): void;
}

export interface ResponseHandler {
  answer(response: JsonText): void;
  /** If `mayResend`, the server has surely not run the request. */
  fail(failure: Failure, mayResend?: boolean): void;
}

/** Our end of a connection to a server: matches responses to requests, and reports other output separately. */
export class ServerLink {
  readonly wire: Wire;
  private pending = new PendingMap<Id, ResponseHandler>();
  private nextPrivateId = FIRST_PRIVATE_ID;
  /** The ids of the server's latest requests. A response with one of them may be the client's, logged by the server. */
  private serverRequestIds: Id[] = [];
  private closedBy: Failure | undefined;

  constructor(
    peer: Peer,
    private readonly options: WireOptions,
    private readonly listener: ServerListener,
  ) {
    const lines: WireListener = {
      json: (line) => this.receiveLine(line),
      text: (parts) => this.receiveText(Buffer.concat(parts)),
      oversized: (envelope, size) => this.refuse(envelope && readMessage(envelope), size),
      failed: (id, failure, mayResend) => this.pending.take(id)?.fail(failure, mayResend),
      end() {},
    };
    this.wire = typeof peer === "function" ? peer(options, lines) : new StreamWire(peer, options, lines);
  }

  /** Sends a request under `id` if that is free, or else under a private one. Returns the id on the wire. */
  send(json: JsonText, id: Id | undefined, handler: ResponseHandler): Id {
    if (id !== undefined && !this.pending.get(id)) return this.dispatch(json, id, handler);
    const privateId = this.freeId();
    return this.dispatch(json.with(["id"], String(privateId)), privateId, {
      answer: (response) => handler.answer(response.with(["id"], idSource(json))),
      fail: handler.fail,
    });
  }

  /** Sends a request of our own and returns the whole response, which may be an error. */
  request(method: string, params?: unknown, onSent?: (id: Id) => void): Promise<JsonText> {
    return new Promise((answer, fail) => {
      const id = this.freeId();
      this.dispatch(JsonText.of({ jsonrpc: "2.0", id, method, params }), id, { answer, fail });
      onSent?.(id);
    });
  }

  /** A late answer to this request will be dropped. */
  forget(id: Id): void {
    this.pending.take(id);
  }

  /** Fails every open request, and ignores whatever the server still says. */
  close(failure: Failure): void {
    this.closedBy ??= failure;
    const open = [...this.pending.values()];
    this.pending = new PendingMap();
    for (const handler of open) handler.fail(failure);
  }

  private freeId(): number {
    while (this.pending.get(this.nextPrivateId)) this.nextPrivateId++;
    return this.nextPrivateId++;
  }

  private dispatch(json: JsonText, id: Id, handler: ResponseHandler): Id {
    const { closedBy } = this;
    if (closedBy) queueMicrotask(() => handler.fail(closedBy));
    else {
      this.pending.set(id, handler);
      this.wire.send(json);
    }
    return id;
  }

  private receiveLine(line: JsonText): void {
    const message = readMessage(line);
    if (message) {
      this.receive(message);
      return;
    }
    if (line.has("jsonrpc") && !line.has("method")) {
      const problem = 'The server\'s answer is not JSON-RPC 2.0: it needs "jsonrpc":"2.0" and a result or an error.';
      this.pending.take(line.get("id") as Id)?.fail(new Failure(problem, { evidence: startOf(line, 500) }));
    }
    const messages = line.firstChar === "[" ? line.elements().map(readMessage) : [];
    if (messages.length === 0 || messages.includes(undefined)) this.reportNoise(line.head(MAX_NOISE_BYTES));
    for (const each of messages) if (each) this.receive(each);
  }

  private receive(message: Message): void {
    if (this.closedBy) return;
    if (message.kind === "request") {
      this.serverRequestIds = [message.id, ...this.serverRequestIds.slice(0, MAX_SERVER_REQUEST_IDS)];
      this.listener.request(message);
    } else if (message.kind === "notification") this.listener.notification(message);
    else if (message.id === null) this.listener.errorWithoutId?.(message.json);
    else {
      const handler = this.pending.take(message.id);
      try {
        handler?.answer(message.json);
      } catch (error) {
        handler?.fail(new Failure(`The server's answer could not be read: ${messageOf(error)}`));
      }
    }
  }

  /** A server that logs to stdout also prints copies of messages, which must not be taken for its own. */
  private isAwaited(message: Message): boolean {
    if (message.kind === "request") return SERVER_METHODS.test(message.method);
    return (
      message.kind === "response" &&
      message.id !== null &&
      !!this.pending.get(message.id) &&
      !this.serverRequestIds.includes(message.id)
    );
  }

  /** Recovers a message that follows printed text with no newline. Its caller would otherwise wait for ever. */
  private receiveText(line: Buffer): void {
    let start = line.includes('"jsonrpc"') ? line.indexOf("{", 1) : -1;
    for (let attempt = 0; start > 0 && attempt < MAX_RECOVERY_ATTEMPTS; attempt++) {
      const json = JsonText.read(line.subarray(start));
      const message = json && readMessage(json);
      if (message && this.isAwaited(message)) {
        this.reportNoise(line.toString("utf8", 0, Math.min(start, MAX_NOISE_BYTES)));
        this.receive(message);
        return;
      }
      start = line.indexOf("{", start + 1);
    }
    this.reportNoise(line.toString("utf8", 0, MAX_NOISE_BYTES));
  }

  private reportNoise(text: string): void {
    if (text.trim()) this.listener.noise(text.trimEnd());
  }

  private refuse(message: Message | undefined, size: number): void {
    if (message?.kind === "response" && message.id !== null) {
      this.pending.take(message.id)?.fail(tooLarge("The server's answer", size, this.options));
      return;
    }
    const { report } = tooLarge("A line from the server", size, this.options);
    if (message?.kind === "request") this.wire.send(errorFor(message.json, INVALID_REQUEST, report));
    this.listener.noise(`[dropped] ${report.replace("\n\n", " ")}`);
  }
}
