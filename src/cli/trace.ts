import type { Log } from "../base/log.ts";
import { formatBytes } from "../base/text.ts";
import type { JsonText } from "../jsonrpc/json-text.ts";
import type { WireOptions } from "../jsonrpc/wire.ts";

const MAX_TRACED_BYTES = 8192;

function localTime(): string {
  const now = new Date();
  return new Date(now.getTime() - now.getTimezoneOffset() * 60_000).toISOString().replace("T", " ").slice(0, -1);
}

/** Every message, in mcpipe's format. */
export class Trace {
  enabled = false;
  prefix = "";

  constructor(private readonly log: Log) {}

  line(tag: string, text: string): void {
    if (this.enabled) this.log.write(`[${localTime()}] [${this.prefix}${tag}] ${text}`);
  }

  /** For the wire on which `inbound` messages arrive. What passes unchanged is traced once, on arrival. */
  forWire(inbound: string, outbound: string): WireOptions["trace"] {
    if (!this.enabled) return undefined;
    return (direction, json) => {
      if (direction === "in") this.line(inbound, this.render(json));
      else if (json.origin === "edited") this.line(outbound, `(Modified) ${this.render(json)}`);
      else if (json.origin === "made") this.line(outbound, `(From reloaderoo) ${this.render(json)}`);
    };
  }

  private render(json: JsonText): string {
    const { size } = json;
    const { mask } = this.log;
    if (size <= MAX_TRACED_BYTES) return json.toString().trim();
    // Whatever was read beyond the cut may end in the first half of a secret, so it goes after masking.
    const read = json.head(MAX_TRACED_BYTES + mask.longestBytes);
    const masked = mask.hide(read);
    const shown = size <= MAX_TRACED_BYTES + mask.longestBytes ? MAX_TRACED_BYTES : masked.length - mask.longestBytes;
    return `${masked.slice(0, Math.max(0, shown))}… (cut: ${formatBytes(size)} in all)`;
  }
}
