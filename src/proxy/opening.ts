import { Failure } from "../base/failure.ts";
import { asObject, type JsonObject } from "../base/record.ts";
import { deferred } from "../base/time.ts";
import { VERSION } from "../base/version.ts";
import { sameJson } from "../catalog/canonical.ts";
import type { JsonText } from "../jsonrpc/json-text.ts";
import { errorFor, isError, METHOD_NOT_FOUND, notification, resultFor } from "../jsonrpc/message.ts";
import type { Call } from "../mcp/client-link.ts";
import {
  type Era,
  envelopeFrom,
  eraOf,
  eraOpenedBy,
  type Greeting,
  greetingResult,
  KINDS,
  type Kind,
  readGreeting,
  STATELESS_VERSION,
  UNSUPPORTED_VERSION,
  versionAskedBy,
  versionFor,
} from "../mcp/era.ts";
import { RpcError, resultOf } from "../mcp/requests.ts";
import type { Backend } from "./backend.ts";
import type { LastStart } from "./last-start.ts";
import type { ProxySettings } from "./settings.ts";

/** The capabilities that we show for a server's own: clients follow a list's changes only if told to expect them. */
function widen(capabilities: JsonObject): JsonObject {
  const widened = { ...capabilities };
  for (const kind of KINDS) {
    if (kind === "tools" || capabilities[kind]) widened[kind] = { ...asObject(capabilities[kind]), listChanged: true };
  }
  return widened;
}

/** How the client opened the connection, and what it was told: every later server has to fit that. */
export class Opening {
  /** Unknown until the client's first request that is not a probe. */
  era: Era | undefined;
  /** What the client believes about the server. */
  advertised: Greeting | undefined;
  /** A terminal spoke before the proxy's own client did, or there is no such client. */
  byGuest = false;
  private initialize: Call | undefined;
  private wasAnsweredAlone = false;
  private latestMeta: string | undefined;
  private spoken = deferred();

  private cached: { start: LastStart | undefined } | undefined;

  constructor(
    private readonly settings: ProxySettings,
    private readonly loadLastStart: () => LastStart | undefined,
  ) {}

  /** Of an earlier run. It is read only when there is no server to ask. */
  get lastStart(): LastStart | undefined {
    this.cached ??= { start: this.loadLastStart() };
    return this.cached.start;
  }

  /** Resolves when the client has made a request that is not a probe. */
  get begun(): Promise<void> {
    return this.spoken.promise;
  }

  /** The client's `initialize`, while it waits for an answer. */
  get unanswered(): Call | undefined {
    return this.initialize?.settled ? undefined : this.initialize;
  }

  readonly envelope = (): JsonObject | undefined =>
    this.era === "stateless" ? envelopeFrom(JSON.parse(this.latestMeta ?? "{}")) : undefined;

  advertises(kind: Kind): boolean {
    return Boolean(this.advertised?.capabilities[kind]);
  }

  /** Learns from one of the client's requests. */
  note(call: Call): void {
    if (call.client.isGuest && this.era) return;
    this.byGuest = call.client.isGuest;
    if (call.method === "initialize" && (!this.era || !this.initialize)) {
      this.initialize = call;
      this.era ??= "handshake";
    }
    this.era ??= this.settings.era === "auto" ? eraOf(call.json) : this.settings.era;
    if (this.era === "stateless") this.latestMeta = call.json.source("params", "_meta") ?? this.latestMeta;
    this.spoken.resolve();
  }

  /** Forgets a guest's opening, so that the client can make its own. */
  reset(): void {
    this.era = this.advertised = this.initialize = this.latestMeta = undefined;
    this.byGuest = false;
    this.spoken = deferred();
  }

  /** Brings a new server to where the client thinks it is. Says whether the client knew another before it. */
  async introduce(backend: Backend): Promise<boolean> {
    const { initialize } = this;
    if (this.era === "stateless") {
      // Even a refusal shows that it reads and answers.
      const result = await backend.request("server/discover").catch((error) => {
        if (!(error instanceof RpcError)) throw error;
      });
      backend.speaksStateless = result !== undefined;
      if (result) backend.greeting = readGreeting("stateless", result);
      if (backend.greeting)
        this.advertised ??= { ...backend.greeting, capabilities: widen(backend.greeting.capabilities) };
      return true;
    }
    if (!initialize) return false;
    const response = await new Promise<JsonText>((answer, fail) =>
      backend.link.send(initialize.json, initialize.settled || this.byGuest ? undefined : initialize.id, {
        answer,
        fail,
      }),
    );
    if (!initialize.settled) {
      initialize.answer(this.relay(initialize, response, backend));
      return false;
    }
    if (
      this.wasAnsweredAlone &&
      response.get("error", "code") === UNSUPPORTED_VERSION &&
      (await backend.bridge(initialize))
    )
      return true;
    try {
      backend.greeting = readGreeting("handshake", resultOf(response));
    } catch (error) {
      const evidence = backend.connection.evidence();
      throw new Failure(`The server refused the handshake: ${Failure.from(error).message}`, { evidence });
    }
    backend.initialized = true;
    backend.send(notification("notifications/initialized"));
    return true;
  }

