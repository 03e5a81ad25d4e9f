import { Failure, messageOf } from "../../base/failure.ts";
import { deferred, within } from "../../base/time.ts";
import type { JsonText } from "../../jsonrpc/json-text.ts";
import { errorFor, type Message, type Request, readMessage } from "../../jsonrpc/message.ts";
import { streamPair } from "../../jsonrpc/stream-pair.ts";
import { Wire } from "../../jsonrpc/wire.ts";
import type { Connection } from "../../mcp/connection.ts";
import { eraOf, eraOpenedBy, TRAITS } from "../../mcp/era.ts";
import { Channel } from "./channel.ts";
import { type Endpoint, publicUrl } from "./endpoint.ts";
import { ConnectionFailure, safeExcerpt } from "./failures.ts";
import { ParamHeaders } from "./param-headers.ts";

const TRANSPORT_ERROR = -32000;
/** How long closing waits for unsent messages, and then for the session to be deleted. */
const CLOSE_TIMEOUT_MS = 1000;

/** Looks to a client like a server on stdio, and carries its lines over HTTP. */
export class HttpConnection implements Connection {
  private readonly pair = streamPair();
  readonly streams = this.pair[0];
  private readonly end = deferred<Failure>();
  readonly ended = this.end.promise;
  readonly lost = this.ended;
  private readonly inputEnded = deferred();
  private readonly wire: Wire;
  private readonly channel: Channel;
  private readonly requests: ParamHeaders;
  private readonly running = new Map<unknown, AbortController>();
  private readonly sending = new Set<Promise<unknown>>();
  private lastProblem = "";
  private closing: Promise<boolean> | undefined;

  constructor(
    private readonly endpoint: Endpoint,
    sse: boolean,
  ) {
    this.wire = new Wire(
      this.pair[1],
      { maxMessageBytes: Number.POSITIVE_INFINITY },
      { json: (line) => this.forward(line), text() {}, oversized() {}, end: this.inputEnded.resolve },
    );
    this.channel = new Channel(endpoint, sse, {
      message: (message) => this.deliver(message),
      noise: (text) => {
        this.lastProblem = `An event that is not JSON-RPC: ${safeExcerpt(endpoint, text)}`;
      },
      lost: (failure) => this.fail(failure),
    });
    this.requests = new ParamHeaders((...request) => this.channel.ask(...request));
  }

  silenceHint(): string {
    return `Check that ${publicUrl(this.endpoint.url)} is an MCP endpoint, and that its server is not paused.`;
  }

  evidence(): string {
    return this.lastProblem;
  }

  close(): Promise<boolean> {
    this.closing ??= this.shutDown();
    return this.closing;
  }

  private async shutDown(): Promise<boolean> {
    this.streams.output.end();
    await this.inputEnded.promise;
    await within(Promise.all(this.sending), CLOSE_TIMEOUT_MS);
    await within(this.channel.endSession(), CLOSE_TIMEOUT_MS).catch(() => {});
    this.end.resolve(new Failure("The connection was closed."));
    for (const abort of this.running.values()) abort.abort();
    this.channel.close();
    return true;
  }

  private fail(failure: Failure): void {
    this.end.resolve(failure);
    void this.close();
  }

  private deliver(message: Message): void {
    this.wire.send(this.endpoint.secrets.hideIn(message));
  }

  private forward(line: JsonText): void {
    const message = readMessage(line);
    if (!message) return;
    if (message.kind === "request") return void this.ask(message);
    const cancels = message.kind === "notification" && message.method === "notifications/cancelled";
    const cancelled = cancels ? this.running.get(line.get("params", "requestId")) : undefined;
    cancelled?.abort();
    // In the stateless era, closing the response is the whole cancellation.
    if (!cancels || TRAITS[eraOf(line)].hasSession) this.send(message);
  }

  private async ask(request: Request): Promise<void> {
    const abort = new AbortController();
    this.running.set(request.id, abort);
    try {
      this.deliver({ kind: "response", id: request.id, json: await this.requests.ask(request, abort.signal) });
    } catch (error) {
      if (abort.signal.aborted) return;
      const failure = this.explain(error);
      // If the other era's handshake is still running, it may yet succeed.
      const isLastHandshake = eraOpenedBy(request.method) && this.running.size === 1;
      if (failure instanceof ConnectionFailure || isLastHandshake) this.fail(failure);
      else this.wire.send(errorFor(request.json, TRANSPORT_ERROR, failure.report));
    } finally {
      this.running.delete(request.id);
    }
  }

  private send(message: Message): void {
    const sent = this.channel.send(message).catch((error) => {
      const failure = this.explain(error);
      if (failure instanceof ConnectionFailure) this.fail(failure);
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
