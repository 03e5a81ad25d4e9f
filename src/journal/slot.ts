import { asObject, type JsonObject } from "../base/record.ts";
import type { Mask } from "../base/secrets.ts";
import type { JsonText } from "../jsonrpc/json-text.ts";
import { isError } from "../jsonrpc/message.ts";
import type { Call } from "../mcp/client-link.ts";
import { META } from "../mcp/era.ts";
import type { CallEntry, Cut } from "./entry.ts";
import { KeptMessage, MAX_KEPT_BYTES } from "./kept-message.ts";

/** Masking and printing recurse, so data that is nested deeper counts as cut. */
const MAX_DEPTH = 200;

const isTooDeep = (value: unknown, depth = 0): boolean =>
  typeof value === "object" &&
  value !== null &&
  (depth === MAX_DEPTH || Object.values(value).some((inner) => isTooDeep(inner, depth + 1)));

function wholeMember(json: JsonText | undefined, member: string): JsonObject | undefined {
  const value = json && asObject(json.getExact(member));
  return isTooDeep(value) ? undefined : value;
}

/** The place of one call in the journal. It is used again for a later one. */
export class Slot {
  number = 0;
  /** Its place among all that has ended. */
  order = 0;
  /** When it began, by the clock of the wall. The other times stand still while the machine sleeps. */
  time = 0;
  private endedAt = 0;
  client = "";
  private program: unknown;
  method = "";
  private startedAt = 0;
  private state: CallEntry["state"] | undefined;
  private generation: number | null = null;
  private answeredByServer = false;
  /** While it is open. */
  private call: Call | undefined;
  private name: unknown;
  private readonly request = new KeptMessage();
  private readonly response = new KeptMessage();

  /** The client's last replies to the server's questions during the call. */
  private replies: Partial<Record<"model" | "action", KeptMessage>> | undefined;

  get memory(): number {
    const { request, response, replies } = this;
    return request.memory + response.memory + (replies?.model?.memory ?? 0) + (replies?.action?.memory ?? 0);
  }

  /** Whether it still waits for a server. */
  get isHeld(): boolean {
    return this.call !== undefined && this.call.generation === undefined;
  }

  isOpenFor(client: string): boolean {
    return this.call !== undefined && this.client === client;
  }

  keepReply(reply: JsonText): void {
    const kind = (["model", "action"] as const).find((member) => reply.has("result", member));
    if (!kind || reply.size > MAX_KEPT_BYTES) return;
    const kept = new KeptMessage();
    kept.keep(reply);
    this.replies = { ...this.replies, [kind]: kept };
  }

  begin(number: number, call: Call, client: string, program: unknown, at: number): void {
    this.number = number;
    this.call = call;
    this.client = client;
    this.program = program;
    this.method = call.method;
    this.time = Date.now();
    this.startedAt = at;
    this.state = "open";
  }

  /** `request` is the call as it was meant for the server. */
  end(request: JsonText, answer: JsonText | undefined, generation: number, at: number): void {
    const call = this.call as Call;
    const response = call.serverResponse ?? answer;
    this.request.keep(request);
    if (response) this.response.keep(response);
    // Of a whole message these are read only when they are asked for, which keeps the relay quick.
    this.name = this.request.size > MAX_KEPT_BYTES ? (nameIn(request) ?? false) : undefined;
    this.state = !response ? "cancelled" : this.response.size > MAX_KEPT_BYTES ? stateOf(response) : undefined;
    this.generation = call.generation === undefined ? null : generation;
    this.answeredByServer = call.serverResponse !== undefined;
    this.endedAt = at;
    this.call = undefined;
  }

  clear(): void {
    this.number = this.order = 0;
    this.call = undefined;
    this.replies = undefined;
    this.request.clear();
    this.response.clear();
  }

  /** `generation` is that of the server which runs now. A message over `maxBytes` is given as cut. */
  toEntry(generation: number, mask: Mask, maxBytes = MAX_KEPT_BYTES): CallEntry {
    const isCut = ({ size }: KeptMessage) => size > maxBytes;
    const cutOf = (message: KeptMessage): Cut => ({ cut: true, start: message.start(mask) });
    const { call, response } = this;
    const open = call && (call.translated ?? call.json);
    const request = this.keptRequest();
    const json = isCut(request) ? undefined : request.json;
    const params = wholeMember(json, "params");
    const name = open ? nameIn(open) : (this.name ?? nameIn(json ?? request.json));
    const program = this.program ?? asObject(asObject(params?._meta)[META.clientInfo]).name;
    const answer = response.size > 0 && !isCut(response) ? response.json : undefined;
    const member = answer && isError(answer) ? "error" : "result";
    const outcome = wholeMember(answer, member);
    return {
      kind: "call",
      number: this.number,
      time: new Date(this.time).toISOString(),
      client: program && this.client.startsWith("editor") ? `${this.client} (${program})` : this.client,
      method: this.method,
      name: typeof name === "string" ? name : undefined,
      state: this.state ?? stateOf(answer ?? response.json),
      ms: Math.round(((call ? performance.now() : this.endedAt) - this.startedAt) * 100) / 100,
      generation: call ? (call.generation === undefined ? null : generation) : this.generation,
      answeredByServer: !call && this.answeredByServer,
      requestBytes: request.size,
      responseBytes: response.size || null,
      ...(params ? { arguments: params.arguments, params } : { request: cutOf(request) }),
      ...(this.replies && {
        replies: Object.values(this.replies).map(({ json }) => wholeMember(json, "result") ?? {}),
      }),
      ...(outcome ? { [member]: outcome } : response.size > 0 && { response: cutOf(response) }),
    };
  }

  messages(mask: Mask): { request: string; response: string } {
    const textOf = (message: KeptMessage) =>
      message.size > MAX_KEPT_BYTES
        ? `${message.start(mask)}…`
        : mask.hide(Buffer.concat(message.json.parts).toString());
    return { request: textOf(this.keptRequest()), response: textOf(this.response) };
  }

  /** An open call's request has not been copied yet. */
  private keptRequest(): KeptMessage {
    if (!this.call) return this.request;
    const request = new KeptMessage();
    request.keep(this.call.translated ?? this.call.json);
    return request;
  }
}

const stateOf = (response: JsonText) =>
  isError(response) || response.source("result", "isError") === "true" ? "failed" : "ok";
const nameIn = (request: JsonText) => request.get("params", "name") ?? request.get("params", "uri");
