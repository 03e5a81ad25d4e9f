import { isObject } from "../../base/record.ts";
import { DISTINCTIVE_LENGTH, Mask } from "../../base/secrets.ts";
import { stringifyExact } from "../../jsonrpc/exact.ts";
import type { JsonText } from "../../jsonrpc/json-text.ts";
import { isError, type Message } from "../../jsonrpc/message.ts";

/** Members that the protocol reads, or that go back to the server. To mask one would break the message. */
const PROTOCOL_KEYS = new Set([
  ...["type", "mimeType", "role", "audience", "blob", "required", "method"],
  ...["resultType", "protocolVersion", "nextCursor", "requestState", "taskId", "status"],
]);

/** `isFreeForm` means that the server defines the value's shape, so no key in it is one of the protocol's. */
function hideDeep(value: unknown, mask: Mask, isFreeForm: boolean): unknown {
  if (typeof value === "string") return mask.hide(value);
  if (Array.isArray(value)) return value.map((item) => hideDeep(item, mask, isFreeForm));
  if (!isObject(value)) return value;
  const isMedia = value.type === "image" || value.type === "audio";
  return Object.fromEntries(
    Object.entries(value).map(([key, inner]) => {
      if (!isFreeForm && !isObject(inner) && (PROTOCOL_KEYS.has(key) || (isMedia && key === "data")))
        return [key, inner];
      const name = isFreeForm && key.length >= DISTINCTIVE_LENGTH ? mask.hide(key) : key;
      return [name, hideDeep(inner, mask, isFreeForm || key === "structuredContent" || key === "_meta")];
    }),
  );
}

/** Masks the user's credentials in what a server sends back. */
export class Secrets {
  private readonly all: Mask;
  private readonly credentials: Mask;

  /** Short credentials and mere suspects are not masked in a successful result, where that could corrupt real data. */
  constructor(credentials: string[], suspects: string[]) {
    this.all = new Mask([...credentials, ...suspects]);
    this.credentials = new Mask(credentials.filter(({ length }) => length >= DISTINCTIVE_LENGTH));
  }

  hide(text: string): string {
    return this.all.hide(text);
  }

  hideIn({ kind, json }: Message): JsonText {
    if (this.all.values.length === 0 || kind === "request") return json;
    if (kind === "notification") return this.hideMembers(json, "params", ["message", "data"]);
    if (isError(json)) return this.hideMembers(json, "error", ["message", "data"]);
    const hasFailed = json.source("result", "isError") === "true" || json.source("result", "status") === '"failed"';
    const mask = hasFailed ? this.all : this.credentials;
    const source = mask.values.length > 0 ? json.source("result") : undefined;
    if (!source || mask.hide(source) === source) return json;
    return json.with(["result"], stringifyExact(hideDeep(json.getExact("result"), mask, false)));
  }

  private hideMembers(json: JsonText, key: string, members: string[]): JsonText {
    return members
      .filter((member) => json.has(key, member))
      .reduce((edited, member) => {
        return edited.with([key, member], stringifyExact(hideDeep(json.getExact(key, member), this.all, true)));
      }, json);
  }
}
