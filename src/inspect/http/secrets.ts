import { isObject } from "../../base/record.ts";
import { DISTINCTIVE_LENGTH, Mask } from "../../base/secrets.ts";
import { stringifyExact } from "../../jsonrpc/exact.ts";
import type { JsonText } from "../../jsonrpc/json-text.ts";
import { isError, type Message } from "../../jsonrpc/message.ts";

function hideDeep(value: unknown, mask: Mask): unknown {
  if (typeof value === "string") return mask.hide(value);
  if (Array.isArray(value)) return value.map((item) => hideDeep(item, mask));
  if (!isObject(value)) return value;
  return Object.fromEntries(Object.entries(value).map(([key, inner]) => [key, hideDeep(inner, mask)]));
}

/** Keeps what the user sent in confidence out of what a server says back. */
export class Secrets {
  private readonly all: Mask;
  private readonly credentials: Mask;

  /** Only `credentials` are hidden in a successful result: to hide a tenant's name there would falsify it. */
  constructor(values: string[], credentials: string[]) {
    this.all = new Mask(values);
    this.credentials = new Mask(credentials.filter(({ length }) => length >= DISTINCTIVE_LENGTH));
  }

  hide(text: string): string {
    return this.all.hide(text);
  }

  hideIn({ kind, json }: Message): JsonText {
    if (this.all.values.length === 0 || kind === "request") return json;
    if (kind === "notification") return this.hideMembers(json, "params", ["message", "data"]);
    if (isError(json)) return this.hideMembers(json, "error", ["message", "data"]);
    if (json.source("result", "isError") === "true")
      return this.hideMembers(json, "result", ["content", "structuredContent"]);
    const source = this.credentials.values.length > 0 ? json.source("result") : undefined;
    if (!source || this.credentials.hide(source) === source) return json;
    return json.with(["result"], stringifyExact(hideDeep(json.getExact("result"), this.credentials)));
  }

  private hideMembers(json: JsonText, key: string, members: string[]): JsonText {
    return members
      .filter((member) => json.has(key, member))
      .reduce((edited, member) => {
        return edited.with([key, member], stringifyExact(hideDeep(json.getExact(key, member), this.all)));
      }, json);
  }
}
