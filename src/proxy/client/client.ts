import type { Failure } from "../../base/failure.ts";
import { deferred } from "../../base/time.ts";
import type { JsonText } from "../../jsonrpc/json-text.ts";
import { errorFor, type Id, INTERNAL_ERROR, type Notification, type Response } from "../../jsonrpc/message.ts";
import type { Streams } from "../../jsonrpc/wire.ts";
import { ClientHandshake } from "../../mcp/client-handshake.ts";
import { type Call, ClientLink } from "../../mcp/client-link.ts";
import { eraOpenedBy } from "../../mcp/era.ts";
import { type ProxyContext, wireOptions } from "../context.ts";
import type { Caller, Upstream } from "../upstream/upstream.ts";
import { Subscriptions } from "./subscriptions.ts";

/** What the proxy gives each of its clients. */
export interface ClientContext extends ProxyContext {
  request(client: Client, call: Call): void;
  notification(client: Client, notification: Notification): void;
  response(response: Response): void;
  /** The client whose handshake the server has. */
  primary(): Client | undefined;
}

/** One connected client. As it stands it sees the server as it is, and a subclass says what else its kind is given. */
export abstract class Client implements Caller {
  /** A client of higher priority restarts a server that one of lower priority has opened. */
  abstract readonly priority: number;
  readonly link: ClientLink;
  readonly handshake: ClientHandshake;
  readonly subscriptions: Subscriptions;
  /** Resolves when the client has closed its end. */
  readonly ended: Promise<void>;

  constructor(
    readonly name: string,
    streams: Streams,
    context: ClientContext,
  ) {
    const { events, settings } = context;
    const end = deferred();
    this.ended = end.promise;
    this.handshake = new ClientHandshake(() => settings().era);
    this.subscriptions = new Subscriptions(this.handshake, settings);
    this.link = new ClientLink(streams, wireOptions(context, "client"), {
      call: (call) => {
        events.emit.request?.({ client: name, call, at: performance.now() });
        this.onRequest?.();
        context.request(this, call);
      },
      settled: (call, response) =>
        events.emit.requestEnd?.({ client: name, call, response, generation: call.generation, at: performance.now() }),
      notification: (notification) => context.notification(this, notification),
      response: context.response,
      end: end.resolve,
    });
  }

  protected onRequest?(): void;
  /** Whether it gets what the server says that belongs to no call. */
  abstract get isListening(): boolean;
  abstract wireIdOf(call: Call): Id | undefined;

  /** Something to wait for before `translate` can be asked. */
  prepare(_call: Call): Promise<unknown> | undefined {
    return undefined;
  }

  /** The request as the server should see it, or nothing if it has been answered here. */
  translate(call: Call, _serverFailure: Failure | undefined): JsonText | undefined {
    return call.json;
  }

  isForOwnTool(_call: Call): boolean {
    return false;
  }

  /** Whether the old server may answer this after a failed build. */
  acceptsOutdated(_call: Call): boolean {
    return false;
  }

  /** Answers a request that need not wait for the new server, and says whether it did. */
  answerDuringReload(_call: Call): boolean {
    return false;
  }

  answered(call: Call, response: JsonText, _upstream?: Upstream): void {
    if (eraOpenedBy(call.method)) this.handshake.answer(call, response);
    else call.answer(response);
  }

  serverUnavailable(call: Call, failure: Failure): void {
    this.reject(call, failure);
  }

  reject(call: Call, failure: Failure): void {
    this.answered(call, errorFor(call.json, INTERNAL_ERROR, failure.report));
  }

  /** What a restart's report should say of this client: its way to tools that it has not listed, and what it misses. */
  limits(_upstream: Upstream | undefined): { forwardingTool?: string | undefined; unseen: string[] } {
    return { unseen: [] };
  }
}
