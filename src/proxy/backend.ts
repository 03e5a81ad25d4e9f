import type { Failure } from "../base/failure.ts";
import { Ledger } from "../base/ledger.ts";
import type { JsonObject } from "../base/record.ts";
import { deferred } from "../base/time.ts";
import type { JsonText } from "../jsonrpc/json-text.ts";
import { notification } from "../jsonrpc/message.ts";
import { ServerLink, type ServerListener } from "../jsonrpc/server-link.ts";
import type { WireOptions } from "../jsonrpc/wire.ts";
import type { Call, ClientLink } from "../mcp/client-link.ts";
import type { Connection } from "../mcp/connection.ts";
import { envelopeFrom, type Greeting, META, readGreeting, withEnvelope } from "../mcp/era.ts";
import { type Requester, resultOf } from "../mcp/requests.ts";
import type { Exchanges } from "./exchanges.ts";

/** What becomes of forwarded calls. */
export interface Outcomes {
  answered(call: Call, response: JsonText, backend: Backend): void;
  failed(call: Call, failure: Failure): void;
}

/** One generation of the server, as the proxy sees it. */
export class Backend {
  readonly link: ServerLink;
  greeting: Greeting | undefined;
  /** Whether it has been sent `notifications/initialized`, which it must get only once. */
  initialized = false;
  retired = false;
  /** Undefined unless it was asked. */
  speaksStateless: boolean | undefined;
  /** The envelope that a handshake client's requests get, for a server that speaks only the stateless era. */
  bridgeEnvelope: JsonObject | undefined;
  hadGuests = false;
  /** The calls that a reload should wait for. */
  private readonly open = new Ledger<Call, Call>();
  private onSettled: (() => void) | undefined;

  constructor(
    readonly connection: Connection,
    wire: WireOptions,
    listener: ServerListener,
    private readonly outcomes: Outcomes,
    private readonly exchanges: Exchanges,
    /** The `_meta` for a message of our own, in the stateless era. */
    private readonly envelope: () => JsonObject | undefined,
  ) {
    this.link = new ServerLink(connection.streams, wire, listener);
  }

  send(json: JsonText): void {
    this.link.wire.send(json);
  }

  /** `json` is the call's own, or an edit of it. */
  forward(call: Call, request: JsonText): void {
    const json = this.bridgeEnvelope ? withEnvelope(request, this.bridgeEnvelope) : request;
    this.hadGuests ||= call.client.isGuest;
    // It blocks until its task ends, which may be never.
    if (call.method !== "tasks/result") this.open.set(call, call);
    // Every guest counts from the same number, and an id must never be used twice.
    const wireId = this.link.send(json, call.client.isGuest ? undefined : call.id, {
      answer: (response) => {
        this.exchanges.answered(response);
        this.outcomes.answered(call, response, this);
        this.settle(call);
      },
      fail: (failure) => {
        this.outcomes.failed(call, failure);
        this.settle(call);
      },
    });
    call.onCancel = (cancellation) => {
      this.cancel(call, wireId, cancellation);
      this.settle(call);
    };
  }

  /** Tells the server that `call`, which it knows as `wireId`, is cancelled. */
  cancel(call: Call, wireId: string | number, cancellation: JsonText | undefined): void {
    if (this.retired) return;
    this.link.forget(wireId);
    if (cancellation && wireId === call.id && !this.bridgeEnvelope && !call.client.isGuest) this.send(cancellation);
    else this.send(notification("notifications/cancelled", this.enveloped({ requestId: wireId })));
  }

  /**
   * We have answered `initialize` for a server that turns out to refuse it, and the client cannot be told to start over.
   * No capabilities are passed on, since the two eras ask for input in different ways. Says whether the server agreed.
   */
  async bridge(initialize: Call): Promise<boolean> {
    this.bridgeEnvelope = envelopeFrom({ [META.clientInfo]: initialize.json.get("params", "clientInfo") });
    const result = await this.request("server/discover").catch(() => undefined);
    this.speaksStateless = result !== undefined;
    this.initialized = true;
    this.greeting = result && readGreeting("stateless", result);
    return this.speaksStateless;
  }

  /** A request of our own. */
  readonly request: Requester = async (method, params) => resultOf(await this.link.ask(method, this.enveloped(params)));

  isServing(client: ClientLink): boolean {
    for (const call of this.open.values()) if (call.client === client) return true;
    return false;
  }

  idle(): Promise<void> {
    return this.until(() => this.open.size === 0);
  }

  drained(): Promise<void> {
    return this.until(() => this.open.size === 0 && !this.exchanges.anyPaused);
  }

  retire(reason: Failure): void {
    this.retired = true;
    this.link.wire.flush();
    this.exchanges.interruptAll(reason);
    this.link.close(reason);
    this.onSettled?.();
  }

  private enveloped(params: JsonObject | undefined): JsonObject | undefined {
    const _meta = this.bridgeEnvelope ?? this.envelope();
    return _meta ? { ...params, _meta } : params;
  }

  private until(holds: () => boolean): Promise<void> {
    const { promise, resolve } = deferred();
    this.onSettled = () => holds() && resolve();
    this.onSettled();
    return promise;
  }

  private settle(call: Call): void {
    this.open.take(call);
    this.onSettled?.();
  }
}
