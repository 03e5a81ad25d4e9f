import { Failure } from "../base/failure.ts";
import { asArray, asObject, type JsonObject } from "../base/record.ts";
import { stringifyExact } from "../jsonrpc/exact.ts";
import type { JsonText } from "../jsonrpc/json-text.ts";
import { isError } from "../jsonrpc/message.ts";
import { LISTS, type ListName } from "./era.ts";

/** Sends a request in the right era's form and gives its result. An error answer rejects with an `RpcError`. */
export type Requester = (method: string, params?: JsonObject) => Promise<JsonObject>;

export class RpcError extends Failure {
  readonly code: unknown;

  constructor(error: unknown) {
    const { code, message, data } = asObject(error);
    // SDK servers put this prefix into the message themselves.
    const prefix = `MCP error ${code}: `;
    super(String(message).startsWith(prefix) ? String(message) : prefix + message, {
      evidence: data === undefined || data === null ? undefined : `data: ${stringifyExact(data)}`,
    });
    this.code = code;
  }
}

export function resultOf(response: JsonText): JsonObject {
  if (isError(response)) throw new RpcError(response.getExact("error"));
  return asObject(response.getExact("result"));
}

const MAX_PAGES = 10_000;

/** The first page's result, holding the items of every page. */
export async function listAll(request: Requester, list: ListName): Promise<JsonObject> {
  const { method } = LISTS[list];
  const { nextCursor, ...first } = await request(method);
  if (!nextCursor) return first;
  const pages = [asArray(first[list])];
  const seen = new Set<unknown>();
  for (let cursor: unknown = nextCursor; cursor; ) {
    if (seen.has(cursor))
      throw new Failure(`${method} never ends: it gave the cursor ${JSON.stringify(cursor)} twice.`);
    if (seen.add(cursor).size >= MAX_PAGES) throw new Failure(`${method} has over ${MAX_PAGES} pages.`);
    const page = await request(method, { cursor });
    pages.push(asArray(page[list]));
    cursor = page.nextCursor;
  }
  return { ...first, [list]: pages.flat() };
}
