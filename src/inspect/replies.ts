import { basename, resolve } from "node:path";
import { pathToFileURL } from "node:url";
import type { ClientCapabilities, CreateMessageResult, ElicitResult, Root } from "@modelcontextprotocol/client";
import { attempt } from "../base/attempt.ts";
import { Failure } from "../base/failure.ts";
import { asObject, isObject, type JsonObject } from "../base/record.ts";
import type { replyOptions } from "../config/inspect-options.ts";
import type { Values } from "../config/option.ts";
import { parseExact } from "../jsonrpc/exact.ts";
import type { Replies } from "../mcp/client.ts";

const SERVER_REQUESTS = {
  "roots/list": { capability: { roots: { listChanged: true } }, flag: "--root <path>" },
  "sampling/createMessage": { capability: { sampling: {} }, flag: "--sampling-reply <text>" },
  "elicitation/create": { capability: { elicitation: { form: {}, url: {} } }, flag: "--elicitation-reply <json>" },
} satisfies Record<string, { capability: ClientCapabilities; flag: string }>;

function root(given: string, cwd: string): Root {
  if (/^[a-z][\w+.-]+:\/\//i.test(given)) return { uri: given };
  const path = resolve(cwd, given);
  return { uri: pathToFileURL(path).href, name: basename(path) };
}

function sampling(reply: string): JsonObject {
  const whole = asObject(attempt(() => parseExact(reply)));
  const defaults: Omit<CreateMessageResult, "content"> = {
    role: "assistant",
    model: "reloaderoo",
    stopReason: "endTurn",
  };
  return { ...defaults, ...(typeof whole.content === "object" ? whole : { content: { type: "text", text: reply } }) };
}

function elicitation(reply: string): JsonObject {
  const isAction = (word: unknown): word is ElicitResult["action"] =>
    word === "accept" || word === "decline" || word === "cancel";
  if (isAction(reply)) return { action: reply };
  const given = attempt(() => parseExact(reply));
  if (!isObject(given)) throw new Failure("--elicitation-reply must be a JSON object, accept, decline or cancel");
  const isWhole = isAction(given.action) && Object.keys(given).every((key) => key === "action" || key === "content");
  return isWhole ? given : { action: "accept", content: given };
}

/** Fields that the reply leaves out get the form's defaults, as they would in a client. */
function withDefaults(reply: JsonObject, { requestedSchema }: JsonObject): JsonObject {
  if (!requestedSchema || reply.action !== "accept") return reply;
  const defaults = Object.entries(asObject(asObject(requestedSchema).properties))
    .map(([name, field]) => [name, asObject(field).default])
    .filter(([, value]) => value !== undefined && value !== null);
  return { ...reply, content: { ...Object.fromEntries(defaults), ...asObject(reply.content) } };
}

/** Puts a server's request to a person, and gives the reply as its flag would take it. */
export type Ask = (method: string, params: JsonObject) => Promise<string>;

/** A session declares every capability, because its server outlives the command that started it. */
export function repliesFrom(
  flags: Partial<Values<typeof replyOptions>>,
  cwd: string,
  declareAll: boolean,
  ask?: Ask,
): Replies {
  const roots = flags.root?.map((each) => root(each, cwd)) ?? [];
  const given: Record<string, JsonObject | undefined> = {
    "roots/list": roots.length > 0 ? { roots } : undefined,
    "sampling/createMessage": flags.samplingReply === undefined ? undefined : sampling(flags.samplingReply),
    "elicitation/create": flags.elicitationReply === undefined ? undefined : elicitation(flags.elicitationReply),
  };
  const declared = Object.entries(SERVER_REQUESTS).filter(([method]) => declareAll || given[method]);
  return {
    capabilities: Object.assign({}, ...declared.map(([, { capability }]) => capability), flags.capabilities),
    hasRoots: roots.length > 0,
    to(method, params) {
      if (!Object.hasOwn(SERVER_REQUESTS, method)) throw new Failure(`Method not found: ${method}`);
      const reply = given[method] ?? (method === "roots/list" && declareAll ? { roots: [] } : undefined);
      if (reply) return withDefaults(reply, params);
      const read = method === "elicitation/create" ? elicitation : sampling;
      if (ask) return ask(method, params).then((text) => withDefaults(read(text), params));
      throw new Failure(
        `The server asked ${method}. To answer it, pass ${SERVER_REQUESTS[method as keyof typeof SERVER_REQUESTS].flag}.`,
      );
    },
  };
}
