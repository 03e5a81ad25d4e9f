import type { Failure } from "../base/failure.ts";
import type { JsonObject } from "../base/record.ts";
import type { JsonText } from "../jsonrpc/json-text.ts";
import { errorFor, isError, METHOD_NOT_FOUND, resultFor } from "../jsonrpc/message.ts";
import type { Call } from "./client-link.ts";
import { descriptionResult, readDescription, type ServerDescription } from "./description.ts";
import {
  DEFAULT_ERA,
  type Era,
  type EraChoice,
  envelopeFrom,
  eraOf,
  eraOpenedBy,
  STATELESS_VERSION,
  shapeResult,
  TRAITS,
  UNSUPPORTED_VERSION,
  versionAskedBy,
  versionFor,
} from "./era.ts";

/** What we say of a server that cannot speak for itself. */
export interface StandIn {
  description: Omit<ServerDescription, "protocolVersion">;
  speaksStateless: boolean;
}

/** How one client opened its connection, and what it was told. Every later server has to fit that. */
export class ClientHandshake {
  /** Unknown until the client's first request that is not a probe, and again if its opening is refused. */
  era: Era | undefined;
  /** What the client believes about the server. */
  advertised: ServerDescription | undefined;
  /** Its `initialize`, which each new server gets again. */
  initialize: Call | undefined;
  private latestMeta: string | undefined;
  /** Whether it chose its era without hearing from the server: we answered alone, or it gave up on its probe. */
  mayNeedBridge = false;
  private awaitsProbe = false;

  constructor(private readonly choice: () => EraChoice) {}

  /** The era in which we answer it. */
  get effectiveEra(): Era {
    return this.era ?? DEFAULT_ERA;
  }

  /** Whether it may ping, set a log level and subscribe, and takes notifications without a listen. */
  get hasSession(): boolean {
    return TRAITS[this.effectiveEra].hasSession;
  }

  get unanswered(): Call | undefined {
    return this.initialize?.settled ? undefined : this.initialize;
  }

  /** The `_meta` for a request that we make in this client's name. */
  envelope(): JsonObject | undefined {
    return this.era === "stateless" ? envelopeFrom(JSON.parse(this.latestMeta ?? "{}")) : undefined;
  }

  noteProbe(): void {
    this.awaitsProbe = true;
  }

  /** Learns from one of the client's requests. */
  note(call: Call): void {
    if (call.method === "initialize" && (!this.era || !this.initialize)) {
      this.initialize = call;
      this.era ??= "handshake";
      this.mayNeedBridge ||= this.awaitsProbe;
    }
    this.era ??= this.fixedEra ?? eraOf(call.json);
    if (this.era === "stateless") this.latestMeta = call.json.source("params", "_meta") ?? this.latestMeta;
  }

  /** Sends the answer to `initialize` or `server/discover`, and remembers it. */
  answer(call: Call, response: JsonText): void {
    const era = eraOpenedBy(call.method) as Era;
    this.awaitsProbe = false;
    if (!isError(response)) {
      if (era === "handshake") this.era = era;
      if (era === this.era) this.advertised = readDescription(era, response.getExact("result"));
    } else if (call === this.initialize) {
      // The client may go on in the other era.
      this.initialize = undefined;
      if (!this.advertised) this.era = undefined;
    }
    call.answer(response);
  }

  /** For a stateless client that never asked: what it would have been told. */
  assume(description: StandIn["description"]): void {
    this.advertised ??= { ...description, protocolVersion: STATELESS_VERSION };
  }

  /** Answers `initialize` or `server/discover` when no server can. */
  answerAlone(call: Call, failure: Failure, standIn: StandIn): void {
    const { json } = call;
    const era = eraOpenedBy(call.method) as Era;
    const expected = this.fixedEra ?? this.era;
    const requested = versionAskedBy(json);
    if (era === "handshake" ? expected === "stateless" : requested !== undefined && requested !== STATELESS_VERSION) {
      const versions = { supported: [STATELESS_VERSION], requested };
      this.answer(call, errorFor(json, UNSUPPORTED_VERSION, failure.report, versions));
    } else if (era === "stateless" && (expected ? expected !== "stateless" : !standIn.speaksStateless)) {
      // Claiming the stateless era for a server that turns out not to speak it could not be taken back.
      const hint = expected ? "" : "\n\nIf the server speaks the stateless era, start reloaderoo with --era stateless.";
      this.answer(call, errorFor(json, METHOD_NOT_FOUND, failure.report + hint));
    } else {
      this.mayNeedBridge = true;
      const description = this.advertised ?? { ...standIn.description, protocolVersion: versionFor(era, json) };
      this.answer(call, resultFor(json, descriptionResult(era, description)));
    }
  }

  /** A result of our own, in the shape of the client's era. */
  result(call: Call, result: object): JsonText {
    return resultFor(call.json, shapeResult(this.effectiveEra, call.method, result));
  }

  private get fixedEra(): Era | undefined {
    const choice = this.choice();
    return choice === "auto" ? undefined : choice;
  }
}
