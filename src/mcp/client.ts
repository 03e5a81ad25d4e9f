import type { ClientCapabilities, Implementation } from "@modelcontextprotocol/client";
import { Failure } from "../base/failure.ts";
import { asArray, asObject, type JsonObject } from "../base/record.ts";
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
import { readDescription, type ServerDescription } from "./description.ts";
import {
  type Era,
  type EraChoice,
  envelopeFrom,
  HANDSHAKE_VERSIONS,
  LATEST_HANDSHAKE_VERSION,
  META,
  STATELESS_VERSION,
  UNSUPPORTED_VERSION,
} from "./era.ts";
import { RpcError, resultOf } from "./requests.ts";

export const CLIENT_INFO: Implementation = { name: "reloaderoo-inspector", version: VERSION };
/** With no answer by then, the other era is tried too. The first attempt stays open, as the start may be slow. */
const OTHER_ERA_AFTER_MS = 1000;

const MAX_INPUT_ROUNDS = 10;
const NOISE_KEPT_CHARS = 2000;
const TASKS_EXTENSION = "io.modelcontextprotocol/tasks";

/** The official clients also accept the draft before the first revision. */
const SUPPORTED_VERSIONS: Record<Era, unknown[]> = {
  handshake: ["2024-10-07", ...HANDSHAKE_VERSIONS],
  stateless: [STATELESS_VERSION],
};

class UnknownVersion extends Failure {}

/** The newest version of `era` that we speak, among those that a refusal offers. */
function versionOffered(error: unknown, era: Era): unknown {
  const offered = error instanceof RpcError ? asArray(asObject(error.data).supported) : [];
  return SUPPORTED_VERSIONS[era].findLast((version) => offered.includes(version));
}

/** Retries a request that was refused for its version, if the refusal lists ours. The request has not run. */
const retryOnce = (ask: () => Promise<JsonObject>) => (error: unknown) =>
  error instanceof RpcError && error.code === UNSUPPORTED_VERSION && versionOffered(error, "stateless")
    ? ask()
    : Promise.reject(error);

/** Answers to what a server may ask of its client. */
export interface Replies {
  capabilities: ClientCapabilities;
  hasRoots: boolean;
  /** Throws a `Failure` when it has no answer. */
  to(method: string, params: JsonObject): JsonObject | Promise<JsonObject>;
}

/** What a request needs of an `AbortSignal`. */
export interface Abortable {
  throwIfAborted(): void;
  addEventListener(type: "abort", listener: () => void): void;
  removeEventListener(type: "abort", listener: () => void): void;
}

export interface ClientOptions {
  era: EraChoice;
  replies?: Replies;
  /** Accept a server whose protocol version is unknown. */
  anyVersion?: boolean;
  /** Called when a request from the server has no reply. */
  onUnanswered?(failure: Failure): void;
  onNotification?(notification: Notification): void;
  /** Output that is not JSON-RPC. */
  onNoise?(text: string): void;
}

/** A client for a server of either era. */
export class McpClient {
  era: Era = "handshake";
  serverDescription!: ServerDescription;
  /** The result of `initialize` or `server/discover`, as it came. */
  rawDescription!: JsonObject;
  /** Whether the connection has ended, or could not be made. */
  ended = false;
  private connection: Connection | undefined;
  private link!: ServerLink;
  private closed = false;
  private lastNoise = "";

  /** `open` is called a second time if the server exits on the first era's handshake. */
  constructor(
    private readonly open: () => Promise<Connection>,
    private readonly options: ClientOptions,
  ) {}

  async connect(): Promise<void> {
    const { era } = this.options;
    try {
      await this.attach();
      [this.era, this.rawDescription] = await (era === "auto" ? this.negotiateEitherEra() : this.negotiate(era));
    } catch (error) {
      this.ended = true;
      throw error;
    }
    this.serverDescription = readDescription(this.era, this.rawDescription);
    if (this.era === "handshake") this.notify("notifications/initialized");
  }

  notify(method: string, params?: JsonObject): void {
    this.link.wire.send(notification(method, this.withEnvelope(params)));
  }

  /** In the stateless era a result may ask for input, and the request is then repeated with the answers. */
  readonly request = async (method: string, params?: JsonObject, signal?: Abortable): Promise<JsonObject> => {
    const { replies } = this.options;
    let result = await this.requestOnce(method, params, signal);
    for (let round = 0; replies && result.resultType === "input_required"; round++) {
      if (round === MAX_INPUT_ROUNDS) throw new Failure(`The server still asks for input after ${round} rounds.`);
      const inputResponses = await this.answerAll(asObject(result.inputRequests));
      result = await this.requestOnce(method, { ...params, inputResponses, requestState: result.requestState }, signal);
    }
    return result;
  };

  async answerAll(questions: JsonObject): Promise<JsonObject> {
    const answers: [string, unknown][] = [];
    for (const [key, question] of Object.entries(questions)) {
      const { method, params } = asObject(question);
      answers.push([key, await this.options.replies?.to(String(method), asObject(params))]);
    }
    return Object.fromEntries(answers);
  }

