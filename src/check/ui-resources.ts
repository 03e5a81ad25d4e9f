/** The MCP Apps extension: a tool may name a `ui://` resource, which hosts read to show its result. */

import { asArray, asObject } from "../base/record.ts";
import { shorten } from "../base/text.ts";
import { linksOf } from "../catalog/app-links.ts";
import type { Catalog } from "../catalog/catalog.ts";
import type { Finding, Problem } from "../catalog/finding.ts";
import { findingsIn } from "../catalog/lint.ts";
import { stringifyExact } from "../jsonrpc/exact.ts";
import { type Requester, RpcError } from "../mcp/requests.ts";

/** A server may leave such a resource out of its list, so only a read tells whether it exists. */
async function faultOf(request: Requester, uri: unknown): Promise<string | undefined> {
  if (typeof uri !== "string" || !uri.startsWith("ui://")) return "is not a ui:// URI";
  try {
    const contents = asArray((await request("resources/read", { uri })).contents).map(asObject);
    return contents.some(({ text, blob }) => text || blob) ? undefined : "has no content";
  } catch (error) {
    if (!(error instanceof RpcError)) throw error;
    return `cannot be read (${shorten(error.message, 200)})`;
  }
}

export async function uiResourceFindings(request: Requester, catalog: Catalog): Promise<Finding[]> {
  const faults = new Map<unknown, string | undefined>();
  for (const uri of new Set(catalog.tools.flatMap((tool) => [...linksOf(tool).keys()])))
    faults.set(uri, await faultOf(request, uri));
  return findingsIn(catalog, "tools", function* (tool): Generator<Problem> {
    for (const [uri, path] of linksOf(tool)) {
      if (!faults.get(uri)) continue;
      const message = `${shorten(stringifyExact(uri), 200)} ${faults.get(uri)}, so hosts cannot show the tool's app.`;
      yield ["ui-resource", path, message, "Serve the app's HTML at a ui:// URI, and name that URI here."];
    }
  });
}
