import {
  SSEClientTransport,
  SseError,
  StreamableHTTPClientTransport,
  type Transport,
} from "@modelcontextprotocol/client";
import { Failure, messageOf } from "../../base/failure.ts";
import { TIMED_OUT, unlessAborted, within } from "../../base/time.ts";
import type { JsonText } from "../../jsonrpc/json-text.ts";
import { type Id, idSource, type Message, type Request } from "../../jsonrpc/message.ts";
import { eraOpenedBy, RUNS_CODE, UNSUPPORTED_VERSION } from "../../mcp/era.ts";
import { Courier } from "./courier.ts";
import { type Endpoint, publicUrl } from "./endpoint.ts";
import { ConnectionFailure, noAnswer, quote, Refusal } from "./failures.ts";
import { HEADER_MISMATCH } from "./param-headers.ts";
import { errorIn, messagesIn } from "./read-body.ts";

const MISSING_CAPABILITY = -32021;
const STATELESS_ERRORS: unknown[] = [HEADER_MISMATCH, MISSING_CAPABILITY, UNSUPPORTED_VERSION];
const OLDER_TRANSPORT_STATUSES = [400, 404, 405];
/** An event stream that names no endpoint in this time is not the older transport. */
const ENDPOINT_WAIT_MS = 5000;
/** Some servers send the headers of their event stream only with its first event. */
const LISTENING_WAIT_MS = 500;

export interface ChannelListener {
  /** A request or a notification of the server's. */
  message(message: Message): void;
  /** An event that is not JSON-RPC. */
  noise(text: string): void;
  lost(failure: Failure): void;
}

/** Requests and their answers over Streamable HTTP, or over the older SSE transport if that is all the server has. */
export class Channel {
  private readonly courier: Courier;
  private readonly streamable: StreamableHTTPClientTransport;
  private readonly sse: SSEClientTransport;
  private transport: StreamableHTTPClientTransport | SSEClientTransport;
  private readonly pending = new Map<Id | null, (response: JsonText) => void>();
  private sseAttempt: Promise<void> | undefined;
  private ready: Promise<unknown>;
  private listening: Promise<unknown> | undefined;

  constructor(
    private readonly endpoint: Endpoint,
    sse: boolean,
    private readonly listener: ChannelListener,
  ) {
    this.courier = new Courier(endpoint, (data) => {
      const messages = messagesIn(data);
      if (messages.length === 0) listener.noise(data);
      return this.receive(messages);
    });
    const options = { fetch: this.courier.fetch, requestInit: { headers: endpoint.headers } };
    this.streamable = new StreamableHTTPClientTransport(endpoint.url, options);
    this.sse = new SSEClientTransport(endpoint.url, options);
    this.transport = this.streamable;
    this.ready = sse ? this.switchToSse() : this.streamable.start();
    this.ready.catch(listener.lost);
  }

  /** Gives the whole response, which may be an error. An abort closes the request's own stream. */
  async ask(request: Request, signal: AbortSignal, headers: Record<string, string> = {}): Promise<JsonText> {
    await this.ready;
    // A server drops the questions that it would send on a stream that is not open yet.
    if (RUNS_CODE.has(request.method)) await this.listening;
    const { transport } = this;
    try {
      const response = await this.exchange(request, signal, headers);
      const version = request.method === "initialize" && response.get("result", "protocolVersion");
      if (typeof version === "string") transport.setProtocolVersion(version);
      return response;
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      const answer = errorIn(error.body);
      if (transport === this.streamable && eraOpenedBy(request.method)) {
        const stateless = STATELESS_ERRORS.includes(answer?.get("error", "code"));
        if (request.method === "initialize" && OLDER_TRANSPORT_STATUSES.includes(error.status) && !stateless) {
          this.sseAttempt ??= this.switchToSse(ENDPOINT_WAIT_MS).catch((failure) => {
            if (failure instanceof ConnectionFailure) throw failure;
          });
        }
        if (!stateless) await this.sseAttempt;
        if (this.transport === this.sse) return this.ask(request, signal, headers);
      }
      if (!answer) throw error;
      return answer.with(["id"], idSource(request.json));
    }
  }

  /** Sends a notification or a response. */
  tell(message: Message): Promise<unknown> {
    const told = this.courier.post(message.json, (outgoing) => this.transport.send(outgoing));
    if (message.kind === "notification" && message.method === "notifications/initialized") {
      // Separate POSTs may overtake each other.
      this.ready = told.then(
        () => {
          this.listening = within(this.courier.listening.promise, LISTENING_WAIT_MS);
        },
        () => {},
      );
    }
    return told;
  }

  endSession(): Promise<void> {
    return this.streamable.terminateSession();
  }

  async close(): Promise<void> {
    this.courier.listening.resolve();
    await Promise.all([this.streamable.close(), this.sse.close()]);
  }

  private async exchange({ id, json }: Request, signal: AbortSignal, headers: Record<string, string>) {
    const transport: Transport = this.transport;
    const answered = new Promise<JsonText>((resolve, reject) => {
      this.pending.set(id, resolve);
      const onRequestStreamEnd = () => reject(noAnswer(this.endpoint));
      this.courier
        .post(json, (outgoing) => transport.send(outgoing, { headers, requestSignal: signal, onRequestStreamEnd }))
        .then((body) => {
          if (body === undefined || transport === this.sse) return;
          this.receive(messagesIn(body));
          if (!this.pending.has(id)) return;
          const error = errorIn(body);
          if (error) resolve(error.with(["id"], idSource(json)));
          else reject(noAnswer(this.endpoint, body));
        })
        .catch(reject);
    });
    try {
      return await unlessAborted(answered, signal);
    } finally {
      this.pending.delete(id);
    }
  }

  private receive(messages: Message[]): boolean {
    for (const message of messages) {
      if (message.kind !== "response") this.listener.message(message);
      else {
        this.pending.get(message.id)?.(message.json);
        this.pending.delete(message.id);
      }
    }
    return messages.some(({ kind }) => kind === "response");
  }

  private async switchToSse(patienceMs = Number.POSITIVE_INFINITY): Promise<void> {
    const where = publicUrl(this.endpoint.url);
    const started = new Promise((resolve, reject) => {
      // `start` never settles if the transport is closed first.
      this.sse.onclose = () => reject(new Failure(`${where} named no endpoint.`));
      this.sse.start().then(resolve, reject);
    });
    let cause: Error | undefined;
    this.sse.onerror = (error) => {
      cause ??= error;
    };
    if ((await within(started, patienceMs).catch(() => TIMED_OUT)) === TIMED_OUT) {
      await this.sse.close();
      const notSse = `${where} does not serve the SSE transport.`;
      const evidence = cause && quote(this.endpoint, messageOf(cause));
      // What is not the event source's own error is the refusal of an endpoint at another origin.
      const Kind = cause && !(cause instanceof SseError) ? ConnectionFailure : Failure;
      throw this.courier.lastGetFailure ?? new Kind(notSse, { evidence });
    }
    this.transport = this.sse;
    this.sse.onerror = (error) => {
      // The event source would connect again, to a session that has not been initialized.
      if (error instanceof SseError) this.listener.lost(new Failure(`${where} closed its event stream.`));
    };
  }
}
