import type { Failure } from "../../base/failure.ts";
import { PendingMap } from "../../base/pending-map.ts";
import type { JsonObject } from "../../base/record.ts";
import { deferred } from "../../base/time.ts";
import type { JsonText } from "../../jsonrpc/json-text.ts";
import type { Id, Notification, Request } from "../../jsonrpc/message.ts";
import { ServerLink } from "../../jsonrpc/server-link.ts";
import type { Call } from "../../mcp/client-link.ts";
import type { Connection } from "../../mcp/connection.ts";
import { ServerHandshake } from "../../mcp/server-handshake.ts";
import { type ProxyContext, wireOptions } from "../context.ts";
import type { PausedCalls } from "./paused-calls.ts";

/** A server that forgets each session at once would have a request go round for ever. */
const MAX_RESENDS = 3;

/** A client, as the server's side of the proxy sees it. */
export interface Caller {
  /** The id that the server should see. Without one it gets a private id. */
  wireIdOf(call: Call): Id | undefined;
  answered(call: Call, response: JsonText, upstream: Upstream): void;
  /** The server is gone or out of date. The client may be given an answer in its place. */
  serverUnavailable(call: Call, failure: Failure): void;
  /** The request has not reached the server, and should wait for the next. */
  resend(call: Call): void;
  /** This one request has failed, and the client must be told so. */
  reject(call: Call, failure: Failure): void;
}

/** Takes what the server says unasked. */
export interface UpstreamListener {
  request(request: Request): void;
  notification(notification: Notification): void;
  /** An error that names no request. */
  errorWithoutId(error: JsonText): void;
  /** The `_meta` for a request of our own, if the era has one. */
  envelope(): JsonObject | undefined;
  backPressure(): Promise<unknown> | undefined;
}

/** One generation of the server, as the proxy sees it. */
export class Upstream {
  readonly link: ServerLink;
  readonly handshake: ServerHandshake;
  /** The calls that a reload should wait for. */
  private readonly open = new PendingMap<Call, Caller>();
  private onSettled: (() => void) | undefined;
  closed = false;
  private hasWarnedOfNoise = false;

  constructor(
    readonly generation: number,
    readonly connection: Connection,
    private readonly context: ProxyContext,
    private readonly pausedCalls: PausedCalls,
    listener: UpstreamListener,
  ) {
    this.link = new ServerLink(connection.peer, wireOptions(context, "server", listener.backPressure), {
      ...listener,
      notification: (notification) => {
        context.events.emit.notification?.({ generation, notification });
        listener.notification(notification);
      },
      noise: (text) => this.logNoise(text),
    });
    this.handshake = new ServerHandshake(this.link, listener.envelope, () => connection.evidence());
  }

  send(json: JsonText): void {
    this.link.wire.send(json);
  }

  /** `request` is the call's own message, or an edit of it. */
  forward(caller: Caller, call: Call, request: JsonText): void {
    // It blocks until its task ends, which may be never.
    if (call.method !== "tasks/result") this.open.set(call, caller);
    call.generation = this.generation;
    call.translated = request;
    const ownId = caller.wireIdOf(call);
    const wireId = this.link.send(this.handshake.adapt(request), ownId, {
      answer: (response) => {
        call.serverResponse = response;
        this.handshake.note(call.method, response);
        this.pausedCalls.answered(response);
        caller.answered(call, response, this);
        this.settle(call);
      },
      fail: (failure, mayResend) => {
        this.settle(call);
        if (mayResend && ++call.resends <= MAX_RESENDS) caller.resend(call);
        else if (this.closed) caller.serverUnavailable(call, failure);
        else caller.reject(call, failure);
      },
    });
    call.onCancel = (cancellation) => {
      this.cancel(wireId, wireId === ownId ? cancellation : undefined);
      this.settle(call);
    };
  }

  /** `original` is the client's own cancellation, where that names `wireId`. */
  cancel(wireId: Id, original: JsonText | undefined): void {
    if (this.closed) return;
    this.link.forget(wireId);
    this.handshake.cancel(wireId, original);
  }

  /** The calls that are running, oldest first. */
  get calls(): [Call, Caller][] {
    return this.open.entries();
  }

  /** Resolves when no call is running. */
  idle(): Promise<void> {
    return this.until(() => this.open.size === 0);
  }

  /** Resolves when, besides, none is paused to wait for a client. */
  drained(): Promise<void> {
    return this.until(() => this.open.size === 0 && !this.pausedCalls.anyPaused);
  }

  /** Fails every open call with `reason`. */
  close(reason: Failure): void {
    this.closed = true;
    this.link.wire.flush?.();
    this.pausedCalls.interruptAll(reason);
    this.link.close(reason);
    this.onSettled?.();
  }

  private logNoise(text: string): void {
    const { ring, echo, report } = this.context;
    ring.add("stdout", text);
    echo(`${text}\n`);
    // What a server had half written when it ended is no fault of its output.
    const { peer } = this.connection;
    if (this.hasWarnedOfNoise || typeof peer === "function" || peer.input.readableEnded || this.closed) return;
    this.hasWarnedOfNoise = true;
    report("warning", "The server wrote to stdout what is not JSON-RPC. Clients may drop it for that: log to stderr.");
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
