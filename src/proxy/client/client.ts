import type { Failure } from "../../base/failure.ts";
import { deferred } from "../../base/time.ts";
import type { JsonText } from "../../jsonrpc/json-text.ts";
import {
  errorFor,
  type Id,
  INTERNAL_ERROR,
  METHOD_NOT_FOUND,
  type Notification,
  type Request,
  type Response,
} from "../../jsonrpc/message.ts";
import type { Peer } from "../../jsonrpc/wire.ts";
import { ClientHandshake } from "../../mcp/client-handshake.ts";
import { type Call, ClientLink } from "../../mcp/client-link.ts";
import { type Era, eraOpenedBy } from "../../mcp/era.ts";
import { type ProxyContext, wireOptions } from "../context.ts";
import type { Caller, Upstream } from "../upstream/upstream.ts";
import { Subscriptions } from "./subscriptions.ts";

/** What the proxy gives each of its clients. */
export interface ClientContext extends ProxyContext {
  request(client: Client, call: Call): void;
  notification(client: Client, notification: Notification): void;
  response(response: Response): void;
  resend(client: Client, call: Call): void;
  backPressure(): Promise<unknown> | undefined;
  /** The client whose handshake the server has. */
  primary(): Client | undefined;
}

/** One connected client. As it stands it sees the server as it is, and a subclass says what else its kind is given. */
export abstract class Client<Context extends ClientContext = ClientContext> implements Caller {
  /** A client of higher priority restarts a server that one of lower priority has opened. */
  abstract readonly priority: number;
  readonly link: ClientLink;
  readonly handshake: ClientHandshake;
  readonly subscriptions: Subscriptions;
  /** Resolves when the client has closed its end. */
  readonly ended: Promise<void>;

  constructor(
    readonly name: string,
    peer: Peer,
    protected readonly context: Context,
  ) {
    const { events, settings } = context;
    const end = deferred();
    this.ended = end.promise;
    this.handshake = new ClientHandshake(() => settings().era);
    this.subscriptions = new Subscriptions(this.handshake, settings, (call) => this.wireIdOf(call));
    this.link = new ClientLink(peer, wireOptions(context, "client", context.backPressure), {
      call: (call) => {
        events.emit.request?.({ client: name, call, isOurs: this.isForOwnTool(call), at: performance.now() });
        this.onRequest?.();
        context.request(this, call);
      },
      settled(call, response) {
        events.emit.requestEnd?.({ client: name, call, response, generation: call.generation, at: performance.now() });
        // A call that has waited long is collected late, and would keep these until then.
        call.translated = call.serverResponse = undefined;
      },
      notification: (notification) => context.notification(this, notification),
      response(response) {
        events.emit.reply?.({ client: name, reply: response.json });
        context.response(response);
      },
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

  /** What the server has said unasked, as this client should get it, if at all. `call` is its latest that is running. */
  view(message: Notification | Request, _call: Call | undefined): JsonText | undefined {
    return message.json;
  }

  /** The answer to its opening, when the server's session is of the other era. */
  joinOtherEra(call: Call, _upstream: Upstream, era: Era): JsonText | undefined {
    return errorFor(call.json, METHOD_NOT_FOUND, `This session is in the ${era} era`);
  }

  resend(call: Call): void {
    this.context.resend(this, call);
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