  private readonly requestOnce = async (
    method: string,
    params?: JsonObject,
    signal?: Abortable,
  ): Promise<JsonObject> => {
    signal?.throwIfAborted();
    let id: Id | undefined;
    const cancel = () => this.notify("notifications/cancelled", { requestId: id });
    signal?.addEventListener("abort", cancel);
    try {
      const remember = (sent: Id) => {
        id = sent;
      };
      const ask = async () => resultOf(await this.link.request(method, this.withEnvelope(params), remember));
      return await (this.era === "stateless" ? ask().catch(retryOnce(ask)) : ask());
    } finally {
      signal?.removeEventListener("abort", cancel);
    }
  };

  /** What the server has printed lately. */
  evidence(): string {
    return this.connection ? lastOutput(this.connection, this.link.wire) : "";
  }

  /** What to advise after a timeout. Before the handshake, that includes the likely cause. */
  timeoutRemedy(): string {
    if (this.serverDescription) return "Raise --timeout if it needs longer.";
    const hint = this.connection?.silenceHint(this.link.wire, this.lastNoise) ?? "It has not started yet.";
    return `${hint} Or raise --timeout.`;
  }

  /** Returns whether the server exited by itself when its input ended. */
  async close(grace = SHUTDOWN_GRACE): Promise<boolean> {
    this.closed = true;
    if (this.connection) this.link.wire.flush?.();
    return (await this.connection?.close(grace)) ?? true;
  }

  private async attach(): Promise<void> {
    const connection = await this.open();
    this.connection = connection;
    this.ended = false;
    const link = new ServerLink(
      connection.peer,
      { maxMessageBytes: DEFAULT_MAX_MESSAGE_BYTES },
      {
        request: (request) => void this.answer(request),
        notification: (message) => this.options.onNotification?.(message),
        noise: (text) => {
          this.lastNoise = `${this.lastNoise}\n${text}`.slice(-NOISE_KEPT_CHARS);
          this.options.onNoise?.(text);
        },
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

  private withEnvelope(params: JsonObject | undefined, era = this.era): JsonObject | undefined {
    if (era === "handshake") return params;
    const { replies } = this.options;
    const extensions = { [TASKS_EXTENSION]: {}, ...replies?.capabilities.extensions };
    const envelope = envelopeFrom({
      [META.clientInfo]: CLIENT_INFO,
      [META.clientCapabilities]: replies && { ...replies.capabilities, extensions },
    });
    return { ...params, _meta: { ...envelope, ...asObject(params?._meta) } };
  }

  private async negotiate(era: Era): Promise<[Era, JsonObject]> {
    const initialize = async (protocolVersion: unknown) => {
      const capabilities = this.options.replies?.capabilities ?? {};
      return resultOf(
        await this.link.request("initialize", { protocolVersion, capabilities, clientInfo: CLIENT_INFO }),
      );
    };
    const discover = async () =>
      resultOf(await this.link.request("server/discover", this.withEnvelope(undefined, era)));
    const result = await (era === "stateless"
      ? discover().catch(retryOnce(discover))
      : initialize(LATEST_HANDSHAKE_VERSION).catch((error) => {
          const offered = versionOffered(error, era);
          return offered ? initialize(offered) : Promise.reject(error);
        }));
    const { protocolVersion } = readDescription(era, result);
    if (this.options.anyVersion || SUPPORTED_VERSIONS[era].includes(protocolVersion)) return [era, result];
    const named = protocolVersion === "undefined" ? "no protocol version" : `protocol version ${protocolVersion}`;
    throw new UnknownVersion(`The server answered with ${named}, which clients refuse.`, {
      remedy: `The ${era} era has ${SUPPORTED_VERSIONS[era].join(", ")}. If the server's is newer, upgrade reloaderoo.`,
    });
  }

  /** `initialize` goes first, against the specification's advice, because old servers exit or hang on a probe. */
  private async negotiateEitherEra(): Promise<[Era, JsonObject]> {
    const handshake = this.negotiate("handshake");
    const early = await within(handshake, OTHER_ERA_AFTER_MS).catch(() => undefined);
    if (early && early !== TIMED_OUT) return early;
    try {
      return await Promise.any([handshake, this.negotiate("stateless")]);
    } catch (error) {
      const [first, second] = (error as AggregateError).errors.map(Failure.from) as [Failure, Failure];
      if (first instanceof RpcError && second instanceof RpcError && first.code !== INTERNAL_ERROR) {
        throw new Failure(`${first.message} (to initialize). ${second.message} (to server/discover).`, first);
      }
      if (first instanceof UnknownVersion) throw first;
      if (second instanceof UnknownVersion) throw second;
      if (first instanceof RpcError || this.closed) throw first;
      await this.connection?.close(SHUTDOWN_GRACE);
      await this.attach();
      // A slow server received both handshakes, and either may have made it exit.
      return this.negotiate(early === TIMED_OUT ? "handshake" : "stateless").catch(() => Promise.reject(first));
    }
  }

  private async answer({ method, json }: Request): Promise<void> {
    try {
      const result = method === "ping" ? {} : await this.options.replies?.to(method, asObject(json.getExact("params")));
      this.link.wire.send(result ? resultFor(json, result) : errorFor(json, METHOD_NOT_FOUND, "Method not found"));
    } catch (error) {
      this.options.onUnanswered?.(Failure.from(error));
      this.link.wire.send(errorFor(json, METHOD_NOT_FOUND, Failure.from(error).message));
    }
  }
}
