import { Failure } from "../base/failure.ts";
import { asObject, type JsonObject } from "../base/record.ts";
import { TIMED_OUT, within } from "../base/time.ts";
import { VERSION } from "../base/version.ts";
import { SHUTDOWN_GRACE } from "../child/child.ts";
import {
  errorFor,
  type Id,
  INTERNAL_ERROR,
  METHOD_NOT_FOUND,
  type Notification,
  notification,
  type Request,
  resultFor,
} from "../jsonrpc/message.ts";
import { ServerLink } from "../jsonrpc/server-link.ts";
import { DEFAULT_MAX_MESSAGE_BYTES } from "../jsonrpc/wire.ts";
import { type Connection, lastOutput } from "./connection.ts";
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

const MAX_INPUT_ROUNDS = 10;

/** Answers to what a server may ask of its client. */
export interface Replies {
  capabilities: JsonObject;
  hasRoots: boolean;
  /** Throws a `Failure` when it has no answer. */
  to(method: string): JsonObject;
}

export interface ClientOptions {
  era: EraChoice;
  replies?: Replies;
  /** Told of a question that went unanswered. */
  onUnanswered?(failure: Failure): void;
  onNotification?(notification: Notification): void;
  /** Output that is not JSON-RPC. */
  onNoise?(text: string): void;
}

/** A client for a server of either era. */
export class McpClient {
  era: Era = "handshake";
  greeting!: Greeting;
  /** The result of `initialize` or `server/discover`, as it came. */
  rawGreeting!: JsonObject;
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
    [this.era, this.rawGreeting] = await (era === "auto" ? this.greetEitherWay() : this.greet(era));
    this.greeting = readGreeting(this.era, this.rawGreeting);
    if (this.era === "handshake") this.notify("notifications/initialized");
  }

  notify(method: string, params?: JsonObject): void {
    this.link.wire.send(notification(method, this.enveloped(params)));
  }

  /** In the stateless era a server asks back by returning its questions, and the request is repeated with the answers. */
  readonly request = async (method: string, params?: JsonObject, signal?: AbortSignal): Promise<JsonObject> => {
    const { replies } = this.options;
    let result = await this.requestOnce(method, params, signal);
    for (let round = 0; replies && result.resultType === "input_required"; round++) {
      if (round === MAX_INPUT_ROUNDS) throw new Failure(`The server still asks for input after ${round} rounds.`);
      const questions = Object.entries(asObject(result.inputRequests));
      const answers = questions.map(([key, question]) => [key, replies.to(String(asObject(question).method))]);
      const { requestState } = result;
      result = await this.requestOnce(
        method,
        { ...params, inputResponses: Object.fromEntries(answers), requestState },
        signal,
      );
    }
    return result;
  };

  private readonly requestOnce = async (
    method: string,
    params?: JsonObject,
    signal?: AbortSignal,
  ): Promise<JsonObject> => {
    let id: Id | undefined;
    const cancel = () => this.notify("notifications/cancelled", { requestId: id });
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
    return this.connection ? lastOutput(this.connection, this.link.wire) : "";
  }

  /** Says whether the server left when its input ended. */
  async close(grace = SHUTDOWN_GRACE): Promise<boolean> {
    this.closed = true;
    if (this.connection) this.link.wire.flush();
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
      link.close(
        connection.pid ? new Failure(`MCP error -32000: Connection closed. ${failure.message}`, failure) : failure,
      );
    });
    if (this.closed) await this.close();
  }

  private enveloped(params: JsonObject | undefined, era = this.era): JsonObject | undefined {
    if (era === "handshake") return params;
    return {
      ...params,
      _meta: {
        ...envelopeFrom({
          [META.clientInfo]: CLIENT_INFO,
          [META.clientCapabilities]: this.options.replies?.capabilities,
        }),
        ...asObject(params?._meta),
      },
    };
  }

  private async greet(era: Era): Promise<[Era, JsonObject]> {
    const response = await (era === "handshake"
      ? this.link.ask("initialize", {
          protocolVersion: LATEST_HANDSHAKE_VERSION,
          capabilities: this.options.replies?.capabilities ?? {},
          clientInfo: CLIENT_INFO,
        })
      : this.link.ask("server/discover", this.enveloped(undefined, era)));
    return [era, resultOf(response)];
  }

  /** `initialize` goes first, against the specification's advice, because old servers exit or hang on a probe. */
  private async greetEitherWay(): Promise<[Era, JsonObject]> {
    const handshake = this.greet("handshake");
    const early = await within(handshake, SILENCE_MS).catch(() => undefined);
    if (early && early !== TIMED_OUT) return early;
    try {
      return await Promise.any([handshake, this.greet("stateless")]);
    } catch (error) {
      const [first, second] = (error as AggregateError).errors.map(Failure.from) as [Failure, Failure];
      if (first instanceof RpcError && second instanceof RpcError && first.code !== INTERNAL_ERROR) {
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
    try {
      const result = method === "ping" ? {} : this.options.replies?.to(method);
      this.link.wire.send(result ? resultFor(json, result) : errorFor(json, METHOD_NOT_FOUND, "Method not found"));
    } catch (error) {
      this.options.onUnanswered?.(Failure.from(error));
      this.link.wire.send(errorFor(json, METHOD_NOT_FOUND, Failure.from(error).message));
    }
  }
}
