import { Failure } from "../base/failure.ts";
import { asObject, type JsonObject } from "../base/record.ts";
import { TIMED_OUT, within } from "../base/time.ts";
import { VERSION } from "../base/version.ts";
import { SHUTDOWN_GRACE } from "../child/child.ts";
import {
  errorFor,
  type Id,
  METHOD_NOT_FOUND,
  type Notification,
  notification,
  type Request,
  resultFor,
} from "../jsonrpc/message.ts";
import { ServerLink } from "../jsonrpc/server-link.ts";
import { DEFAULT_MAX_MESSAGE_BYTES } from "../jsonrpc/wire.ts";
import type { Connection } from "./connection.ts";
import {
  type Era,
  type EraChoice,
  envelopeFrom,
  type Greeting,
  LATEST_HANDSHAKE_VERSION,
  META,
  readGreeting,
} from "./era.ts";
import { RpcError, resultOf } from "./requests.ts";

export const CLIENT_INFO = { name: "reloaderoo-inspector", version: VERSION };
/** After this much silence the other era is tried as well. Silence may be a slow start, so it decides nothing. */
const SILENCE_MS = 1000;

export interface ClientOptions {
  era: EraChoice;
  onNotification?(notification: Notification): void;
  /** Output that is not JSON-RPC. */
  onNoise?(text: string): void;
}

/** A client for a server of either era. */
export class McpClient {
  era: Era = "handshake";
  greeting!: Greeting;
  /** Whether the server has gone. */
  ended = false;
  private connection: Connection | undefined;
  private link!: ServerLink;
  private closed = false;

  /** `open` is called a second time if the server exits on the first era's opening. */
  constructor(
    private readonly open: () => Promise<Connection>,
    private readonly options: ClientOptions,
  ) {}

  async connect(): Promise<void> {
    await this.attach();
    const { era } = this.options;
    [this.era, this.greeting] = await (era === "auto" ? this.greetEitherWay() : this.greet(era));
    if (this.era === "handshake") this.link.wire.send(notification("notifications/initialized"));
  }

  readonly request = async (method: string, params?: JsonObject, signal?: AbortSignal): Promise<JsonObject> => {
    let id: Id | undefined;
    const cancel = () =>
      this.link.wire.send(notification("notifications/cancelled", this.enveloped({ requestId: id })));
    signal?.addEventListener("abort", cancel);
    try {
      const remember = (sent: Id) => {
        id = sent;
      };
      return resultOf(await this.link.ask(method, this.enveloped(params), remember));
    } finally {
      signal?.removeEventListener("abort", cancel);
    }
  };

  /** What the server has printed lately. */
  evidence(): string {
    const unfinished = this.connection && this.link.wire.unfinishedLine(200).trim();
    const parts = [this.connection?.evidence(), unfinished && `stdout, with no newline yet: ${unfinished}`];
    return parts.filter(Boolean).join("\n");
  }

  /** Says whether the server left when its input ended. */
  async close(grace = SHUTDOWN_GRACE): Promise<boolean> {
    this.closed = true;
    return (await this.connection?.close(grace)) ?? true;
  }

  private async attach(): Promise<void> {
    const connection = await this.open();
    this.connection = connection;
    this.ended = false;
    const link = new ServerLink(
      connection.streams,
      { maxMessageBytes: DEFAULT_MAX_MESSAGE_BYTES },
      {
        request: (request) => this.answer(request),
        notification: (message) => this.options.onNotification?.(message),
        noise: (text) => this.options.onNoise?.(text),
        end() {},
      },
    );
    this.link = link;
    void connection.ended.then((failure) => {
      if (this.link === link) this.ended = true;
      link.close(new Failure(`MCP error -32000: Connection closed. ${failure.message}`, failure));
    });
    if (this.closed) await this.close();
  }

  private enveloped(params: JsonObject | undefined, era = this.era): JsonObject | undefined {
    if (era === "handshake") return params;
    return { ...params, _meta: { ...envelopeFrom({ [META.clientInfo]: CLIENT_INFO }), ...asObject(params?._meta) } };
  }

  private async greet(era: Era): Promise<[Era, Greeting]> {
    const response = await (era === "handshake"
      ? this.link.ask("initialize", {
          protocolVersion: LATEST_HANDSHAKE_VERSION,
          capabilities: {},
          clientInfo: CLIENT_INFO,
        })
      : this.link.ask("server/discover", this.enveloped(undefined, era)));
    return [era, readGreeting(era, resultOf(response))];
  }

  /** `initialize` goes first, against the specification's advice, because old servers exit or hang on a probe. */
  private async greetEitherWay(): Promise<[Era, Greeting]> {
    const handshake = this.greet("handshake");
    const early = await within(handshake, SILENCE_MS).catch(() => undefined);
    if (early && early !== TIMED_OUT) return early;
    try {
      return await Promise.any([handshake, this.greet("stateless")]);
    } catch (error) {
      const [first, second] = (error as AggregateError).errors.map(Failure.from) as [Failure, Failure];
      if (first instanceof RpcError && second instanceof RpcError) {
        throw new Failure(`${first.message} (to initialize). ${second.message} (to server/discover).`, first);
      }
      if (first instanceof RpcError || this.closed) throw first;
      await this.connection?.close(SHUTDOWN_GRACE);
      await this.attach();
      // A slow server that met both openings may have died of either.
      return this.greet(early === TIMED_OUT ? "handshake" : "stateless").catch(() => Promise.reject(first));
    }
  }

  private answer({ method, json }: Request): void {
    this.link.wire.send(method === "ping" ? resultFor(json, {}) : errorFor(json, METHOD_NOT_FOUND, "Method not found"));
  }
}
