import type { Listeners } from "../base/events.ts";
import type { Log } from "../base/log.ts";
import type { Mask } from "../base/secrets.ts";
import { formatBytes } from "../base/text.ts";
import type { JsonText } from "../jsonrpc/json-text.ts";
import type { ProxyEvents } from "../proxy/context.ts";

const MAX_TRACED_BYTES = 8192;
const NOTES = { received: undefined, edited: "(Modified) ", made: "(From reloaderoo) " };

function localTime(): string {
  const now = new Date();
  return new Date(now.getTime() - now.getTimezoneOffset() * 60_000).toISOString().replace("T", " ").slice(0, -1);
}

function render(json: JsonText, mask: Mask): string {
  const { size } = json;
  if (size <= MAX_TRACED_BYTES) return json.toString().trim();
  // Whatever was read beyond the cut may end in the first half of a secret, so it goes after masking.
  const masked = mask.hide(json.head(MAX_TRACED_BYTES + mask.longestBytes));
  const shown = size <= MAX_TRACED_BYTES + mask.longestBytes ? MAX_TRACED_BYTES : masked.length - mask.longestBytes;
  return `${masked.slice(0, Math.max(0, shown))}… (cut: ${formatBytes(size)} in all)`;
}

/** Logs every message in mcpipe's format. What passes unchanged is logged once, on arrival. */
export function traceTo(log: Log, prefix: string): Listeners<ProxyEvents> {
  const line = (tag: string, text: string) => log.write(`[${localTime()}] [${prefix}${tag}] ${text}`);
  return {
    message({ peer, direction, json }) {
      const note = direction === "in" ? "" : NOTES[json.origin];
      const tag = (peer === "client") === (direction === "in") ? "CLIENT→SERVER" : "SERVER→CLIENT";
      if (note !== undefined) line(tag, note + render(json, log.mask));
    },
    toolsPrefixed: () => line("TRANSFORM", `Tool names prefixed with: ${prefix}`),
  };
}
