import { messageOf } from "../base/failure.ts";
import { PendingMap } from "../base/pending-map.ts";
import { JsonText } from "../jsonrpc/json-text.ts";
import {
  errorFor,
  type Id,
  INTERNAL_ERROR,
  INVALID_REQUEST,
  type Notification,
  PARSE_ERROR,
  type Request,
  type Response,
  readMessage,
} from "../jsonrpc/message.ts";
import { StreamWire } from "../jsonrpc/stream-wire.ts";
import { type Peer, tooLarge, type Wire, type WireListener, type WireOptions } from "../jsonrpc/wire.ts";

/** How long open calls get once the client has closed its end. Clients send SIGTERM two seconds later. */
export const LAST_ANSWERS_MS = 1000;

/** A client's request, which takes exactly one answer unless it is cancelled. */
export class Call {
  /** Answered or cancelled. */
  settled = false;
  /** Set by whoever has the call at the moment. */
  onCancel: ((cancellation: JsonText | undefined) => void) | undefined;
  readonly id: Id;
  readonly method: string;
  readonly json: JsonText;
  /** The name of the tool, in a `tools/call`. */
  readonly toolName: string | undefined;
  /** Which of a proxy's servers got it. That server's `Upstream` sets it. */
  generation: number | undefined;
  /** The request as it is meant for the server, once that is known, and the server's own answer. */
  translated: JsonText | undefined;
  serverResponse: JsonText | undefined;
  /** How often it has come back without reaching a server. */
  resends = 0;

  constructor(
    request: Request,
    readonly client: ClientLink,
    private readonly deliver: Reply,
  ) {
    this.id = request.id;
    this.method = request.method;
    this.json = request.json;
    const name = request.method === "tools/call" ? request.json.get("params", "name") : undefined;
    this.toolName = typeof name === "string" ? name : undefined;
  }

  answer(response: JsonText): void {
    if (this.settled) return;
    this.settled = true;
    this.deliver(response);
  }

  /** Sends the client a notification that belongs to this request. */
  notify(json: JsonText): void {
    this.client.send(json.via(this.json.post));
  }

  cancel(cancellation?: JsonText): void {
    if (this.settled) return;
    this.settled = true;
    this.deliver(undefined);
    this.onCancel?.(cancellation);
  }
}

export interface ClientListener {
  call(call: Call): void;
  /** Follows each call, with its answer unless it was cancelled. */
  settled?(call: Call, answer: JsonText | undefined): void;
  notification(notification: Notification): void;
  response(response: Response): void;
  end(): void;
}

/** Takes the answer, or nothing when none is due. */
type Reply = (answer: JsonText | undefined) => void;

/** Ids too large for a double are told apart by their digits. */
const keyOf = (id: unknown, source: () => string | undefined) =>
  typeof id === "number" && !Number.isSafeInteger(id) ? `\0${source()}` : id;

/** Our end of a connection to a client: splits and rejoins batches, applies cancellations, refuses malformed lines. */
export class ClientLink {
  readonly wire: Wire;
  private readonly open = new PendingMap<unknown, Call>();
  private onIdle: (() => void) | undefined;

  constructor(
    peer: Peer,
    private readonly options: WireOptions,
    private readonly listener: ClientListener,
  ) {
    const lines: WireListener = {
      json: (line) => (line.firstChar === "[" ? this.receiveBatch(line) : this.receive(line, this.replyTo(line))),
      text: (parts) => {
        if (new JsonText(parts, "received").firstChar)
          this.send(errorFor(undefined, PARSE_ERROR, "Parse error: not JSON"));
      },
      oversized: (envelope, size) => this.refuse(envelope, size),
      end: () => listener.end(),
    };
    this.wire = typeof peer === "function" ? peer(options, lines) : new StreamWire(peer, options, lines, true);
  }

  send(json: JsonText): void {
    this.wire.send(json);
  }

  /** Resolves when only subscriptions, which never end by themselves, are still open. */
  idle(): Promise<void> {
    return new Promise((resolve) => {
      this.onIdle = () => {
        for (const { method } of this.open.values()) if (method !== "subscriptions/listen") return;
        resolve();
      };
      this.onIdle();
    });
  }

  /** Gives every request that is still open its one answer, before we go. */
  abandon(): void {
    for (const call of [...this.open.values()]) {
      if (call.method !== "subscriptions/listen")
        call.answer(errorFor(call.json, INTERNAL_ERROR, "reloaderoo ended before this was answered."));
    }
    this.wire.flush?.();
  }

  cancelAll(): void {
    for (const call of [...this.open.values()]) call.cancel();
  }

  private readonly reply: Reply = (answer) => {
    if (answer) this.send(answer);
  };

  private replyTo({ post }: JsonText): Reply {
    if (!post) return this.reply;
    return (answer) => {
      if (answer) this.options.trace?.("out", answer);
      post.answer(answer);
    };
  }

  /** Calls `reply` exactly once. */
  private receive(json: JsonText, reply: Reply): void {
    const message = readMessage(json);
    if (!message) reply(errorFor(json, INVALID_REQUEST, "Invalid request: not a JSON-RPC 2.0 message"));
    else if (message.kind === "request") this.accept(message, reply);
    else {
      reply(undefined);
      if (message.kind === "response") this.listener.response(message);
      else if (!this.cancel(message)) this.listener.notification(message);
    }
  }

  private accept(request: Request, reply: Reply): void {
    const call = new Call(request, this, (answer) => {
      if (this.open.get(key) === call) this.open.take(key);
      reply(answer);
      this.listener.settled?.(call, answer);
      this.onIdle?.();
    });
    const idKey = keyOf(request.id, () => request.json.source("id"));
    // Stateless HTTP clients that look alike share a link, and so may use one id at once.
    const key: unknown = request.json.post && this.open.get(idKey) ? call : idKey;
    this.open.set(key, call);
    if (call.json.post) call.json.post.onCancel = () => call.cancel();
    try {
      this.listener.call(call);
    } catch (error) {
      call.answer(errorFor(call.json, INTERNAL_ERROR, `The request could not be handled: ${messageOf(error)}`));
    }
  }

  /** A cancellation of nothing open goes no further: on the wire its id may now be another request's. */
  private cancel({ method, json }: Notification): boolean {
    if (method !== "notifications/cancelled" || !json.has("params", "requestId")) return false;
    this.open.get(keyOf(json.get("params", "requestId"), () => json.source("params", "requestId")))?.cancel(json);
    return true;
  }

  /** Most servers ignore arrays, so members travel one by one and their answers are joined again here. */
  private receiveBatch(batch: JsonText): void {
    const [members, reply] = [batch.elements(), this.replyTo(batch)];
    if (members.length === 0) reply(errorFor(undefined, INVALID_REQUEST, "Invalid request: an empty batch"));
    const answers: string[] = [];
    let unanswered = members.length;
    const collect = (answer: JsonText | undefined) => {
      if (answer) answers.push(answer.toString().trim());
      if (--unanswered === 0) reply(answers.length > 0 ? JsonText.fromSource(`[${answers.join(",")}]`) : undefined);
    };
    for (const member of members) this.receive(member.via(batch.post), collect);
  }

  private refuse(envelope: JsonText | undefined, size: number): void {
    const { report } = tooLarge("The client's message", size, this.options);
    const message = envelope && readMessage(envelope);
    if (message?.kind === "response") {
      this.listener.response({ ...message, json: errorFor(message.json, INTERNAL_ERROR, report) });
    } else if (message?.kind !== "notification") this.send(errorFor(envelope, INVALID_REQUEST, report));
  }
}
