import { plainText } from "../base/text.ts";

export const MAX_LINE_CHARS = 5000;
/** Enough bytes for a full line in any script, colours included. */
const MAX_LINE_BYTES = 4 * MAX_LINE_CHARS + 4;
const RETURN = 0x0d;

export type LogStream = "stdout" | "stderr" | "build" | "system" | "exit" | "error";

/** What a terminal would still show of a line that was redrawn with carriage returns, as far as we keep it. */
export function lastDrawn(line: Buffer): Buffer {
  let end = line.length;
  while (end > 0 && line[end - 1] === RETURN) end--;
  const start = end === 0 ? 0 : line.lastIndexOf(RETURN, end - 1) + 1;
  return line.subarray(start, start + MAX_LINE_BYTES);
}

export function tidy(line: Buffer): string {
  const plain = plainText(lastDrawn(line).toString()).trimEnd();
  return plain.length <= MAX_LINE_CHARS ? plain : `${plain.slice(0, MAX_LINE_CHARS)}... (truncated)`;
}

/** A line as it was printed. Most are never read, so it is decoded only on demand. Valid until more output comes. */
export class LogLine {
  /** Pass this as `since` to get the lines after this one. */
  cursor = 0;
  timeMs = 0;
  stream: LogStream = "system";
  block: Buffer = Buffer.alloc(0);
  start = 0;
  end = 0;

  get text(): string {
    return tidy(this.block.subarray(this.start, this.end));
  }
}

export const formatLogLine = ({ timeMs, stream, text }: LogLine): string =>
  `[${new Date(timeMs).toISOString()}] [${stream}] ${text}`;
