import { basename, resolve } from "node:path";
import { pathToFileURL } from "node:url";
import { Failure } from "../base/failure.ts";
import { asObject, isObject, type JsonObject } from "../base/record.ts";
import { parseExact } from "../jsonrpc/exact.ts";
import type { Replies } from "../mcp/client.ts";

export interface ReplyFlags {
  root: string[];
  samplingReply: string | undefined;
  elicitationReply: string | undefined;
}

const QUESTIONS = {
  "roots/list": { capability: { roots: { listChanged: true } }, flag: "--root <path>" },
  "sampling/createMessage": { capability: { sampling: {} }, flag: "--sampling-reply <text>" },
  "elicitation/create": { capability: { elicitation: { form: {}, url: {} } }, flag: "--elicitation-reply <json>" },
};

function objectIn(text: string): JsonObject | undefined {
  try {
    const value = parseExact(text);
    return isObject(value) ? value : undefined;
  } catch {
    return undefined;
  }
}

function root(given: string, cwd: string): JsonObject {
  if (/^[a-z][\w+.-]+:\/\//i.test(given)) return { uri: given };
  const path = resolve(cwd, given);
  return { uri: pathToFileURL(path).href, name: basename(path) };
}

function sampling(reply: string): JsonObject {
  const whole = objectIn(reply);
  const usual = { role: "assistant", model: "reloaderoo", stopReason: "endTurn" };
  return { ...usual, ...(typeof whole?.content === "object" ? whole : { content: { type: "text", text: reply } }) };
}

function elicitation(reply: string): JsonObject {
  const isAction = (word: unknown) => word === "accept" || word === "decline" || word === "cancel";
  if (isAction(reply)) return { action: reply };
  const given = objectIn(reply);
  if (!given) throw new Failure("--elicitation-reply must be a JSON object, accept, decline or cancel");
  const isWhole = isAction(given.action) && Object.keys(given).every((key) => key === "action" || key === "content");
  return isWhole ? given : { action: "accept", content: given };
}

/** A form comes filled in with its defaults, so what the reply leaves out keeps them. */
function withDefaults(reply: JsonObject, { requestedSchema }: JsonObject): JsonObject {
  if (!requestedSchema) return reply;
  const defaults = Object.entries(asObject(asObject(requestedSchema).properties))
    .map(([name, field]) => [name, asObject(field).default])
    .filter(([, value]) => value !== undefined && value !== null);
  return { ...reply, content: { ...Object.fromEntries(defaults), ...asObject(reply.content) } };
}

/** A session declares every capability, because its server outlives the command that started it. */
export function repliesFrom(flags: ReplyFlags, cwd: string, declareAll: boolean): Replies {
  const given: Record<string, JsonObject | undefined> = {
    "roots/list": flags.root.length > 0 ? { roots: flags.root.map((each) => root(each, cwd)) } : undefined,
    "sampling/createMessage": flags.samplingReply === undefined ? undefined : sampling(flags.samplingReply),
    "elicitation/create": flags.elicitationReply === undefined ? undefined : elicitation(flags.elicitationReply),
  };
  const declared = Object.entries(QUESTIONS).filter(([method]) => declareAll || given[method]);
  return {
    capabilities: Object.assign({}, ...declared.map(([, { capability }]) => capability)),
    hasRoots: flags.root.length > 0,
    to(method, params) {
      if (!Object.hasOwn(QUESTIONS, method)) throw new Failure(`Method not found: ${method}`);
      const reply = given[method] ?? (method === "roots/list" && declareAll ? { roots: [] } : undefined);
      if (reply) return reply.action === "accept" ? withDefaults(reply, params) : reply;
      throw new Failure(
        `The server asked ${method}. To answer it, pass ${QUESTIONS[method as keyof typeof QUESTIONS].flag}.`,
      );
    },
  };
}