  /** A server's answer to `initialize` or `server/discover`, as the client should see it. */
  relay(call: Call, response: JsonText, backend: Backend): JsonText {
    const era = eraOpenedBy(call.method) as Era;
    if (isError(response)) {
      // The client may go on in the other era.
      if (call === this.initialize) {
        this.initialize = undefined;
        if (!this.advertised) this.era = undefined;
      }
      return response;
    }
    const greeting = readGreeting(era, response.getExact("result"));
    const capabilities = widen(greeting.capabilities);
    if (era === "handshake") this.era = era;
    if (era === this.era) {
      backend.greeting = greeting;
      this.advertised = { ...greeting, capabilities };
    }
    return KINDS.filter((kind) => capabilities[kind] && !call.client.isGuest).reduce(
      (edited, kind) => edited.with(["result", "capabilities", kind, "listChanged"], "true"),
      response,
    );
  }

  /** Our own answer to `initialize` or `server/discover`, when no server can give one. */
  answerAlone(call: Call, failure: Failure, passageName: string | undefined): JsonText {
    const era = eraOpenedBy(call.method) as Era;
    const expected = this.settings.era === "auto" ? this.era : this.settings.era;
    const requested = versionAskedBy(call.json);
    if (era === "handshake" ? expected === "stateless" : requested !== undefined && requested !== STATELESS_VERSION) {
      if (call === this.initialize && !this.advertised) this.era = undefined;
      if (call === this.initialize) this.initialize = undefined;
      return errorFor(call.json, UNSUPPORTED_VERSION, failure.report, { supported: [STATELESS_VERSION], requested });
    }
    // Claiming the stateless era for a server that turns out not to speak it could not be taken back.
    if (era === "stateless" && (expected ? expected !== "stateless" : !this.lastStart?.speaksStateless)) {
      const hint = expected ? "" : "\n\nIf the server speaks the stateless era, start reloaderoo with --era stateless.";
      return errorFor(call.json, METHOD_NOT_FOUND, failure.report + hint);
    }
    const way = passageName
      ? ` If its tools are missing from your list, call ${passageName} with no name to get them.`
      : "";
    const instructions = `reloaderoo answered for this server, which was not ready when you connected. Calls wait for it.${way}\n\n${failure.report}`;
    this.wasAnsweredAlone = true;
    // A probe commits nobody: the client may still open in the other era.
    const greeting = this.era
      ? this.speakForServer(versionFor(era, call.json), instructions)
      : this.standIn(STATELESS_VERSION, instructions);
    return resultFor(call.json, greetingResult(era, greeting));
  }

  /** Commits to a greeting without a server. */
  speakForServer(protocolVersion = STATELESS_VERSION, instructions?: string): Greeting {
    this.advertised ??= this.standIn(protocolVersion, instructions);
    return this.advertised;
  }

  /** That of the last good start, or else our own. It has every kind, or a mended server's would stay hidden. */
  private standIn(protocolVersion: string, instructions: string | undefined): Greeting {
    const ours = { capabilities: {}, serverInfo: { name: "reloaderoo", version: VERSION }, instructions };
    const { capabilities, ...identity } = this.lastStart?.greeting ?? ours;
    return { ...identity, protocolVersion, capabilities: widen({ prompts: {}, resources: {}, ...capabilities }) };
  }

  /** What `greeting` offers that the client will not see until it connects again. */
  needsReconnect(greeting: Greeting | undefined): string[] {
    const { advertised } = this;
    if (!greeting || !advertised) return [];
    const unseen = Object.entries(greeting.capabilities).flatMap(([name, features]) => {
      if (!features) return [];
      if (!advertised.capabilities[name]) return [`the capability ${name}`];
      return Object.entries(asObject(features))
        .filter(([feature, value]) => value && !asObject(advertised.capabilities[name])[feature])
        .map(([feature]) => `the capability ${name}.${feature}`);
    });
    if (greeting.protocolVersion !== advertised.protocolVersion)
      unseen.push(`protocol version ${greeting.protocolVersion}`);
    if (greeting.instructions !== undefined && !sameJson(greeting.instructions, advertised.instructions))
      unseen.push("new instructions");
    return unseen;
  }
}
