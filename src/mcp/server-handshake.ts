import { Failure } from "../base/failure.ts";
import type { JsonObject } from "../base/record.ts";
import type { JsonText } from "../jsonrpc/json-text.ts";
import { type Id, isError, type Notification, notification, resultFor } from "../jsonrpc/message.ts";
import type { ServerLink } from "../jsonrpc/server-link.ts";
import { envelopeFor, SESSION_METHODS, withEnvelope } from "./bridge.ts";
import type { ClientHandshake } from "./client-handshake.ts";
import type { Call } from "./client-link.ts";
import { descriptionResult, readDescription, type ServerDescription, withListChanged } from "./description.ts";
import { type Era, eraOpenedBy, UNSUPPORTED_VERSION, versionFor } from "./era.ts";
import { type Requester, RpcError, resultOf } from "./requests.ts";

const INITIALIZED = "notifications/initialized";

/** How one server was opened, what it said of itself, and how messages must look to it. */
export class ServerHandshake {
  private readonly descriptions: Partial<Record<Era, ServerDescription>> = {};
  /** A server must get `notifications/initialized` only once. */
  private initialized = false;
  private refusedDiscover = false;
  /** Set when a handshake client is bridged to a server that speaks only the stateless era. */
  private bridgeEnvelope: JsonObject | undefined;

  constructor(
    private readonly link: ServerLink,
    /** The `_meta` for a request of our own, if the era has one. */
    private readonly envelope: () => JsonObject | undefined,
    /** What the server has printed lately. */
    private readonly evidence: () => string,
  ) {}

  get description(): ServerDescription | undefined {
    return this.descriptions.handshake ?? this.descriptions.stateless;
  }

  /** Undefined unless it was asked. */
  get speaksStateless(): boolean | undefined {
    return this.descriptions.stateless ? true : this.refusedDiscover ? false : undefined;
  }

  /** Whether it has answered `initialize`, and may refuse other requests until the client confirms. */
  get isHalfOpen(): boolean {
    return this.descriptions.handshake !== undefined && !this.initialized;
  }

  /** A request of our own. */
  readonly request: Requester = async (method, params) =>
    resultOf(await this.link.request(method, this.enveloped(params)));

  /** Learns from the server's answer to any request. */
  note(method: string, response: JsonText): void {
    const era = eraOpenedBy(method);
    if (era && !isError(response)) this.descriptions[era] = readDescription(era, response.getExact("result"));
  }

  /**
   * Opens the server as `client` opened its connection. If the client still waits for the answer to its `initialize`,
   * `deliver` gets that answer. Otherwise the opening `isReplay`: the client knew a server before this one.
   */
  async open(client: ClientHandshake, id: Id | undefined, deliver: (call: Call, response: JsonText) => void) {
    const { initialize } = client;
    if (client.era === "stateless") {
      const description = await this.discover();
      if (description) client.assume(withListChanged(description));
      return { isReplay: true };
    }
    if (!initialize) return { isReplay: false };
    const response = await new Promise<JsonText>((answer, fail) =>
      this.link.send(initialize.json, id, { answer, fail }),
    );
    this.note(initialize.method, response);
    const isBridged =
      client.mayNeedBridge && response.get("error", "code") === UNSUPPORTED_VERSION && (await this.bridge(initialize));
    if (!initialize.settled) {
      deliver(initialize, (isBridged && this.describeTo(initialize)) || response);
      return { isReplay: false };
    }
    if (isBridged) return { isReplay: true };
    if (isError(response)) {
      const { message } = new RpcError(response.getExact("error"));
      throw new Failure(`The server refused the handshake: ${message}`, { evidence: this.evidence() });
    }
    this.notify({ kind: "notification", method: INITIALIZED, json: notification(INITIALIZED) });
    return { isReplay: true };
  }

  /** The answer for a further client's `initialize` or `server/discover`, if the server has described itself. */
  describeTo({ method, json }: Call): JsonText | undefined {
    const { description } = this;
    const era = eraOpenedBy(method) as Era;
    if (!description) return undefined;
    // Versions are dates. A client may refuse one that is newer than it asked for.
    const asked = versionFor(era, json);
    const isAgreed = description === this.descriptions[era] && description.protocolVersion <= asked;
    return resultFor(json, descriptionResult(era, isAgreed ? description : { ...description, protocolVersion: asked }));
  }

  /** Whether the server's era lacks this request, which we then accept in its place. */
  lacks(method: string): boolean {
    return this.bridgeEnvelope !== undefined && SESSION_METHODS.has(method);
  }

  /** A client's request as the server needs it. */
  adapt(request: JsonText): JsonText {
    return this.bridgeEnvelope ? withEnvelope(request, this.bridgeEnvelope) : request;
  }

  notify({ method, json }: Notification): void {
    if (this.bridgeEnvelope || (method === INITIALIZED && this.initialized)) return;
    this.initialized ||= method === INITIALIZED;
    this.link.wire.send(json);
  }

  /** `original` is the client's own cancellation, where that names the right id. */
  cancel(requestId: Id, original: JsonText | undefined): void {
    const usable = !this.bridgeEnvelope && original;
    this.link.wire.send(usable || notification("notifications/cancelled", this.enveloped({ requestId })));
  }

  /** The client cannot be told to start over. */
  private async bridge({ json }: Call): Promise<boolean> {
    this.bridgeEnvelope = envelopeFor(json);
    if (!(await this.discover())) this.bridgeEnvelope = undefined;
    return this.bridgeEnvelope !== undefined;
  }

  /** A refusal is no failure: it shows that the server reads and answers. */
  private async discover(): Promise<ServerDescription | undefined> {
    const response = await this.link.request("server/discover", this.enveloped(undefined));
    this.note("server/discover", response);
    this.refusedDiscover = isError(response);
    return this.descriptions.stateless;
  }

  private enveloped(params: JsonObject | undefined): JsonObject | undefined {
    const _meta = this.bridgeEnvelope ?? this.envelope();
    return _meta ? { ...params, _meta } : params;
  }
}
