/** What the journal gives to its readers. */

import { Failure } from "../base/failure.ts";
import { asArray, asObject, isObject, type JsonObject } from "../base/record.ts";
import { formatBytes, plainText, shorten } from "../base/text.ts";
import { formatDuration } from "../base/time.ts";
import { stringifyExact } from "../jsonrpc/exact.ts";
import { MAX_KEPT_BYTES } from "./kept-message.ts";

const SUMMARY_CHARS = 120;

/** The start of a message that was too large to keep. */
export interface Cut {
  cut: true;
  start: string;
}

export interface CallEntry {
  kind: "call";
  number: number;
  time: string;
  client: string;
  method: string;
  /** A tool's or a prompt's name as the server knows it, or a resource's URI. */
  name: string | undefined;
  state: "open" | "ok" | "failed" | "cancelled";
  ms: number;
  /** The server that got it, counted from 1. Null if none did. */
  generation: number | null;
  /** False if the answer is reloaderoo's, as when the build has failed or the server has crashed. */
  answeredByServer: boolean;
  requestBytes: number;
  responseBytes: number | null;
  /** These are left out where the message was cut. */
  arguments?: unknown;
  params?: JsonObject;
  result?: JsonObject;
  error?: JsonObject;
  /** What the client answered to a handshake-era server's questions during the call. */
  replies?: JsonObject[];
  request?: Cut;
  response?: Cut;
}

export interface ReloadEntry {
  kind: "reload";
  time: string;
  cause: string;
  /** The server that runs after it, if it went well. */
  generation: number | null;
  times: string | undefined;
  error: string | undefined;
}

export type Entry = CallEntry | ReloadEntry;

/** A part of a call must never pass for the whole. A replay needs only the request. */
export function requireWhole(entry: CallEntry, use: "saved" | "replayed"): CallEntry {
  const part = entry.request ? "request" : entry.response && use === "saved" ? "result" : undefined;
  if (!part) return entry;
  throw new Failure(
    `Call ${entry.number} cannot be ${use}: its ${part} was cut, being over ${formatBytes(MAX_KEPT_BYTES)} or nested too deeply.`,
  );
}

/** The replies that the client gave during a call, or in this round of one that asked for input. */
export function recordedReplies(entry: CallEntry): Record<"sampling" | "elicitation", JsonObject | undefined> {
  const replies = entry.replies ?? Object.values(asObject(entry.params?.inputResponses)).map(asObject);
  return {
    sampling: replies.find((reply) => "model" in reply),
    elicitation: replies.find((reply) => "action" in reply),
  };
}

/** The texts of a tool's result, a resource or a prompt, one below the other. */
export function textOf({ content, contents, messages }: JsonObject): string {
  const items = asArray(content ?? contents ?? messages).map(asObject);
  const texts = items
    .map((item) => (isObject(item.content) ? item.content : item))
    .map(({ text, resource }) => text ?? asObject(resource).text);
  return texts.filter((text) => typeof text === "string").join("\n");
}

export const oneLine = (text: string): string =>
  shorten(
    plainText(text.slice(0, 4 * SUMMARY_CHARS))
      .replace(/\s+/g, " ")
      .trim(),
    SUMMARY_CHARS,
  );

/** What was asked for, as `add {"a":1}` or `resources/read note://one`. */
export function requestSummary({ method, name, arguments: args, params, request }: CallEntry): string {
  const input = name === undefined ? params : args;
  const words = [
    method === "tools/call" && name ? [] : method,
    name ?? [],
    request ? "[cut]" : input === undefined ? [] : stringifyExact(input),
  ];
  return oneLine(words.flat().join(" "));
}

export const answerSummary = ({ response, result, error }: CallEntry): string =>
  response ? "[cut]" : oneLine(String(error?.message ?? textOf(result ?? {})));

/** An entry as one line, without its time. */
export function summary(entry: Entry): string {
  if (entry.kind === "reload") {
    const { cause, generation, times, error } = entry;
    return `${oneLine(cause)} → ${error ? oneLine(error) : times ? `server ${generation} (${times})` : "the server stays up"}`;
  }
  const { number, client, state, ms, generation, requestBytes, responseBytes } = entry;
  const facts = [
    formatDuration(ms),
    generation === null ? "not sent" : `server ${generation}`,
    [requestBytes, responseBytes ?? []].flat().map(formatBytes).join(" → "),
  ];
  const answer = answerSummary(entry);
  return `#${number} ${oneLine(client)}: ${requestSummary(entry)} → ${state} (${facts.join(", ")})${answer && `: ${answer}`}`;
}
