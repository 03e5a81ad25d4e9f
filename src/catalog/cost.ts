/** How much of a model's context the tools' definitions take. */

import { estimateTokenCount } from "tokenx";
import type { JsonObject } from "../base/record.ts";
import { plainText, plural, shorten } from "../base/text.ts";
import { stringifyExact } from "../jsonrpc/exact.ts";
import { identityOf } from "./catalog.ts";

interface Size {
  bytes: number;
  estimatedTokens: number;
}

export interface Cost extends Size {
  /** The largest first. */
  tools: (Size & { name: string })[];
}

/** Counts only what the models' APIs take of a tool. Icons, annotations and `_meta` are for the client. */
function sizeOf({ name, description, inputSchema }: JsonObject): Size {
  const text = stringifyExact({ name, description, inputSchema });
  return { bytes: Buffer.byteLength(text), estimatedTokens: estimateTokenCount(text) };
}

export function costOf(listed: JsonObject[]): Cost {
  const tools = listed
    .map((tool) => ({ name: identityOf("tools", tool), ...sizeOf(tool) }))
    .sort((a, b) => b.estimatedTokens - a.estimatedTokens || b.bytes - a.bytes);
  const total = (key: keyof Size) => tools.reduce((sum, tool) => sum + tool[key], 0);
  return { bytes: total("bytes"), estimatedTokens: total("estimatedTokens"), tools };
}

export function describeCost({ tools, ...total }: Cost): string {
  const row = (tokens: unknown, bytes: unknown, name: string) =>
    `${String(tokens).padStart(17)}  ${String(bytes).padStart(8)}  ${name}`;
  return [
    row("Tokens (estimate)", "Bytes", "Tool"),
    ...tools.map(({ estimatedTokens, bytes, name }) => row(estimatedTokens, bytes, plainText(shorten(name, 200)))),
    row(total.estimatedTokens, total.bytes, `in total, for ${plural(tools.length, "tool")}`),
  ].join("\n");
}
