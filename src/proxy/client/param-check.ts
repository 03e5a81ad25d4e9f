import { asObject } from "../../base/record.ts";
import { HEADER_MARK } from "../../catalog/header-marks.ts";
import type { JsonText } from "../../jsonrpc/json-text.ts";
import type { HeaderMap } from "../../jsonrpc/post.ts";
import { decodedHeader } from "../../mcp/routing-headers.ts";

/** The first `Mcp-Param-*` header that does not repeat the argument which `schema` marks for it. */
export function wrongParamHeader(
  schema: unknown,
  request: JsonText,
  headers: HeaderMap,
  path: string[] = [],
): string | undefined {
  const { [HEADER_MARK]: mark, properties } = asObject(schema);
  if (typeof mark === "string") {
    const name = `mcp-param-${mark.toLowerCase()}`;
    const value = path.reduce((parent, key) => asObject(parent)[key], request.get("params", "arguments"));
    if (value === undefined || typeof value === "object") return undefined;
    const given = decodedHeader(headers[name]);
    return (typeof value === "number" ? given && Number(given) === value : given === String(value)) ? undefined : name;
  }
  for (const [key, inner] of Object.entries(asObject(properties))) {
    const wrong = wrongParamHeader(inner, request, headers, [...path, key]);
    if (wrong) return wrong;
  }
  return undefined;
}
