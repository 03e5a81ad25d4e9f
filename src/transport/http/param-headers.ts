import { asArray, asObject, isObject, type JsonObject } from "../../base/record.ts";
import { HEADER_MARK, HEADER_NAME } from "../../catalog/header-marks.ts";
import { JsonText } from "../../jsonrpc/json-text.ts";
import type { Request } from "../../jsonrpc/message.ts";
import type { HeaderMap } from "../../jsonrpc/post.ts";
import { envelopeFrom, eraOf, TRAITS } from "../../mcp/era.ts";
import { listAll, resultOf } from "../../mcp/requests.ts";
import { HEADER_MISMATCH, headerValue } from "../../mcp/routing-headers.ts";
import type { Abort } from "./exchange.ts";

type Ask = (request: Request, abort: Abort, headers?: HeaderMap) => Promise<JsonText>;

/** Whether a client's own headers still fit its request, so that the server can judge those. */
export const isAsPosted = ({ origin, post }: JsonText): boolean => origin === "received" && post?.isOpen === true;

function headersFor(schema: unknown, value: unknown): [string, string][] {
  const { [HEADER_MARK]: name, properties } = asObject(schema);
  if (isObject(value)) {
    return Object.entries(value).flatMap(([key, inner]) => headersFor(asObject(properties)[key], inner));
  }
  const text = typeof name === "string" && HEADER_NAME.test(name) ? headerValue(value) : undefined;
  return text === undefined ? [] : [[`mcp-param-${String(name).toLowerCase()}`, text]];
}

/** In the stateless era, the arguments that a tool's schema marks with `x-mcp-header` travel as headers too. */
export class ParamHeaders {
  private readonly schemas = new Map<unknown, unknown>();
  private requestsMade = 0;

  constructor(private readonly send: Ask) {}

  async ask(request: Request, abort: Abort): Promise<JsonText> {
    if (isAsPosted(request.json) || !TRAITS[eraOf(request.json)].usesHeaders) return this.send(request, abort);
    if (request.method === "tools/call") return this.call(request, abort);
    const response = await this.send(request, abort);
    if (request.method === "tools/list") {
      for (const tool of asArray(response.get("result", "tools")).map(asObject)) {
        this.schemas.set(tool.name, tool.inputSchema);
      }
    }
    return response;
  }

  private async call(request: Request, abort: Abort): Promise<JsonText> {
    const name = request.json.get("params", "name");
    const values = asObject(request.json.getExact("params", "arguments"));
    const send = () => this.send(request, abort, Object.fromEntries(headersFor(this.schemas.get(name), values)));
    if (Object.keys(values).length === 0) return send();
    if (this.schemas.has(name)) {
      const response = await send();
      // A mismatch means that the schema has changed, and that the tool has not run.
      if (response.get("error", "code") !== HEADER_MISMATCH) return response;
    }
    await this.fetchSchemas(request, abort);
    return send();
  }

  private async fetchSchemas(call: Request, abort: Abort): Promise<void> {
    const _meta = envelopeFrom(call.json.get("params", "_meta"));
    const list = async (method: string, params?: JsonObject) => {
      const id = `reloaderoo-schemas-${++this.requestsMade}`;
      const json = JsonText.of({ jsonrpc: "2.0", id, method, params: { ...params, _meta } });
      return resultOf(await this.ask({ kind: "request", id, method, json }, abort));
    };
    // A server that cannot list its tools may still run one, and the call's own failure says more.
    await listAll(list, "tools").catch(() => {});
  }
}
