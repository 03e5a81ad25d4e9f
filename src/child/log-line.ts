import { collectAfter } from "../base/bun.ts";
import { plainText } from "../base/text.ts";

const MAX_LINE_CHARS = 5000;
/** Enough bytes for a full line in any script, colours included. */
const MAX_LINE_BYTES = 4 * MAX_LINE_CHARS + 4;
const RETURN = 0x0d;
const ESCAPE = 0x1b;

export type LogStream = "stdout" | "stderr" | "build" | "system" | "call" | "exit" | "error";

/** The part of a line after its last carriage return, as a terminal would show it, up to the size limit. */
export function afterLastReturn(line: Buffer): Buffer {
  let end = line.length;
  while (end > 0 && line[end - 1] === RETURN) end--;
  const start = end === 0 ? 0 : line.lastIndexOf(RETURN, end - 1) + 1;
  return line.subarray(start, start + MAX_LINE_BYTES);
}

function displayText(line: Buffer): string {
  const plain = plainText(afterLastReturn(line).toString()).trimEnd();
  return plain.length <= MAX_LINE_CHARS ? plain : `${plain.slice(0, MAX_LINE_CHARS)}... (truncated)`;
}

/**
 * The bytes to keep of a line that is long or may be blank, or undefined to keep them all. Avoids decoding where
 * possible, since creating many strings makes memory grow.
 */
export function shortened(bytes: Buffer, start: number, end: number): Buffer | undefined {
  const mayBeBlank =
    bytes[start] === ESCAPE || ((bytes[start] as number) <= 0x20 && (bytes[end - 1] as number) <= 0x20);
  if (!mayBeBlank && end - start <= MAX_LINE_CHARS) return undefined;
  const line = afterLastReturn(bytes.subarray(start, end));
  if (mayBeBlank || line.includes(ESCAPE)) return Buffer.from(displayText(line));
  // Keep a little more than is shown, so that `displayText` still marks the line as truncated.
  let length = 0;
  for (let chars = 0; length < line.length && chars <= MAX_LINE_CHARS + 32; length++) {
    if (((line[length] as number) & 0xc0) !== 0x80) chars++;
  }
  return line.subarray(0, length);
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
    collectAfter(this.end - this.start);
    return displayText(this.block.subarray(this.start, this.end));
  }
}

export const formatLogLine = ({ timeMs, stream, text }: LogLine): string =>
  `[${new Date(timeMs).toISOString()}] [${stream}] ${text}`;

export const isOutput = ({ stream }: LogLine): boolean => stream === "stdout" || stream === "stderr";
