import { isObject } from "../../base/record.ts";
import { DISTINCTIVE_LENGTH, Mask } from "../../base/secrets.ts";
import { stringifyExact } from "../../jsonrpc/exact.ts";
import type { JsonText } from "../../jsonrpc/json-text.ts";
import { isError, type Message } from "../../jsonrpc/message.ts";
import type { HeaderMap, ResponseHead } from "../../jsonrpc/post.ts";

/** A URL without the parts that may hold a secret. */
export const publicUrl = (url: URL): string => `${url.protocol}//${url.host}${url.pathname}`;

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

function hideUnder(json: JsonText, key: string, mask: Mask): JsonText {
  const source = mask.values.length > 0 ? json.source(key) : undefined;
  if (!source || mask.hide(source) === source) return json;
  return json.with([key], stringifyExact(hideDeep(json.getExact(key), mask, false)));
}

/** Masks the user's credentials in what a server sends back. */
export class Secrets {
  private all = new Mask([]);
  private credentials = this.all;
  private latest: string[] = [];

  constructor(
    private readonly given: string[],
    private readonly suspects: string[],
  ) {
    this.remember([]);
  }

  /** Masks credentials that change, such as tokens. Those of the call before stay, for answers still under way. */
  remember(values: (string | undefined)[]): void {
    const before = this.latest;
    this.latest = values.flatMap((value) => value || []);
    const credentials = [...this.given, ...before, ...this.latest];
    this.all = new Mask([...credentials, ...this.suspects]);
    // Short credentials and mere suspects are not masked in a successful result, where that could corrupt real data.
    this.credentials = new Mask(credentials.filter(({ length }) => length >= DISTINCTIVE_LENGTH));
  }

  hide(text: string): string {
    return this.all.hide(text);
  }

  /** For a response that is passed on to a client, which did not send the token itself. */
  hideInHead({ status, headers, body }: ResponseHead): ResponseHead {
    const hidden = hideDeep({ ...headers }, this.credentials, true) as HeaderMap;
    return { status, headers: hidden, body: body && this.hide(body) };
  }

  hideIn({ kind, json }: Message): JsonText {
    if (this.all.values.length === 0) return json;
    if (kind !== "response") {
      const logged = kind === "notification" ? this.hideMembers(json, "params", ["message", "data"]) : json;
      return hideUnder(logged, "params", this.credentials);
    }
    if (isError(json)) return this.hideMembers(json, "error", ["message", "data"]);
    const hasFailed = json.source("result", "isError") === "true" || json.source("result", "status") === '"failed"';
    return hideUnder(json, "result", hasFailed ? this.all : this.credentials);
  }

  private hideMembers(json: JsonText, key: string, members: string[]): JsonText {
    return members
      .filter((member) => json.has(key, member))
      .reduce((edited, member) => {
        return edited.with([key, member], stringifyExact(hideDeep(json.getExact(key, member), this.all, true)));
      }, json);
  }
}
