import { asObject, type JsonObject } from "../base/record.ts";

/** Each value that names the resource of a tool's MCP App, with its path. The flat key is deprecated, and SDKs still write both. */
export function linksOf({ _meta }: JsonObject): Map<unknown, string> {
  const meta = asObject(_meta);
  const links = new Map([
    [meta["ui/resourceUri"], "/_meta/ui~1resourceUri"],
    [asObject(meta.ui).resourceUri, "/_meta/ui/resourceUri"],
  ]);
  return new Map([...links].filter(([uri]) => uri !== undefined && uri !== null));
}
