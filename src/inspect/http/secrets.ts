import { isObject } from "../../base/record.ts";
import { stringifyExact } from "../../jsonrpc/exact.ts";
import type { JsonText } from "../../jsonrpc/json-text.ts";
import { isError, type Message } from "../../jsonrpc/message.ts";

const HIDDEN = "[hidden]";
/** A shorter value, such as "1" or "en", is hidden only as a whole word, so that the text stays readable. */
const DISTINCTIVE_LENGTH = 6;

function spellings(value: string): string[] {
  const inJson = JSON.stringify(value).slice(1, -1);
  const inHtml = value.replaceAll("&", "&amp;");
  return [value, inJson, inJson.replaceAll("/", "\\/"), inHtml, encodeURIComponent(value)];
}

function patternFor(value: string): string {
  const literal = value.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
  return value.length < DISTINCTIVE_LENGTH ? `(?<![A-Za-z0-9])${literal}(?![A-Za-z0-9])` : literal;
}

/** Keeps what the user sent in confidence out of a server's complaints. */
export class Secrets {
  private readonly pattern: RegExp | undefined;

  constructor(values: string[]) {
    const longestFirst = [...new Set(values.filter(Boolean).flatMap(spellings))].sort((a, b) => b.length - a.length);
    if (longestFirst.length > 0) this.pattern = new RegExp(longestFirst.map(patternFor).join("|"), "g");
  }

  hide(text: string): string {
    return this.pattern ? text.replace(this.pattern, HIDDEN) : text;
  }

  /** Covers errors, failed tool calls, logs and progress. A successful result is the server's to word. */
  hideIn({ kind, json }: Message): JsonText {
    if (!this.pattern || kind === "request") return json;
    if (kind === "notification") return this.hideMembers(json, "params", ["message", "data"]);
    if (isError(json)) return this.hideMembers(json, "error", ["message", "data"]);
    const failed = json.source("result", "isError") === "true";
    return failed ? this.hideMembers(json, "result", ["content", "structuredContent"]) : json;
  }

  private hideMembers(json: JsonText, key: string, members: string[]): JsonText {
    return members
      .filter((member) => json.has(key, member))
      .reduce((edited, member) => {
        return edited.with([key, member], stringifyExact(this.hideDeep(json.getExact(key, member))));
      }, json);
  }

  private hideDeep(value: unknown): unknown {
    if (typeof value === "string") return this.hide(value);
    if (Array.isArray(value)) return value.map((item) => this.hideDeep(item));
    if (!isObject(value)) return value;
    return Object.fromEntries(Object.entries(value).map(([key, inner]) => [key, this.hideDeep(inner)]));
  }
}
