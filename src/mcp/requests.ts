import { Failure } from "../base/failure.ts";
import { asArray, asObject, type JsonObject } from "../base/record.ts";
import { stringifyExact } from "../jsonrpc/exact.ts";
import type { JsonText } from "../jsonrpc/json-text.ts";
import { isError } from "../jsonrpc/message.ts";
import { LISTS, type ListName } from "./methods.ts";

/** Sends a request in the right era's form and gives its result. An error answer rejects with an `RpcError`. */
export type Requester = (method: string, params?: JsonObject) => Promise<JsonObject>;

export class RpcError extends Failure {
  readonly code: unknown;
  readonly data: unknown;
  /** As it came. */
  readonly error: JsonObject;

  /** `isOurs` if a proxy or a transport of ours made it, because the server gave no answer. */
  constructor(
    error: unknown,
    readonly isOurs = false,
  ) {
    const { code, message, data } = asObject(error);
    // SDK servers put this prefix into the message themselves.
    const prefix = `MCP error ${code}: `;
    super(String(message).startsWith(prefix) ? String(message) : prefix + message, {
      evidence: data === undefined || data === null ? undefined : `data: ${stringifyExact(data)}`,
    });
    this.code = code;
    this.data = data;
    this.error = asObject(error);
  }
}

export function resultOf(response: JsonText): JsonObject {
  if (isError(response)) throw new RpcError(response.getExact("error"), response.origin === "made");
  return asObject(response.getExact("result"));
}

const MAX_PAGES = 10_000;

/** Each page of a list. A cursor is opaque, so an empty one is followed like any other. */
export async function* pagesOf(request: Requester, list: ListName): AsyncGenerator<JsonObject> {
  const { method } = LISTS[list];
  const first = await request(method);
  yield first;
  const seen = new Set<unknown>();
  for (let cursor = first.nextCursor; cursor || cursor === ""; ) {
    if (seen.has(cursor))
      throw new Failure(`${method} never ends: it gave the cursor ${JSON.stringify(cursor)} twice.`);
    if (seen.add(cursor).size >= MAX_PAGES) throw new Failure(`${method} has over ${MAX_PAGES} pages.`);
    const page = await request(method, { cursor });
    // A server that writes "" for no cursor also reads it so, and starts again.
    if (cursor === "" && namesIn(page, list) === namesIn(first, list)) return;
    yield page;
    cursor = page.nextCursor;
  }
}

const namesIn = (page: JsonObject, list: ListName) =>
  JSON.stringify(asArray(page[list]).map((item) => asObject(item)[LISTS[list].identity]));

/** The first page's result, holding the items of every page. */
export async function listAll(request: Requester, list: ListName): Promise<JsonObject> {
  const pages: JsonObject[] = [];
  for await (const page of pagesOf(request, list)) pages.push(page);
  const { nextCursor: _, ...first } = pages[0] as JsonObject;
  return pages.length === 1 ? first : { ...first, [list]: pages.flatMap((page) => asArray(page[list])) };
}
